--- Views of a struct array's fields, and references to its elements.

local core = require "cudalua.core"
local check = require "cudalua.base.check"
local copy = require "cudalua.arrays.copy"
local define = require "cudalua.base.structs"
local dtypes = require "cudalua.base.dtypes"

--- A struct that lies `offset` bytes into the one element of `array`. A nested one may have no view of its own,
--- since strides count elements.
---@class cudalua.Place
---@field array cudalua.Array
---@field offset integer
---@field dtype cudalua.DType

local MOST_SHOWN = 24

local element = {}

---@param array cudalua.Array
---@param ... string a field's name, and then those of the fields within it
---@return cudalua.Array
function element.field(array, ...)
  check.receiver("field", "array", array)
  local dtype, offset, axes = array.dtype, 0, {}
  for position = 1, math.max(select("#", ...), 1) do
    if not dtypes.facts[dtype].fields then check.fail("%s is not a struct, so it has no fields", dtype) end
    local field = define.field(dtype, (select(position, ...)))
    dtype, offset = field.dtype, offset + field.offset
    if field.count then table.move({ field.count, dtype.size }, 1, 2, #axes + 1, axes) end
  end
  return core.recast(array, dtype, offset, table.unpack(axes))
    or check.fail(
      'no strides step through the %s in each %s\n  name one of its own fields too, as in a:field("%s", "%s")',
      dtype,
      array.dtype,
      (...),
      dtypes.facts[dtype].fields[1].name
    ) --[[@as any]]
end

---@param array cudalua.Array
---@param index integer
---@return userdata
function element.get(array, index)
  return core.wrap("element", { array = array:slice(index, index), offset = 0, dtype = array.dtype })
end

--- The bytes of a place, or of several in a row.
---@param place cudalua.Place
---@param count? integer
---@return cudalua.Array
local function bytes_of(place, count)
  return core.recast(place.array, dtypes.named.uint8, place.offset, place.dtype.size * (count or 1), 1)[1]
end

--- The element as a table. Only `tostring` peeks.
---@param self userdata
---@param peeks? boolean
---@return table
function element.read(self, peeks)
  local place = core.unwrap("element", self)
  if not peeks then core.wait_for(place.array) end
  local one <close> = core.empty(place.array.device, 1, place.dtype)
  core.copy(bytes_of { array = one, offset = 0, dtype = place.dtype }, bytes_of(place))
  return core.peek(one, 1)
end

---@param place cudalua.Place
---@param items any[] tables, struct values or elements
local function write(place, items)
  local staged <close> = core.empty(place.array.device, #items, place.dtype)
  for i, item in ipairs(items) do
    local source = check.kind(item) == "element" and core.unwrap("element", item)
    if source and source.dtype == place.dtype then
      copy.assign(bytes_of { array = staged:slice(i, i), offset = 0, dtype = place.dtype }, bytes_of(source))
    else
      copy.fill(staged:slice(i, i), item)
    end
  end
  core.copy(bytes_of(place, #items), bytes_of({ array = staged:slice(1, 1), offset = 0, dtype = place.dtype }, #items))
end

---@param array cudalua.Array
---@param index integer
---@param given any
function element.set(array, index, given)
  local one <close> = array:slice(index, index)
  if check.kind(given) ~= "element" then return copy.fill(one, given) end
  write({ array = one, offset = 0, dtype = array.dtype }, { given })
end

---@param self userdata
---@param name any
---@return cudalua.Place
---@return integer? count
local function member(self, name)
  local place = core.unwrap("element", self)
  local field = define.field(place.dtype, name)
  return { array = place.array, offset = place.offset + field.offset, dtype = field.dtype }, field.count
end

--- A field of numbers, as a 1-D view.
---@param place cudalua.Place
---@param count? integer
---@return cudalua.Array
local function numbers(place, count)
  return core.recast(place.array, place.dtype, place.offset, count or 1, place.dtype.size)[1]
end

---@param self userdata
---@param name any
---@return any
function element.__index(self, name)
  local place, count = member(self, name)
  if not dtypes.facts[place.dtype].fields then return count and numbers(place, count) or numbers(place)[1] end
  if not count then return core.wrap("element", place) end
  local items = {}
  for i = 1, count do
    local offset = place.offset + (i - 1) * place.dtype.size
    items[i] = core.wrap("element", { array = place.array, offset = offset, dtype = place.dtype })
  end
  return element.list(name, items, function(i, given) write(core.unwrap("element", items[i]), { given }) end)
end

--- A field with a count, as a list whose assignments go through `set`.
---@param name string
---@param items any[]
---@param set fun(index: integer, given: any)
---@return table
function element.list(name, items, set)
  local function show(i) return i > MOST_SHOWN and "..." or tostring(items[i]) end
  return setmetatable({}, {
    __index = items,
    __len = function() return #items end,
    __pairs = function() return ipairs(items) end,
    __newindex = function(_, i, given)
      if items[i] == nil then check.fail("index %s is out of range for '%s' (a list of %d)", i, name, #items) end
      set(i, given)
    end,
    __tostring = function()
      local parts = {}
      for i = 1, math.min(#items, MOST_SHOWN + 1) do
        parts[i] = show(i)
      end
      return "{" .. table.concat(parts, ", ") .. "}"
    end,
  })
end

--- Goes through a struct's fields in their order.
---@param self any an element or a struct value
---@return fun(): string?, any
function element.__pairs(self)
  local fields, at = dtypes.facts[core.struct_of(self) or core.unwrap("element", self).dtype].fields or {}, 0
  return function()
    at = at + 1
    if fields[at] then return fields[at].name, self[fields[at].name] end
  end
end

---@param self userdata
---@param name any
---@param given any
function element.__newindex(self, name, given)
  local place, count = member(self, name)
  local is_struct = dtypes.facts[place.dtype].fields
  if count and not ((type(given) == "table" or not is_struct and check.kind(given) == "array") and #given == count) then
    check.fail("field '%s' takes a list of %d, got %s", name, count, core.describe(given))
  end
  if is_struct then return write(place, count and { table.unpack(given, 1, count) } or { given }) end
  if count then return copy.assign(numbers(place, count), given) end
  numbers(place)[1] = given
end

--- Two references are equal if they are to one element.
---@param a any
---@param b any
---@return boolean
function element.__eq(a, b)
  if check.kind(a) ~= check.kind(b) then return false end
  local first, second = core.unwrap("element", a), core.unwrap("element", b)
  return first.dtype == second.dtype and first.array.ptr + first.offset == second.array.ptr + second.offset
end

--- A struct as its constructor.
---@param dtype cudalua.DType
---@param fields table
---@return string
function element.show(dtype, fields)
  return dtype.name .. " " .. require("cudalua.arrays.listing").element(fields, dtype)
end

---@param self userdata
---@return string
function element.__tostring(self)
  local place = core.unwrap("element", self)
  if not core.is_usable(place.array) then return place.dtype.name .. " (freed)" end
  local fault = require("cudalua.arrays.listing").pending_fault(place.array)
  return fault and place.dtype.name .. " " .. fault or element.show(place.dtype, element.read(self, true))
end

return element
