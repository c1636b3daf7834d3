--- Writes values as text: tables for the REPL, and literals for generated code.

local check = require "cudalua.base.check"

local format = {}

local MOST_ITEMS, MOST_DEPTH, LONGEST_STRING = 24, 8, 60

---@param value any
---@param depth integer
---@param budget {left: integer}
---@return string
local function show(value, depth, budget)
  if type(value) == "string" then
    if #value > LONGEST_STRING or string.find(value, "\n") then return string.format("<text of %d bytes>", #value) end
    return string.format("%q", value)
  end
  if type(value) ~= "table" then return tostring(value) end
  if depth > MOST_DEPTH then return "{...}" end
  local parts = {}
  for i, item in ipairs(value) do
    budget.left = budget.left - 1
    if i > MOST_ITEMS or budget.left < 0 then
      return "{" .. table.concat(parts, ", ") .. (i > 1 and ", ...}" or "...}")
    end
    parts[i] = show(item, depth + 1, budget)
  end
  for _, key in ipairs(check.sorted_keys(value)) do
    if type(key) == "string" then parts[#parts + 1] = key .. " = " .. show(value[key], depth + 1, budget) end
  end
  return "{" .. table.concat(parts, ", ") .. "}"
end

--- A table as its constructor, abridged.
---@param value table
---@return string
function format.__tostring(value) return show(value, 1, { left = 200 }) end

--- A float as a C++ double, exactly, whatever the locale's decimal mark.
---@param value number
---@return string
function format.c_double(value)
  if value - value ~= 0 then
    return string.format("__longlong_as_double(0x%xULL)", (string.unpack("i8", string.pack("d", value))))
  end
  local text
  for digits = 15, 17 do
    text = string.gsub(string.format("%." .. digits .. "g", value), "[^0-9e+-]+", ".")
    if tonumber(text) == value then break end
  end
  return string.find(text, "[.e]") and text or text .. ".0"
end

--- Any bytes as a C++ string literal.
---@param text string
---@return string
function format.c_string(text)
  return '"'
    .. string.gsub(text, "[^ !#->@-Z^-~%[%]]", function(byte) return string.format("\\%03o", string.byte(byte)) end)
    .. '"'
end

--- Puts the replacement character in place of each byte that is not UTF-8.
---@param bytes string
---@return string
function format.utf8(bytes)
  while true do
    local length, wrong = utf8.len(bytes)
    if length then return bytes end
    bytes = string.sub(bytes, 1, wrong - 1) .. "\u{fffd}" .. string.sub(bytes, wrong + 1)
  end
end

--- What a compiler is told that a file is called. Preprocessors and NVRTC's PTX write the name out again with no
--- escapes, so what would need one is replaced.
---@param path string
---@return string
function format.file_label(path) return (string.gsub(path, '[%c"\\]', "?")) end

---@param line integer
---@param path string
---@return string
function format.line_directive(line, path)
  return string.format("#line %d %s", line, format.c_string(format.file_label(path)))
end

return format
