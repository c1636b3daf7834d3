--- `cuda.plot`. The series are thinned to the picture's resolution, and gnuplot gets only whole-numbered positions and
--- the ticks' names. So its time does not depend on a series' length, nor its arithmetic on the values' magnitudes.

local core = require "cudalua.core"
local check = require "cudalua.base.check"
local gnuplot = require "cudalua.runtime.gnuplot"
local needs = require "cudalua.libraries.needs"
local options = require "cudalua.base.options"
local picture = require "cudalua.tools.plotting.picture"
local series = require "cudalua.tools.plotting.series"
local terminal = require "cudalua.tools.plotting.terminal"
local text = require "cudalua.tools.plotting.text"

---@class cudalua.Figure
---@field gnuplot string the program's path
---@field series cudalua.HostSeries[]
---@field path? string
---@field title? string
---@field xlabel? string
---@field ylabel? string
---@field log? "x"|"y"|"xy"

local plot = {}

---@param path string
---@return string?
local function format_of(path) return string.match(string.lower(path), "%.(%w+)$") end

---@type table<string, cudalua.OptionReader>
plot.OPTIONS = {
  path = function(value)
    if check.is_text(value) and picture.FORMATS[format_of(value)] then return value end
    return nil, "a path that ends in .png or .svg", value
  end,
  title = text.read,
  xlabel = text.read,
  ylabel = text.read,
  log = options.one_of("x", "y", "xy"),
}

---@param given any the series
---@param settings any
function plot.plot(given, settings)
  if check.kind(settings) == "array" or type(settings) == "table" and math.type(rawget(settings, 1)) then
    check.fail "bad argument #2 to 'plot' (options expected, got values)\n  write cuda.plot { x = x, y = y }"
  end
  series.refuse_keys_in(settings)
  local figure = options.read(settings, plot.OPTIONS) --[[@as cudalua.Figure]]
  local checked = series.check(given)
  if core.is_recording() then check.fail "cannot plot inside cuda.graph, which records work without running it" end
  local found, program = needs.find(gnuplot)
  if not found then check.fail("'plot' needs gnuplot: %s", program) end
  local on_host <close> = series.new_list()
  series.fetch(checked, on_host)
  figure.gnuplot, figure.series = program, on_host
  if not figure.path then return core.output(terminal.draw(figure)) end
  local ok, problem = core.write_file(figure.path, picture.draw(figure, picture.FORMATS[format_of(figure.path)]))
  if not ok then check.fail("cannot write the plot '%s': %s", figure.path, problem) end
end

return plot
