--- Cuts an unfinished line of Lua into tokens, for completion. Any bytes will do.

---@class cudalua.Token
---@field kind "name"|"keyword"|"number"|"string"|"symbol"
---@field text string
---@field finish integer its last byte's place in the line
---@field value? number|string a number's, or that of a quoted string with no escapes
---@field opening? integer for a closing bracket, which token opened it

local tokens = {
  ---@type table<string, true>
  KEYWORDS = {},
}
local KEYWORDS = [[and break do else elseif end false for function goto if in local nil not or repeat return then true
  until while]]
for word in string.gmatch(KEYWORDS, "%l+") do
  tokens.KEYWORDS[word] = true
end

local NAME = "^[A-Za-z_][A-Za-z0-9_]*"

--- Can it follow a dot?
---@param key any
---@return boolean
function tokens.is_name(key)
  return type(key) == "string" and string.match(key, NAME) == key and not tokens.KEYWORDS[key]
end

--- Where a string that starts there ends: false if it does not, and nil if none starts.
---@param line string
---@param at integer
---@return integer|false|nil
local function string_end(line, at)
  local level = string.match(line, "^%[(=*)%[", at)
  if level then return select(2, string.find(line, "]" .. level .. "]", at, true)) or false end
  local quote = string.match(line, "^[\"']", at)
  if not quote then return nil end
  while true do
    local found = string.find(line, "[\\" .. quote .. "]", at + 1)
    if not found or string.sub(line, found, found) == quote then return found or false end
    at = found + 1
  end
end

--- The token that starts there, or nil for a string that does not end.
---@param line string
---@param at integer
---@return cudalua.Token?
local function read_token(line, at)
  local finish = string_end(line, at)
  if finish == false then return nil end
  if finish then
    local text = string.sub(line, at, finish)
    return { kind = "string", text = text, finish = finish, value = string.match(text, "^[\"']([^\\]*).$") }
  end
  local word, number = string.match(line, NAME, at), string.match(line, "^%.?%d[%w.]*", at)
  local text = word or number or string.match(line, "^%.+", at) or string.match(line, "^::", at)
  text = text or string.sub(line, at, at)
  local kind = tokens.KEYWORDS[text] and "keyword" or word and "name" or number and "number" or "symbol"
  return { kind = kind, text = text, finish = at + #text - 1, value = number and tonumber(number) }
end

---@param line string
---@return cudalua.Token[]
---@return "string"|"comment"|nil ends_inside
function tokens.read(line)
  local list, open, at = {}, {}, string.find(line, "%S")
  while at do
    if string.find(line, "^%-%-", at) then return list, "comment" end
    local token = read_token(line, at)
    if not token then return list, "string" end
    table.insert(list, token)
    if string.find(token.text, "^[(%[{]$") then table.insert(open, #list) end
    if string.find(token.text, "^[)%]}]$") then token.opening = table.remove(open) end
    at = string.find(line, "%S", token.finish + 1)
  end
  return list
end

return tokens
