--- `cuda.matmul` and `cuda.dot`.

local core = require "cudalua.core"
local builtin = require "cudalua.builtin"
local check = require "cudalua.check"
local copy = require "cudalua.arrays.copy"
local dtypes = require "cudalua.dtypes"
local operands = require "cudalua.ops.operands"

local products = {}

--- The matrices as {count, rows, columns} of a dtype, each running along its rows or down its columns.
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
  local stack = operands.reshaped(spread, { count, rows, columns })
  local between, down, along = table.unpack(stack.strides)
  local is_plain = along == 1 and down >= columns or down == 1 and along >= rows
  return is_plain and between >= 0 and math.max(down, along) < 1 << 31 and stack or copy.copy(stack)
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
  local out, sum = core.empty(device, shape[1] and shape or 1, dtype), operands.summing(dtype)
  local stack, is_exact = out:reshape { count, rows, columns }, operands.is_integer(sum)
  local suits_blas = not is_exact and depth > 0 and math.max(count, rows, depth, columns) < 1 << 31
  if out.size > 0 and not (suits_blas and core.multiply(stack, x, y)) then
    local threads = count * ((rows + 3) // 4) * ((columns + 3) // 4)
    builtin.launch(
      "matmul.cu",
      "matmul<%s, %s>",
      { dtype, is_exact and dtypes.named.uint64 or sum },
      device,
      threads,
      stack,
      x,
      y
    )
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
