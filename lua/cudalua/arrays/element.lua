--- Views of a struct array's fields, and references to its elements.

local core = require "cudalua.core"
local check = require "cudalua.base.check"
local copy = require "cudalua.arrays.copy"
local define = require "cudalua.base.structs"
local dtypes = require "cudalua.base.dtypes"
local moves = require "cudalua.arrays.moves"

local MOST_SHOWN = 24
local bytes_of = moves.bytes_of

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
function element.get(array, index) return moves.reference(array:slice(index, index), 0, array.dtype) end

--- The element as a table. Only `tostring` peeks.
---@param self userdata
---@param peeks? boolean
---@return table
function element.read(self, peeks)
  local place = peeks and core.unwrap("element", self) or moves.use(self)
  if not peeks then core.wait_for(place.array) end
  local one <close> = core.empty(place.array.device, 1, place.dtype)
  core.copy(bytes_of { array = one, offset = 0, dtype = place.dtype }, bytes_of(place))
  return core.peek(one, 1)
end

--- Writes structs in a row, as if field by field.
---@param place cudalua.Place
---@param items any[] tables, struct values or elements
local function write(place, items)
  local staged <close> = core.empty(place.array.device, #items, place.dtype)
  for i, item in ipairs(items) do
    local source = check.kind(item) == "element" and moves.source(item)
    if source and source.dtype == place.dtype then
      copy.assign(bytes_of { array = staged:slice(i, i), offset = 0, dtype = place.dtype }, bytes_of(source))
    else
      copy.fill(staged:slice(i, i), item)
    end
  end
  core.copy(bytes_of(place, #items), bytes_of({ array = staged:slice(1, 1), offset = 0, dtype = place.dtype }, #items))
end

--- Assigns one struct.
---@param place cudalua.Place
---@param given any a table, a struct value or an element
local function assign(place, given)
  if check.kind(given) ~= "element" then return write(place, { given }) end
  local source = moves.source(given)
  core.check_writable(place.array)
  if source.dtype == place.dtype and moves.address(source) == moves.address(place) then return end
  -- Another struct with the same fields is converted, and may be refused, before anything is overwritten.
  local converted = source.dtype ~= place.dtype and place.dtype(moves.settled(given))
  moves.overwrite(place)
  if converted then return write(place, { converted }) end
  copy.assign(bytes_of(place), bytes_of(source))
end

---@param array cudalua.Array
---@param index integer
---@param given any
function element.set(array, index, given)
  local one <close> = array:slice(index, index)
  if check.kind(given) ~= "element" then return copy.fill(one, given) end
  assign({ array = one, offset = 0, dtype = array.dtype }, given)
end

---@param self userdata
---@param name any
---@return cudalua.Place
---@return integer? count
local function member(self, name)
  local place = moves.use(self)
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
  local function at(i)
    return { array = place.array, offset = place.offset + (i - 1) * place.dtype.size, dtype = place.dtype }
  end
  -- Each read makes a new reference, since an old one remembers what its place held before a move.
  local function get(i) return moves.reference(place.array, at(i).offset, place.dtype) end
  if not count then return get(1) end
  return element.list(name, count, get, function(i, given) assign(at(i), given) end)
end

--- A field with a count, as a list whose items go through `get` and `set`.
---@param name string
---@param count integer
---@param get fun(index: integer): any
---@param set fun(index: integer, given: any)
---@param items? any[] all of them, if they are values, for src/bind/struct.c
---@return table
function element.list(name, count, get, set, items)
  local function index_of(key)
    local index = math.type(key) and math.tointeger(key)
    return index and index >= 1 and index <= count and index or nil
  end
  local function show(i) return i > MOST_SHOWN and "..." or tostring(get(i)) end
  return setmetatable({}, {
    __index = items or function(_, key)
      local index = index_of(key)
      return index and get(index)
    end,
    __len = function() return count end,
    __pairs = ipairs,
    __newindex = function(_, key, given)
      local index = index_of(key)
      if not index then check.fail("index %s is out of range for '%s' (a list of %d)", key, name, count) end
      set(index --[[@as integer]], given)
    end,
    __tostring = function()
      local parts = {}
      for i = 1, math.min(count, MOST_SHOWN + 1) do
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
  if is_struct and count then return write(place, { table.unpack(given, 1, count) }) end
  if is_struct then return assign(place, given) end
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
  return first.dtype == second.dtype and moves.address(first) == moves.address(second)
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
