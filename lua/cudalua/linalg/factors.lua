--- `cholesky`, `qr`, `svd` and `eigh`.

local core = require "cudalua.core"
local check = require "cudalua.base.check"
local copy = require "cudalua.arrays.copy"
local needs = require "cudalua.libraries.needs"
local operators = require "cudalua.ops.operators"
local products = require "cudalua.ops.products"
local solvers = require "cudalua.linalg.solvers"
local stacks = require "cudalua.linalg.stacks"

--- Past these sides, LAPACK's 32-bit counts of its workspaces overflow.
local LARGEST_SVD, LARGEST_EIGH = 20000, 32000

local factors = {}

--- A result for an array with no elements.
---@param a cudalua.Array
---@param stack cudalua.Stack
---@param ... integer a vector is real
---@return cudalua.Array
local function nothing(a, stack, ...)
  local dtype = stacks.working(a.dtype)
  return core.empty(a.device, stacks.shape(stack, ...), select("#", ...) == 1 and stacks.real(dtype) or dtype)
end

--- Read by columns, the lower triangle is the upper one of the conjugate, whose factor is L when read by rows again.
---@param a cudalua.Array
---@param stack cudalua.Stack
---@return cudalua.Array
local function cholesky(a, stack)
  local solver = solvers.of("cholesky", a.device)
  local result = copy.assign(stacks.empty(a.device, a.shape, stacks.working(a.dtype)), a)
  local squares = result:reshape { stack.count, stack.rows, stack.rows }
  stacks.screen(squares, "up to diagonal", "cholesky")
  stacks.report("cholesky", solver.cholesky(squares), "indefinite")
  return result
end

---@param a cudalua.Array
---@return cudalua.Array
function factors.cholesky(a)
  a = stacks.arguments("cholesky", a)
  local stack = stacks.of_squares("cholesky", a)
  if a.size == 0 then return nothing(a, stack, stack.rows, stack.rows) end
  return (needs.persist(cholesky, a, stack))
end

--- A new R, from the first columns of a stack that has been reflected.
---@param reflected cudalua.Array
---@param stack cudalua.Stack
---@return cudalua.Array
function factors.upper(reflected, stack)
  local top = reflected:view({}, { 1, stack.columns }, { 1, math.min(stack.rows, stack.columns) })
  local r = stacks.restored(top.mT, stack)
  stacks.screen(r, "from diagonal")
  return r
end

--- No batched routine makes Q. But an identity beside A meets the same reflections, and becomes Q's adjoint. Those
--- that its own columns add change only rows that the reduced Q leaves out.
---@param a cudalua.Array
---@param stack cudalua.Stack
---@param solver cudalua.Solver
---@return cudalua.Array, cudalua.Array
local function qr_at_once(a, stack, solver)
  local count, m, n, dtype = stack.count, stack.rows, stack.columns, stacks.working(a.dtype)
  local both <close> = stacks.empty(a.device, { count, n + m, m }, dtype)
  local scales <close> = core.empty(a.device, { count, m }, dtype)
  core.fill(both)
  copy.assign(both:view({}, { 1, n }):reshape(stacks.shape(stack, n, m)), a.mT)
  copy.fill(both:diagonal(-n), 1)
  solver.reflect_at_once(both, scales)
  local q = operators.math.conj(both:view({}, { n + 1, -1 }, { 1, math.min(m, n) }))
  return stacks.restored(q, stack), factors.upper(both, stack)
end

--- The batched routine sums squares as they are. So the columns are scaled, lest those overflow. They may still
--- underflow where nothing is left of a matrix of low rank, which spoils the last columns of Q; factoring Q mends them.
---@param a cudalua.Array
---@param stack cudalua.Stack
---@param solver cudalua.Solver
---@return cudalua.Array, cudalua.Array
local function qr_with_care(a, stack, solver)
  local values <close> = copy.moved(a, a.device, stacks.working(a.dtype))
  local peaks = operators.math.abs(values):max { -2, keepdims = true }
  local scales <close> = copy.copy(operators.where(peaks:eq(0), 1, peaks))
  local rough, first = qr_at_once(values / scales, stack, solver)
  local q, second = qr_at_once(rough, stacks.of("qr", rough), solver)
  rough:free()
  return q, products.matmul(second, first) * scales
end

---@param a cudalua.Array
---@param stack cudalua.Stack
---@return cudalua.Array, cudalua.Array
local function qr(a, stack)
  local solver, side = solvers.of("qr", a.device), math.min(stack.rows, stack.columns)
  if solver.reflects_at_once and solver.reflects_at_once(stack) then return qr_with_care(a, stack, solver) end
  local reflected <close> = stacks.by_columns(a, stack, stacks.working(a.dtype))
  local scales <close> = core.empty(a.device, { stack.count, side }, reflected.dtype)
  solver.reflect(reflected, scales)
  local r, q = factors.upper(reflected, stack), reflected:view({}, { 1, side })
  solver.expand(q, scales)
  return stacks.restored(q.mT, stack), r
end

---@param a cudalua.Array
---@return cudalua.Array q
---@return cudalua.Array r
function factors.qr(a)
  a = stacks.arguments("qr", a)
  local stack = stacks.of("qr", a)
  local side = math.min(stack.rows, stack.columns)
  if a.size == 0 then return nothing(a, stack, stack.rows, side), nothing(a, stack, side, stack.columns) end
  local q, r = needs.persist(qr, a, stack)
  return q, r
end

---@param name string
---@param side integer
---@param largest integer
local function check_side(name, side, largest)
  if side <= largest then return end
  check.fail("a matrix whose shorter side is %d is too large for '%s': the limit is %d", side, name, largest)
end

--- The solvers want no wide matrix. Read by columns, a wide one is its transpose, whose factors are its own, in the
--- other order, when read by rows again.
---@param name string the function's
---@param a cudalua.Array it is not empty
---@param stack cudalua.Stack
---@param dtype cudalua.DType
---@return cudalua.Array u
---@return cudalua.Array s
---@return cudalua.Array vh
function factors.decompose(name, a, stack, dtype)
  local device, count, is_tall = a.device, stack.count, stack.rows > stack.columns
  local side = math.min(stack.rows, stack.columns)
  check_side(name, side, LARGEST_SVD)
  local solver = solvers.of(name, device)
  local spoilt <close> = is_tall and stacks.by_columns(a, stack, dtype) or stacks.copied(a, stack, dtype)
  local left <close> = stacks.empty(device, spoilt.shape, dtype)
  local right <close> = stacks.empty(device, { count, side, side }, dtype)
  local s = core.empty(device, stacks.shape(stack, side), stacks.real(dtype))
  stacks.screen(spoilt, "whole", name)
  stacks.report(name, solver.svd(spoilt, left, s:reshape { count, side }, right), "unconverged")
  if not is_tall then return stacks.restored(right, stack), s, stacks.restored(left, stack) end
  return stacks.restored(left.mT, stack), s, stacks.restored(right.mT, stack)
end

---@param a cudalua.Array
---@return cudalua.Array u
---@return cudalua.Array s
---@return cudalua.Array vh
function factors.svd(a)
  a = stacks.arguments("svd", a)
  solvers.refuse_graphs "svd"
  local stack = stacks.of("svd", a)
  if a.size > 0 then return needs.persist(factors.decompose, "svd", a, stack, stacks.working(a.dtype)) end
  local side = math.min(stack.rows, stack.columns)
  return nothing(a, stack, stack.rows, side), nothing(a, stack, side), nothing(a, stack, side, stack.columns)
end

---@param a cudalua.Array
---@param stack cudalua.Stack
---@return cudalua.Array, cudalua.Array
local function eigh(a, stack)
  check_side("eigh", stack.rows, LARGEST_EIGH)
  local solver = solvers.of("eigh", a.device)
  local vectors <close> = stacks.by_columns(a, stack, stacks.working(a.dtype))
  local values = core.empty(a.device, stacks.shape(stack, stack.rows), stacks.real(vectors.dtype))
  stacks.screen(vectors, "from diagonal", "eigh")
  stacks.report("eigh", solver.eigh(vectors, values:reshape { stack.count, stack.rows }), "unconverged")
  return values, stacks.restored(vectors.mT, stack)
end

---@param a cudalua.Array
---@return cudalua.Array values
---@return cudalua.Array vectors
function factors.eigh(a)
  a = stacks.arguments("eigh", a)
  solvers.refuse_graphs "eigh"
  local stack = stacks.of_squares("eigh", a)
  if a.size == 0 then return nothing(a, stack, stack.rows), nothing(a, stack, stack.rows, stack.rows) end
  local values, vectors = needs.persist(eigh, a, stack)
  return values, vectors
end

return factors
