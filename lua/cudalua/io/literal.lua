--- Parses the Python literals that a .npy header is written in. Nothing is evaluated.

local literal = {}

--- Each of the 16 levels that structs may have takes two brackets.
local MOST_DEPTH = 40
local WORDS = { True = true, False = false }
local CLOSERS = { ["("] = ")", ["["] = "]", ["{"] = "}" }

local ESCAPES = { n = "\n", r = "\r", t = "\t" }
local HEX_DIGITS = { x = 2, u = 4, U = 8 }

local parse_value

--- The escapes are those that Python's repr writes.
---@param text string
---@param at integer just after the opening quote
---@param quote string
---@return string? value
---@return integer? after
local function parse_string(text, at, quote)
  local parts = {}
  while true do
    local plain, stop, after = string.match(text, "^([^\\" .. quote .. "]*)(.)()", at)
    if not plain then return nil end
    parts[#parts + 1] = plain
    if stop == quote then return table.concat(parts), after end
    local letter = string.sub(text, after, after)
    local digits = HEX_DIGITS[letter] or 0
    local code = string.match(string.sub(text, after + 1, after + digits), "^%x+$")
    if digits > 0 and not (code and tonumber(code, 16) <= 0x10ffff) then return nil end
    parts[#parts + 1], at = code and utf8.char(tonumber(code, 16)) or ESCAPES[letter] or letter, after + 1 + digits
  end
end

--- A tuple or a list becomes a Lua list, and a dictionary a table.
---@param text string
---@param at integer just after the opening bracket
---@param closer string
---@param depth integer
---@return table? value
---@return integer? after
local function parse_items(text, at, closer, depth)
  local items = {}
  while true do
    at = string.match(text, "^%s*()", at)
    if string.sub(text, at, at) == closer then return items, at + 1 end
    local key, value, after = #items + 1, nil, at
    if closer == "}" then
      key, after = parse_value(text, at, depth)
      after = type(key) == "string" and string.match(text, "^%s*:()", after)
    end
    if after then
      value, after = parse_value(text, after, depth)
    end
    if not after then return nil end
    items[key] = value
    at = string.match(text, "^%s*,()", after) or string.match(text, "^%s*()%" .. closer, after)
    if not at then return nil end
  end
end

---@param text string
---@param at integer
---@param depth integer
---@return any value
---@return integer? after nil if the text is malformed
function parse_value(text, at, depth)
  at = string.match(text, "^%s*()", at)
  local closer = CLOSERS[string.sub(text, at, at)]
  if closer and depth < MOST_DEPTH then return parse_items(text, at + 1, closer, depth + 1) end
  local quote, after_quote = string.match(text, "^u?(['\"])()", at)
  if quote then return parse_string(text, after_quote, quote) end
  local digits, after_digits = string.match(text, "^(%-?%d+)L?()", at)
  if digits then return tonumber(digits), after_digits end
  local word, after_word = string.match(text, "^(%a+)()", at)
  return WORDS[word], WORDS[word] ~= nil and after_word or nil
end

---@param text string
---@return any value nil if the text is malformed
function literal.parse(text)
  local value, after = parse_value(text, 1, 0)
  if after and not string.find(text, "%S", after) then return value end
  return nil
end

return literal
