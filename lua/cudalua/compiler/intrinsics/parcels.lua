--- The values that threads pass to one another: numbers, booleans, complex values, and tables of them. A parcel moves
--- one scalar at a time, and is put together again in new tables, so no thread's own table is ever shared or changed.

local check = require "cudalua.base.check"
local arguments = require "cudalua.compiler.intrinsics.arguments"
local classes = require "cudalua.compiler.infer.classes"
local numbers = require "cudalua.compiler.infer.numbers"
local store = require "cudalua.compiler.infer.store"
local tables = require "cudalua.compiler.infer.tables"
local values = require "cudalua.compiler.infer.values"

local MOST_DEPTH = 8
--- The kinds of a metatable that no run-time value chooses.
local FIXED_KINDS = { ["nil"] = true, host = true, record = true }

--- What a parcel is made of. That of a number, a boolean or a complex value has no keys.
---@class cudalua.Parcel
---@field keys? any[]
---@field fields? table<any, cudalua.Parcel>
---@field meta? cudalua.Value
---@field is_boolean? boolean

local parcels = {}

---@param b cudalua.Builder
---@param value cudalua.Value a table
---@return any[]
local function keys_of(b, value)
  if value.kind == "choice" then return keys_of(b, value.options[1]) end
  if value.kind == "host" then return keys_of(b, b.captures:record(value)) end
  if value.kind == "record" then return check.sorted_keys(store.read(b, value).fields) end
  local keys = {}
  if classes.root(value.class).is_keyed then
    b:fail "a table that threads pass to one another must have a fixed set of fields, and this one can grow"
  end
  for _, slot in ipairs(classes.plan(value.class)) do
    keys[#keys + 1] = slot.name
  end
  return keys
end

---@param b cudalua.Builder
---@param value cudalua.Value a table
---@param key any
---@return cudalua.Value
local function field_of(b, value, key)
  local field = tables.index(b, value, values.literal(b, key), {})
  return values.present(b, field, tostring(key))
end

---@param value cudalua.Value
---@return boolean
local function is_single(value) return value.kind == "scalar" or value.kind == "complex" end

--- Such as "field 'at.x' of the value".
---@param path any[] the keys that lead there
---@param whole string
---@return string
local function mention(path, whole)
  local names = {}
  for i, key in ipairs(path) do
    names[i] = tostring(key)
  end
  return path[1] == nil and whole or string.format("field '%s' of %s", table.concat(names, "."), whole)
end

---@param path any[]
---@param key any
---@return any[]
local function extended(path, key)
  local longer = table.move(path, 1, #path, 1, {})
  table.insert(longer, key)
  return longer
end

--- Refuses what threads cannot pass.
---@param b cudalua.Builder
---@param value cudalua.Value
---@param whole string what messages call it
---@param path? any[]
---@return cudalua.Parcel
function parcels.form_of(b, value, whole, path)
  path = path or {}
  if is_single(value) then return { is_boolean = value.type == "bool" } end
  if not values.is_table(value) then
    local problem = "%s must be a number, a complex value or a table of them, got %s"
    b:fail(problem, mention(path, whole), values.describe(value))
  end
  if #path == MOST_DEPTH then b:fail("%s holds itself, or has tables nested over %d deep", whole, MOST_DEPTH) end
  local form = { keys = keys_of(b, value), fields = {}, meta = tables.metatable(b, value) }
  form.meta = form.meta.kind == "nil" and values.NIL
    or value.kind == "heaped" and values.present(b, form.meta)
    or form.meta
  if not FIXED_KINDS[form.meta.kind] then
    b:fail("%s must have the same metatable in every thread", mention(path, whole))
  end
  for _, key in ipairs(form.keys) do
    form.fields[key] = parcels.form_of(b, field_of(b, value, key), whole, extended(path, key))
  end
  return form
end

---@param form cudalua.Parcel
---@return string
local function describe(form)
  if not form.keys then return form.is_boolean and "a boolean" or "a number" end
  local names = {}
  for i, key in ipairs(form.keys) do
    names[i] = tostring(key)
  end
  return string.format("a table with the keys {%s}", table.concat(names, ", "))
end

--- Refuses a form that is not the wanted one. A table in it may leave its metatable out.
---@param b cudalua.Builder
---@param form cudalua.Parcel
---@param wanted cudalua.Parcel
---@param whole string what messages call it
---@param path? any[]
function parcels.conform(b, form, wanted, whole, path)
  path = path or {}
  local fits = describe(form) == describe(wanted)
  for _, key in ipairs(fits and form.keys or {}) do
    fits = fits and wanted.fields[key] ~= nil
  end
  if not fits then
    b:fail("%s must be %s, as in the value given, got %s", mention(path, whole), describe(wanted), describe(form))
  end
  for _, key in ipairs(form.keys or {}) do
    parcels.conform(b, form.fields[key], wanted.fields[key], whole, extended(path, key))
  end
  if form.meta ~= wanted.meta and form.meta ~= values.NIL then
    b:fail("%s has a metatable that the value given lacks\n  give both the same one", mention(path, whole))
  end
end

--- A new value of that form, with each scalar replaced. They come in the same order for every value of one form.
---@param b cudalua.Builder
---@param form cudalua.Parcel
---@param value cudalua.Value
---@param replace fun(node: cudalua.Node): cudalua.Node
---@return cudalua.Value
function parcels.map(b, form, value, replace)
  if not form.keys then
    local single = arguments.element(b, { value }, 1, "a function that threads share values through")
    if single.mixed then
      local is_integer, integer = replace(single.mixed.is_integer), replace(single.mixed.integer)
      return numbers.mixed(b, is_integer, integer, replace(single[1]))
    end
    if single.kind ~= "complex" then return replace(single) end
    local real = replace(single.real)
    return { kind = "complex", real = real, imag = replace(single.imag) }
  end
  local fields = {}
  for _, key in ipairs(form.keys) do
    fields[key] = parcels.map(b, form.fields[key], field_of(b, value, key), replace)
  end
  local made = tables.new(b)
  for _, key in ipairs(form.keys) do
    tables.raw_set(b, made, values.literal(b, key), fields[key], {})
  end
  if form.meta ~= values.NIL then tables.set_metatable(b, made, form.meta) end
  return made
end

return parcels
