--- `lstsq`, by the singular values. It works in double precision, as NumPy does: what counts as zero grows with the
--- number of rows, and in single precision that would soon be a good part of the largest value.

local core = require "cudalua.core"
local check = require "cudalua.base.check"
local copy = require "cudalua.arrays.copy"
local dtypes = require "cudalua.base.dtypes"
local factors = require "cudalua.linalg.factors"
local matrices = require "cudalua.libraries.matrices"
local needs = require "cudalua.libraries.needs"
local operands = require "cudalua.ops.operands"
local operators = require "cudalua.ops.operators"
local products = require "cudalua.ops.products"
local solvers = require "cudalua.linalg.solvers"
local stacks = require "cudalua.linalg.stacks"

local EPSILON = 2 ^ -52
--- So many right-hand sides are cheap to reflect beside even one column.
local FEW_SIDES = 8

local least_squares = {}

---@param a cudalua.Array
---@return cudalua.Array
local function adjoint(a) return (stacks.real(a.dtype) == a.dtype and a or operators.math.conj(a)).mT end

--- A square problem with the same solution as a tall one. Reflecting b beside A gives R and Q's adjoint times b.
---@param a cudalua.Array
---@param b cudalua.Array
---@param dtype cudalua.DType
---@return cudalua.Array, cudalua.Array
local function shortened(a, b, dtype)
  local rows, columns = table.unpack(a.shape)
  local width, solver = columns + b.shape[2], solvers.of("lstsq", a.device)
  local both <close> = stacks.empty(a.device, { 1, width, rows }, dtype)
  local scales <close> = core.empty(a.device, { 1, width }, dtype)
  local sides = both[1]:slice(columns + 1)
  copy.assign(both[1]:slice(1, columns), a.mT)
  copy.assign(sides, b.mT)
  stacks.screen(both, "whole", "lstsq")
  solver.reflect(both, scales)
  return factors.upper(both, stacks.new({}, rows, columns)), copy.copy(sides.mT:slice(1, columns))
end

---@param a cudalua.Array
---@param b cudalua.Array a matrix
---@param dtype cudalua.DType
---@return cudalua.Array
local function fit(a, b, dtype)
  local rows, columns = table.unpack(a.shape)
  local sides = b.shape[2]
  if rows >= 2 * columns and sides <= math.max(columns, FEW_SIDES) and rows * (columns + sides) <= matrices.LIMIT then
    a, b = shortened(a, b, dtype)
  else
    b = copy.moved(b, b.device, dtype)
    stacks.screen(b, "whole", "lstsq")
  end
  local u, s, vh = factors.decompose("lstsq", a, stacks.of("lstsq", a), dtype)
  local values, parts = s:reshape { #s, 1 }, products.matmul(adjoint(u), b)
  local counts = values:gt(s:slice(1, 1) * (EPSILON * math.max(rows, columns)))
  return products.matmul(adjoint(vh), operators.where(counts, parts / values, 0))
end

---@param a cudalua.Array
---@param b cudalua.Array
---@return cudalua.Array
function least_squares.lstsq(a, b)
  a, b = stacks.arguments("lstsq", a, b)
  solvers.refuse_graphs "lstsq"
  if a.ndim ~= 2 or b.ndim > 2 then
    check.fail("'lstsq' takes one matrix, and a vector or a matrix; got the shapes %s and %s", a.shape, b.shape)
  end
  local stack, shape = stacks.of("lstsq", a), b.shape
  if #b ~= #a then
    check.fail("cannot fit with shapes %s and %s: b needs %s", a.shape, shape, check.counted(#a, "row"))
  end
  shape[1] = stack.columns
  local result = core.empty(a.device, shape, operands.promote(stacks.working(a.dtype), stacks.working(b.dtype)))
  if a.size == 0 or b.size == 0 then return copy.fill(result, 0) end
  local wide = operands.promote(result.dtype, dtypes.named.float64)
  local solution <close> = needs.persist(fit, a, b.ndim == 1 and b:reshape { #b, 1 } or b, wide)
  return copy.assign(result, solution:reshape(shape))
end

return least_squares
