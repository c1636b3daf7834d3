--- Reads the editors' definitions, lua/types, which the build embeds. It knows only the annotations that they use.

local core = require "cudalua.core"

local FILES = { "cudalua", "arrays", "kernels", "devices", "numerics", "mpi" }

--- A class, an alias or a field.
---@class cudalua.Definition
---@field name string a field's may be a key's type, in brackets
---@field text string its description, as one paragraph
---@field example string[] lines of code
---@field type string an alias's or a field's
---@field parents string[] a class's
---@field fields cudalua.Definition[] a class's own

--- A parameter or a result.
---@class cudalua.TypedName
---@field name? string
---@field type string
---@field is_optional boolean

local definitions = {
  ---@type table<string, cudalua.Definition>
  classes = {},
  ---@type table<string, cudalua.Definition>
  aliases = {},
  --- The classes again, in the order of the files.
  ---@type cudalua.Definition[]
  ordered = {},
}

--- Cuts at the commas that are outside any brackets.
---@param text string
---@return string[]
local function split(text)
  local parts, depth, first = {}, 0, 1
  for at, mark in string.gmatch(text .. ",", "()([,(){}<>])") do
    if mark ~= "," then
      depth = depth + (string.find(mark, "[({<]") and 1 or -1)
    elseif depth == 0 then
      parts[#parts + 1], first = string.match(string.sub(text, first, at - 1), "%S.*"), at + 1
    end
  end
  return parts
end

---@param name string
---@param comments string[] the lines above it, of which those in a fence are code
---@return cudalua.Definition
local function new_definition(name, comments)
  local prose, example, is_code = {}, {}, false
  for _, line in ipairs(comments) do
    if string.find(line, "^```") then
      is_code = not is_code
    else
      table.insert(is_code and example or prose, line)
    end
  end
  return { name = name, text = table.concat(prose, " "), example = example, type = "", parents = {}, fields = {} }
end

--- A class with many parents is declared on several lines.
---@param declaration string
---@param comments string[]
---@return cudalua.Definition
local function add_class(declaration, comments)
  local name, parents = string.match(declaration, "^([%w_.]+):?(.*)")
  if not definitions.classes[name] then
    definitions.classes[name] = new_definition(name, comments)
    table.insert(definitions.ordered, definitions.classes[name])
  end
  local class = definitions.classes[name]
  for _, parent in ipairs(split(parents)) do
    table.insert(class.parents, parent)
  end
  return class
end

--- For an alias or a field, whose description may also follow it.
---@param declaration string
---@param comments string[]
---@return cudalua.Definition
local function read_typed(declaration, comments)
  local name, rest = string.match(declaration, "^(%S-)%?? (.*)")
  local type, remark = string.match(rest, "^(.-) # (.*)")
  local definition = new_definition(name, remark and { remark } or comments)
  definition.type = type or rest
  return definition
end

---@param text string
local function read_file(text)
  local comments, class = {}, nil
  for line in string.gmatch(text, "(.-)\n") do
    local tag, declaration = string.match(line, "^%-%-%-@(%a+) (.*)")
    if tag == "class" then
      class = add_class(declaration, comments)
    elseif tag == "field" and class then
      table.insert(class.fields, read_typed(declaration, comments))
    elseif tag == "alias" then
      local alias = read_typed(declaration, comments)
      definitions.aliases[alias.name] = alias
    end
    local comment = string.match(line, "^%-%-%- (.*)")
    if comment then
      table.insert(comments, comment)
    else
      comments = {}
    end
  end
end

--- A class's own fields, and then those that it inherits.
---@param class cudalua.Definition
---@return cudalua.Definition[]
function definitions.fields(class)
  local fields, is_listed = {}, {}
  local function add(source)
    for _, field in ipairs(source and source.fields or {}) do
      if not is_listed[field.name] then table.insert(fields, field) end
      is_listed[field.name] = true
    end
    for _, parent in ipairs(source and source.parents or {}) do
      add(definitions.classes[parent])
    end
  end
  add(class)
  return fields
end

---@param text string such as "a: integer, b?: string", or types alone
---@return cudalua.TypedName[]
local function read_slots(text)
  local slots = {}
  for _, part in ipairs(split(text)) do
    local name, mark, type = string.match(part, "^([%w_.]+)(%??): (.*)")
    if name ~= "self" then table.insert(slots, { name = name, type = type or part, is_optional = mark == "?" }) end
  end
  return slots
end

--- Nothing, unless the type is a function's.
---@param type string
---@return cudalua.TypedName[]? parameters
---@return cudalua.TypedName[]? results
function definitions.signature(type)
  local alias = definitions.aliases[type]
  local parameters, results = string.match(alias and alias.type or type, "^fun(%b()):?(.*)")
  if not parameters then return nil end
  return read_slots(string.sub(parameters, 2, -2)), read_slots(results)
end

--- The classes that a type is made of, through any aliases but those of functions.
---@param type string
---@return cudalua.Definition[]
function definitions.classes_in(type)
  local found, is_found = {}, {}
  local function search(text)
    for name in string.gmatch(text, "cudalua%.[%w_]+") do
      local class, alias = definitions.classes[name], definitions.aliases[name]
      if class and not is_found[class] then table.insert(found, class) end
      if class then is_found[class] = true end
      if alias and not definitions.signature(name) then search(alias.type) end
    end
  end
  search(type)
  return found
end

for _, name in ipairs(FILES) do
  read_file(core.embedded(string.format("lua/types/%s.lua", name)) --[[@as string]])
end

return definitions
