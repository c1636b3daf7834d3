--- `cuda.matmul` and `cuda.dot`. Each product becomes one of two stacks, which goes to the device's library or to a
--- built-in kernel.

local core = require "cudalua.core"
local check = require "cudalua.base.check"
local copy = require "cudalua.arrays.copy"
local dtypes = require "cudalua.base.dtypes"
local matrices = require "cudalua.libraries.matrices"
local operands = require "cudalua.ops.operands"

local LIBRARIES = { cuda = require "cudalua.libraries.cublas", cpu = require "cudalua.libraries.openblas" }

--- A library is slow on one long sum, and on a tall stack of matrices with no side longer than these.
local LONG_SUM, TALL_STACK, TINY_SIDE = 1024, 256, { cuda = 8, cpu = 16 }
--- OpenBLAS adds in the dtype itself, so longer sums than this would lose a single-precision result's digits.
local SINGLE_RUN = 1 << 14

local products = {}

--- The matrices as {count, rows, columns} of a dtype.
---@param array cudalua.Array a vector is one matrix
---@param batch integer[]
---@param shape integer[]
---@param dtype cudalua.DType
---@return cudalua.Array
local function stacked(array, batch, shape, dtype)
  if array.dtype ~= dtype then array = copy.astype(array, dtype) end
  if shape[1] == 1 then return operands.reshaped(array, shape) end
  if array.ndim == 1 then array = array:reshape { shape[2], shape[3] } end
  local whole = table.move(shape, 2, 3, #batch + 1, { table.unpack(batch) })
  return operands.reshaped(core.broadcast(array, whole) --[[@as cudalua.Array]], shape)
end

--- The stack in a layout that libraries take. A matrix that is only repeated is copied only once.
---@param stack cudalua.Array
---@param count integer
---@param rows integer
---@param columns integer
---@return cudalua.Matrices
local function plain(stack, count, rows, columns)
  local described = matrices.describe(stack, count, rows, columns)
  if described then return described end
  local packed = copy.copy(stack.strides[1] == 0 and stack:slice(1, 1) or stack)
  local spread = core.broadcast(packed, stack.shape) --[[@as cudalua.Array]]
  return assert(matrices.describe(spread, count, rows, columns))
end

--- Returns false if the library refuses.
---@param product cudalua.Product
---@return boolean
local function by_library(product)
  local a = plain(product.x, product.count, product.rows, product.depth)
  local b = plain(product.y, product.count, product.depth, product.columns)
  return LIBRARIES[product.device.kind].multiply(product, a, b)
end

---@param product cudalua.Product
---@return boolean
local function needs_runs(product)
  local is_single = product.dtype == dtypes.named.float32 or product.dtype == dtypes.named.complex64
  return product.depth > SINGLE_RUN and is_single and product.device.kind == "cpu"
end

--- Has OpenBLAS make a product for each run of the depth, and adds those up.
---@param product cudalua.Product
local function by_runs(product)
  local out, x, y, depth = product.out, product.x, product.y, product.depth
  local runs <close> = core.empty(out.device, { (depth - 1) // SINGLE_RUN + 1, table.unpack(out.shape) }, out.dtype)
  for i = 1, #runs do
    local run = { (i - 1) * SINGLE_RUN + 1, math.min(i * SINGLE_RUN, depth) }
    by_library(matrices.product(runs[i], x:view({}, {}, run), y:view({}, run)))
  end
  local total <close> = require("cudalua.ops.reduce").sum(runs, 1)
  copy.assign(out, total)
end

---@param product cudalua.Product
---@return boolean
local function suits_library(product)
  local count, rows, depth, columns = product.count, product.rows, product.depth, product.columns
  local kind, longest = product.device.kind, math.max(rows, depth, columns)
  if count * rows * columns == 1 and depth >= LONG_SUM then return false end
  if math.min(rows, columns) == 1 and needs_runs(product) then return false end
  if count >= TALL_STACK and (longest <= TINY_SIDE[kind] or rows * columns == 1) then return false end
  return math.max(count, longest) <= matrices.LIMIT and LIBRARIES[kind].multiplies(product.dtype)
end

--- A stack times one matrix is one tall product, which is much faster than many low ones. So is one matrix times a
--- stack of columns, once both are transposed.
---@param product cudalua.Product
---@return cudalua.Product
local function folded(product)
  local x, y, count, rows, columns = product.x, product.y, product.count, product.rows, product.columns
  if count == 1 then return product end
  if y.strides[1] ~= 0 then
    if columns > 1 or x.strides[1] ~= 0 then return product end
    x, y, rows, columns = y:transpose(1, 3, 2), x:transpose(1, 3, 2), columns, rows
  end
  local tall = core.try_reshape(x, { 1, count * rows, product.depth })
  if not tall then return product end
  return matrices.product(product.out:reshape { 1, count * rows, columns }, tall, y:slice(1, 1))
end

--- For a product that is not empty.
---@param product cudalua.Product
local function make(product)
  if suits_library(product) then
    if needs_runs(product) then return by_runs(product) end
    if by_library(product) then return end
  end
  require("cudalua.ops.product_kernels")[product.device.kind](product)
end

---@param name string
---@param left any
---@param right any
---@return any
local function multiply(name, left, right)
  local list = table.pack(left, right)
  local device, a, b = operands.gather(name, list), list[1], list[2]
  for i = 1, 2 do
    check.argument(i, name, "array", list[i])
  end
  local a_batch, b_batch = a.shape, b.shape
  if name == "dot" and (#a_batch > 2 or #b_batch > 2) then
    check.fail "'dot' takes vectors and matrices\n  for stacks, use cuda.matmul"
  end
  -- A vector has no rows on the left, and no columns on the right.
  local depth, rows = table.remove(a_batch), table.remove(a_batch)
  local columns = #b_batch > 1 and table.remove(b_batch) or nil
  if depth ~= table.remove(b_batch) then
    check.fail("cannot multiply shapes %s and %s: the inner extents differ", a.shape, b.shape)
  end
  local shape, dtype, count = operands.broadcast(a_batch, b_batch), operands.promote(a.dtype, b.dtype), 1
  for _, extent in ipairs(shape) do
    count = count * extent
  end
  local x = stacked(a, shape, { count, rows or 1, depth }, dtype)
  local y = stacked(b, shape, { count, depth, columns or 1 }, dtype)
  shape[#shape + 1] = rows
  shape[#shape + 1] = columns
  local out = core.empty(device, shape[1] and shape or 1, dtype)
  if depth == 0 then
    core.fill(out)
  elseif out.size > 0 then
    make(folded(matrices.product(out:reshape { count, rows or 1, columns or 1 }, x, y)))
  end
  if shape[1] then return out end
  return out[1]
end

---@param a cudalua.Array|table
---@param b cudalua.Array|table
---@return any
function products.matmul(a, b) return multiply("matmul", a, b) end

---@param a cudalua.Array|table
---@param b cudalua.Array|table
---@return any
function products.dot(a, b) return multiply("dot", a, b) end

return products
