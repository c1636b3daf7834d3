--- `cuda.matmul` and `cuda.dot`.

local core = require "cudalua.core"
local builtin = require "cudalua.toolchain.builtin"
local check = require "cudalua.base.check"
local copy = require "cudalua.arrays.copy"
local dtypes = require "cudalua.base.dtypes"
local operands = require "cudalua.ops.operands"
local reduce = require "cudalua.ops.reduce"

--- A product whose tiles make fewer threads than this, and whose sums are at least this long, is made as a reduction.
local FEW_THREADS, LONG_SUM = 2048, 1024
local BLAS_LIMIT, TERMS_PER_THREAD = 1 << 31, 64

local products = {}

--- The matrices as {count, rows, columns} of a dtype.
---@param array cudalua.Array
---@param batch integer[]
---@param count integer
---@param dtype cudalua.DType
---@return cudalua.Array
local function stacked(array, batch, count, dtype)
  local rows, columns = table.unpack(array.shape, array.ndim - 1)
  local shape = table.move({ rows, columns }, 1, 2, #batch + 1, { table.unpack(batch) })
  local converted = array.dtype == dtype and array or copy.astype(array, dtype)
  local spread = core.broadcast(converted, shape) --[[@as cudalua.Array]]
  return operands.reshaped(spread, { count, rows, columns })
end

--- The stack with each matrix running along its rows or down its columns.
---@param stack cudalua.Array
---@return cudalua.Array
local function plain(stack)
  local _, rows, columns = table.unpack(stack.shape)
  local between, down, along = table.unpack(stack.strides)
  local is_plain = along == 1 and down >= columns or down == 1 and along >= rows
  return is_plain and between >= 0 and math.max(down, along) < BLAS_LIMIT and stack or copy.copy(stack)
end

--- Has the device's library make the product, if there is one that can.
---@param out cudalua.Array
---@param x cudalua.Array
---@param y cudalua.Array
---@return boolean
local function by_library(out, x, y)
  local count, rows, depth = table.unpack(x.shape)
  local is_float = not operands.is_integer(operands.summing(out.dtype))
  local fits = depth > 0 and math.max(count, rows, depth, y.shape[3]) < BLAS_LIMIT
  return out.device.kind == "cuda" and is_float and fits and core.multiply(out, plain(x), plain(y))
end

--- Integers of any sign wrap alike as uint64.
---@param dtype cudalua.DType
---@return cudalua.DType
local function accumulator(dtype)
  local sum = operands.summing(dtype)
  return operands.is_integer(sum) and dtypes.named.uint64 or sum
end

---@param out cudalua.Array
---@param x cudalua.Array
---@param y cudalua.Array
local function by_reduction(out, x, y)
  local device, sum, shape, depth = out.device, accumulator(out.dtype), out.shape, x.shape[3]
  local lanes = device.kind == "cuda" and 32 or 1
  -- More results take more terms to a thread, which bounds the memory for the parts.
  local run = TERMS_PER_THREAD * math.min(out.size, 64)
  shape[4] = (depth + lanes * run - 1) // (lanes * run) * lanes
  local parts <close> = core.empty(device, shape, sum)
  builtin.launch(
    "matmul.cu",
    "partial_products<%s, %s>",
    { out.dtype, sum },
    device,
    parts.size,
    parts,
    x,
    y,
    run,
    lanes
  )
  copy.assign(out, reduce.sum(parts, 4))
end

--- Fills a stack that is not empty.
---@param out cudalua.Array
---@param x cudalua.Array
---@param y cudalua.Array
local function multiply_stacks(out, x, y)
  local count, rows, columns = table.unpack(out.shape)
  local threads, is_long = count * ((rows + 3) // 4) * ((columns + 3) // 4), x.shape[3] >= LONG_SUM
  if is_long and out.size == 1 then return by_reduction(out, x, y) end
  if by_library(out, x, y) then return end
  if is_long and threads < (out.device.kind == "cuda" and FEW_THREADS or 2) then return by_reduction(out, x, y) end
  builtin.launch("matmul.cu", "matmul<%s, %s>", { out.dtype, accumulator(out.dtype) }, out.device, threads, out, x, y)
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
  if name == "dot" and (a.ndim > 2 or b.ndim > 2) then
    check.fail "'dot' takes vectors and matrices\n  for stacks, use cuda.matmul"
  end
  local x, y = a.ndim == 1 and a:reshape { 1, #a } or a, b.ndim == 1 and b:reshape { #b, 1 } or b
  local rows, depth, columns = x.shape[x.ndim - 1], x.shape[x.ndim], y.shape[y.ndim]
  if depth ~= y.shape[y.ndim - 1] then
    check.fail("cannot multiply shapes %s and %s: the inner extents differ", a.shape, b.shape)
  end
  local shape = operands.broadcast({ table.unpack(x.shape, 1, x.ndim - 2) }, { table.unpack(y.shape, 1, y.ndim - 2) })
  local dtype, count = operands.promote(a.dtype, b.dtype), 1
  for _, extent in ipairs(shape) do
    count = count * extent
  end
  x, y = stacked(x, shape, count, dtype), stacked(y, shape, count, dtype)
  shape[#shape + 1] = a.ndim > 1 and rows or nil
  shape[#shape + 1] = b.ndim > 1 and columns or nil
  local out = core.empty(device, shape[1] and shape or 1, dtype)
  if out.size > 0 then multiply_stacks(out:reshape { count, rows, columns }, x, y) end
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
