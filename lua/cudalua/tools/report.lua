--- Writes a profile for people.

local report = {}

local MOST_ROWS, MOST_NOTED_KERNELS = 40, 3
local HEADINGS = { "time", "count", "each", "kind", "name", "place" }
local NUMBER_COLUMNS = 3

---@param seconds number
---@return string
local function duration(seconds)
  if seconds >= 1 then return string.format("%.2f  s", seconds) end
  if seconds >= 1e-3 then return string.format("%.2f ms", seconds * 1e3) end
  return string.format("%.2f us", seconds * 1e6)
end

--- Keeps a name on its line, and from giving orders to the terminal.
---@param text string
---@return string
local function printable(text) return (string.gsub(text, "[\0-\31\127]", "?")) end

---@param text string
---@return integer
local function width_of(text) return utf8.len(text) or #text end

--- Pads the cells, numbers to the right and text to the left.
---@param lines string[][]
---@return string
local function align(lines)
  local widths, texts = {}, {}
  for _, cells in ipairs(lines) do
    for column, cell in ipairs(cells) do
      widths[column] = math.max(widths[column] or 0, width_of(cell))
    end
  end
  for i, cells in ipairs(lines) do
    for column = 1, #cells - 1 do
      local padding = string.rep(" ", widths[column] - width_of(cells[column]))
      cells[column] = column <= NUMBER_COLUMNS and padding .. cells[column] or cells[column] .. padding
    end
    texts[i] = table.concat(cells, "  ")
  end
  return table.concat(texts, "\n")
end

---@param rows cudalua.ProfileRow[]
---@return string
function report.table(rows)
  if #rows == 0 then return "no work was done" end
  local lines = { { table.unpack(HEADINGS) } }
  for i = 1, math.min(#rows, MOST_ROWS) do
    local row = rows[i]
    local each = duration(row.seconds / row.count)
    table.insert(
      lines,
      { duration(row.seconds), tostring(row.count), each, row.kind, printable(row.name), printable(row.place) }
    )
  end
  return align(lines) .. (#rows > MOST_ROWS and string.format("\nand %d more", #rows - MOST_ROWS) or "")
end

--- The notes of the slowest kernels that have any, each once. Those on the library's own lines are of no use to users.
---@param rows cudalua.ProfileRow[]
---@param notes table<cudalua.ProfileRow, string>
---@return string
function report.notes(rows, notes)
  local paragraphs, is_given = {}, {}
  for _, row in ipairs(rows) do
    local lines = { string.format("\n\nkernel '%s':", printable(row.name)) }
    for note in string.gmatch(notes[row], "[^\n]+") do
      if not is_given[note] and not string.find(note, "^%[cudalua%]") then table.insert(lines, printable(note)) end
      is_given[note] = true
    end
    if #lines > 1 then table.insert(paragraphs, table.concat(lines, "\n  ")) end
    if #paragraphs == MOST_NOTED_KERNELS then break end
  end
  return table.concat(paragraphs)
end

return report
