--- Orders a copy between arrays that may share memory. The host stages such a copy; a thread has no room to, so it
--- walks in the direction that reads each element before it is overwritten, as memmove does.
---
---     a:slice(2):assign(a:slice(1, -2))       -- from the back
---     a:assign(a:slice(-1, 1, -1))            -- no direction will do, so this is a fault

local arrays = require "cudalua.compiler.infer.arrays"
local integers = require "cudalua.compiler.infer.integers"

local NO_ORDER = "the source of 'assign' may overlap the array in a way that needs a copy, which a kernel cannot make\n"
  .. "  assign it to a cuda.local_array first, or write the loop"

local overlap = {}

--- Is one in a shared or local array that the other is not in?
---@param first cudalua.Node a pointer
---@param second cudalua.Node
---@return boolean
local function are_apart(first, second)
  local function is_own(pointer) return pointer.op == "storage" and pointer.detail.space ~= "dynamic" end
  local function is_root(pointer) return is_own(pointer) or pointer.op == "data" end
  return first ~= second and is_root(first) and is_root(second) and (is_own(first) or is_own(second))
end

---@param b cudalua.Builder
---@param array cudalua.Value
---@return cudalua.Node
local function address_of(b, array)
  return b:add("call", "int", { array.pointer, array.offset, detail = "cudalua::lua::address" })
end

--- The address of an array's lowest byte, and the one after its highest.
---@param b cudalua.Builder
---@param array cudalua.Value
---@return cudalua.Node
---@return cudalua.Node
local function bounds_of(b, array)
  local int, low = integers.of(b), address_of(b, array)
  local high = int.add(low, array.dtype.size)
  for axis, extent in ipairs(array.shape) do
    local reach = int.mul(int.mul(int.sub(extent, 1), array.strides[axis]), array.dtype.size)
    low, high = int.add(low, int.min(reach, 0)), int.add(high, int.max(reach, 0))
  end
  return low, high
end

--- Does each element lie the same distance from its counterpart?
---@param b cudalua.Builder
---@param to cudalua.Value
---@param from cudalua.Value
---@return cudalua.Node
local function are_parallel(b, to, from)
  local int, are = integers.of(b), b:constant(to.dtype.size == from.dtype.size)
  for axis, extent in ipairs(to.shape) do
    are = b:both(are, int.either(int.eq(extent, 1), int.eq(to.strides[axis], from.strides[axis])))
  end
  return are
end

--- Does each axis step over all of those after it? Addresses then only rise, if every axis is walked upwards.
---@param b cudalua.Builder
---@param array cudalua.Value
---@return cudalua.Node
local function is_nested(b, array)
  local int, is, reach = integers.of(b), b:constant(true), b:constant(0)
  for axis = #array.shape, 1, -1 do
    local extent, distance = array.shape[axis], b:compute("abs", "int", array.strides[axis])
    is = b:both(is, int.either(int.eq(extent, 1), int.lt(reach, distance)))
    reach = int.add(reach, int.mul(int.sub(extent, 1), distance))
  end
  return is
end

--- The array with some axes reversed.
---@param b cudalua.Builder
---@param array cudalua.Value
---@param flips cudalua.Node[] by axis
---@return cudalua.Value
local function flipped(b, array, flips)
  local int = integers.of(b)
  for axis, flip in ipairs(flips) do
    local offset, strides = arrays.advance(b, array, axis, int.choose(flip, array.shape[axis], 1)), {}
    table.move(array.strides, 1, #flips, 1, strides)
    strides[axis] = int.choose(flip, int.sub(0, strides[axis]), strides[axis])
    array = arrays.with(array, { offset = offset, strides = strides })
  end
  return array
end

--- Views of the two that can be copied in row-major order. It is a fault if there are none.
---@param b cudalua.Builder
---@param to cudalua.Value
---@param from cudalua.Value of the same shape
---@return cudalua.Value to
---@return cudalua.Value from
function overlap.order(b, to, from)
  if are_apart(to.pointer, from.pointer) then return to, from end
  local int, flips = integers.of(b), {}
  local low, high = bounds_of(b, to)
  local source_low, source_high = bounds_of(b, from)
  local meet = b:both(int.lt(1, arrays.size(b, to)), b:both(int.lt(low, source_high), int.lt(source_low, high)))
  local has_order = b:both(are_parallel(b, to, from), int.either(int.eq(low, source_low), is_nested(b, to)))
  b:insist(int.either(b:invert(meet), has_order), NO_ORDER)
  local goes_down = int.lt(source_low, low)
  for axis, stride in ipairs(to.strides) do
    flips[axis] = b:both(meet, b:select(goes_down, int.lt(0, stride), int.lt(stride, 0)))
  end
  return flipped(b, to, flips), flipped(b, from, flips)
end

return overlap
