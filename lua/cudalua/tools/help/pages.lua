--- Writes the help for each kind of thing in the catalogue.

local catalogue = require "cudalua.tools.help.catalogue"
local definitions = require "cudalua.tools.help.definitions"
local layout = require "cudalua.tools.help.layout"

local pages = {}

--- A description's first sentence.
---@param text string
---@return string
local function summary(text) return string.match(text, "^(.-%.) [%u`]") or text end

--- A type in a user's words.
---@param type string
---@return string
local function spell(type)
  local function spell_name(name)
    local owner, alias = catalogue.owner[definitions.classes[name] or false], definitions.aliases[name]
    if owner then return owner.is_namespace and "table" or owner.title end
    if not alias then return "table" end
    return definitions.signature(name) and "function" or spell(alias.type)
  end
  type = string.gsub(string.gsub(type, "table%b<>", "table"), "cudalua%.[%w_]+", spell_name)
  type = string.gsub(string.gsub(type, "(%w+)%[%]", "list of %1s"), "|([^|]*)$", " or %1")
  return (string.gsub(type, "|", ", "))
end

---@param parameters cudalua.TypedName[]
---@return string such as "shape [, dtype]"
local function parameter_list(parameters)
  local text, open = "", 0
  for i, parameter in ipairs(parameters) do
    local comma = i > 1 and ", " or ""
    if parameter.is_optional then
      comma, open = (i > 1 and " [" or "[") .. comma, open + 1
    end
    text = text .. comma .. parameter.name
  end
  return text .. string.rep("]", open)
end

---@param member cudalua.PublicMember
---@return string
local function label_of(member)
  return (string.gsub(member.label, "%[(.*)%]", function(key)
    return catalogue.keys_of(key)[1] and "[{...}]" or "[" .. spell(key) .. "]"
  end))
end

--- Such as "cuda.zeros(shape [, dtype]) -> array". A result of no fixed type is left to the description.
---@param member cudalua.PublicMember
---@return string
local function call_form(member)
  local form, results = label_of(member), {}
  if member.parameters then form = string.format("%s(%s)", form, parameter_list(member.parameters)) end
  for i, result in ipairs(catalogue.outputs(member)) do
    results[i] = result.name or spell(result.type)
  end
  if not results[1] or results[1] == "any" or results[1] == "..." then return form end
  return form .. " -> " .. table.concat(results, ", ")
end

--- Its description, with its type unless that is plain from it.
---@param field cudalua.Definition
---@return string
local function key_text(field)
  if string.find(field.text, "^If ") or catalogue.keys_of(field.type)[1] then return field.text end
  return string.format("%s (%s).", string.match(field.text, "^(.-)%.?$"), spell(field.type))
end

---@param page string[]
---@param title string
---@param rows string[][]
local function add_section(page, title, rows)
  if rows[1] then table.insert(page, string.format("\n%s:\n%s", title, layout.columns(rows))) end
end

---@param page string[]
---@param title string
---@param slot cudalua.TypedName
local function add_keys(page, title, slot)
  local rows = {}
  for i, field in ipairs(catalogue.keys_of(slot.type)) do
    rows[i] = { field.name, key_text(field) }
  end
  add_section(page, title, rows)
end

--- Those that a name leaves unexplained: where the type is an alias with a description, or a choice of constants.
---@param member cudalua.PublicMember
---@return string[][]
local function argument_rows(member)
  local rows = {}
  for _, parameter in ipairs(member.parameters or {}) do
    local alias = definitions.aliases[parameter.type]
    local text = alias and alias.text or string.find(parameter.type, '^["%d]') and spell(parameter.type) .. "." or ""
    if text ~= "" then table.insert(rows, { parameter.name, text }) end
  end
  return rows
end

---@param member cudalua.PublicMember
---@return string
function pages.member(member)
  local field, alias = member.field, definitions.aliases[member.field.type]
  local page = { call_form(member), layout.paragraph(field.text .. " " .. (alias and alias.text or "")) }
  add_section(page, "Arguments", argument_rows(member))
  for _, input in ipairs(catalogue.inputs(member)) do
    local name = input.name or "options"
    local are_options = name == "options" or name == "axes" or name == "..."
    add_keys(page, are_options and "Options" or string.format("Keys of `%s`", name), input)
  end
  for _, output in ipairs(catalogue.outputs(member)) do
    add_keys(page, "Fields", output)
  end
  if field.example[1] then table.insert(page, "\nExample:\n" .. layout.code(field.example)) end
  return table.concat(page, "\n")
end

--- A line for each.
---@param members cudalua.PublicMember[]
---@return string
function pages.list(members)
  local rows = {}
  for i, member in ipairs(members) do
    rows[i] = { label_of(member), summary(member.field.text) }
  end
  return layout.columns(rows)
end

---@param members cudalua.PublicMember[]
---@param name_of fun(member: cudalua.PublicMember): string
---@return string
local function joined(members, name_of)
  local names = {}
  for i, member in ipairs(members) do
    names[i] = name_of(member)
  end
  return table.concat(names, ", ")
end

---@param member cudalua.PublicMember
---@return string
local function bare_name(member) return member.field.name end

--- Its own members get a line each, and those of its topics only their names.
---@param owner cudalua.Owner
---@return string
function pages.owner(owner)
  local page = { owner.title, layout.paragraph(owner.class.text) }
  local own, by_topic = catalogue.declared_by(owner.class), {}
  if own[1] then table.insert(page, "\n" .. pages.list(own)) end
  for _, parent in ipairs(owner.class.parents) do
    local topic = catalogue.topic_name(parent)
    local members = topic and catalogue.declared_by(definitions.classes[parent])
    if members then table.insert(by_topic, { topic, joined(members, bare_name) }) end
  end
  add_section(page, "More, by topic", by_topic)
  for _, member in ipairs(own) do
    local key = string.find(member.field.name, "^%[") and catalogue.inputs(member)[1]
    if key then add_keys(page, "Options in " .. label_of(member), key) end
  end
  return table.concat(page, "\n")
end

---@param topic cudalua.Topic
---@return string
function pages.topic(topic)
  return string.format("%s\n%s\n\n%s", topic.name, layout.paragraph(topic.text), pages.list(topic.members))
end

---@param key cudalua.Key
---@param role "option"|"field"
---@return string
function pages.key(key, role)
  local users = layout.paragraph((role == "option" and "For " or "From ") .. joined(key.members, label_of) .. ".")
  return string.format("The %s `%s`\n%s\n%s", role, key.field.name, layout.paragraph(key_text(key.field)), users)
end

---@param row cudalua.Counterpart
---@return string
function pages.counterpart(row)
  local theirs, ours = string.gsub(row.theirs, "`", ""), string.gsub(row.ours, "`", "")
  return layout.wrap(theirs, string.format("In %s:    ", row.library)) .. "\n" .. layout.wrap(ours, "In cudalua:  ")
end

local INTRODUCTION = [[
Ask about a topic, a name or a value: cuda.help "creating", cuda.help "sum", cuda.help(a). In a shell, write
`cudalua help sum`. An option's name works too, and so does one of NumPy's or Numba's, such as "arange".]]

---@return string
function pages.index()
  local topics, objects = {}, {}
  for _, topic in ipairs(catalogue.topics) do
    table.insert(topics, { topic.name, summary(topic.text) })
  end
  for _, owner in ipairs(catalogue.owners) do
    if not owner.is_namespace then
      table.insert(objects, not string.find(owner.title, " ") and owner.title or nil)
    elseif owner.title ~= "cuda" then
      table.insert(topics, { string.match(owner.title, "%l+$"), summary(owner.class.text) })
    end
  end
  local page = { layout.wrap(string.gsub(INTRODUCTION, "\n", " "), "") }
  add_section(page, "Topics", topics)
  table.insert(page, "\nObjects:\n" .. layout.paragraph(table.concat(objects, ", ")))
  return table.concat(page, "\n")
end

return pages
