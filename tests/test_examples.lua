-- Runs each example in its own process, and checks its result against plain Lua or a closed form.

local t, cuda = require "support", require "cudalua"
local tests = {}

local function run(name, ...)
  local folder = t.shell(("cd %s/examples && pwd"):format(t.quote(t.root))):match "[^\n]+"
  local output, status = t.run_file(folder .. "/" .. name .. ".lua", { CUDALUA_DEVICE = tostring(cuda.device()) }, ...)
  t.equal(status, 0, output)
  return output
end

-- Returns the array that the example saves, on the CPU, and what it printed.
local function result_of(name, extension)
  local output = run(name, name .. extension)
  local _ <close> = cuda.use "cpu"
  return cuda.load(t.path(name .. extension)), output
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
  local red, blue = image[215][180], image[224][464]
  t.equal({ red[1] > 2 * red[3], blue[3] > 2 * blue[1] }, { true, true }, "the red and the blue sphere")
end

return tests
