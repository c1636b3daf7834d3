--- Looks a run-time key up in a table whose keys are all known, by picking among its values.
---
---     ({ 10, 20, 30 })[i]              -- pick(i, 10, 20, 30), if 1 <= i <= 3
---     ({ up = 1, down = -1 })[s]       -- pick(s == "up" and 1 or s == "down" and 2 or 0, 1, -1)

local check = require "cudalua.base.check"
local join = require "cudalua.compiler.infer.join"
local numbers = require "cudalua.compiler.infer.numbers"
local strings = require "cudalua.compiler.infer.strings"
local values = require "cudalua.compiler.infer.values"

local entries = {}

local LONGEST_LIST, MOST_TESTS = 256, 16

--- The keys that a key may be, in order.
---@class cudalua.Candidates
---@field [integer] any
---@field first? integer set if they are the integers from this, 0 or 1, on

--- The keys in order, if they count up from 0 or 1. That is usual, and needs no sort.
---@param found table<any, true>
---@param count integer
---@return integer[]?
local function consecutive(found, count)
  local keys, before = {}, found[0] and -1 or 0
  for i = 1, count do
    if not found[before + i] then return nil end
    keys[i] = before + i
  end
  return keys
end

--- nil if there are too many.
---@param map table
---@param key cudalua.Value not a constant
---@return cudalua.Candidates?
function entries.candidates(map, key)
  local wanted, found, count = values.lua_type(key), {}, 0
  for own in next, map do
    if type(own) == wanted then
      found[own], count = true, count + 1
    end
    if count > LONGEST_LIST + 1 then return nil end
  end
  if wanted ~= "number" and wanted ~= "string" and wanted ~= "boolean" then return count == 0 and {} or nil end
  local keys = consecutive(found, count) or check.sorted_keys(found) --[[@as cudalua.Candidates]]
  keys.first = keys[1] == 0 and 0 or 1
  for i, own in ipairs(keys) do
    if keys.first and own ~= keys.first + i - 1 then keys.first = nil end
  end
  return (keys.first and (keys[count] or 0) <= LONGEST_LIST or count <= MOST_TESTS) and keys or nil
end

--- Where a key is among the candidates, and whether it is.
---@param b cudalua.Builder
---@param keys cudalua.Candidates
---@param key any
---@return cudalua.Node position from 1
---@return cudalua.Node is_found
function entries.position(b, keys, key)
  if keys.first then
    local is_integer, index = numbers.as_integer(b, key)
    local position = keys.first == 1 and index or b:compute("add", "int", index, b:constant(1))
    return position, b:both(is_integer, b:compute("within", "bool", position, b:constant(#keys)))
  end
  local position = b:constant(0)
  for i, own in ipairs(keys) do
    local literal = values.literal(b, own) --[[@as any]]
    local is_it = type(own) == "string" and strings.compare(b, "eq", key, literal)
      or type(own) == "boolean" and b:compute("eq", "bool", key, literal)
      or numbers.compare(b, "eq", key, literal)
    position = b:select(is_it, b:constant(i), position)
  end
  return position, b:compute("lt", "bool", b:constant(0), position)
end

---@param b cudalua.Builder
---@param keys cudalua.Candidates
---@param key cudalua.Value
---@param value_of fun(key: any): cudalua.Value
---@param name any the table's
---@return cudalua.Value
function entries.look_up(b, keys, key, value_of, name)
  if #keys == 0 then return values.ABSENT end
  local position, is_found = entries.position(b, keys, key)
  local items = {}
  for i, own in ipairs(keys) do
    items[i] = value_of(own)
  end
  if not keys.first then return values.optional(b, is_found, join.pick(b, position, items)) end
  local text = string.format(
    "index %s is out of range for %s (a list of %d)",
    key.type == "int" and "%d" or "%g",
    name and "'" .. b.escape(name) .. "'" or "a table",
    #items
  )
  local item = join.pick(b, position, items)
  local found = values.optional(b, is_found, item, { text, key })
  if found.absence and found ~= item then found.is_listed = true end
  return found
end

--- The key that comes after another in a traversal, or the first after nil. The other need not be there any more.
---@param map table whose keys are numbers, strings and booleans
---@param key any
---@return any
function entries.following(map, key)
  local keys = {}
  for own in next, map do
    keys[own] = true
  end
  if key ~= nil then keys[key] = true end
  local sorted = check.sorted_keys(keys)
  for i, own in ipairs(sorted) do
    if own == key then return sorted[i + 1] end
  end
  return sorted[1]
end

return entries
