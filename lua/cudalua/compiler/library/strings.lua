--- The functions of Lua's `string` library that loop, as kernels run them. They never run on the host.

local byte, char = string.byte, string.char

local strings = {}

function strings.rep(text, count, separator)
  local result = ""
  for i = 1, #text + #separator > 0 and count or 0 do
    if i > 1 then result = result .. separator end
    result = result .. text
  end
  return result
end

function strings.reverse(text)
  local result = ""
  for i = #text, 1, -1 do
    result = result .. char(byte(text, i))
  end
  return result
end

local function with_letters_moved(text, first, distance)
  local result = ""
  for i = 1, #text do
    local code = byte(text, i)
    result = result .. char(code >= first and code < first + 26 and code + distance or code)
  end
  return result
end

function strings.lower(text) return with_letters_moved(text, 65, 32) end

function strings.upper(text) return with_letters_moved(text, 97, -32) end

return strings
