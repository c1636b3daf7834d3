--- What whole-array operations share: finding the device, broadcasting, promotion and folding axes.

local core = require "cudalua.core"
local axes = require "cudalua.base.axes"
local check = require "cudalua.base.check"
local copy = require "cudalua.arrays.copy"
local dtypes = require "cudalua.base.dtypes"

local named, facts = dtypes.named, dtypes.facts

local operands = {}

---@param value any
---@return boolean
function operands.is_array(value) return getmetatable(value) == "cudalua.array" end

local is_array = operands.is_array

---@param value any
---@return boolean
local function is_struct(value) return core.struct_of(value) ~= nil or check.kind(value) == "element" end

--- Returns the device that the arrays are on, and uploads the Lua tables among the values to it.
---@param name string the operation's
---@param list table with its count in `n`
---@param target? cudalua.Device
---@param takes_structs? boolean
---@return cudalua.Device
function operands.gather(name, list, target, takes_structs)
  local device
  for i = 1, list.n do
    local there = is_array(list[i]) and list[i].device
    if there and device and there ~= device then
      check.fail('the arrays for %s are on %s and on %s\n  copy one with :to("%s")', name, device, there, device)
    end
    device = there or device
  end
  if device and target and device.kind ~= target.kind then
    check.fail(
      "the target of %s is '%s', but its arrays are on %s\n  copy them with :to(\"%s\")",
      name,
      target.kind,
      device,
      target
    )
  end
  device = device or core.device_for(target)
  for i = 1, list.n do
    if type(list[i]) == "table" then list[i] = copy.deliver(core.from_table(list[i]), device) end
    if is_array(list[i]) then
      if not takes_structs then dtypes.numeric(name, list[i].dtype) end
    elseif not (dtypes.natural(list[i]) or takes_structs and is_struct(list[i])) then
      check.refuse(i, name, "array, table or number", list[i])
    end
  end
  return device
end

--- For shapes and strides.
---@param a integer[]
---@param b integer[]
---@return boolean
function operands.are_equal(a, b)
  for axis = 1, math.max(#a, #b) do
    if a[axis] ~= b[axis] then return false end
  end
  return true
end

--- The shape that two broadcast to.
---@param a integer[]
---@param b integer[]
---@return integer[]
function operands.broadcast(a, b)
  local shape, rank = setmetatable({}, core.report_metatable), math.max(#a, #b)
  for axis = 1, rank do
    local x, y = a[axis - rank + #a] or 1, b[axis - rank + #b] or 1
    if x ~= y and x ~= 1 and y ~= 1 then
      check.fail(
        "shapes {%s} and {%s} do not broadcast\n  counted from the last, extents must be equal or 1",
        table.concat(a, ", "),
        table.concat(b, ", ")
      )
    end
    shape[axis] = x == 1 and y or x
  end
  return shape
end

--- The bytes of the narrowest float that holds the dtype's values.
---@param dtype cudalua.DType
---@return integer
local function float_size(dtype)
  local kind = facts[dtype].kind
  return kind == "complex" and dtype.size // 2 or kind == "float" and dtype.size or math.min(2 * dtype.size, 8)
end

--- NumPy 2's result for two arrays.
---@param a cudalua.DType
---@param b cudalua.DType
---@return cudalua.DType
function operands.promote(a, b)
  local first, second = facts[a].kind, facts[b].kind
  if a == b or second == "bool" then
    return a
  elseif first == "bool" then
    return b
  end
  if first == second and a.size ~= b.size then return a.size > b.size and a or b end
  local size = math.max(float_size(a), float_size(b))
  if first == "complex" or second == "complex" then return size == 8 and named.complex128 or named.complex64 end
  if first == second then return named.float32 end
  if first == "float" or second == "float" then
    local float = first == "float" and a or b
    return float.size == size and float or named["float" .. 8 * size]
  end
  local signed, unsigned = first == "signed" and a or b, first == "signed" and b or a
  return named["int" .. 8 * math.max(signed.size, 2 * unsigned.size)] or named.float64
end

local RANKS = { bool = 0, signed = 1, unsigned = 1, float = 2, complex = 3 }

--- The result for arrays and Lua values. A Lua value matters only if it is of a higher kind than the arrays.
---@param list any[]
---@return cudalua.DType
function operands.common(list)
  local dtype
  for _, value in ipairs(list) do
    if is_array(value) then dtype = operands.promote(dtype or value.dtype, value.dtype) end
  end
  for _, value in ipairs(list) do
    local natural = dtypes.natural(value)
    if natural and (not dtype or RANKS[facts[natural].kind] > RANKS[facts[dtype].kind]) then
      dtype = dtype and facts[dtype].kind == "float" and operands.promote(dtype, named.complex64) or natural
    end
  end
  return dtype
end

---@param dtype cudalua.DType
---@return boolean
function operands.is_integer(dtype) return RANKS[facts[dtype].kind] == 1 end

---@param dtype cudalua.DType
---@return boolean
function operands.may_be_nan(dtype) return facts[dtype].kind == "float" or facts[dtype].kind == "complex" end

--- The dtype that sums are made in: 64 bits for integers and booleans, and at least 32 for floats.
---@param dtype cudalua.DType
---@return cudalua.DType
function operands.summing(dtype)
  local kind = facts[dtype].kind
  return kind == "unsigned" and named.uint64
    or RANKS[kind] < 2 and named.int64
    or dtype.size == 2 and named.float32
    or dtype
end

--- Undoes that widening for an array of 16-bit floats.
---@param result cudalua.Array
---@param input cudalua.Array
---@return cudalua.Array
function operands.narrowed(result, input)
  return result.dtype == named.float32 and input.dtype.size == 2 and copy.astype(result, input.dtype) or result
end

--- A view of that shape, or else a copy. The caller may close it.
---@param array cudalua.Array
---@param shape cudalua.Shape
---@return cudalua.Array
function operands.reshaped(array, shape) return core.try_reshape(array, shape) or copy.copy(array):reshape(shape) end

--- Returns {outer, extent, inner} around an axis, and the shape without it.
---@param name string the operation's
---@param array cudalua.Array
---@param axis any
---@return integer[] folded
---@return integer[] rest
function operands.fold(name, array, axis)
  local shape, chosen = array.shape, axes.one(name, array.ndim, axis)
  local folded = { 1, 1, 1 }
  for i, extent in ipairs(shape) do
    local part = i < chosen and 1 or i == chosen and 2 or 3
    folded[part] = folded[part] * extent
  end
  table.remove(shape, chosen)
  return folded, shape[1] and shape or { 1 }
end

return operands
