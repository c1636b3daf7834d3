--- `take` and `filter`, which are Lua kernels.

local core = require "cudalua.core"
local check = require "cudalua.base.check"
local dtypes = require "cudalua.base.dtypes"
local Dispatcher = require "cudalua.kernels.dispatcher"
local intrinsic = require("cudalua.base.public_names").intrinsic
local operands = require "cudalua.ops.operands"
local order = require "cudalua.ops.order"

local named, grid = dtypes.named, intrinsic "cuda.grid"

local selection = {}

local TAKE, FILTER = Dispatcher.new("take", {}), Dispatcher.new("filter", {})

local function take_rows(out, array, indices, width)
  local n = grid(1) - 1
  local row, column = n // width + 1, n % width + 1
  if row > #indices then return end
  local index = indices[row]
  if index < 1 or index > #array then
    error(string.format("index %d is out of range: 'take' has %d rows to choose from", index, #array))
  end
  if column <= out.shape[2] then out[row][column] = array[index][column] end
end

local function filter_rows(out, array, mask, places, width)
  local n = grid(1) - 1
  local row, column = n // width + 1, n % width + 1
  if n < array.size and mask[row] then out[places[row]][column] = array[row][column] end
end

--- Returns an array of that many rows like the array's, and the two of them as matrices.
---@param array cudalua.Array
---@param leading integer[] the result's first extents
---@param rows integer their product
---@return cudalua.Array out
---@return cudalua.Array out_rows
---@return cudalua.Array array_rows
local function as_rows(array, leading, rows)
  local width = operands.fold("take", array, 1)[3]
  local out = core.empty(array.device, table.move(array.shape, 2, array.ndim, #leading + 1, leading), array.dtype)
  return out, out:reshape { rows, width }, operands.reshaped(array, { #array, width })
end

---@param array cudalua.Array
---@param given cudalua.Array|table
---@return cudalua.Array
function selection.take(array, given)
  check.receiver("take", "array", array)
  local list = table.pack(array, given)
  local device, indices = operands.gather("take", list, nil, true), list[2]
  if not (operands.is_array(indices) and (operands.is_integer(indices.dtype) or indices.size == 0)) then
    check.refuse(1, "take", "array of integers", indices)
  end
  local out, to, from = as_rows(array, indices.shape, indices.size)
  -- Rows with no elements still get a thread, which checks the index.
  local width = math.max(to.shape[2], 1)
  if indices.size > 0 then
    TAKE:cover(device, indices.size * width, take_rows, to, from, operands.reshaped(indices, -1), width)
  end
  return out
end

---@param array cudalua.Array
---@param given cudalua.Array|table
---@return cudalua.Array
function selection.filter(array, given)
  check.receiver("filter", "array", array)
  local list = table.pack(array, given)
  local device, mask = operands.gather("filter", list, nil, true), list[2]
  if not (operands.is_array(mask) and (mask.dtype == named.bool or mask.size == 0)) then
    check.refuse(1, "filter", "array of booleans", mask)
  end
  if mask.ndim > 1 or #mask ~= #array then
    check.fail("a mask of shape %s cannot filter the rows of shape %s", mask.shape, array.shape)
  end
  local places <close> = order.cumsum(mask)
  local rows = places[#places] or 0
  local out, to, from = as_rows(array, { rows }, rows)
  if out.size > 0 then FILTER:cover(device, array.size, filter_rows, to, from, mask, places, to.shape[2]) end
  return out
end

return selection
