-- Plots are read back as a person would read them: a mark's value is found from the ticks beside it.

local t, cuda = require "support", require "cudalua"
local gnuplot = require "gnuplot"
local tests = {}

local BLUE, ORANGE, HUGE = "rgb%(%s*0, 114, 178%)", "rgb%(213,%s*94,%s*0%)", math.huge

local function svg(series, options)
  gnuplot.need()
  options = options or {}
  options.path = t.path "plot.svg"
  cuda.plot(series, options)
  return t.read(options.path)
end

-- Functions from an SVG's coordinates to values, through the first and last tick of each axis.
local function read_axes(drawing, log)
  local ticks = { x = {}, y = {} }
  for x1, y1, x2, name in drawing:gmatch "M([%d.]+),([%d.]+) L([%d.]+),[%d.]+ *'/>%s*<g [^>]*>%s*<text>([-%d.e]+)<" do
    table.insert(x1 == x2 and ticks.x or ticks.y, { tonumber(x1 == x2 and x1 or y1), tonumber(name) })
  end
  local function reader(name)
    local first, last = ticks[name][1], ticks[name][#ticks[name]]
    return function(at)
      local part = (tonumber(at) - first[1]) / (last[1] - first[1])
      if (log or ""):find(name) then return first[2] ^ (1 - part) * last[2] ^ part end
      return first[2] * (1 - part) + last[2] * part
    end
  end
  return reader "x", reader "y"
end

-- A plot's unbroken lines, its dots, and its bars as { middle, bottom, top }.
local function marks(series, options)
  local drawing = svg(series, options)
  local x_of, y_of = read_axes(drawing, options and options.log)
  local lines, dots, bars = {}, {}, {}
  for path in drawing:gmatch("<path stroke='" .. BLUE .. "'%s+d='([^']*)'") do
    for verb, x, y in path:gmatch "([ML])([%d.]+),([%d.]+)" do
      if verb == "M" then lines[#lines + 1] = {} end
      table.insert(lines[#lines], { x_of(x), y_of(y) })
    end
  end
  for x, y in drawing:gmatch "<use [^>]*translate%(([%d.]+),([%d.]+)%)" do
    dots[#dots + 1] = { x_of(x), y_of(y) }
  end
  for left, bottom, right, top in drawing:gmatch "points = '([%d.]+),([%d.]+) ([%d.]+),%S+ %S+,([%d.]+) " do
    bars[#bars + 1] = { (x_of(left) + x_of(right)) / 2, y_of(bottom), y_of(top) }
  end
  return lines, dots, bars, drawing
end

tests["each style puts its marks at the values"] = function()
  local x, y, points = { 2, -1, 4 }, { 0.5, 3, -2 }, { { 2, 0.5 }, { -1, 3 }, { 4, -2 } }
  t.same(marks { x = x, y = y }, { points }, 0.01)
  t.same(select(2, marks { x = x, y = y, style = "points" }), points, 0.01)
  t.same(select(3, marks { x = x, y = y, style = "bars" }), { { -1, 0, 3 }, { 2, 0, 0.5 }, { 4, -2, 0 } }, 0.01)
  local beside = select(3, marks { { y = { 1, 2 }, style = "bars" }, { y = { 3, 4 }, style = "bars" } })
  t.same(beside, { { 0.8, 0, 1 }, { 1.8, 0, 2 }, { 1.2, 0, 3 }, { 2.2, 0, 4 } }, 0.01)
end

tests["every real dtype, views, both devices and lists draw alike"] = function()
  t.same(marks { 1, 0, 1 }, { { { 1, 1 }, { 2, 0 }, { 3, 1 } } }, 0.01)
  local want = svg { 1, 0, 1 }
  for _, dtype in ipairs(t.DTYPES) do
    local values = dtype == "bool" and { true, false, true } or { 1, 0, 1 }
    if not dtype:find "complex" then assert(svg(cuda.to_device(values, dtype)) == want, dtype) end
  end
  local matrix = cuda.to_device { { 1.0, 7 }, { 0, 7 }, { 1, 7 } }
  for _, y in ipairs { matrix.T[1], matrix.T[1]:to_host(), matrix.T[1] * 1, { true, false, true } } do
    assert(svg { y = y } == want and svg { { x = cuda.range(1, 3), y = y }, { y = {} } } == want)
  end
  t.same(matrix[3], { 1, 7 })
end

tests["what is not finite is a gap, and a lone point is a dot"] = function()
  local lines, dots = marks { x = { 1, 2, 3, 4, 5, HUGE, 7, 8 }, y = { 1, 2, t.NAN, 4, -HUGE, 6, 7, 8 } }
  t.same({ lines, dots }, { { { { 1, 1 }, { 2, 2 } }, { { 7, 7 }, { 8, 8 } } }, { { 4, 4 } } }, 0.01)
end

tests["a log axis leaves out what it cannot show"] = function()
  local series = { x = { 1, 10, 100, 200, 1000 }, y = { 1e-9, 1e-3, 0, -1, 1e6 } }
  local lines, dots = marks(series, { log = "xy" })
  t.same({ #lines, lines[1][1][2] * 1e9, lines[1][2], dots }, { 1, 1, { 10, 1e-3 }, { { 1000, 1e6 } } }, 0.02)
  t.same(marks({ 20, 30 }, { log = "y" }), { { { 1, 20 }, { 2, 30 } } }, 0.01)
  local bars = select(3, marks({ y = { 10, 1000 }, style = "bars" }, { log = "y" }))
  t.same({ bars[1][3], bars[2][3], bars[1][2] < 9 }, { 10, 1000, true }, 0.02)
end

tests["one point, constants and extreme magnitudes have usable axes"] = function()
  t.same(select(2, marks { x = { 0.5 }, y = { -7 } }), { { 0.5, -7 } }, 0.01)
  for _, y in ipairs { { 0, 0 }, { 3, 3 }, { 1e-310, 3e-310 }, { -1.7e308, 1.7e308 }, { 1e300, 1e300 } } do
    local line, size = marks(y)[1], y[2] == 0 and 1 or y[2]
    t.same({ line[1][2] / size, line[2][2] / size }, { y[1] / size, y[2] / size }, 0.01)
  end
  t.contains(svg { 1e15, 1e15 + 2 }, ">1000000000000001")
  t.contains(svg { 0.1, 0.3 }, ">0.20<")
  t.contains(svg { 1e-9, 3e-9 }, ">2e-9<")
end

tests["any magnitudes draw, in the terminal too"] = function()
  gnuplot.need()
  local output, status = t.run(([[math.randomseed(1)
    local values = { 0, 1, 1 + 2^-52, -1, 7, 5e-324, 1e-320, 1e-300, 1e17, 1e17 + 16, 0x1.fffffffffffffp1023, -1.7e308,
      1.79e308, math.maxinteger, math.mininteger }
    local function pick(list) return list[math.random(#list)] end
    for _ = 1, %d do
      local series = { x = { pick(values), pick(values) }, y = { pick(values), pick(values) } }
      series.style = pick { "lines", "points", "bars" }
      local ok, problem = pcall(cuda.plot, series, { log = pick { "x", "y", "xy", false } or nil })
      assert(ok or problem:find "nothing to plot", problem)
      print(ok and "\30" or "*\30")
    end]]):format(40 * t.effort))
  t.equal(status, 0, output:sub(-300))
  for drawing in output:gmatch "(.-)\30" do
    assert(drawing:find("*", 1, true), drawing)
  end
end

tests["a long series keeps its spikes, and makes a small file"] = function()
  local count = 200000
  local y = t.list(count, function(i) return i * 7919 % 1000 / 1000 end)
  y[50001], y[150002] = 9, -5
  local shuffled = t.list(count, function(i) return i * 104729 % count + 1 end)
  local arrays = { y = cuda.to_device(y), shuffled = cuda.to_device(shuffled) }
  for _, case in ipairs { { "lines" }, { "points" }, { "bars" }, { "lines", true }, { "points", true } } do
    local lines, dots, bars, drawing = marks { x = case[2] and arrays.shuffled or nil, y = arrays.y, style = case[1] }
    lines[#lines + 1] = dots
    for _, bar in ipairs(bars) do
      table.insert(lines, { { bar[1], bar[2] }, { bar[1], bar[3] } })
    end
    for _, index in ipairs { 50001, 150002 } do
      local x, is_seen = case[2] and shuffled[index] or index, false
      for _, line in ipairs(lines) do
        for _, point in ipairs(line) do
          is_seen = is_seen or math.abs(point[1] - x) < count / 300 and math.abs(point[2] - y[index]) < 0.1
        end
      end
      assert(is_seen, case[1])
    end
    assert(#drawing < 500000, #drawing)
  end
end

tests["series have their own colours, and labels"] = function()
  local drawing = svg({ { y = { 1, 2 }, label = "up" }, { y = { 2, 1 }, label = 64 } }, { title = ("word "):rep(30) })
  assert(drawing:find(BLUE) and drawing:find(ORANGE))
  t.contains(table.concat(gnuplot.texts(drawing), "|"), "|up|64", "word|word")
end

tests["a PNG has the series' colour on white, whatever the fonts lack"] = function()
  gnuplot.need()
  for _, title in ipairs { "plain", "é \u{10fffd}" } do
    cuda.plot({ y = { 1 }, style = "bars" }, { path = t.path "plot.PNG", title = title })
    local pixels = cuda.load(t.path "plot.PNG")
    local middle = pixels[pixels.shape[1] // 2][pixels.shape[2] // 2]
    t.same({ middle[1], middle[2], middle[3], pixels[1][1][1] }, { 0, 0x72, 0xb2, 255 })
    local bytes = pixels:to_bytes()
    assert(select(2, bytes:gsub("\0\0\0", "")) < 1000 and bytes:sub(1, #bytes // 14):find "[^\255]", title)
  end
end

local TWO_SERIES = [[local dot = { x = { 1 }, y = { 10 }, label = "dot", style = "points" }
  cuda.plot({ { y = { 0, 10 }, label = "up" }, dot }, { title = "Title", xlabel = "across", ylabel = "height" })]]

local function size_of(drawing)
  local widest, rows = 0, 0
  for line in drawing:gsub("\27%[%d+m", ""):gmatch "([^\r\n]*)\r?\n" do
    widest, rows = math.max(widest, #line), rows + 1
  end
  return widest, rows
end

tests["the picture is plain text when the output is no terminal"] = function()
  gnuplot.need()
  local drawing = t.run(TWO_SERIES)
  local widest, rows = size_of(drawing)
  assert(widest > 70 and widest <= 80 and rows > 20 and rows < 24 and not drawing:find "[^\n -~]", drawing)
  assert(drawing:find "^ +Title\nheight\n +10 . *o +%*+\n" and drawing:find "\n +0 .%*+", drawing)
  assert(drawing:find "\n +1 +2\n +across\n  %*%*%* up  o dot\n$", drawing)
end

tests["in the terminal, a line does not hide the points that it goes through"] = function()
  gnuplot.need()
  local drawing = t.run [[cuda.plot { { y = { 1, 2, 3, 4, 5 }, style = "points" }, { y = { 1, 2, 3, 4, 5 } } }]]
  t.equal(select(2, drawing:gsub("%*", "")), 5, drawing)
end

tests["the picture fits a terminal, and has colours unless they are refused"] = function()
  gnuplot.need()
  if select(2, t.shell "command -v script") ~= 0 then t.skip "there is no 'script', to make a terminal with" end
  local path = t.write("draw.lua", 'local cuda = require "cudalua"; ' .. TWO_SERIES)
  local function draw(columns, rows, variables)
    local command = ("stty cols %d rows %d; env TERM=xterm NO_COLOR= CUDALUA_DEVICE=cpu %s %s %s"):format(
      columns,
      rows,
      variables or "",
      t.quote(arg[-1]),
      t.quote(path)
    )
    -- That program keeps memory until it ends.
    return t.shell(("LSAN_OPTIONS=detect_leaks=0 script -qec %s /dev/null </dev/null"):format(t.quote(command)))
  end
  for _, size in ipairs { { 30, 12 }, { 120, 35 } } do
    local drawing = draw(size[1], size[2])
    local widest, rows = size_of(drawing)
    assert(widest <= size[1] and widest > size[1] - 6 and rows < size[2] and rows > size[2] - 3, drawing)
    t.contains(drawing, "\27[34m*\27[0m", "\27[31mo\27[0m")
  end
  assert(not draw(80, 24, "NO_COLOR=1"):find "\27")
  t.contains(draw(1, 1), "Title")
end

tests["the user's settings for gnuplot change nothing"] = function()
  gnuplot.need()
  t.write("home/.gnuplot", "set title 'mine'; exit\n")
  local variables = { HOME = t.path "home", GNUTERM = "unheard of", GNUPLOT_LIB = t.path "home", LANG = "ja_JP.eucJP" }
  variables.CUDALUA_DEVICE = "cpu"
  t.equal(t.run(TWO_SERIES, variables), t.run(TWO_SERIES))
end

tests["a plot needs no open standard stream"] = function()
  gnuplot.need()
  local path = t.write("closed.lua", ('require("cudalua").plot({ 1, 2 }, { path = %q })'):format(t.path "closed.svg"))
  t.shell(("CUDALUA_DEVICE=cpu %s %s <&- >&- 2>&-"):format(t.quote(arg[-1]), t.quote(path)))
  assert(t.read(t.path "closed.svg") == svg { 1, 2 })
end

tests["a missing gnuplot is reported, with what to install"] = function()
  local code = "print(select(2, pcall(cuda.plot, { 1 }))) print(cuda.doctor():match '\\ngnuplot.-needs it')"
  t.write("script.lua", 'local cuda = require "cudalua"; ' .. code)
  local function run(fetch)
    local command = 'lua=$(command -v %s); PATH=/nowhere CUDALUA_DEVICE=cpu CUDALUA_FETCH=%s "$lua" %s'
    return t.shell(command:format(t.quote(arg[-1]), fetch, t.quote(t.path "script.lua")))
  end
  t.contains(run "", "'plot' needs gnuplot: not found in PATH", "gnuplot-nox", "only cuda.plot needs it")
  t.contains(run "scripts/fetch", "fetch it with: scripts/fetch gnuplot")
end

tests["a gnuplot that fails leaves the old file"] = function()
  for body, message in pairs {
    ["echo '<svg>'; echo '  no such terminal' >&2; exit 1"] = "ended with status 1\n  it said: no such terminal",
    ["echo '<svg>'"] = "did not finish the drawing",
    ["kill -9 $$"] = "gnuplot was killed by signal 9",
  } do
    t.shell("chmod +x " .. t.quote(t.write("bin/gnuplot", "#!/bin/sh\n" .. body)))
    t.write("out/old.svg", "old")
    local variables = { PATH = t.path "bin" .. ":" .. os.getenv "PATH", CUDALUA_DEVICE = "cpu" }
    local output = t.run('cuda.plot({ 1, 2 }, { path = "out/old.svg" })', variables)
    t.contains(output, "script.lua:1: cannot plot: ", message)
    t.equal({ t.read(t.path "out/old.svg"), (t.shell("ls -A " .. t.quote(t.path "out"))) }, { "old", "old.svg\n" })
  end
end

tests["what is no series is refused"] = function()
  local function refuses(series, ...)
    t.refuses(function() cuda.plot(series) end, ...)
  end
  refuses("y", "bad argument #1 to 'plot' (array or table expected")
  refuses(cuda.zeros { 2, 3 }, "must have one axis, and its shape is {2, 3}", "a:show()")
  refuses(cuda.zeros(2, "complex64"), "has complex64 values", ".real")
  refuses(cuda.zeros(2, cuda.struct("Pair", { { "a", "int8" } })), "plotting", "Pair")
  refuses({ x = { 1 } }, "'y' of the series must be an array or a list, got nil")
  refuses({ 1, "2" }, "must be a list of numbers, and its item 2 is '2'")
  refuses({ y = { 1, nil, 3 } }, "its item 2 is nil")
  refuses({ { y = { 1 } }, { x = { 1 }, y = cuda.zeros(2) } }, "series 2 has 1 value in 'x' and 2 in 'y'")
  refuses({ y = { 1 }, lable = "a" }, "unknown key of a series 'lable'; did you mean 'label'?")
  refuses({ y = { 1 }, title = "a" }, "write cuda.plot(series, { title = ... })")
  refuses({ y = { 1 }, style = "line" }, "unknown style 'line'; did you mean 'lines'?")
  refuses({ y = { 1 }, label = {} }, "'label' of the series must be a string of at most 1000 bytes")
  refuses({ cuda.zeros(2), cuda.zeros(2) }, "series 1 must be a table such as { x = x, y = y }")
  refuses({ { 1, 2 }, { 3, 4 } }, "series 1 must be a table such as", "got a list")
  refuses({ 1, 2, label = "a" }, "the series is a list of numbers, so it cannot have the key 'label'")
  refuses({ { y = { 1 } }, title = "a" }, "a list of series has only series in it")
  refuses(t.list(101, function() return { y = { 1 } } end), "at most 100 series, got 101")
end

tests["wrong options are refused"] = function()
  local function refuses(options, ...)
    t.refuses(function() cuda.plot({ 1 }, options) end, ...)
  end
  refuses(cuda.zeros(1), "write cuda.plot { x = x, y = y }")
  refuses({ 1 }, "options expected, got values")
  refuses({ label = "a" }, "'label' is a key of a series, and not an option")
  refuses({ titel = "a" }, "unknown option 'titel'; did you mean 'title'?")
  refuses({ log = true }, "unknown log true", "x, y, xy")
  refuses({ title = ("a"):rep(1001) }, "option 'title' must be a string of at most 1000 bytes")
  for _, path in ipairs { "a.pdf", "png", "a\0.png", 1 } do
    refuses({ path = path }, "a path that ends in .png or .svg")
  end
  t.refuses(function()
    cuda.graph(function() cuda.plot { 1 } end)
  end, "cannot plot inside cuda.graph")
end

tests["what cannot be drawn or written is refused"] = function()
  gnuplot.need()
  t.refuses(function() cuda.plot {} end, "nothing to plot: no series has any values")
  t.refuses(function() cuda.plot(cuda.zeros(0)) end, "no series has any values")
  t.refuses(function() cuda.plot { t.NAN, HUGE } end, "no point is finite")
  t.refuses(function() cuda.plot({ 0, -1 }, { log = "y" }) end, "above 0 on a log axis")
  t.refuses(function() cuda.plot({ 1 }, { path = t.path "none/a.svg" }) end, "cannot write the plot", "No such file")
  local freed = cuda.zeros(2)
  freed:free()
  t.refuses(function() cuda.plot { { y = { 1 } }, { y = freed } } end, "freed")
  t.contains(cuda.doctor(), "\ngnuplot         /")
end

tests["the curve fit draws itself when asked"] = function()
  gnuplot.need()
  require("numerics").need "linalg"
  local output, status = t.run_file(t.root .. "/examples/fit.lua", nil, "fit.svg")
  t.equal(status, 0, output)
  t.contains(t.read(t.path "fit.svg"), ">samples<", ">fit<")
end

return tests
