--- `a[mask]` and `a[indices]`, and assigning to either.

local core = require "cudalua.core"
local check = require "cudalua.base.check"
local copy = require "cudalua.arrays.copy"
local dtypes = require "cudalua.base.dtypes"
local gather = require "cudalua.ops.gather"
local masks = require "cudalua.ops.masks"
local operands = require "cudalua.ops.operands"
local operators = require "cudalua.ops.operators"
local selection = require "cudalua.ops.select"

local named, facts = dtypes.named, dtypes.facts

local indexing = {}

--- Refuses a key that is neither a mask for the array nor indices.
---@param array cudalua.Array
---@param key cudalua.Array
---@return boolean is_mask
local function check_key(array, key)
  operands.gather("indexing", table.pack(array, key), nil, true)
  if key.dtype ~= named.bool then
    if operands.is_integer(key.dtype) or key.size == 0 then return false end
    check.fail("an array that indexes another holds booleans or integers, got %s", core.describe(key))
  end
  if not operands.are_equal(key.shape, { table.unpack(array.shape, 1, key.ndim) }) then
    check.fail("a mask of shape %s does not match the leading axes of shape %s", key.shape, array.shape)
  end
  return true
end

--- The array's shape, with its first `count` axes replaced by some others.
---@param array cudalua.Array
---@param count integer
---@param leading integer[]
---@return integer[]
local function shape_after(array, count, leading)
  return table.move(array.shape, count + 1, array.ndim, #leading + 1, leading)
end

---@param array cudalua.Array
---@param key cudalua.Array
---@return cudalua.Array
function indexing.get(array, key)
  if not check_key(array, key) then return selection.take(array, key) end
  local rows <close> = operands.reshaped(array, shape_after(array, key.ndim, { key.size }))
  local mask <close> = operands.reshaped(key, key.size)
  return selection.filter(rows, mask)
end

--- What is assigned, as an array with the target's dtype and device. The caller closes it.
---@param array cudalua.Array
---@param value any
---@return cudalua.Array
local function source_for(array, value)
  local dtype, device = array.dtype, array.device
  if operands.is_array(value) then
    local source = dtypes.convertible(value, dtype)
    if source.device ~= device then return copy.moved(source, device, dtype) end
    return source.dtype == dtype and source:view() or copy.astype(source, dtype)
  end
  local is_list = type(value) == "table" and not (facts[dtype].fields and value[1] == nil and next(value) ~= nil)
  if is_list then return copy.deliver(core.from_table(value, dtype), device) end
  return copy.fill(core.empty(device, 1, dtype), value)
end

---@param source cudalua.Array
---@param shape integer[]
---@return cudalua.Array
local function spread_to(source, shape)
  local problem = "cannot assign shape %s to a selection of shape {%s}"
  return core.broadcast(source, shape) or check.fail(problem, source.shape, table.concat(shape, ", ")) --[[@as any]]
end

--- Assigns to rows of the array, which has its first `count` axes taken as one.
---@param array cudalua.Array
---@param count integer
---@param indices cudalua.Array
---@param source cudalua.Array
---@param are_distinct boolean
local function scatter(array, count, indices, source, are_distinct)
  local shape, matrix = shape_after(array, count, indices.shape), { 1, 1 }
  for axis, extent in ipairs(array.shape) do
    local part = axis <= count and 1 or 2
    matrix[part] = matrix[part] * extent
  end
  local apart <close> = core.overlaps(array, source) and copy.copy(source) or nil
  local rows <close> = operands.reshaped(spread_to(apart or source, shape), { indices.size, matrix[2] })
  local list <close> = operands.reshaped(indices, indices.size)
  local target = core.try_reshape(array, matrix)
  if target then return gather.scatter(target, rows, list, are_distinct) end
  local packed <close> = copy.copy(array)
  gather.scatter(packed:reshape(matrix), rows, list, are_distinct)
  copy.assign(array, packed)
end

--- Structs as unsigned words, along one more axis.
---@param array cudalua.Array
---@return cudalua.Array
local function words_of(array)
  local size = math.min(facts[array.dtype].alignment, 8)
  return core.recast(array, named["uint" .. 8 * size], 0, array.dtype.size // size, size)
end

--- Assigns what is the same wherever the mask is true. That needs no count, and so no wait.
---@param array cudalua.Array
---@param mask cudalua.Array
---@param value cudalua.Array|cudalua.Scalar
local function blend(array, mask, value)
  if facts[array.dtype].fields then
    array, value = words_of(array), words_of(value --[[@as cudalua.Array]])
  end
  local shape = mask.shape
  for axis = #shape + 1, array.ndim do
    shape[axis] = 1
  end
  local blended <close> = operators.where(mask:reshape(shape), value, array)
  copy.assign(array, blended)
end

---@param array cudalua.Array
---@param mask cudalua.Array
---@param value any
local function assign_through(array, mask, value)
  if dtypes.natural(value) and core.fits(array.dtype, value) then return blend(array, mask, array.dtype(value)) end
  local source <close> = source_for(array, value)
  local one_row = shape_after(array, mask.ndim, { 1 })
  if core.broadcast(source, one_row) then return blend(array, mask, source) end
  local flat <close> = operands.reshaped(mask, mask.size)
  local indices <close> = masks.indices(flat)
  scatter(array, mask.ndim, indices, source, true)
end

---@param array cudalua.Array
---@param key cudalua.Array
---@param value any
function indexing.set(array, key, value)
  core.check_writable(array)
  if check_key(array, key) then return assign_through(array, key, value) end
  local source <close> = source_for(array, value)
  scatter(array, 1, key, source, false)
end

return indexing
