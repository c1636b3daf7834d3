--- What the definitions describe, as a user meets it: owners and their members, topics, and the keys of tables.

local core = require "cudalua.core"
local check = require "cudalua.base.check"
local definitions = require "cudalua.tools.help.definitions"
local public_names = require "cudalua.base.public_names"

--- A namespace, or a kind of object.
---@class cudalua.Owner
---@field class cudalua.Definition
---@field title string for an object, what `check.kind` gives
---@field variable string what stands before a member's name
---@field is_namespace boolean
---@field members cudalua.PublicMember[]

---@class cudalua.PublicMember
---@field owner cudalua.Owner
---@field field cudalua.Definition
---@field label string such as "a:sum"
---@field parameters? cudalua.TypedName[] a function's
---@field results? cudalua.TypedName[]

---@class cudalua.Topic
---@field name string
---@field text string
---@field members cudalua.PublicMember[]

--- A key of the tables that some members take, or of those that they give.
---@class cudalua.Key
---@field field cudalua.Definition
---@field members cudalua.PublicMember[]

local NAMESPACES = { "cuda", "cuda.math", "cuda.random", "cuda.linalg", "cuda.fft", "cuda.atomic", "mpi" }
--- Each has its class, its title, and its variable if that differs.
local OBJECTS = {
  { "Array", "array", "a" },
  { "DType", "dtype" },
  { "Complex", "complex", "z" },
  { "Device", "device" },
  { "Kernel", "kernel" },
  { "Module", "module" },
  { "Texture", "texture" },
  { "Vectorized", "array function", "f" },
  { "DeviceFunction", "device function", "f" },
  { "Stream", "stream" },
  { "Event", "event" },
  { "Graph", "graph" },
}

local catalogue = {
  ---@type cudalua.Owner[]
  owners = {},
  --- By its title, and by its class.
  ---@type table<string|cudalua.Definition, cudalua.Owner>
  owner = {},
  ---@type cudalua.PublicMember[]
  members = {},
  ---@type cudalua.Topic[]
  topics = {},
  ---@type cudalua.Key[]
  options = {},
  ---@type cudalua.Key[]
  result_keys = {},
}

---@type table<cudalua.Definition, cudalua.PublicMember>
local member_of = {}

---@param owner cudalua.Owner
---@param field cudalua.Definition
local function add_member(owner, field)
  local parameters, results = definitions.signature(field.type)
  local mark = string.find(field.name, "^%[") and "" or parameters and not owner.is_namespace and ":" or "."
  local member = { owner = owner, field = field, label = owner.variable .. mark .. field.name }
  member.parameters, member.results = parameters, results
  member_of[field] = member
  table.insert(owner.members, member)
  table.insert(catalogue.members, member)
end

---@param class_name string
---@param title string
---@param variable string
---@param is_namespace boolean
local function add_owner(class_name, title, variable, is_namespace)
  local class = definitions.classes[class_name]
  local owner = { class = class, title = title, variable = variable, is_namespace = is_namespace, members = {} }
  table.insert(catalogue.owners, owner)
  catalogue.owner[title], catalogue.owner[class] = owner, owner
  for _, field in ipairs(definitions.fields(class)) do
    add_member(owner, field)
  end
end

--- The members that one class declares itself.
---@param class cudalua.Definition
---@return cudalua.PublicMember[]
function catalogue.declared_by(class)
  local members = {}
  for i, field in ipairs(class.fields) do
    members[i] = member_of[field]
  end
  return members
end

--- The topic that a class is a part of, if any.
---@param class_name string
---@return string?
function catalogue.topic_name(class_name) return string.match(class_name, "^cudalua%.%l+%.(%l+)$") end

local function add_topics()
  local by_name = {}
  for _, class in ipairs(definitions.ordered) do
    local name = catalogue.topic_name(class.name)
    if name and not by_name[name] then
      by_name[name] = { name = name, text = class.text, members = {} }
      table.insert(catalogue.topics, by_name[name])
    end
    for _, member in ipairs(name and catalogue.declared_by(class) or {}) do
      table.insert(by_name[name].members, member)
    end
  end
end

--- The named fields of the plain tables that a type may be.
---@param type string
---@return cudalua.Definition[]
function catalogue.keys_of(type)
  local keys = {}
  for _, class in ipairs(definitions.classes_in(type)) do
    for _, field in ipairs(catalogue.owner[class] and {} or definitions.fields(class)) do
      if not string.find(field.name, "^%[") then table.insert(keys, field) end
    end
  end
  return keys
end

--- What a member takes: its parameters, or for such as `kernel[{grid, block}]` its key.
---@param member cudalua.PublicMember
---@return cudalua.TypedName[]
function catalogue.inputs(member)
  local key = string.match(member.field.name, "^%[(.*)%]$")
  return key and { { type = key, is_optional = false } } or member.parameters or {}
end

--- What it gives: its results, or its value.
---@param member cudalua.PublicMember
---@return cudalua.TypedName[]
function catalogue.outputs(member) return member.results or { { type = member.field.type, is_optional = false } } end

---@param keys cudalua.Key[]
---@param slots_of fun(member: cudalua.PublicMember): cudalua.TypedName[]
local function add_keys(keys, slots_of)
  local key_of = {}
  for _, member in ipairs(catalogue.members) do
    for _, slot in ipairs(slots_of(member)) do
      for _, field in ipairs(catalogue.keys_of(slot.type)) do
        if not key_of[field] then
          key_of[field] = { field = field, members = {} }
          table.insert(keys, key_of[field])
        end
        table.insert(key_of[field].members, member)
      end
    end
  end
end

--- The owner that a value is, or is an object of.
---@param value any
---@return cudalua.Owner?
function catalogue.owner_of(value)
  if type(value) == "userdata" then return catalogue.owner[check.kind(value)] end
  for title, namespace in pairs(public_names.namespaces) do
    if rawequal(namespace, value) then return catalogue.owner[title] end
  end
end

--- The member that a function or a constant is.
---@param value any
---@return cudalua.PublicMember?
function catalogue.member_of(value)
  local is_constant = type(value) == "userdata" or type(value) == "table"
  if type(value) ~= "function" and not is_constant then return nil end
  for _, member in ipairs(catalogue.members) do
    local title = member.owner.title
    local holder = core.classes[title] and core.classes[title].methods or public_names.namespaces[title]
    if holder and rawequal(rawget(holder, member.field.name), value) then return member end
  end
end

for _, title in ipairs(NAMESPACES) do
  add_owner(title == "cuda" and "cudalua" or "cudalua." .. string.match(title, "%l+$"), title, title, true)
end
for _, object in ipairs(OBJECTS) do
  add_owner("cudalua." .. object[1], object[2], object[3] or object[2], false)
end
add_topics()
add_keys(catalogue.options, catalogue.inputs)
add_keys(catalogue.result_keys, catalogue.outputs)

return catalogue
