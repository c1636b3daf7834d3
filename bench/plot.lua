-- A million points in each style, to the terminal and to each kind of file, beside a plot of two points.

local cuda, measure = require "cudalua", require "measure"

if not cuda.doctor():find "\ngnuplot +/" then return print "plot: skipped, because there is no gnuplot" end

local COUNT, ROUNDS = 1000000, 3
cuda.random.seed(1)
local noise, other = cuda.random.normal(COUNT), cuda.random.normal(COUNT)
local turns = cuda.linspace(0, 200, COUNT)
local cases = {
  { "a random walk", y = noise:cumsum() },
  { "noise with gaps", y = cuda.where(other:gt(0), noise, 0 / 0) },
  { "a spiral", x = turns * cuda.math.cos(turns), y = turns * cuda.math.sin(turns) },
  { "a cloud", x = other, y = noise },
  { "a full square", x = cuda.random.uniform(COUNT), y = cuda.random.uniform(COUNT) },
}

-- The terminal's picture goes to a child's pipe, and the child gives its own time.
local function time_in_terminal(series, name)
  cuda.save(name .. ".npz", { x = series.x, y = series.y })
  local code = ([[local cuda, measure = require "cudalua", require "measure"
    local series = cuda.load(%q)
    series.style = %q
    print(measure.medians(%d, function() cuda.plot(series) end))]]):format(name .. ".npz", series.style, ROUNDS)
  local command = "CUDALUA_DEVICE=%s %s -e %s"
  local pipe <close> = assert(io.popen(command:format(cuda.device(), measure.quote(arg[-1]), measure.quote(code))))
  local seconds = assert(tonumber(pipe:read "a":match "([^\n]+)\n$"))
  os.remove(name .. ".npz")
  return seconds
end

local function report(work, series)
  local name = os.tmpname()
  local parts = { ("%-26s terminal %5.2f s"):format(work, time_in_terminal(series, name)) }
  for _, kind in ipairs { "png", "svg" } do
    local path = name .. "." .. kind
    local seconds = measure.medians(ROUNDS, function() cuda.plot(series, { path = path }) end)
    local file <close> = assert(io.open(path))
    parts[#parts + 1] = ("%s %5.2f s, %4d KB"):format(kind, seconds, file:seek "end" // 1000)
    os.remove(path)
  end
  os.remove(name)
  print(table.concat(parts, "   "))
end

report("two points", { y = cuda.range(1, 2), style = "lines" })
for _, case in ipairs(cases) do
  for _, style in ipairs { "lines", "points", "bars" } do
    report(("%s, as %s"):format(case[1], style), { x = case.x, y = case.y, style = style })
  end
end
