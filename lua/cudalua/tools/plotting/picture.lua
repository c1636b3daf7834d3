--- Draws a plot as a PNG or an SVG. The frame has a fixed size, and the picture grows around it to hold the text.

local axis = require "cudalua.tools.plotting.axis"
local fonts = require "cudalua.tools.plotting.fonts"
local gnuplot = require "cudalua.runtime.gnuplot"
local scene = require "cudalua.tools.plotting.scene"
local text = require "cudalua.tools.plotting.text"

local picture = {}

---@class cudalua.PlotFormat
---@field terminal string gnuplot's, to be given the size
---@field title string its font
---@field ending string a pattern for the end of a whole file
---@field dot number the `pointsize` that is one pixel across

---@type table<string, cudalua.PlotFormat>
picture.FORMATS = {
  png = { terminal = 'pngcairo size %d,%d font "sans,10"', title = ",12", ending = gnuplot.PNG_ENDING, dot = 1 / 6 },
  svg = { terminal = 'svg size %d,%d font "sans-serif,13"', title = ",16", ending = "</svg>%s*$", dot = 1 / 9 },
}

-- In pixels. LETTER is a generous width for a character.
local WIDTH, HEIGHT, LINE, LETTER, EDGE, SAMPLE = 800, 420, 20, 9, 14, 70
local MARGIN = 0.03
-- Okabe and Ito's colours, which the colour-blind can tell apart, with grey for their yellow.
local COLORS = { "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#999999" }
-- gnuplot's disc, square, triangle and diamond.
local SHAPES = { 7, 5, 9, 13 }

---@param number number
---@return string text with no decimal point, which the locale might change
local function thousandths(number) return string.format("%de-3", math.floor(number * 1000 + 0.5)) end

---@param marks cudalua.Marks
---@return string
local function boxes(marks)
  local lines = {}
  for i, bar in ipairs(marks.bars) do
    lines[i] = string.format("%d %d %d %d\n", table.unpack(bar))
  end
  return table.concat(lines)
end

--- Adds a series' layers, and its entry in the key, which is a layer with nothing to draw.
---@param layers cudalua.Layer[]
---@param one cudalua.HostSeries
---@param marks cudalua.Marks
---@param index integer
---@param format cudalua.PlotFormat
local function add_layers(layers, one, marks, index, format)
  -- When the colours run out, the dashes and the points' shapes change.
  local color, lap = COLORS[(index - 1) % #COLORS + 1], (index - 1) // #COLORS % #SHAPES + 1
  local function add(data, style, title)
    if data == "" then return end
    local name = title and "title " .. gnuplot.quote(title) or "notitle"
    layers[#layers + 1] = { data = data, style = string.format('%s linecolor rgb "%s" %s', style, color, name) }
  end
  local function dots(pixels)
    return string.format("with points pointtype %d pointsize %s", SHAPES[lap], thousandths(pixels * format.dot))
  end
  local function lines(pixels)
    return string.format("with lines dashtype %d linewidth %s", marks.is_dense and 1 or lap, thousandths(pixels))
  end
  local bars = "using 1:3:1:2:3:4 with boxxyerror fillstyle solid"
  local count = select(2, string.gsub(marks.dots, "\n", ""))
  add(marks.strokes, lines(marks.is_dense and (one.style == "points" and 2.6 or 1.4) or 1.8))
  add(marks.dots, dots(count > 1000 and 3 or count > 100 and 4.5 or 6))
  add(boxes(marks), bars)
  if not one.label then return end
  local sample = ({ lines = lines(2.5), points = dots(7), bars = bars })[one.style]
  add("NaN NaN NaN NaN\n", sample, text.shorten(one.label, (WIDTH - SAMPLE) // LETTER))
end

---@param figure cudalua.Figure
---@return integer
local function count_key_rows(figure)
  local count, widest = 0, 0
  for _, one in ipairs(figure.series) do
    count, widest = count + (one.label and 1 or 0), math.max(widest, text.width(one.label or ""))
  end
  local columns = math.max(WIDTH // (widest * LETTER + SAMPLE), 1)
  return (count + columns - 1) // columns
end

---@param ticks cudalua.Tick[]
---@return integer pixels
local function widest_name(ticks)
  local widest = 0
  for _, tick in ipairs(ticks) do
    widest = math.max(widest, #tick.name * LETTER)
  end
  return widest
end

--- The commands that size the picture, and place its frame and its text.
---@param figure cudalua.Figure
---@param format cudalua.PlotFormat
---@param x_ticks cudalua.Tick[]
---@param y_ticks cudalua.Tick[]
---@return string[]
local function lay_out(figure, format, x_ticks, y_ticks)
  local title, key_rows = text.wrap(figure.title, WIDTH // (LETTER + 1)), count_key_rows(figure)
  local xlabel, ylabel = text.wrap(figure.xlabel, WIDTH // LETTER), text.wrap(figure.ylabel, HEIGHT // LETTER)
  local overhang = widest_name(x_ticks) // 2
  local left = math.max(2 * EDGE + #ylabel * LINE + widest_name(y_ticks), overhang)
  local bottom = EDGE + (1 + #xlabel + key_rows) * LINE + LINE
  local width, height = left + WIDTH + math.max(2 * EDGE, overhang), bottom + HEIGHT + #title * LINE + 2 * EDGE
  local function across(pixels) return string.format("screen %d./%d", pixels, width) end
  local function up(pixels) return string.format("screen %d./%d", pixels, height) end
  local commands = {
    "set terminal " .. string.format(format.terminal, width, height) .. ' noenhanced rounded background "white"',
    string.format("set lmargin at %s; set rmargin at %s", across(left), across(left + WIDTH)),
    string.format("set bmargin at %s; set tmargin at %s", up(bottom), up(bottom + HEIGHT)),
    'set border 3 back linecolor rgb "#606060"; set tics out nomirror scale 0.6 textcolor rgb "#303030"',
    'set grid back linetype 1 linecolor rgb "#e6e6e6"',
    string.format("set key at %s, %s center top", across(left + WIDTH // 2), up(EDGE + key_rows * LINE - 4)),
    string.format("set key vertical maxrows %d Left reverse samplen 3 width 1", math.max(key_rows, 1)),
  }
  local function add_label(line, x, y, manner)
    local place = across(x) .. ", " .. up(y)
    table.insert(commands, string.format("set label %s at %s center %s", gnuplot.quote(line), place, manner))
  end
  for i, line in ipairs(title) do
    add_label(line, left + WIDTH // 2, height - EDGE - i * LINE + LINE // 2, 'font "' .. format.title .. '"')
  end
  for i, line in ipairs(xlabel) do
    add_label(line, left + WIDTH // 2, bottom - (i + 1) * LINE - 6, "")
  end
  for i, line in ipairs(ylabel) do
    add_label(line, EDGE + i * LINE - LINE // 2, bottom + HEIGHT // 2, "rotate by 90")
  end
  return commands
end

---@param figure cudalua.Figure
---@param format cudalua.PlotFormat
---@return string contents
function picture.draw(figure, format)
  local x, y = scene.axes(figure, MARGIN)
  local x_ticks = axis.ticks(x, function(name) return math.max(#name + 3, 7) * LETTER / WIDTH end)
  local y_ticks = axis.ticks(y, function() return 2 * LINE / HEIGHT end)
  if format == picture.FORMATS.png then fonts.replace_missing(figure) end
  local layers = {}
  for i, marks in ipairs(scene.marks(figure, x, y, WIDTH, HEIGHT)) do
    add_layers(layers, figure.series[i], marks, i, format)
  end
  local script = scene.script(lay_out(figure, format, x_ticks, y_ticks), x_ticks, y_ticks, layers)
  return gnuplot.run(figure.gnuplot, script, format.ending)
end

return picture
