--- Draws a plot in characters. gnuplot's text terminal draws the frame and the marks. It would cut text short and count
--- wide characters wrongly, so the title, the labels and the key are put around its picture here.

local core = require "cudalua.core"
local axis = require "cudalua.tools.plotting.axis"
local gnuplot = require "cudalua.runtime.gnuplot"
local scene = require "cudalua.tools.plotting.scene"
local text = require "cudalua.tools.plotting.text"

local terminal = {}

local USUAL_COLUMNS, USUAL_ROWS, MOST_COLUMNS, MOST_ROWS, FEWEST_COLUMNS, FEWEST_ROWS = 80, 24, 160, 40, 20, 6
-- The cells of the grid that the series are thinned on, to each character.
local FINENESS = 4
local MARGIN = 0.02
-- What gnuplot draws each of its line types with; what is shown for it; and its colour's code.
local PENS, GLYPHS, COLORS = "*#$%@&=", "*ox#@%=", { 34, 31, 32, 35, 33, 36, 39 }

---@param index integer a series'
---@return integer
local function pen_of(index) return (index - 1) % #PENS + 1 end

---@param pen integer
---@param count integer
---@param has_color boolean
---@return string
local function glyphs(pen, count, has_color)
  local run = string.rep(string.sub(GLYPHS, pen, pen), count)
  return has_color and string.format("\27[%dm%s\27[0m", COLORS[pen], run) or run
end

---@param figure cudalua.Figure
---@param columns integer
---@param has_color boolean
---@return string[] lines
local function key(figure, columns, has_color)
  local lines, used = {}, math.huge
  for i, one in ipairs(figure.series) do
    if one.label then
      local label, count = text.shorten(one.label, columns - 6), one.style == "points" and 1 or 3
      local width = 2 + count + 1 + text.width(label)
      if used + width > columns then
        lines[#lines + 1], used = "", 0
      end
      lines[#lines], used = lines[#lines] .. "  " .. glyphs(pen_of(i), count, has_color) .. " " .. label, used + width
    end
  end
  return lines
end

---@param whole string?
---@param columns integer
---@return string[] lines
local function centred(whole, columns)
  local lines = text.wrap(whole, columns)
  for i, line in ipairs(lines) do
    lines[i] = string.rep(" ", (columns - text.width(line)) // 2) .. line
  end
  return lines
end

--- Bars as upright strokes, close enough to fill each character. Only wide bars have room for a space between.
---@param marks cudalua.Marks
---@param columns integer
---@return string
local function filled(marks, columns)
  local strokes, character = {}, axis.SPAN // columns
  for _, bar in ipairs(marks.bars) do
    local inset = bar[2] - bar[1] >= 2 * character and character // 2 or 0
    for x = bar[1] + inset, bar[2] - inset, character // 8 do
      strokes[#strokes + 1] = string.format("%d %d\n%d %d\n\n", x, bar[3], x, bar[4])
    end
  end
  return table.concat(strokes)
end

--- A character shows only the last mark that is drawn in it, so the dots come after the lines that might hide them.
---@param all cudalua.Marks[]
---@param columns integer
---@return cudalua.Layer[]
local function layers_of(all, columns)
  local layers, dots = {}, {}
  for i, marks in ipairs(all) do
    local pen, strokes = pen_of(i), marks.strokes .. filled(marks, columns)
    if strokes ~= "" then table.insert(layers, { data = strokes, style = "with lines linetype " .. pen }) end
    if marks.dots ~= "" then
      local style = "with points pointtype " .. gnuplot.quote(string.sub(PENS, pen, pen))
      table.insert(dots, { data = marks.dots, style = style })
    end
  end
  return table.move(dots, 1, #dots, #layers + 1, layers)
end

--- The frame, its ticks and the marks, in gnuplot's own pens.
---@param figure cudalua.Figure
---@param columns integer
---@param rows integer
---@return string
local function draw_frame(figure, columns, rows)
  local x, y = scene.axes(figure, MARGIN)
  local height, left = rows - 2, 0
  local y_ticks = axis.ticks(y, function() return 2.4 / height end)
  for _, tick in ipairs(y_ticks) do
    left = math.max(left, math.min(#tick.name + 2, columns // 2))
  end
  local x_ticks = axis.ticks(x, function(name) return math.max(#name + 3, 7) / (columns - left) end)
  local right = #x_ticks > 0 and math.min(#x_ticks[#x_ticks].name // 2 + 2, columns // 4) or 1
  local width = columns - left - right
  local settings = {
    string.format("set terminal dumb size %d,%d noenhanced feed", columns, rows),
    string.format("set lmargin %d; set rmargin %d; set bmargin 1; set tmargin 0", left, right),
    "unset key; set border 3 back; set tics nomirror scale 0",
  }
  local layers = layers_of(scene.marks(figure, x, y, FINENESS * width, FINENESS * height), width)
  return gnuplot.run(figure.gnuplot, scene.script(settings, x_ticks, y_ticks, layers), "\n$")
end

---@param figure cudalua.Figure
---@return string
function terminal.draw(figure)
  local columns, rows = core.terminal_size()
  local has_color = columns ~= nil and not core.setting "NO_COLOR" and core.setting "TERM" ~= "dumb"
  columns = math.max(math.min(columns or USUAL_COLUMNS, MOST_COLUMNS), FEWEST_COLUMNS)
  -- One row is left for the prompt.
  rows = math.min(rows or USUAL_ROWS, MOST_ROWS) - 1
  local above, below = centred(figure.title, columns), centred(figure.xlabel, columns)
  local ylabel, entries = text.wrap(figure.ylabel, columns), key(figure, columns, has_color)
  local lines = table.move(ylabel, 1, #ylabel, #above + 1, above)
  table.move(entries, 1, #entries, #below + 1, below)
  local frame = draw_frame(figure, columns, math.max(rows - #lines - #below, FEWEST_ROWS))
  for line in string.gmatch(string.gsub(frame, "\f", ""), "([^\n]-) *\n") do
    lines[#lines + 1] = string.gsub(line, "[*#$%%@&=]", function(pen)
      return glyphs(string.find(PENS, pen, 1, true) --[[@as integer]], 1, has_color)
    end)
  end
  return table.concat(table.move(below, 1, #below, #lines + 1, lines), "\n") .. "\n"
end

return terminal
