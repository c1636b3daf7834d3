local t, cuda = require "support", require "cudalua"
local tests = {}

-- A PNG with stored, uncompressed data, written from the specification.
local function chunk(kind, data)
  local crc = 0xffffffff
  for byte in (kind .. data):gmatch "." do
    crc = crc ~ byte:byte()
    for _ = 1, 8 do
      crc = crc >> 1 ~ (crc & 1) * 0xedb88320
    end
  end
  return string.pack(">I4", #data) .. kind .. data .. string.pack(">I4", crc ~ 0xffffffff)
end

local function png(width, height, depth, color, rows, extra)
  local a, b = 1, 0
  for byte in rows:gmatch "." do
    a, b = (a + byte:byte()) % 65521, (b + a + byte:byte()) % 65521
  end
  return "\137PNG\r\n\26\n"
    .. chunk("IHDR", string.pack(">I4I4BBBBB", width, height, depth, color, 0, 0, 0))
    .. (extra or "")
    .. chunk(
      "IDAT",
      "\120\1\1" .. string.pack("<I2I2", #rows, #rows ~ 0xffff) .. rows .. string.pack(">I2I2", b, a)
    )
    .. chunk("IEND", "")
end

local function loaded(contents) return cuda.load(t.write("made.bin", contents)) end

local function saved(array, options)
  array:save(t.path "saved.png", options)
  return cuda.load(t.path "saved.png")
end

tests["samples load as they are stored"] = function()
  t.same(loaded(png(2, 1, 8, 0, "\0\10\200", chunk("gAMA", string.pack(">I4", 100000)))), { { 10, 200 } })
  t.same(loaded(png(1, 1, 16, 2, "\0\1\2\3\4\5\6")), { { { 0x102, 0x304, 0x506 } } })
  t.same(loaded(png(4, 1, 2, 0, "\0\27")), { { 0, 85, 170, 255 } })
  t.same(loaded(png(2, 1, 1, 3, "\0\128", chunk("PLTE", "\1\2\3\4\5\6"))), { { { 4, 5, 6 }, { 1, 2, 3 } } })
end

tests["damaged images are refused"] = function()
  local whole = png(2, 1, 8, 0, "\0\10\200")
  t.refuses(function() loaded(whole:sub(1, -20)) end, "cannot load", "cut short")
  t.refuses(function() loaded((whole:gsub("\200", "\201", 1))) end, "cannot load")
  t.refuses(function() loaded(png(100000, 100000, 8, 6, "\0")) end, "claims more pixels")
end

tests["uint8 and uint16 images are saved as they are"] = function()
  for _, name in ipairs { "uint8", "uint16" } do
    for channels = 2, 4 do
      local image = cuda.range(1, 6 * channels * 9973, 9973):reshape({ 2, 3, channels }):astype(name)
      assert(saved(image).dtype == image.dtype)
      t.same(saved(image), image:to_table())
    end
  end
end

tests["other arrays are scaled"] = function()
  local field = cuda.to_device { { -1, 0, 3, t.NAN, math.huge } }
  t.same(saved(field), { { 0, 64, 255, 0, 255 } })
  t.same(saved(field, { min = 0, max = 6 }), { { 0, 0, 128, 0, 255 } })
  t.same(
    saved(cuda.to_device({ { 0, 1, 2, 3 } }, "uint8"), { colormap = "heat" }),
    { { { 0, 0, 0 }, { 255, 0, 0 }, { 255, 255, 0 }, { 255, 255, 255 } } }
  )
  t.same(saved(cuda.to_device({ { { -1, 0.5, 2 } } }, "float32")), { { { 0, 128, 255 } } })
  t.same(saved(cuda.to_device { { true, false } }), { { 255, 0 } })
  t.same(saved(cuda.ones { 1, 2 }), { { 0, 0 } })
end

tests["viridis has Matplotlib's colours"] = function()
  local colors = saved(cuda.range(0, 255):reshape { 1, 256 }, { colormap = "viridis" })[1]:to_table()
  local known = { [0] = 0x440154, [64] = 0x3b528b, [128] = 0x21918c, [192] = 0x5ec962, [255] = 0xfde725 }
  for level, color in pairs(known) do
    for channel, value in ipairs(colors[level + 1]) do
      assert(math.abs(value - (color >> 24 - 8 * channel & 255)) <= 1, level)
    end
  end
  t.refuses(function() saved(cuda.zeros { 1, 1, 3 }, { colormap = "viridis" }) end, "one value for each pixel")
end

tests["diverging is white at 0, unless limits move it"] = function()
  local BLUE, WHITE, RED = { 0, 0, 255 }, { 255, 255, 255 }, { 255, 0, 0 }
  local PALE_BLUE, PINK = { 129, 129, 255 }, { 255, 129, 129 }
  local function colors(values, min, max)
    return saved(cuda.to_device { values }, { colormap = "diverging", min = min, max = max })[1]
  end
  t.same(colors { -2, 0, 2, 4, math.huge }, { PALE_BLUE, WHITE, PINK, RED, RED })
  t.same(colors { -4, -2 }, { BLUE, PALE_BLUE })
  t.same(colors { 0, 0 }, { WHITE, WHITE })
  t.same(colors({ -1, 0, 9 }, nil, 2), { PALE_BLUE, WHITE, RED })
  t.same(colors({ -9, 0, 1 }, -2), { BLUE, WHITE, PINK })
  t.same(colors({ 0, 15, 20 }, 10, 20), { BLUE, WHITE, RED })
  t.same(colors({ 0, 15, 20 }, 10), { BLUE, WHITE, RED })
  t.contains(t.run [[cuda.to_device({{0}, {-1}}):show { colormap = "diverging" }]], "38;2;255;255;255;48;2;0;0;255m")
end

tests["what is no picture is refused"] = function()
  t.refuses(function() saved(cuda.zeros(4)) end, "a picture has shape", "got {4}")
  t.refuses(function() saved(cuda.zeros { 0, 4 }) end, "at least one pixel")
  t.refuses(function() saved(cuda.zeros({ 1, 1 }, "complex64")) end, "complex64")
  t.refuses(function() saved(cuda.zeros({ 1, 1, 3 }, "int32")) end, "not int32", "astype")
  t.refuses(function() saved(cuda.zeros { 1, 1, 3 }, { colormap = "heat" }) end, "one value for each pixel")
  t.refuses(function() saved(cuda.zeros { 1, 1 }, { colormap = "hot" }) end, "unknown colormap 'hot'", "gray, heat")
  t.refuses(function() saved(cuda.zeros { 1, 1 }, { min = 1, max = 1 }) end, "must be less than")
  t.refuses(function() saved(cuda.zeros { 1, 1 }, { min = t.NAN }) end, "a finite number")
end

tests["show draws two pixels to a character"] = function()
  t.equal(
    t.run [[cuda.to_device({{1}, {2}, {3}}, "uint8"):show()]],
    "\27[38;2;1;1;1;48;2;2;2;2m\u{2580}\27[0m\n\27[38;2;3;3;3;49m\u{2580}\27[0m\n"
  )
  t.equal(select(2, t.run("cuda.zeros({40, 800}):show()"):gsub("\u{2580}", "")), 160)
end

return tests
