--- The values that calling a struct dtype makes. Each keeps a checked copy of its fields.

local core = require "cudalua.core"
local check = require "cudalua.base.check"
local define = require "cudalua.base.structs"
local dtypes = require "cudalua.base.dtypes"
local element = require "cudalua.arrays.element"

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

---@param fields table
---@param name string
---@param given any
---@return table
local function with(fields, name, given)
  local changed = {}
  for key, old in pairs(fields) do
    changed[key] = old
  end
  changed[name] = given
  return changed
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
  given = core.struct_of(given) == dtype and select(2, core.struct_of(given)) or given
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
  local field, list = define.field(dtype, name), fields[name]
  if not field.count then return list end
  local function set(i, given)
    local changed = table.move(list, 1, field.count, 1, {})
    changed[i] = given
    core.check_struct(dtype, with(fields, name, changed))
    list[i] = copy_item(field.dtype, given)
  end
  return element.list(name, field.count, function(i) return list[i] end, set, list)
end

---@param self userdata
---@param name any
---@param given any
function value.__newindex(self, name, given)
  local dtype, fields = core.struct_of(self)
  local field = define.field(dtype, name)
  core.check_struct(dtype, with(fields, name, given))
  fields[name] = copy_field(field, given)
end

---@param a any
---@param b any
---@return boolean
function value.__eq(a, b)
  local dtype, fields = core.struct_of(a)
  local other, others = core.struct_of(b)
  if dtype ~= other then return false end
  for _, field in ipairs(dtypes.facts[dtype].fields) do
    local own, theirs = fields[field.name], others[field.name]
    for i = 1, field.count or 1 do
      if field.count and own[i] ~= theirs[i] or not field.count and own ~= theirs then return false end
    end
  end
  return true
end

---@param self userdata
---@return string
function value.__tostring(self)
  local dtype, fields = core.struct_of(self)
  return element.show(dtype, fields)
end

return value
