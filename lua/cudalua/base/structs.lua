--- `cuda.struct` and `cuda.pointer`: dtypes with C's layout.

local core = require "cudalua.core"
local check = require "cudalua.base.check"
local dtypes = require "cudalua.base.dtypes"
local options = require "cudalua.base.options"

local MOST_BYTES, MOST_FIELDS, MOST_DEPTH, LONGEST_NAME, POINTER_BYTES = 1 << 20, 1024, 16, 64, 8
--- Structs that hold one another many times over could have more fields than can be walked.
local MOST_FIELDS_IN_ALL = 4096

--- As much as a device's allocations have.
local MOST_ALIGNMENT = 256

local define = {}

define.OPTIONS = {
  align = function(value)
    local bytes = check.to_integer(value)
    if bytes and bytes >= 1 and bytes <= MOST_ALIGNMENT and bytes & bytes - 1 == 0 then return bytes end
    return nil, string.format("a power of two up to %d", MOST_ALIGNMENT), value
  end,
}

--- Equal definitions give one dtype, so a script that repeats one neither recompiles nor grows.
---@type table<string, cudalua.DType>
local known = setmetatable({}, { __mode = "v" })

--- A definition is a built-in dtype's name; or "*" and the definition that is pointed to; or "{", a struct's name and
--- alignment, and the name, the definition and the count of each field.
local NAME, FIELD = "<s4i4", "<s4s4i4"

---@param facts table with its `definition`
---@return cudalua.DType
local function intern(facts)
  local existing = known[facts.definition]
  if existing then return existing end
  facts.number = core.serial()
  facts.key = "#" .. facts.number
  facts.dtype = core.new_type(facts)
  dtypes.facts[facts.dtype] = facts
  return core.keep_first(known, facts.definition, facts.dtype)
end

---@param target cudalua.DType|string
---@return cudalua.DType
function define.pointer(target)
  local dtype = dtypes.check(target)
  local inner = dtypes.facts[dtype]
  return intern {
    definition = "*" .. inner.definition,
    name = dtype.name .. "*",
    kind = "pointer",
    target = dtype,
    size = POINTER_BYTES,
    alignment = POINTER_BYTES,
    has_pointers = true,
    depth = inner.depth,
    total = inner.total,
  }
end

---@param name string the struct's
---@param position integer
---@param given any
---@return cudalua.Field
local function read_field(name, position, given)
  local is_list = type(given) == "table" and check.count_keys(given) == #given and (#given == 2 or #given == 3)
  if not (is_list and check.is_text(given[1]) and given[1] ~= "") then
    check.fail("field #%d of %s must be {name, dtype} or {name, dtype, count}", position, name)
  end
  local count = check.to_integer(given[3])
  if given[3] ~= nil and not (count and count >= 1 and count <= MOST_BYTES) then
    check.fail("the count of field '%s' must be from 1 to %d, got %s", given[1], MOST_BYTES, core.describe(given[3]))
  end
  return { name = given[1], dtype = dtypes.check_any(given[2]), count = count or nil }
end

---@param size integer
---@param alignment integer
---@return integer
local function round_up(size, alignment) return (size + alignment - 1) // alignment * alignment end

---@param facts table
---@param field cudalua.Field
---@return string part of a text that is equal for structs that differ only in their names
local function place(facts, field)
  local inner = dtypes.facts[field.dtype]
  if facts.by_name[field.name] then check.fail("%s has two fields named '%s'", facts.name, field.name) end
  field.offset = round_up(facts.size, inner.alignment)
  facts.size = field.offset + field.dtype.size * (field.count or 1)
  facts.alignment = math.max(facts.alignment, inner.alignment)
  facts.depth = math.max(facts.depth, (inner.depth or 0) + 1)
  facts.total = facts.total + 1 + (inner.total or 0)
  facts.has_pointers = facts.has_pointers or inner.has_pointers
  facts.fields[#facts.fields + 1], facts.by_name[field.name] = field, field
  return string.format("%q %s %s", field.name, inner.layout or field.dtype, field.count)
end

---@param facts table
local function check_limits(facts)
  if facts.size > MOST_BYTES then
    check.fail("%s takes %d bytes, and the limit is %d", facts.name, facts.size, MOST_BYTES)
  end
  if facts.depth > MOST_DEPTH then check.fail("structs are nested more than %d deep in %s", MOST_DEPTH, facts.name) end
  if facts.total > MOST_FIELDS_IN_ALL then
    check.fail("%s has over %d fields, with those of the structs in it", facts.name, MOST_FIELDS_IN_ALL)
  end
end

--- A struct that is not given its name among the dtypes.
---@param name string
---@param fields table
---@param alignment? integer
---@return cudalua.DType
function define.anonymous(name, fields, alignment)
  if #fields == 0 or #fields > MOST_FIELDS or check.count_keys(fields) ~= #fields then
    check.fail('the fields of %s are a list of 1 to %d, in order, like {{"x", "float32"}}', name, MOST_FIELDS)
  end
  local facts, layout, parts = { name = name, kind = "struct", fields = {}, by_name = {} }, {}, {}
  facts.size, facts.alignment, facts.depth, facts.total = 0, 1, 1, 0
  for position, given in ipairs(fields) do
    layout[position] = place(facts, read_field(name, position, given))
    local field = facts.fields[position]
    parts[position] = string.pack(FIELD, field.name, dtypes.facts[field.dtype].definition, field.count or 0)
  end
  if alignment and alignment < facts.alignment then
    check.fail("%s needs an alignment of %d, and 'align' cannot lower that to %d", name, facts.alignment, alignment)
  end
  local raised = alignment and alignment > facts.alignment and "@" .. alignment or ""
  facts.alignment = alignment or facts.alignment
  facts.size = round_up(facts.size, facts.alignment)
  check_limits(facts)
  facts.layout = "{" .. table.concat(layout, ",") .. "}" .. raised
  facts.c_name = string.format("cudalua::record<%d, %d>", facts.size, facts.alignment)
  facts.c_element = facts.c_name
  facts.definition = "{" .. string.pack(NAME, name, facts.alignment) .. table.concat(parts)
  return intern(facts)
end

--- The dtype that a definition stands for, made again if it has been collected.
---@param definition string
---@return cudalua.DType
function define.revive(definition)
  local existing = dtypes.named[definition] or known[definition]
  if existing then return existing end
  if string.find(definition, "^%*") then return define.pointer(define.revive(string.sub(definition, 2))) end
  local fields, name, alignment, at = {}, string.unpack(NAME, definition, 2)
  while at <= #definition do
    local field, inner, count
    field, inner, count, at = string.unpack(FIELD, definition, at)
    fields[#fields + 1] = { field, define.revive(inner), count > 0 and count or nil }
  end
  return define.anonymous(name, fields, alignment)
end

---@param name string
---@param fields {[1]: string, [2]: cudalua.DType|string, [3]: integer?}[]
---@param given? cudalua.StructOptions
---@return cudalua.DType
function define.struct(name, fields, given)
  if type(name) ~= "string" or not string.find(name, "^[A-Za-z_][A-Za-z0-9_]*$") or #name > LONGEST_NAME then
    check.refuse(1, "struct", string.format("name of up to %d letters, digits and underscores", LONGEST_NAME), name)
  end
  if dtypes.named[name] or name == "void" then check.fail("a struct cannot be named '%s', which is built in", name) end
  check.argument(2, "struct", "table", fields)
  local chosen = options.read(given, define.OPTIONS) --[[@as cudalua.StructOptions]]
  local dtype = define.anonymous(name, fields, chosen.align)
  dtypes.definitions[name] = dtypes.facts[dtype].definition
  return dtype
end

--- Why a struct has no such field, or nil and the field.
---@param dtype cudalua.DType
---@param name any
---@return string? problem
---@return cudalua.Field
function define.look_up(dtype, name)
  local facts, names = dtypes.facts[dtype], {}
  if facts.by_name[name] then return nil, facts.by_name[name] end
  for i, field in ipairs(facts.fields) do
    names[i] = field.name
  end
  local text = "%s has no field %s%s\n  it has: %s"
  local suggestion = check.suggestion(name, names)
  return string.format(text, dtype, core.describe(name), suggestion, table.concat(names, ", ")), {} --[[@as any]]
end

---@param dtype cudalua.DType
---@param name any
---@return cudalua.Field
function define.field(dtype, name)
  local problem, field = define.look_up(dtype, name)
  if problem then check.fail("%s", problem) end
  return field
end

return define
