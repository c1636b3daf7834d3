--- What the terminal's plots and the files' have in common: axes that hold the series, the series' marks, and the
--- commands that give them to gnuplot.

local core = require "cudalua.core"
local axis = require "cudalua.tools.plotting.axis"
local check = require "cudalua.base.check"
local dtypes = require "cudalua.base.dtypes"
local gnuplot = require "cudalua.runtime.gnuplot"

local scene = {}

local BAR_FILL = 0.8

--- Lines of positions, as src/io/thin.h describes them.
---@class cudalua.Marks
---@field strokes string
---@field dots string
---@field is_dense boolean
---@field bars integer[][] the left, right, bottom and top of each

--- One part of gnuplot's `plot` command.
---@class cudalua.Layer
---@field data string
---@field style string

---@param figure cudalua.Figure
---@param margin number the part of the data's extent that is left clear at each side
---@return cudalua.PlotAxis x
---@return cudalua.PlotAxis y
function scene.axes(figure, margin)
  local x = { is_log = figure.log == "x" or figure.log == "xy" }
  local y = { is_log = figure.log == "y" or figure.log == "xy" }
  local left, right, bottom, top = math.huge, -math.huge, math.huge, -math.huge
  local values, most_bars, has_float_x = 0, 0, false
  for _, one in ipairs(figure.series) do
    local count, least_x, greatest_x, least_y, greatest_y = core.series_extent(one.x, one.y, x, y)
    left, right = math.min(left, least_x), math.max(right, greatest_x)
    bottom, top = math.min(bottom, least_y), math.max(top, greatest_y)
    values, most_bars = values + #one.y, math.max(most_bars, one.style == "bars" and count or 0)
    has_float_x = has_float_x or one.x ~= nil and dtypes.facts[one.x.dtype].kind == "float"
  end
  if values == 0 then check.fail "there is nothing to plot: no series has any values" end
  if left > right then
    check.fail("there is nothing to plot: no point is finite%s", figure.log and ", and above 0 on a log axis" or "")
  end
  local beside, below, above = margin, margin, margin
  if most_bars > 0 then beside = margin + 0.5 / math.max(most_bars - 1, 1) end
  if most_bars > 0 and y.is_log then
    below = 0.15
  elseif most_bars > 0 then
    bottom, top = math.min(bottom, 0.0), math.max(top, 0.0)
    below, above = bottom < 0 and margin or 0, top > 0 and margin or 0
  end
  local across = axis.new(x.is_log, left, right, beside, beside)
  across.is_whole = not has_float_x
  return across, axis.new(y.is_log, bottom, top, below, above)
end

--- Turns upright strokes into bars, as wide as the nearest two allow. Several series stand side by side.
---@param all cudalua.Marks[]
local function widen_bars(all)
  local pitch = axis.SPAN / 2
  for _, marks in ipairs(all) do
    local previous = -math.huge
    for x, bottom, top in string.gmatch(marks.strokes, "(%d+) (%d+)\n%d+ (%d+)") do
      local middle = assert(tonumber(x))
      table.insert(marks.bars, { middle, middle, tonumber(bottom), tonumber(top) })
      pitch, previous = math.min(pitch, middle - previous), middle
    end
    marks.strokes = ""
  end
  for i, marks in ipairs(all) do
    local width = pitch * BAR_FILL / #all
    for _, bar in ipairs(marks.bars) do
      local left = bar[1] + (i - 1 - #all / 2) * width
      bar[1], bar[2] = math.max(math.floor(left), 0), math.min(math.floor(left + width), axis.SPAN)
    end
  end
end

--- Each series' marks on a grid. Points are larger than lines are wide, and get cells twice the size.
---@param figure cudalua.Figure
---@param x cudalua.PlotAxis
---@param y cudalua.PlotAxis
---@param columns integer
---@param rows integer
---@return cudalua.Marks[]
function scene.marks(figure, x, y, columns, rows)
  local all, with_bars = {}, {}
  for i, one in ipairs(figure.series) do
    local grain = one.style == "points" and 2 or 1
    local strokes, dots, is_dense = core.thin_series(one.x, one.y, x, y, one.style, columns // grain, rows // grain)
    all[i] = { strokes = strokes, dots = dots, is_dense = is_dense, bars = {} }
    if one.style == "bars" then table.insert(with_bars, all[i]) end
  end
  widen_bars(with_bars)
  return all
end

---@param name "x"|"y"
---@param ticks cudalua.Tick[]
---@return string
local function set_axis(name, ticks)
  local items = {}
  for i, tick in ipairs(ticks) do
    items[i] = gnuplot.quote(tick.name) .. " " .. tick.position
  end
  local range = string.format("set %srange [0:%d]", name, axis.SPAN)
  if #items == 0 then return string.format("%s; unset %stics", range, name) end
  return string.format("%s; set %stics (%s)", range, name, table.concat(items, ", "))
end

---@param settings string[] commands
---@param x_ticks cudalua.Tick[]
---@param y_ticks cudalua.Tick[]
---@param layers cudalua.Layer[]
---@return string
function scene.script(settings, x_ticks, y_ticks, layers)
  local styles, blocks = {}, {}
  for i, layer in ipairs(layers) do
    styles[i], blocks[i] = "'-' " .. layer.style, layer.data .. "e\n"
  end
  return table.concat({
    "set encoding utf8",
    table.concat(settings, "\n"),
    set_axis("x", x_ticks),
    set_axis("y", y_ticks),
    "plot " .. table.concat(styles, ", "),
    table.concat(blocks),
  }, "\n")
end

return scene
