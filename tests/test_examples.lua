-- Runs each example in its own process, and checks its result against plain Lua or a closed form.

local t, cuda = require "support", require "cudalua"
local tests = {}

local FIND_RACES = 'require "cudalua"; debug.getregistry()["cudalua.require"]("cudalua.tools.races").start()'

local function run(name, ...)
  local folder = t.shell(("cd %s/examples && pwd"):format(t.quote(t.root))):match "[^\n]+"
  local variables = { CUDALUA_DEVICE = tostring(cuda.device()), LUA_INIT_5_4 = t.under_races and FIND_RACES or nil }
  local output, status = t.run_file(folder .. "/" .. name .. ".lua", variables, ...)
  t.equal(status, 0, output)
  return output
end

-- Returns the array that the example saves, on the CPU, and what it printed.
local function result_of(name, extension)
  local output = run(name, name .. extension)
  local _ <close> = cuda.use "cpu"
  return cuda.load(t.path(name .. extension)), output
end

local function near(got, want, margin, label)
  t.equal(math.abs(tonumber(got) - want) <= margin, true, ("%s: %g expected, got %s"):format(label, want, got))
end

local function grid(height, width, cell)
  return t.list(height, function(y)
    return t.list(width, function(x) return (cell(y, x)) end)
  end)
end

local function escape_step(x, y)
  local real, imag = 0, 0
  for i = 0, 63 do
    real, imag = real * real - imag * imag + x, 2 * real * imag + y
    if real * real + imag * imag >= 4 then return i end
  end
  return 64
end

for _, name in ipairs { "mandelbrot", "mandelbrot_cuda_c" } do
  tests[name .. " shades each point by when it escapes"] = function()
    local image = result_of(name, ".png")
    t.same(image.shape, { 1024, 1536, 3 })
    local count, wrong = 0, 0
    for y = 1, 1024, 31 do
      for x = 1, 1536, 29 do
        -- The heat map fills red, green and blue in turn, so their sum rises evenly.
        local pixel = image[y][x]
        local step = (pixel[1] + pixel[2] + pixel[3]) / 765 * 64
        if math.abs(step - escape_step((x - 1) / 512 - 2, (y - 1) / 512 - 1)) > 0.5 then wrong = wrong + 1 end
        count = count + 1
      end
    end
    -- A fused multiply-add can move a point on the set's edge.
    t.equal(wrong <= (t.on_gpu and 2 or 0), true, ("%d of %d points differ"):format(wrong, count))
  end
end

tests["histogram counts every sample"] = function()
  local got, want = {}, t.list(16, function() return 0 end)
  for count in run("histogram"):gmatch "%d%.%d+ +(%d+) #" do
    got[#got + 1] = tonumber(count)
  end
  for i = 1, 100000 do
    local bin = math.min(16, math.floor((math.sin(i) + 1) * 8) + 1)
    want[bin] = want[bin] + 1
  end
  t.same(got, want)
end

tests["matmul agrees with three nested loops"] = function()
  local function entry(row, column)
    local sum = 0
    for k = 0, 49 do
      sum = sum + (2 * ((row - 1) * 50 + k) / 3499 - 1) * (2 * (k * 90 + column - 1) / 4499)
    end
    return sum
  end
  local want = t.list(70, function(row)
    return t.list(90, function(column) return entry(row, column) end)
  end)
  t.same(result_of("matmul", ".npy"), want, 1e-5)
end

tests["burgers agrees with Cole and Hopf's exact solution"] = function()
  require("numerics").need "fft"
  -- The mean of (x - y) / t over the line, weighted by a heat kernel and the start's potential. Here t is 1.
  local function exact(x)
    local total, weights = 0, 0
    for y = x - 5, x + 5, 0.01 do
      local weight = math.exp((math.cos(y) - (x - y) ^ 2 / 2) / (2 * 0.1))
      total, weights = total + (x - y) * weight, weights + weight
    end
    return total / weights
  end
  t.same(result_of("burgers", ".npy"), t.list(256, function(i) return exact((i - 1) * 2 * math.pi / 256) end), 1e-5)
end

tests["fit finds each parameter within the error that it gives"] = function()
  require("numerics").need "linalg"
  local output = run "fit"
  for name, value in pairs { height = 2, damping = 0.3, frequency = 3, phase = 0.5 } do
    local found, margin = output:match(name .. " +(%S+) %+%- (%S+)")
    near(margin, 0.0015, 0.0014, name .. "'s error")
    near(found, value, 4 * margin, name)
  end
  near(output:match "noise +(%S+)", 0.1, 0.001, "noise")
end

tests["nbody shrinks a ring evenly"] = function()
  -- By symmetry each body falls toward the centre. A body a chord away lies chord^2 / 2 further that way.
  local count, dt, pull = 300, 0.01, 0
  for k = 1, count - 1 do
    local chord = 2 * math.sin(math.pi * k / count)
    pull = pull + chord ^ 2 / 2 / (chord ^ 2 + 0.05 ^ 2) ^ 1.5 / count
  end
  local speed, radius = -pull * dt, 1 - pull * dt * dt
  local want = t.list(count, function(i)
    local angle = 2 * math.pi * i / count
    local x, y, z = math.cos(angle), 0.8 * math.sin(angle), 0.6 * math.sin(angle)
    return { radius * x, radius * y, radius * z, speed * x, speed * y, speed * z, 1 / count }
  end)
  t.same(result_of("nbody", ".npy"), want, 1e-12)
end

tests["raytracer draws what the interpreter draws"] = function()
  local image = result_of("raytracer", ".png")
  t.same(image.shape, { 400, 640, 3 })

  -- The example runs again with a stand-in for the library, which hands over the kernel's function.
  local kernel, x, y, pixel
  local function nothing() end
  local stand_in = { grid = function() return x, y end, device = cuda.device }
  function stand_in.empty() return { save = nothing } end
  function stand_in.jit(fn)
    kernel = fn
    return { forall = function() return nothing end }
  end
  local globals = { arg = {}, print = nothing, require = function() return stand_in end }
  assert(loadfile(t.root .. "/examples/raytracer.lua", "t", setmetatable(globals, { __index = _G })))()

  for row = 1, 400, 13 do
    for column = 1, 640, 17 do
      x, y, pixel = column, row, {}
      kernel { shape = image.shape, [y] = { [x] = pixel } }
      for channel = 1, 3 do
        local got, want = image[y][x][channel], 255 * math.min(1, pixel[channel])
        t.equal(math.abs(got - want) <= 1, true, ("pixel (%d, %d): %g expected, got %d"):format(x, y, want, got))
      end
    end
  end
  local red, blue = image[267][162], image[194][490]
  t.equal({ red[1] > 2 * red[3], blue[3] > 2 * blue[1] }, { true, true }, "the red and the blue sphere")
end

tests["sudoku fills in its puzzles by the rules"] = function()
  local output, rows = run("sudoku", "100"), {}
  t.contains(output, "solved 100 puzzles")
  for puzzle, answer in output:gmatch "([%d.]+)   (%d+)\n" do
    t.equal(answer:match("^" .. puzzle .. "$"), answer)
    rows[#rows + 1] = answer
  end
  local function digits(place)
    local found = t.list(9, function(k)
      local row, column = place(k - 1)
      return rows[row + 1]:sub(column + 1, column + 1)
    end)
    table.sort(found)
    return table.concat(found)
  end
  for n = 0, 8 do
    t.equal(digits(function(k) return n, k end), "123456789", "a row")
    t.equal(digits(function(k) return k, n end), "123456789", "a column")
    t.equal(digits(function(k) return n // 3 * 3 + k // 3, n % 3 * 3 + k % 3 end), "123456789", "a box")
  end
end

tests["option_price agrees with the integral of the payoff"] = function()
  local strikes = {}
  for strike, formula, estimate in run("option_price"):gmatch "(%d+) +([%d.]+) +([%d.]+)\n" do
    local want, dz = 0, 1e-3
    for z = -8, 8, dz do
      local payoff = math.max(100 * math.exp(0.03 + 0.2 * z) - tonumber(strike), 0)
      want = want + math.exp(-0.05) * payoff * math.exp(-z * z / 2) / math.sqrt(2 * math.pi) * dz
    end
    near(formula, want, 1e-4, "the formula at " .. strike)
    -- The standard error of a million paths is under 0.02.
    near(estimate, want, 0.1, "Monte Carlo at " .. strike)
    strikes[#strikes + 1] = tonumber(strike)
  end
  t.same(strikes, { 80, 90, 100, 110, 120 })
end

tests["kmeans puts each centre at the mean of its nearest points"] = function()
  local points, output = result_of("kmeans", ".npy")
  t.contains(output, "settled after")
  local centres = {}
  for size, x, y in output:gmatch "(%d+) points around %((%S+), (%S+)%)" do
    centres[#centres + 1] = { size = size, x = tonumber(x), y = tonumber(y), count = 0, sum_x = 0, sum_y = 0 }
  end
  t.equal(#centres, 3)
  for _, point in ipairs(points:to_table()) do
    local least, best = math.huge, centres[1]
    for _, centre in ipairs(centres) do
      local distance = (point[1] - centre.x) ^ 2 + (point[2] - centre.y) ^ 2
      if distance < least then
        least, best = distance, centre
      end
    end
    best.count, best.sum_x, best.sum_y = best.count + 1, best.sum_x + point[1], best.sum_y + point[2]
  end
  for i, source in ipairs { { -2, 0 }, { 2, -1 }, { 1, 3 } } do
    -- The centres are printed rounded, which could move a point on a border.
    local centre = centres[i]
    near(centre.size, centre.count, 1, "the size")
    near(centre.x, centre.sum_x / centre.count, 1e-3, "x")
    near(centre.y, centre.sum_y / centre.count, 1e-3, "y")
    near((centre.x - source[1]) ^ 2 + (centre.y - source[2]) ^ 2, 0, 0.05 ^ 2, "the squared distance to the source")
  end
end

tests["filters agrees with 3 x 3 stencils on a given picture"] = function()
  local function stencil(image, weights)
    return grid(#image - 2, #image[1] - 2, function(y, x)
      local sum = 0
      for i = 0, 8 do
        sum = sum + weights[i + 1] * image[y + i // 3][x + i % 3]
      end
      return sum
    end)
  end
  local pixels = grid(12, 17, function(y, x) return { x * y, (37 * x + y * y) % 256, 20 * y, 255 } end)
  cuda.to_device(pixels, "uint8"):save(t.path "given.png")
  local output = run("filters", "given.png")

  local gray = grid(12, 17, function(y, x) return (pixels[y][x][1] + pixels[y][x][2] + pixels[y][x][3]) / 765 end)
  local blurred = stencil(gray, { 1, 2, 1, 2, 4, 2, 1, 2, 1 })
  local dx, dy = stencil(blurred, { -1, 0, 1, -2, 0, 2, -1, 0, 1 }), stencil(blurred, { -1, -2, -1, 0, 0, 0, 1, 2, 1 })
  local strongest = 0
  local edges = grid(8, 13, function(y, x)
    local edge = math.sqrt(dx[y][x] ^ 2 + dy[y][x] ^ 2)
    strongest = math.max(strongest, edge)
    return edge
  end)
  near(output:match "edge is (%S+)", strongest / 64, 1e-4, "the strongest edge")
  for name, want in pairs { blurred = { blurred, 16 }, edges = { edges, strongest } } do
    local got, levels, full = cuda.load(t.path(name .. ".png")):to_table(), want[1], want[2]
    t.same({ #got, #got[1] }, { #levels, #levels[1] })
    grid(#got, #got[1], function(y, x) near(got[y][x], 255 * levels[y][x] / full, 1, name) end)
  end
end

tests["filters finds the rim of its own disc"] = function()
  run "filters"
  local row = cuda.load(t.path "edges.png")[118]:to_table()
  t.equal({ row[1], row[78] > 200, row[158], row[238] > 200, row[316] }, { 0, true, 0, true, 0 })
end

tests["heat agrees with the same steps in plain Lua"] = function()
  local image, output = result_of("heat", ".png")
  t.same(image.shape, { 64, 64, 3 })
  t.contains(output, "step 100:", "\u{2580}")
  local plate = grid(64, 64, function(y, x) return y >= 13 and y <= 28 and x >= 17 and x <= 48 and 100 or 0 end)
  for _ = 1, 400 do
    plate = grid(64, 64, function(y, x)
      if y == 1 or y == 64 or x == 1 or x == 64 then return 0 end
      return (plate[y][x] + plate[y - 1][x] + plate[y + 1][x] + plate[y][x - 1] + plate[y][x + 1]) / 5
    end)
  end
  local hottest, sum = 0, 0
  for _, row in ipairs(plate) do
    for _, value in ipairs(row) do
      hottest, sum = math.max(hottest, value), sum + value
    end
  end
  near(output:match "step 400: hottest ([%d.]+)", hottest, 1e-4, "the hottest")
  near(output:match "step 400: [^\n]* mean (%S+)", sum / 64 ^ 2, 1e-4, "the mean")
  for y, row in ipairs(image:to_table()) do
    for x, pixel in ipairs(row) do
      near(pixel[1] + pixel[2] + pixel[3], 765 * plate[y][x] / hottest, 3, ("pixel (%d, %d)"):format(x, y))
    end
  end
end

return tests
