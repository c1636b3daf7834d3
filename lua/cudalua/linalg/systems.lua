--- `solve`, `inv`, `det` and `slogdet`, which all start from the LU factors of square matrices.

local core = require "cudalua.core"
local check = require "cudalua.base.check"
local copy = require "cudalua.arrays.copy"
local dtypes = require "cudalua.base.dtypes"
local matrices = require "cudalua.libraries.matrices"
local needs = require "cudalua.libraries.needs"
local operands = require "cudalua.ops.operands"
local operators = require "cudalua.ops.operators"
local solvers = require "cudalua.linalg.solvers"
local stacks = require "cudalua.linalg.stacks"

local named = dtypes.named

local systems = {}

--- Factors a stack in place. Returns its codes and, if the solver would not show it, which matrices were finite.
---@param solver cudalua.Solver
---@param factors cudalua.Array
---@param pivots cudalua.Array
---@return cudalua.Array codes
---@return cudalua.Array? are_finite {count, 1, 1}
local function factor(solver, factors, pivots)
  local are_finite = solver.drops_nans and operators.math.isfinite(factors):all { 2, 3, keepdims = true } or nil
  return solver.lu(factors, pivots), are_finite
end

--- The values, with NaNs for the matrices that were not finite.
---@param values cudalua.Array
---@param are_finite? cudalua.Array
---@return cudalua.Array
local function with_nans(values, are_finite)
  return are_finite and operators.where(are_finite, values, 0 / 0) or values
end

--- Solves in place for `b`, which is laid out by columns, and returns the solutions by rows. One matrix is factored
--- only once, however many right-hand sides it meets.
---@param name string
---@param a cudalua.Array
---@param stack cudalua.Stack it has one matrix, or as many as `b`
---@param b cudalua.Array
---@return cudalua.Array
local function solved(name, a, stack, b)
  local solver = solvers.of(name, a.device)
  local factors <close> = stacks.by_columns(a, stack, b.dtype)
  local pivots <close> = core.empty(a.device, { stack.count, stack.rows }, named.int32)
  local codes, are_finite = factor(solver, factors, pivots)
  if are_finite then copy.assign(codes, operators.where(are_finite:reshape(stack.count), codes, 0)) end
  stacks.report(name, codes, "singular")
  solver.substitute(factors, pivots, b:reshape { stack.count, -1, stack.rows })
  return with_nans(b.mT, are_finite)
end

---@param a cudalua.Array
---@param own cudalua.Stack
---@param b cudalua.Array
---@param both cudalua.Stack the batch that they broadcast to, with b's matrices
---@param result cudalua.Array
local function solve(a, own, b, both, result)
  local unknowns <close> = stacks.by_columns(b, both, result.dtype)
  local is_shared = own.count == 1 and unknowns.size <= matrices.LIMIT
  local solutions <close> = solved("solve", a, is_shared and own or both, unknowns)
  copy.assign(result:reshape(solutions.shape), solutions)
end

---@param a cudalua.Array
---@param b cudalua.Array
---@return cudalua.Array
function systems.solve(a, b)
  a, b = stacks.arguments("solve", a, b)
  local own, is_vector = stacks.of_squares("solve", a), b.ndim == 1
  local matrix = is_vector and b:reshape { #b, 1 } or b
  local other = stacks.of("solve", matrix)
  if other.rows ~= own.rows then
    check.fail("cannot solve with shapes %s and %s: b needs %s", a.shape, b.shape, check.counted(own.rows, "row"))
  end
  local both = stacks.new(operands.broadcast(own.batch, other.batch), other.rows, other.columns)
  local shape = is_vector and stacks.shape(both, both.rows) or stacks.shape(both, both.rows, both.columns)
  local result = core.empty(a.device, shape, operands.promote(stacks.working(a.dtype), stacks.working(b.dtype)))
  if result.size > 0 then needs.persist(solve, a, own, matrix, both, result) end
  return result
end

---@param a cudalua.Array
---@param stack cudalua.Stack
---@return cudalua.Array
local function invert(a, stack)
  local inverses <close> = stacks.empty(a.device, { stack.count, stack.rows, stack.rows }, stacks.working(a.dtype))
  if a.size == 0 then return stacks.restored(inverses, stack) end
  core.fill(inverses)
  copy.fill(inverses:diagonal(), 1)
  local solutions <close> = solved("inv", a, stack, inverses)
  return stacks.restored(solutions, stack)
end

---@param a cudalua.Array
---@return cudalua.Array
function systems.inv(a)
  a = stacks.arguments("inv", a)
  return (needs.persist(invert, a, stacks.of_squares("inv", a)))
end

--- The sign and the logarithm of each determinant, in double precision.
---@param name string
---@param a cudalua.Array
---@param stack cudalua.Stack
---@return cudalua.Array, cudalua.Array
local function signs_and_logarithms(name, a, stack)
  local device, dtype, count, side = a.device, stacks.working(a.dtype), stack.count, stack.rows
  local wide = operands.promote(dtype, named.float64)
  if a.size == 0 then
    return copy.fill(core.empty(device, count, wide), 1), copy.fill(core.empty(device, count, named.float64), 0)
  end
  local factors <close> = stacks.by_columns(a, stack, dtype)
  local pivots <close> = core.empty(device, { count, side }, named.int32)
  local codes, are_finite = factor(solvers.of(name, device), factors, pivots)
  codes:free()
  local unmoved = copy.deliver(core.progression(1, 1, side, named.int32), device)
  local diagonals = with_nans(factors:diagonal(), are_finite and are_finite:reshape { count, 1 })
  diagonals = copy.moved(diagonals, device, wide)
  local sizes = operators.math.abs(diagonals)
  local signs = operators.where(sizes:eq(0), 0, operators.where(pivots:eq(unmoved), diagonals, -diagonals) / sizes)
  -- Adding 0 leaves no negative zero.
  return signs:prod(2) + 0, operators.math.log(sizes):sum(2)
end

--- A value for each matrix, in the batch's shape; for one matrix, a Lua value.
---@param values cudalua.Array
---@param stack cudalua.Stack
---@param dtype cudalua.DType
---@return any
local function shaped(values, stack, dtype)
  if #stack.batch == 0 then return values[1] end
  return copy.astype(values:reshape(stack.batch), dtype)
end

---@param a cudalua.Array
---@return any signs
---@return any logarithms
function systems.slogdet(a)
  a = stacks.arguments("slogdet", a)
  local stack, dtype = stacks.of_squares("slogdet", a), stacks.working(a.dtype)
  local signs, logarithms = needs.persist(signs_and_logarithms, "slogdet", a, stack)
  return shaped(signs, stack, dtype), shaped(logarithms, stack, stacks.real(dtype))
end

--- A plain product could overflow on its way to a result that is in range.
---@param a cudalua.Array
---@return any
function systems.det(a)
  a = stacks.arguments("det", a)
  local stack = stacks.of_squares("det", a)
  local signs, logarithms = needs.persist(signs_and_logarithms, "det", a, stack)
  return shaped(signs * operators.math.exp(logarithms), stack, stacks.working(a.dtype))
end

return systems
