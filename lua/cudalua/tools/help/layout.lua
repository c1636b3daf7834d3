--- Lays help out for a terminal of 80 columns.

local WIDTH, INDENT, GAP = 79, "  ", "  "

local layout = {}

--- Breaks text into lines, between words. Short code, in backquotes, quotes or braces, stays in one piece.
---@param text string
---@param start string what the first line starts with; the others start with as many spaces
---@return string
function layout.wrap(text, start)
  local function bind(code) return #code <= WIDTH // 2 and string.gsub(code, " ", "\0") or code end
  for _, pattern in ipairs { "%b``", '%b""', "%b{}" } do
    text = string.gsub(text, pattern, bind)
  end
  local lines, line = {}, nil
  for word in string.gmatch(text, "[^ ]+") do
    if line and #line + 1 + #word <= WIDTH then
      line = line .. " " .. word
    else
      lines[#lines + 1] = line
      line = (line and string.rep(" ", #start) or start) .. word
    end
  end
  lines[#lines + 1] = line or string.match(start, "^(.-) *$")
  return (string.gsub(table.concat(lines, "\n"), "\0", " "))
end

---@param text string
---@return string
function layout.paragraph(text) return layout.wrap(text, INDENT) end

--- Names, with their texts lined up beside them.
---@param rows string[][]
---@return string
function layout.columns(rows)
  local lines, widest = {}, 0
  for _, row in ipairs(rows) do
    widest = math.max(widest, #row[1])
  end
  for i, row in ipairs(rows) do
    lines[i] = layout.wrap(row[2], INDENT .. row[1] .. string.rep(" ", widest - #row[1]) .. GAP)
  end
  return table.concat(lines, "\n")
end

---@param lines string[]
---@return string
function layout.code(lines) return INDENT .. table.concat(lines, "\n" .. INDENT) end

return layout
