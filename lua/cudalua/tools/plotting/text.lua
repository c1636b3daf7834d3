--- A plot's titles and labels.

local format = require "cudalua.base.format"

local text = {}

local LONGEST, REPLACEMENT = 1000, "\u{FFFD}"

--- Valid UTF-8 with no control character but newlines, which suits a terminal, XML and a font.
---@param bytes string
---@return string
local function printable(bytes)
  local parts = {}
  for _, code in utf8.codes(format.utf8(bytes)) do
    local part = utf8.char(code)
    if code == 9 or code == 13 then
      part = " "
    elseif code < 32 and code ~= 10 or code >= 127 and code < 160 or code == 0xfffe or code == 0xffff then
      part = REPLACEMENT
    end
    parts[#parts + 1] = part
  end
  return table.concat(parts)
end

---@type cudalua.OptionReader
function text.read(value)
  if math.type(value) then value = tostring(value) end
  if type(value) == "string" and #value <= LONGEST then return printable(value) end
  return nil, string.format("a string of at most %d bytes", LONGEST), value
end

--- In columns. The scripts of East Asia, and emoji, take two for a character.
---@param line string
---@return integer
function text.width(line)
  local width = 0
  for _, code in utf8.codes(line) do
    width = width + ((code >= 0x2e80 and code < 0xff61 or code >= 0x1f300) and 2 or 1)
  end
  return width
end

--- The lines of a text, broken at spaces where that is enough. No text has no lines.
---@param whole string?
---@param columns integer
---@return string[]
function text.wrap(whole, columns)
  local lines = {}
  for paragraph in string.gmatch(whole or "", "[^\n]+") do
    local line, width = "", 0
    for character in string.gmatch(paragraph, utf8.charpattern) do
      if width + text.width(character) > columns then
        local head, tail = string.match(line, "^(.+) (.*)$")
        lines[#lines + 1], line = head or line, tail or ""
        width = text.width(line)
      end
      line, width = line .. character, width + text.width(character)
    end
    lines[#lines + 1] = line
  end
  return lines
end

--- As one line, which ends in dots if it is cut short.
---@param whole string
---@param columns integer
---@return string
function text.shorten(whole, columns)
  local line = string.gsub(whole, "\n", " ")
  if text.width(line) <= columns then return line end
  return text.wrap(line, columns - 3)[1] .. "..."
end

return text
