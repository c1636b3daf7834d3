--- The values that calling a struct dtype makes. Each keeps a checked copy of its fields.

local core = require "cudalua.core"
local check = require "cudalua.check"
local define = require "cudalua.structs.define"
local dtypes = require "cudalua.dtypes"
local element = require "cudalua.structs.element"

local value = {}

---@param dtype cudalua.DType
---@param item any
---@return any
local function copy_item(dtype, item) return dtypes.facts[dtype].target and item or dtype(item) end

---@param field cudalua.Field
---@param given any
---@return any
local function copy_field(field, given)
  if not field.count then return copy_item(field.dtype, given) end
  local list = setmetatable({}, core.report_metatable)
  for i = 1, field.count do
    list[i] = copy_item(field.dtype, given[i])
  end
  return list
end

---@param dtype cudalua.DType
---@param ... any a table, a value of that struct, or an array's element
---@return userdata
function value.new(dtype, ...)
  local facts, given, fields = dtypes.facts[dtype], ..., {}
  if facts.target then check.fail("%s is a field's dtype, and makes no value\n  give the field an array", dtype) end
  if select("#", ...) ~= 1 then
    check.fail("%s takes one table of fields, as in %s {%s = ...}", dtype, dtype, facts.fields[1].name)
  end
  if check.kind(given) == "element" then given = element.read(given) end
  core.check_struct(dtype, given)
  for _, field in ipairs(facts.fields) do
    fields[field.name] = copy_field(field, given[field.name])
  end
  return core.new_struct(dtype, fields)
end

---@param self userdata
---@param name any
---@return any
function value.__index(self, name)
  local dtype, fields = core.struct_of(self)
  return fields[define.field(dtype, name).name]
end

---@param self userdata
---@param name any
---@param given any
function value.__newindex(self, name, given)
  local dtype, fields = core.struct_of(self)
  local field, changed = define.field(dtype, name), {}
  for key, old in pairs(fields) do
    changed[key] = old
  end
  changed[name] = given
  core.check_struct(dtype, changed)
  fields[name] = copy_field(field, given)
end

---@param self userdata
---@return string
function value.__tostring(self)
  local dtype, fields = core.struct_of(self)
  return element.show(dtype, fields)
end

return value
