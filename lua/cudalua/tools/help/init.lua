--- `cuda.help`: finds what a subject means.

local core = require "cudalua.core"
local check = require "cudalua.base.check"
local catalogue = require "cudalua.tools.help.catalogue"
local counterparts = require "cudalua.tools.help.counterparts"
local layout = require "cudalua.tools.help.layout"
local pages = require "cudalua.tools.help.pages"

local LONGEST_NAME, MOST_MENTIONS = 200, 12
--- The objects that have no class in the definitions, and the name that explains each.
local EXPLAINED_BY = {
  launcher = "kernel",
  struct = "cuda.struct",
  element = "cuda.struct",
  ["opaque pointer"] = "cuda.opaque",
}
--- Subjects that are not names, and the page of each.
local COVERED_BY = { operators = "elementwise", fusion = "elementwise", ["#"] = "array", ["#a"] = "array" }

local help = {}

---@generic T
---@param found string[] gets a page for each item that is wanted
---@param items T[]
---@param is_wanted fun(item: T): any
---@param page fun(item: T): string
local function collect(found, items, is_wanted, page)
  for _, item in ipairs(items) do
    if is_wanted(item) then table.insert(found, page(item)) end
  end
end

--- Is the name the label, or its last words? A colon counts as a dot.
---@param label string
---@param name string
---@return boolean
local function ends_in(label, name)
  local ending = "." .. string.gsub(name, ":", ".")
  return string.sub("." .. string.gsub(label, ":", "."), -#ending) == ending
end

--- The pages of the members that a name such as "sum", "a:sum", "array.sum" or "linalg.solve" may mean. ":sum" means
--- the method of any object.
---@param name string
---@return string[]
local function member_pages(name)
  local found = {}
  collect(found, catalogue.members, function(member)
    if string.find(name, "^:") then return string.sub(member.label, -#name) == name end
    local is_meant = ends_in(member.label, name) or ends_in(member.owner.title .. "." .. member.field.name, name)
    return is_meant and not catalogue.owner[member.label]
  end, pages.member)
  return found
end

--- The members that have a word as a part of their names, as "shared" is of `cuda.shared_array`.
---@param word string
---@return string?
local function see_also(word)
  local found = {}
  for _, member in ipairs(catalogue.members) do
    if string.find("_" .. member.field.name .. "_", "_" .. word .. "_", 1, true) then table.insert(found, member) end
  end
  return found[1] and "See also:\n" .. pages.list(found)
end

--- The pages of all that has a name in cudalua.
---@param name string
---@return string[]
local function own_pages(name)
  local found = {}
  local function has_name(key) return key.field.name == name end
  collect(found, catalogue.owners, function(owner) return ends_in(owner.title, name) end, pages.owner)
  collect(found, catalogue.topics, function(topic) return topic.name == name end, pages.topic)
  -- Beside the page of streams stands that of cuda.stream, but not every method that is called so.
  local members = member_pages(found[1] and "cuda." .. name or name)
  table.move(members, 1, #members, #found + 1, found)
  local has_page = found[1] ~= nil
  collect(found, catalogue.options, has_name, function(key) return pages.key(key, "option") end)
  if found[1] and not has_page then found[#found + 1] = see_also(name) end
  if found[1] then return found end
  collect(found, catalogue.result_keys, has_name, function(key) return pages.key(key, "field") end)
  return found
end

--- The rows for a name of another library's, and then the pages of what they lead to.
---@param name string
---@param library? string
---@return string[]
local function foreign_pages(name, library)
  local rows, found, is_shown = counterparts.find(name, library), {}, {}
  for i, row in ipairs(rows) do
    found[i] = pages.counterpart(row)
  end
  for _, row in ipairs(rows) do
    for _, ours in ipairs(row.our_names) do
      local page = member_pages((string.gsub(ours, "^[^.]*:", ":")))[1]
      if page and not is_shown[page] then table.insert(found, page) end
      is_shown[page or ""] = true
    end
  end
  return found
end

--- Tries the name as it is written, and then without its first word, which may be the user's variable.
---@param name string
---@param library? string the one that its prefix named
---@return string[]
local function named_pages(name, library)
  local found = library and foreign_pages(name, library) or {}
  if not found[1] then found = own_pages(name) end
  if not found[1] then found = foreign_pages(name) end
  local rest = string.match(name, "^[^.:]+(:.+)") or string.match(name, "^[^.:]*[.:](.+)")
  return not found[1] and rest and named_pages(rest, library) or found
end

---@return string[]
local function all_names()
  local names = {}
  for _, list in ipairs { catalogue.members, catalogue.options } do
    collect(names, list, function(item) return not string.find(item.field.name, "^%[") end, function(item)
      return item.field.name
    end)
  end
  for _, topic in ipairs(catalogue.topics) do
    table.insert(names, topic.name)
  end
  for _, owner in ipairs(catalogue.owners) do
    table.insert(names, owner.title)
  end
  for _, row in ipairs(counterparts.rows) do
    for _, name in ipairs(row.their_names) do
      table.insert(names, (string.match(name, "[^.]*$")))
    end
  end
  return names
end

--- The members whose descriptions have a word that starts so.
---@param word string
---@return cudalua.PublicMember[]
local function mentions(word)
  local found = {}
  for _, member in ipairs(#word > 2 and catalogue.members or {}) do
    local words = string.gsub(string.lower(" " .. member.field.text), "%W", " ")
    if #found < MOST_MENTIONS and string.find(words, " " .. string.lower(word), 1, true) then
      table.insert(found, member)
    end
  end
  return found
end

--- For a name that nothing has.
---@param name string
---@return string[]
local function nearest_pages(name)
  local word = string.match(name, "[^.:]*$")
  local nearest, related = check.nearest(word, all_names()), mentions(word)
  local advice = nearest and string.format("The nearest is '%s'.", nearest) or "cuda.help() lists the topics."
  local opening = layout.wrap(string.format("Nothing is called '%s'. %s", name, advice), "")
  if related[1] then return { opening, "These mention it:\n" .. pages.list(related) } end
  local found = nearest and named_pages(nearest) or {}
  table.insert(found, 1, opening)
  return found
end

--- What is left of a name without spaces around it, a call's arguments, a decorator's sign or control characters.
---@param text string
---@return string
local function tidy(text)
  local name = string.gsub(string.sub(text, 1, LONGEST_NAME), "%c", " ")
  name = string.match(string.match(name, "^[^(%[{]*"), "^[ @]*(.-)[ .:]*$")
  if name == "cudalua.mpi" or string.find(name, "^cudalua%.mpi%.") then return string.sub(name, #"cudalua." + 1) end
  return (string.gsub(name, "^cudalua%f[.\0]", "cuda"))
end

---@param value any
---@return string[]
local function value_pages(value)
  local member, owner = catalogue.member_of(value), catalogue.owner_of(value)
  local found = member and not (owner and owner.is_namespace) and { pages.member(member) } or {}
  if owner then table.insert(found, pages.owner(owner)) end
  if found[1] then return found end
  local name = EXPLAINED_BY[check.kind(value)]
  if not name then
    local expected, hint = "a name, or one of cudalua's functions or objects", 'cuda.help "a.shape"'
    check.fail("help takes %s, got %s\n  put a property's name in quotes: %s", expected, core.describe(value), hint)
  end
  return catalogue.owner[name] and { pages.owner(catalogue.owner[name]) } or member_pages(name)
end

---@param subject? any
---@return string
function help.help(subject)
  if subject ~= nil and type(subject) ~= "string" then return table.concat(value_pages(subject), "\n\n") end
  local name = tidy(subject or "")
  if name == "" or name == "topics" then return pages.index() end
  if string.find(name, "^[-+*/%%^&|~<>=]+$") then name = "operators" end
  if string.find(subject, "^%s*a%s*%[") then name = "selecting" end
  name = COVERED_BY[name] or name
  local found = named_pages(counterparts.unprefixed(name))
  return table.concat(found[1] and found or nearest_pages(name), "\n\n")
end

return help
