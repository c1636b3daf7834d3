local t, cuda, numpy, samples = require "support", require "cudalua", require "numpy", require "samples"
local tests = {}

-- Each dtype and layout costs a kernel, so only a greater effort has them all.
local DTYPES = t.effort > 1 and { "int16", "bool", "float16", "float32", "uint64", "complex64", "complex128" }
  or { "int16" }
local Point = cuda.struct("Point", { { "x", "int16" }, { "rest", "int16", 10 } })

local function random_shape(ndim)
  return t.list(ndim or math.random(3), function() return t.pick { 0, 1, 1, 2, 2, 3, 3, 4, 5, 7 } end)
end

local function sample(shape) return (samples.array(t.pick(DTYPES), shape, true)) end
local function tuple(list) return "(" .. table.concat(list, ",") .. ",)" end

tests["concatenate and stack agree with NumPy"] = function()
  math.randomseed(1)
  for _ = 1, 15 * t.effort do
    local shape = random_shape()
    local axis, a, b = math.random(#shape), sample(shape), sample(shape)
    numpy.agrees(cuda.stack({ a, b, a }, axis), ("np.stack((a, b, a), %d)"):format(axis - 1), { a = a, b = b })
    numpy.agrees(cuda.stack({ b }, -axis), ("np.stack((b,), %d)"):format(-axis), { b = b })
    shape[axis] = math.random(0, 3)
    b = sample(shape)
    local expression = ("np.concatenate((b, a, b), %d)"):format(axis - 1)
    numpy.agrees(cuda.concatenate({ b, a, b }, axis - #shape - 1), expression, { a = a, b = b })
  end
  local mixed = cuda.concatenate { cuda.to_device({ 1, 2 }, "int16") * 2, { 0.5 } }
  t.same({ mixed.dtype.name, mixed:to_table() }, { "float64", { 2, 4, 0.5 } })
end

tests["roll, repeated, tile and the triangles agree with NumPy"] = function()
  math.randomseed(2)
  for _ = 1, 20 * t.effort do
    local a = sample(random_shape())
    local function agrees(got, expression, ...) numpy.agrees(got, expression:format(...), { a = a }) end
    local axis, shift, count = math.random(a.ndim), math.random(-8, 8), math.random(0, 3)
    local counts = t.list(math.random(4), function() return t.pick { 0, 1, 1, 1, 2, 2, 2, 3 } end)
    agrees(a:roll(shift, axis), "np.roll(a, %d, %d)", shift, axis - 1)
    agrees(a:repeated(count, -axis), "a.repeat(%d, %d)", count, -axis)
    agrees(a:tile(count), "np.tile(a, %d)", count)
    agrees(a:tile(counts), "np.tile(a, %s)", tuple(counts))
    agrees(a:tril(shift // 2), "np.tril(a, %d)", shift // 2)
    agrees(a:triu(shift // 2), "np.triu(a, %d)", shift // 2)
  end
end

tests["extreme shifts, offsets and ranks"] = function()
  local m = cuda.to_device({ { 1, 2, 3 }, { 4, 5, 6 } }, "int16")
  t.same(m[1]:roll(math.mininteger), { 3, 1, 2 })
  t.same({ m:tril(math.maxinteger):to_table(), m:triu(math.mininteger):to_table() }, { m:to_table(), m:to_table() })
  t.same({ m:triu(math.maxinteger):to_table()[1], m:tril(math.mininteger):to_table()[2] }, { { 0, 0, 0 }, { 0, 0, 0 } })
  local a = cuda.range(1, 256, 1, "int16"):reshape { 2, 2, 2, 2, 2, 2, 2, 2 }
  numpy.agrees(a:repeated(2, 3), "a.repeat(2, 2)", { a = a })
  numpy.agrees(a:tile { 2, 1, 3 }, "np.tile(a, (2, 1, 3))", { a = a })
  a = cuda.range(1, 15000, 1, "int16"):reshape { 50, 100, 3 }
  numpy.agrees(a:repeated(2, 2), "a.repeat(2, 1)", { a = a })
  numpy.agrees(a:tile(3), "np.tile(a, 3)", { a = a })
end

tests["pad agrees with NumPy, however wide"] = function()
  math.randomseed(3)
  for _ = 1, 40 * t.effort do
    local mode, shape = t.pick { "constant", "edge", "reflect", "wrap" }, random_shape()
    local widths, texts = {}, {}
    for axis, extent in ipairs(shape) do
      local most = extent == 0 and mode ~= "constant" and 0 or t.pick { 0, 2, 2, 17 }
      widths[axis] = { math.random(0, most), math.random(0, most) }
      texts[axis] = tuple(widths[axis])
    end
    local a = sample(shape)
    numpy.agrees(a:pad(widths, { mode = mode }), ("np.pad(a, %s, '%s')"):format(tuple(texts), mode), { a = a })
  end
  t.same(cuda.to_device({ { 1 } }, "int16"):pad(1, { value = 9 }), { { 9, 9, 9 }, { 9, 1, 9 }, { 9, 9, 9 } })
end

tests["structs are arranged as numbers are"] = function()
  local points = cuda.zeros({ 2, 3 }, Point)
  local x = points:field("x"):assign { { 1, 2, 3 }, { 4, 5, 6 } }
  for _, arrange in ipairs {
    function(a) return cuda.concatenate({ a, a:flip() }, 2) end,
    function(a) return cuda.stack { a, a } end,
    function(a) return a:roll(1, 2) end,
    function(a) return a:repeated(2, 1) end,
    function(a) return a:tile(2) end,
    function(a) return a:pad(1) end,
    function(a) return a:pad(2, { mode = "wrap" }) end,
    function(a) return (cuda.meshgrid(a[1], a[2])) end,
  } do
    t.same(arrange(points):field "x", arrange(x):to_table())
  end
  t.same(points[1]:pad(1, { value = points[2][3] }):field "x", { 6, 1, 2, 3, 6 })
  t.same(cuda.full_like(points[1], points[2][1]):field "x", { 4, 4, 4 })
end

tests["eye, the likes and meshgrid"] = function()
  numpy.agrees(cuda.eye(3), "np.eye(3)")
  numpy.agrees(cuda.eye(2, "bool"), "np.eye(2, dtype=bool)")
  numpy.agrees(cuda.eye(0), "np.eye(0)")
  local arrays = { x = cuda.range(1, 2), y = cuda.range(0.5, 2.5), z = cuda.range(1, 4):reshape({ 2, 2 }).T }
  numpy.agrees(cuda.ones_like(arrays.z), "np.ones_like(z)", arrays)
  numpy.agrees(cuda.full_like(arrays.y, 7), "np.full_like(y, 7)", arrays)
  numpy.agrees(cuda.meshgrid(arrays.x), "x", arrays)
  for _, indexing in ipairs { "xy", "ij" } do
    for i, grid in ipairs { cuda.meshgrid(arrays.x, arrays.y, arrays.z, { indexing = indexing }) } do
      numpy.agrees(grid, ("np.meshgrid(x, y, z, indexing='%s')[%d]"):format(indexing, i - 1), arrays)
      t.refuses(function() grid:fill(0) end, "read-only")
    end
  end
  t.equal(cuda.meshgrid(arrays.x, arrays.y).shape, { 3, 2 })
end

tests["permutations are seeded, and evenly spread"] = function()
  cuda.random.seed(4)
  local first, counts = cuda.random.permutation(5000), {}
  t.same(first:to_host():sorted(), t.list(5000, math.abs))
  for _ = 1, 1200 do
    local order = table.concat(cuda.random.permutation(3):to_table())
    counts[order] = (counts[order] or 0) + 1
  end
  for order in ("123 132 213 231 312 321"):gmatch "%d+" do
    assert(math.abs(counts[order] - 200) < 55, order)
  end
  cuda.random.seed(4)
  t.same(cuda.random.permutation(5000), first:to_table())
  t.equal(cuda.random.permutation(0).shape, { 0 })
end

tests["a graph arranges afresh at each launch"] = function()
  local a, out = cuda.zeros({ 2, 2 }, "int16"), nil
  local graph <close> = cuda.graph(function()
    out = cuda.concatenate({ a:roll(1, 2), a:tril() + a.imag, a[1]:pad(1, { mode = "wrap" }):reshape { 2, 2 } }, 2)
  end)
  for k = 1, 2 do
    a:assign { { k, 3 }, { 4, 5 } }
    graph:launch()
    t.same(out, { { 3, k, k, 0, 3, k }, { 5, 4, 4, 5, 3, k } })
  end
end

tests["bad arrangements are refused"] = function()
  local v, m, points, huge = cuda.zeros(3), cuda.zeros { 2, 3 }, cuda.zeros(3, Point), math.maxinteger
  for message, call in pairs {
    ["bad argument #1 to 'stack' (list of arrays expected"] = function() cuda.stack(v) end,
    ["'concatenate' needs at least one array"] = function() cuda.concatenate {} end,
    ["item 2 of the list for 'stack' must be an array, got"] = function() cuda.stack { v, 1 } end,
    ["has keys that are not positions"] = function() cuda.stack { v, v, axis = 2 } end,
    ["their fields differ"] = function() cuda.concatenate { v, points } end,
    ["item 2, of shape {3, 2}, to shape {2, 3}: they may differ only along axis 1"] = function()
      cuda.concatenate { m, m.T }
    end,
    ["cannot concatenate item 2, of shape {2}"] = function() cuda.concatenate({ m, m.T[1] }, 2) end,
    ["cannot stack item 2, of shape {3}, on shape {2, 3}"] = function() cuda.stack { m, v } end,
    ["the axis for 'stack' must be from 1 to 2"] = function() cuda.stack({ v }, 3) end,
    ["'roll' needs an axis for shape {2, 3}"] = function() m:roll(1) end,
    ["bad argument #1 to 'roll' (integer expected"] = function() v:roll(0.5) end,
    ["bad argument #1 to 'repeated' (count expected"] = function() v:repeated(-1) end,
    ["the result of 'repeated' is too large"] = function() v:repeated(huge) end,
    ["'tile' (count or list of them expected, got nil"] = function() v:tile() end,
    ["'tile' (count or list of them expected, got a table"] = function() v:tile { times = 2 } end,
    ["'tril' is not defined on Point"] = function() points:tril() end,
    ["a width for 'pad' is an integer that is not negative"] = function() v:pad(-1) end,
    ["for each axis, of which the array has 2"] = function() m:pad { 1, 1 } end,
    ["the result of 'pad' is too large"] = function() v:pad(huge) end,
    ["unknown mode 'warp'"] = function() v:pad(1, { mode = "warp" }) end,
    ["'value' is for the mode 'constant', not 'edge'"] = function() v:pad(1, { mode = "edge", value = 1 }) end,
    ["axis 1 is empty, so the mode 'wrap'"] = function() cuda.zeros(0):pad(1, { mode = "wrap" }) end,
    ["does not fit in int16"] = function() cuda.zeros(1, "int16"):pad(0, { value = 0.5 }) end,
    ["bad argument #1 to 'eye' (count expected"] = function() cuda.eye { 2, 2 } end,
    ["'ones_like' is not defined on Point"] = function() cuda.ones_like(points) end,
    ["bad argument #2 to 'meshgrid' (array expected"] = function() cuda.meshgrid(v, { 1, 2 }) end,
    ["unknown indexing 'yx'"] = function() cuda.meshgrid(v, { indexing = "yx" }) end,
    ["bad argument #1 to 'permutation' (count expected"] = function() cuda.random.permutation(v) end,
  } do
    t.refuses(call, message)
  end
end

return tests
