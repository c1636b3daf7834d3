local t, cuda = require "support", require "cudalua"
local tests = {}

-- The colours of the quarters of the pictures that jpeg/make.py writes.
local COLORS = { { 200, 30, 40 }, { 20, 180, 60 }, { 30, 50, 220 }, { 128, 128, 128 } }

local function sample(name) return t.read(("%s/tests/io/jpeg/%s.jpg"):format(t.root, name)) end
local function loaded(contents) return cuda.load(t.write("made.bin", contents)) end

local function saved(array, options, name)
  array:save(t.path(name or "saved.jpg"), options)
  return cuda.load(t.path(name or "saved.jpg"))
end

local function near(got, want, most)
  if type(want) == "number" then
    return assert(math.abs(got - want) <= most, ("%s expected, got %s"):format(want, got))
  end
  t.equal(#got, #want)
  for i = 1, #want do
    near(got[i], want[i], most)
  end
end

local function corners(picture)
  local rows = picture:to_table()
  return { rows[1][1], rows[1][35], rows[21][1], rows[21][35] }
end

tests["every kind of colour picture loads as RGB, in stored orientation"] = function()
  for _, name in ipairs { "baseline", "progressive", "restarts", "arithmetic", "rgb", "cmyk", "turned" } do
    local picture = loaded(sample(name))
    assert(picture.dtype == cuda.uint8 and picture.device == cuda.device())
    t.equal(picture.shape, { 21, 35, 3 }, name)
    near(corners(picture), COLORS, 2)
  end
end

tests["a gray picture has two axes"] = function()
  local picture = loaded(sample "gray")
  t.equal(picture.shape, { 21, 35 })
  local function luma(i) return 0.299 * COLORS[i][1] + 0.587 * COLORS[i][2] + 0.114 * COLORS[i][3] end
  near(corners(picture), t.list(4, luma), 1)
end

tests["the quirks of cameras are let pass"] = function()
  local file = sample "baseline"
  local want = loaded(file):to_table()
  t.same(loaded(file .. "a video, or another picture"), want)
  t.same(loaded((file:gsub("\255\218", "\0\0\0%0", 1))), want)
  t.same(loaded((file:gsub("JFIF\0\1", "JFIF\0\2", 1))), want)
  t.same(loaded((file:gsub("(\255\218\0\12.......)\0%?", "%1\0\0", 1))), want)
end

tests["a file that is cut anywhere is refused"] = function()
  for _, name in ipairs { "baseline", "progressive", "arithmetic" } do
    local file = sample(name)
    for size = #file - 1, 3, -7 do
      t.refuses(function() loaded(file:sub(1, size)) end, "cannot load", "the file is cut short")
    end
  end
end

tests["damage is refused, and not painted over"] = function()
  local function refused(name, pattern, replacement, cause)
    local file, count = sample(name):gsub(pattern, replacement, 1)
    t.equal(count, 1)
    t.refuses(function() loaded(file) end, "cannot load", cause)
  end
  refused("baseline", "(\255\192\0\17\8)\0\21", "%1\2\0", "its data ends before its pixels do")
  refused("baseline", "(\255\192\0\17)\8", "%1\12", "precision 12")
  refused("restarts", "\255\209", "\255\212", "instead of RST1")
  refused("gray", "\255\192\0\11(.....)\1(...)", "\255\192\0\14%1\2%2\2\17\0", "its colours are not gray, RGB or CMYK")
  -- The first scan of some coefficients may come again, as long as it leaves none of their bits for later.
  local file = sample "progressive"
  local start, scan = file:match "^(.-)(\255\218.-)\255\196"
  scan = scan:sub(1, 13) .. "\0" .. scan:sub(15)
  t.equal(loaded(start .. scan:rep(500) .. "\255\217").shape, { 21, 35, 3 })
  t.refuses(function() loaded(start .. scan:rep(501) .. "\255\217") end, "more scans than the limit, 500")
end

tests["a saved picture is near the array"] = function()
  local rows = t.list(150, function(y)
    return t.list(201, function(x) return { x, y, 128 + math.floor(100 * math.sin(x / 30)) } end)
  end)
  local array = cuda.to_device(rows, "uint8")
  near(saved(array):to_table(), rows, 6)
  local gray = array:view({}, {}, 3):transpose()
  near(saved(gray, nil, "saved.JPEG"):to_table(), gray:to_table(), 2)
  math.randomseed(1)
  local noise = t.list(200, function() return t.list(200, function() return math.random(0, 255) end) end)
  near(saved(cuda.to_device(noise, "uint8"), { quality = 100 }):to_table(), noise, 2)
end

tests["quality scales the standard's table, and is 90 by default"] = function()
  local function first_step(options)
    cuda.zeros({ 1, 1 }, "uint8"):save(t.path "saved.jpg", options)
    return t.read(t.path "saved.jpg"):match("\255\219\0\67\0(.)"):byte()
  end
  t.equal({ first_step { quality = 50 }, first_step { quality = 25 }, first_step { quality = 100 } }, { 16, 32, 1 })
  t.equal({ first_step(), first_step { quality = 1 } }, { 3, 255 })
end

tests["values become colours by PNG's rules"] = function()
  local function pixel(value, dtype, options)
    return saved(cuda.to_device({ { value } }, dtype), options):to_table()[1][1]
  end
  near(pixel(100, "uint8", { quality = 99 }), 100, 1)
  near(pixel(100 * 257, "uint16"), 100, 1)
  near(pixel({ 0, 100 * 257, 65535 }, "uint16"), { 0, 100, 255 }, 2)
  near(pixel({ -1, 0.5, 2 }, "float32", { quality = 99 }), { 0, 128, 255 }, 2)
  near(pixel(1, "float64", { min = 0, max = 4 }), 64, 1)
  near(pixel(1, "int32", { colormap = "heat", min = 0, max = 3 }), { 255, 0, 0 }, 2)
end

tests["what is no JPEG is refused, and the old file stays"] = function()
  local path = t.write("old.jpg", "old")
  local function refused(shape, options, ...)
    t.refuses(function() cuda.zeros(shape, "uint8"):save(path, options) end, ...)
  end
  refused({ 1, 1, 4 }, nil, "no alpha channel", ":view({}, {}, { 1, 3 })")
  refused({ 1, 1, 2 }, nil, "no alpha channel", ":view({}, {}, { 1, 1 })")
  refused({ 1, 65501 }, nil, "at most 65500 pixels on a side, and the shape is {1, 65501}")
  refused(4, nil, "a picture has shape")
  refused({ 1, 1 }, { quality = 0 }, "option 'quality' must be an integer from 1 to 100, got 0")
  refused({ 1, 1 }, { qualty = 1 }, "did you mean 'quality'")
  t.refuses(function() cuda.zeros({ 1, 1 }):save(t.path "a.png", { quality = 90 }) end, "unknown option 'quality'")
  t.equal(t.read(path), "old")
  t.equal(saved(cuda.zeros({ 1, 65500, 4 }, "uint8"):view({}, {}, { 1, 3 })).shape, { 1, 65500, 3 })
end

return tests
