--- NumPy's and Numba's names, from the tables of docs/from-numpy.md and from-numba.md, which the build embeds.
--- A row is about the name that each piece of code in its first cell starts with: `np.sort(v)[::-1]` is about np.sort.

local core = require "cudalua.core"

---@class cudalua.Counterpart
---@field library "NumPy"|"Numba"
---@field theirs string the row's first cell
---@field ours string its second
---@field their_names string[]
---@field our_names string[]

local PAGES = { { "NumPy", "docs/from-numpy.md" }, { "Numba", "docs/from-numba.md" } }
local LIBRARY_OF = { np = "NumPy", numpy = "NumPy", cp = "NumPy", cupy = "NumPy", numba = "Numba" }

local counterparts = {
  ---@type cudalua.Counterpart[]
  rows = {},
}

--- The names that a cell's pieces of code call, or that are the whole of one.
---@param cell string
---@return string[]
local function names_in(cell)
  local names = {}
  for code in string.gmatch(cell, "`(.-)`") do
    local name, rest = string.match(code, "^@?([%a_][%w_.:]+)(.*)")
    if name and (rest == "" or string.find(rest, "^[(=]") or string.find(rest, '^ [{"]')) then
      table.insert(names, name)
    end
  end
  return names
end

---@param cell string
---@return string
local function without_links(cell) return (string.gsub(cell, "%[(`?[^`%[%]]*`?)%]%([%w-]+%.md[#%w-]*%)", "%1")) end

---@param library "NumPy"|"Numba"
---@param text string
local function read_page(library, text)
  local heading, is_wanted = string.format("| %s | cudalua |", library), false
  for line in string.gmatch(text, "(.-)\n") do
    local theirs, ours = string.match(line, "^| (.-) | (.*) |$")
    if theirs and is_wanted then
      local row = { library = library, theirs = theirs, ours = without_links(string.gsub(ours, "\\|", "|")) }
      row.their_names, row.our_names = names_in(theirs), names_in(ours)
      table.insert(counterparts.rows, row)
    end
    is_wanted = line == heading or is_wanted and line ~= ""
  end
end

--- Takes a prefix such as "np." off a name.
---@param name string
---@return string rest
---@return string? library
function counterparts.unprefixed(name)
  local prefix, rest = string.match(name, "^(%l+)%.(.+)")
  return LIBRARY_OF[prefix] and rest or name, LIBRARY_OF[prefix]
end

--- The rows with a name that is the given one, or ends in it after a dot.
---@param name string with no prefix
---@param library? string
---@return cudalua.Counterpart[]
function counterparts.find(name, library)
  local found, ending = {}, "." .. name
  for _, row in ipairs(counterparts.rows) do
    for _, theirs in ipairs((not library or row.library == library) and row.their_names or {}) do
      if string.sub("." .. theirs, -#ending) == ending and found[#found] ~= row then table.insert(found, row) end
    end
  end
  return found
end

for _, page in ipairs(PAGES) do
  read_page(page[1], core.embedded(page[2]) --[[@as string]])
end

return counterparts
