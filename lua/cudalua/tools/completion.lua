--- What Tab offers at the REPL. It follows an expression such as `t.grid[2].device:me` from the globals, and runs none
--- of it: tables are read raw, and what cudalua's functions and properties would give is known from the definitions.

local core = require "cudalua.core"
local check = require "cudalua.base.check"
local catalogue = require "cudalua.tools.help.catalogue"
local definitions = require "cudalua.tools.help.definitions"
local dtypes = require "cudalua.base.dtypes"
local tokens = require "cudalua.tools.tokens"

local INDENT, LONGEST_CHAIN = "  ", 32

--- What is known of an expression. At most one field is set.
---@class cudalua.Known
---@field value? any
---@field type? string in the definitions
---@field struct? cudalua.DType it is a value or an element of that struct

local completion = {}

--- The value, if it is a table, and then the tables that its `__index` leads to.
---@param value any
---@return table[]
local function tables_of(value)
  local tables = {}
  for _ = 1, LONGEST_CHAIN do
    if type(value) == "table" then table.insert(tables, value) end
    local metatable = debug.getmetatable(value)
    value = metatable and rawget(metatable, "__index")
    if type(value) ~= "table" then break end
  end
  return tables
end

--- One of cudalua's objects is known by its type, since its members come from C.
---@param value any
---@return cudalua.Known
local function known_value(value)
  local kind = check.kind(value)
  if kind == "struct" then return { struct = core.struct_of(value) } end
  if kind == "element" then return { struct = core.unwrap("element", value).dtype } end
  local owner = type(value) == "userdata" and catalogue.owner_of(value)
  if owner then return { type = owner.class.name } end
  local member = type(value) == "table" and next(value) == nil and catalogue.member_of(value)
  return member and { type = member.field.type } or { value = value }
end

--- What each name after a dot would give.
---@param known cudalua.Known
---@return table<any, cudalua.Known>
local function described_members(known)
  local members, class = {}, definitions.classes[known.type]
  for _, field in ipairs(class and definitions.fields(class) or {}) do
    members[field.name] = { type = field.type }
  end
  for _, field in ipairs(known.struct and dtypes.facts[known.struct].fields or {}) do
    members[field.name] = { struct = not field.count and field.dtype or nil }
  end
  return members
end

---@param known cudalua.Known
---@param key any
---@return cudalua.Known
local function index(known, key)
  if known.value == nil then return described_members(known)[key] or {} end
  for _, holder in ipairs(tables_of(known.value)) do
    if rawget(holder, key) ~= nil then return known_value(rawget(holder, key)) end
  end
  return {}
end

---@param known cudalua.Known
---@return cudalua.Known
local function result_of(known)
  local member = catalogue.member_of(known.value)
  local _, results = definitions.signature(member and member.field.type or known.type or "")
  return { type = results and results[1] and results[1].type }
end

--- What is known of the expression that ends with a token.
---@param globals table
---@param list cudalua.Token[]
---@param last integer
---@return cudalua.Known
local function follow(globals, list, last)
  local token, before = list[last], list[last - 1]
  if not token then return {} end
  if token.kind == "name" then
    local is_member = before and (before.text == "." or before.text == ":")
    return index(is_member and follow(globals, list, last - 2) or { value = globals }, token.text)
  end
  if token.kind == "string" then return result_of(follow(globals, list, last - 1)) end
  if not token.opening then return {} end
  local subject = follow(globals, list, token.opening - 1)
  if token.text ~= "]" then return result_of(subject) end
  return token.opening == last - 2 and before.value ~= nil and index(subject, before.value) or {}
end

--- The namespace that such an expression is, or the kind of cudalua's object.
---@param globals table
---@param list cudalua.Token[]
---@param last integer
---@return cudalua.Owner?
function completion.owner_of(globals, list, last)
  local known = follow(globals, list, last)
  return catalogue.owner[definitions.classes[known.type] or false] or catalogue.owner_of(known.value)
end

--- For each name that may follow a dot, whether it is a function's.
---@param known cudalua.Known
---@return table<any, boolean>
local function names_of(known)
  local names = {}
  for name, member in pairs(described_members(known)) do
    names[name] = definitions.signature(member.type or "") ~= nil
  end
  for _, holder in ipairs(tables_of(known.value)) do
    for key, value in next, holder do
      if names[key] == nil then names[key] = type(value) == "function" end
    end
  end
  return names
end

--- Names that start with an underscore are offered only once it is typed.
---@param names table<any, boolean>
---@param start string
---@param are_functions? boolean whether only functions are wanted, or only other values
---@return string[]
local function starting_with(names, start, are_functions)
  local found = {}
  for name, is_function in pairs(names) do
    local fits = tokens.is_name(name) and string.sub(name, 1, #start) == start
    local is_hidden = fits and start == "" and string.find(name, "^_")
    local is_wanted = are_functions == nil or is_function == are_functions
    if fits and is_wanted and not is_hidden then table.insert(found, name) end
  end
  return found
end

---@param globals table
---@param start string
---@return string[]
local function first_words(globals, start)
  local found = starting_with(names_of { value = globals }, start)
  for keyword in pairs(tokens.KEYWORDS) do
    if string.sub(keyword, 1, #start) == start then table.insert(found, keyword) end
  end
  return found
end

--- After a dot, an object of cudalua's offers its methods only if no property fits.
---@param known cudalua.Known
---@param mark string
---@param start string
---@return string[]
local function member_words(known, mark, start)
  local names = names_of(known)
  if mark == ":" then return starting_with(names, start, true) end
  local properties = known.type and starting_with(names, start, false) or {}
  return properties[1] and properties or starting_with(names, start)
end

--- Nothing, inside a string, where readline should complete a file's name.
---@param globals table
---@param line string up to the cursor
---@return string[]? words in order
---@return integer? typed how many bytes of each are at the line's end already
function completion.complete(globals, line)
  if not string.find(line, "%S") then return { INDENT }, 0 end
  local list, ends_inside = tokens.read(line)
  if ends_inside == "string" then return nil end
  local last = list[#list]
  if ends_inside or last.kind == "number" and last.finish == #line then return {}, 0 end
  local is_word = (last.kind == "name" or last.kind == "keyword") and last.finish == #line
  local start, at = is_word and last.text or "", is_word and #list - 1 or #list
  local mark = list[at] and list[at].text
  local is_member = mark == "." or mark == ":"
  local words = is_member and member_words(follow(globals, list, at - 1), mark, start) or first_words(globals, start)
  table.sort(words)
  return words, #start
end

return completion
