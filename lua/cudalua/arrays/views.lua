--- The views that are made from those of src/bind/views.c.

local core = require "cudalua.core"
local axes = require "cudalua.base.axes"
local check = require "cudalua.base.check"
local dtypes = require "cudalua.base.dtypes"

local views = {}

--- The part of an array that has a range of one axis, and all of the others.
---@param array cudalua.Array
---@param axis integer
---@param range integer[]|integer as `view` takes it
---@return cudalua.Array
function views.along(array, axis, range)
  local ranges, whole = {}, {}
  for before = 1, axis - 1 do
    ranges[before] = whole
  end
  ranges[axis] = range
  return array:view(table.unpack(ranges))
end

---@param array cudalua.Array
---@param given? integer|integer[]
---@return cudalua.Array
function views.flip(array, given)
  check.receiver("flip", "array", array)
  local chosen, ranges = axes.read("flip", array.ndim, given), {}
  for axis = 1, array.ndim do
    ranges[axis] = (#chosen == 0 or check.contains(chosen, axis)) and { -1, 1, -1 } or {}
  end
  return array:view(table.unpack(ranges))
end

---@param array cudalua.Array
---@param given? integer|integer[]
---@return cudalua.Array
function views.squeeze(array, given)
  check.receiver("squeeze", "array", array)
  local chosen, kept = axes.read("squeeze", array.ndim, given), {}
  for axis, extent in ipairs(array.shape) do
    local goes = check.contains(chosen, axis) or #chosen == 0 and extent == 1
    if goes and extent ~= 1 then
      check.fail("cannot squeeze axis %d of shape %s: its extent is not 1", axis, array.shape)
    end
    if not goes then table.insert(kept, extent) end
  end
  return array:reshape(kept[1] and kept or 1)
end

---@param array cudalua.Array
---@param axis integer where the new one is in the result
---@return cudalua.Array
function views.unsqueeze(array, axis)
  check.receiver("unsqueeze", "array", array)
  local shape = array.shape
  table.insert(shape, axes.one("unsqueeze", #shape + 1, axis), 1)
  return array:reshape(shape)
end

--- Which diagonal is meant.
---@param name string the method's
---@param given any
---@return integer
function views.read_offset(name, given)
  return given == nil and 0 or check.to_integer(given) or check.refuse(1, name, "integer", given) --[[@as integer]]
end

---@param array cudalua.Array
---@param offset? integer
---@return cudalua.Array
function views.diagonal(array, offset)
  check.receiver("diagonal", "array", array)
  if array.ndim < 2 then
    check.fail "'diagonal' needs two axes, but the array has one\n  for a matrix, assign it to the :diagonal() of zeros"
  end
  return core.diagonal(array, views.read_offset("diagonal", offset))
end

---@param array cudalua.Array
---@param shape cudalua.Shape
---@return cudalua.Array
function views.broadcast_to(array, shape)
  check.receiver("broadcast_to", "array", array)
  local problem = "shape %s does not broadcast to %s\n  counted from the last, each extent must be that shape's or 1"
  return core.spread(array, shape) or check.fail(problem, array.shape, core.shape(shape)) --[[@as cudalua.Array]]
end

---@param array cudalua.Array
---@param given cudalua.DType|string
---@return cudalua.Array
function views.reinterpret(array, given)
  check.receiver("reinterpret", "array", array)
  local dtype = dtypes.check(given)
  local bytes = array.shape[array.ndim] * array.dtype.size
  if bytes % dtype.size ~= 0 then
    local problem = "the last axis's %d bytes are not a whole number of %s values, which take %d each"
    check.fail(problem, bytes, dtype, dtype.size)
  end
  local problem = "no strides give this view's bytes as %s: its last axis has gaps, or its rows are not aligned to that"
    .. "\n  reinterpret a contiguous :copy() of it"
  return core.reinterpret(array, dtype) or check.fail(problem, dtype) --[[@as cudalua.Array]]
end

return views
