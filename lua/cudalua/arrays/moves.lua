--- Moving struct elements on the host. A reference names a place, but assigning from one whose place has since been
--- overwritten from another element stores the value that it had before, so `a[1], a[2] = a[2], a[1]` swaps.
---
--- The references that are made to one place between two such moves share a watch. The next move leaves the old bytes
--- in it, on the device, and they last as long as those references do.

local core = require "cudalua.core"
local check = require "cudalua.base.check"
local dtypes = require "cudalua.base.dtypes"

--- A struct that lies `offset` bytes into the one element of `array`. A nested one may have no view of its own,
--- since strides count elements.
---@class cudalua.Place
---@field array cudalua.Array
---@field offset integer
---@field dtype cudalua.DType
---@field watch? cudalua.Watch a reference's
---@field is_used? boolean a field was used through the reference after its place was overwritten

---@class cudalua.Watch
---@field before? cudalua.Place a copy of what the place held, once it has been overwritten
---@field is_recorded? boolean a graph makes that copy

--- The watches that wait for a move, by dtype and then by address.
---@type table<cudalua.DType, table<integer, cudalua.Watch>>
local waiting = setmetatable({}, { __mode = "k" })

local moves = {}

--- The bytes of a place, or of several in a row.
---@param place cudalua.Place
---@param count? integer
---@return cudalua.Array
function moves.bytes_of(place, count)
  return core.recast(place.array, dtypes.named.uint8, place.offset, place.dtype.size * (count or 1), 1)[1]
end

---@param place cudalua.Place
---@return integer
function moves.address(place) return core.address(place.array) + place.offset end

--- A new reference to the place.
---@param array cudalua.Array
---@param offset integer
---@param dtype cudalua.DType
---@return userdata
function moves.reference(array, offset, dtype)
  local place, watches = { array = array, offset = offset, dtype = dtype }, waiting[dtype]
  if not watches then
    watches = setmetatable({}, { __mode = "v" })
    waiting[dtype] = watches
  end
  local address = moves.address(place)
  place.watch = watches[address] or {}
  watches[address] = place.watch
  return core.wrap("element", place)
end

--- The place of a reference, for reading or writing its fields.
---@param reference userdata
---@return cudalua.Place
function moves.use(reference)
  local place = core.unwrap("element", reference)
  place.is_used = place.is_used or place.watch.before ~= nil
  return place
end

--- Where the value is that assigning from a reference stores.
---@param reference userdata
---@return cudalua.Place
function moves.source(reference)
  local place = core.unwrap("element", reference)
  local watch = place.watch
  if not (watch.before and core.is_usable(place.array)) then return place end
  local problem = place.is_used and "its element was overwritten, and a field was then used through it"
    or watch.is_recorded and not core.is_recording() and "a graph overwrites its element"
  if problem then
    local text = "cannot assign from this reference: %s\n  to keep an element's value, copy it with %s(a[i])"
    check.fail(text, problem, place.dtype)
  end
  return watch.before
end

--- A reference to that value.
---@param reference userdata
---@return userdata
function moves.settled(reference)
  local source = moves.source(reference)
  return moves.reference(source.array, source.offset, source.dtype)
end

--- Could a watch be waiting anywhere in a value of the dtype?
---@param dtype cudalua.DType
---@return boolean
local function is_watched(dtype)
  if waiting[dtype] and next(waiting[dtype]) then return true end
  for _, field in ipairs(dtypes.facts[dtype].fields or {}) do
    if is_watched(field.dtype) then return true end
  end
  return false
end

--- Comes just before a place is overwritten from another element. The structs nested in it are overwritten too.
---@param place cudalua.Place
function moves.overwrite(place)
  local array, dtype, watches = place.array, place.dtype, waiting[place.dtype]
  local watch = watches and watches[moves.address(place)]
  if watch then
    local before = { array = core.empty(array.device, 1, dtype), offset = 0, dtype = dtype }
    core.copy(moves.bytes_of(before), moves.bytes_of(place))
    watch.before, watch.is_recorded, watches[moves.address(place)] = before, core.is_recording(), nil
  end
  for _, field in ipairs(dtypes.facts[dtype].fields) do
    for i = 1, is_watched(field.dtype) and (field.count or 1) or 0 do
      local offset = place.offset + field.offset + (i - 1) * field.dtype.size
      moves.overwrite { array = array, offset = offset, dtype = field.dtype }
    end
  end
end

return moves
