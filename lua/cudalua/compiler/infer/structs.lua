--- Structs inside kernels. An array's element is a reference to memory; a struct that is made or passed by value is
--- a table whose fields have their dtypes' types. One that is made here has its dtype in `struct`, until it is joined.

local accesses = require "cudalua.compiler.infer.accesses"
local arrays = require "cudalua.compiler.infer.arrays"
local casts = require "cudalua.compiler.infer.casts"
local dtypes = require "cudalua.base.dtypes"
local moves = require "cudalua.compiler.infer.moves"
local store = require "cudalua.compiler.infer.store"
local struct_fields = require "cudalua.compiler.infer.fields"
local tables = require "cudalua.compiler.infer.tables"
local values = require "cudalua.compiler.infer.values"

local COPY = "cudalua::lua::copy_record"

local structs = {}

local read

--- A reference that is being assigned from, as one to the value that it gives. Anything else is left as it is.
---@param b cudalua.Builder
---@param dtype cudalua.DType
---@param value cudalua.Value
---@return cudalua.Value
local function settled(b, dtype, value)
  if value.kind ~= "element" or value.dtype ~= dtype or moves.is_fresh(b, value) then return value end
  return arrays.with(value, { pointer = moves.fetch(b, value).value, offset = b:constant(0), extra = false })
end

---@param b cudalua.Builder
---@param dtype cudalua.DType
---@param value cudalua.Value
---@param role string
---@return cudalua.Value
local function read_item(b, dtype, value, role)
  local facts = dtypes.facts[dtype]
  if facts.fields then return read(b, dtype, settled(b, dtype, values.present(b, value)), nil, role) end
  if facts.target and value.kind ~= "nil" and not (value.kind == "array" and value.dtype == facts.target) then
    b:fail("%s must be an array of %s, got %s", role, facts.target, values.describe(value))
  end
  if facts.target then return value end
  arrays.storable(b, dtype, value, nil, role)
  return casts.to(b, dtype, values.present(b, value))
end

---@param b cudalua.Builder
---@param field cudalua.Field
---@param value cudalua.Value
---@param role string
---@return cudalua.Value
local function read_field(b, field, value, role)
  if not field.count then return read_item(b, field.dtype, value, role) end
  value = values.present(b, value)
  local length = (value.kind == "array" or values.is_table(value)) and tables.length(b, value)
  if not length or length.value ~= field.count then
    b:fail("%s must be a list of %d, got %s", role, field.count, values.describe(value))
  end
  local items = {}
  for i = 1, field.count do
    items[i] = read_item(b, field.dtype, tables.index(b, value, b:constant(i), {}), role)
  end
  return values.frozen(items)
end

--- A table or an element as a struct's value, with every field read and cast.
---@param b cudalua.Builder
---@param dtype cudalua.DType
---@param value cudalua.Value
---@param name any
---@param role string
---@return cudalua.Value
function read(b, dtype, value, name, role)
  value = values.present(b, value, name)
  if not (values.is_table(value) or value.kind == "element" and value.dtype == dtype) then
    b:fail("%s must be a table with the fields of %s, got %s", role, dtype, values.mention(value, name))
  end
  for key in pairs(value.kind == "record" and store.read(b, value).fields or {}) do
    struct_fields.look_up(b, dtype, values.literal(b, key))
  end
  local fields = {}
  for _, field in ipairs(dtypes.facts[dtype].fields) do
    local given = tables.index(b, value, values.literal(b, field.name), { name })
    fields[field.name] = read_field(b, field, given, string.format("field '%s' of %s", field.name, dtype))
  end
  local whole = values.frozen(fields)
  whole.struct = dtype
  return whole
end

--- Calls a struct dtype.
---@param b cudalua.Builder
---@param dtype cudalua.DType
---@param given cudalua.Value[]
---@return cudalua.Value
function structs.construct(b, dtype, given)
  if #given ~= 1 or not dtypes.facts[dtype].fields then b:fail("%s cannot be called like this in a kernel", dtype) end
  b.constructed = b.constructed or {}
  table.insert(b.constructed, dtype)
  return read(b, dtype, given[1], nil, string.format("the argument to %s", dtype))
end

--- The value has been through `read_field`.
---@param b cudalua.Builder
---@param place cudalua.Value
---@param field cudalua.Field
---@param value cudalua.Value
local function write_field(b, place, field, value)
  local array = struct_fields.view(b, place, field)
  for i = 1, field.count or 1 do
    local at = field.count and arrays.row(b, array, b:constant(i)) or array
    structs.store_at(b, at, field.count and value.fields[i] or value, nil, "a field")
  end
end

---@param b cudalua.Builder
---@param place cudalua.Value
---@param whole cudalua.Value what `read` gave
local function write_fields(b, place, whole)
  for _, field in ipairs(dtypes.facts[place.dtype].fields) do
    write_field(b, place, field, whole.fields[field.name])
  end
end

--- For code that reads or writes the fields there.
---@param b cudalua.Builder
---@param place cudalua.Value
---@return cudalua.Node
function structs.address(b, place)
  moves.use(b, place)
  return moves.address(b, place)
end

---@param b cudalua.Builder
---@param to cudalua.Node a pointer, as `from` is
---@param from cudalua.Node
---@param target cudalua.Value the place that `to` points to
---@param source cudalua.Value
local function copy_bytes(b, to, from, target, source)
  local node = b:add("effect", nil, { to, from, detail = COPY })
  accesses.mark(b, node, "copy from", source, 2)
  accesses.mark(b, node, "copy to", target)
end

--- Copies the bytes of one place to another. References take no notice, as of a write to each field.
---@param b cudalua.Builder
---@param to cudalua.Value
---@param from cudalua.Value
function structs.copy(b, to, from) copy_bytes(b, structs.address(b, to), structs.address(b, from), to, from) end

--- Reads a table or an element once, and gives a function that writes it to places.
---@param b cudalua.Builder
---@param dtype cudalua.DType
---@param value cudalua.Value
---@param role string
---@return fun(place: cudalua.Value)
function structs.writer(b, dtype, value, role)
  if value.kind == "element" and value.dtype == dtype then
    local source = settled(b, dtype, value)
    return function(place) structs.copy(b, place, source) end
  end
  local whole = read(b, dtype, value, nil, role)
  return function(place) write_fields(b, place, whole) end
end

--- Stores a whole struct. All of a table is read before any of it is written, since it may refer to the same place.
---@param b cudalua.Builder
---@param place cudalua.Value
---@param value cudalua.Value
---@param name any
---@param role string
local function store_whole(b, place, value, name, role)
  value = values.present(b, value, name)
  if value.kind ~= "element" or value.dtype ~= place.dtype then
    return write_fields(b, place, read(b, place.dtype, value, name, role))
  end
  if not place.is_assigned then return structs.copy(b, place, value) end
  local to = moves.address(b, place)
  local moved = moves.fetch(b, value, name)
  moves.overwrite(b, to, moved)
  copy_bytes(b, to, moved.value, place, value)
end

--- Stores a value of any dtype.
---@param b cudalua.Builder
---@param place cudalua.Value an array with no axes; with `is_assigned`, the left of an assignment, which can move one
---@param value cudalua.Value
---@param name any the value's
---@param role string as for `arrays.storable`
function structs.store_at(b, place, value, name, role)
  local write = dtypes.facts[place.dtype].fields and store_whole or arrays.store_at
  write(b, place, value, name, role)
end

---@param b cudalua.Builder
---@param place cudalua.Value
---@param key cudalua.Value
---@param value cudalua.Value
---@param names any[] the element's, the key's and the value's
function structs.assign(b, place, key, value, names)
  local field = struct_fields.look_up(b, place.dtype, key)
  local role = string.format("field '%s' of %s", field.name, place.dtype)
  if place.read_only then b:fail("cannot write to %s: %s", role, place.read_only) end
  if field.count then return write_field(b, place, field, read_field(b, field, value, role)) end
  local target = arrays.with(struct_fields.view(b, place, field), { is_assigned = true })
  structs.store_at(b, target, value, names[3], role)
end

return structs
