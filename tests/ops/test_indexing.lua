local t, cuda, numpy, samples = require "support", require "cudalua", require "numpy", require "samples"
local with_each_method = require "ops.methods"
local tests = {}

-- Each dtype and layout costs a kernel, so only a greater effort has them all.
local ALL = { "float64", "bool", "uint8", "float16", "float32", "uint64", "complex64", "complex128" }
local DTYPES = t.effort > 1 and ALL or { "float64" }
local Odd = cuda.struct("Odd", { { "x", "uint8" }, { "rest", "uint8", 2 } })

local function random_shape(ndim)
  return t.list(ndim or math.random(3), function() return t.pick { 0, 1, 1, 2, 2, 3, 3, 4, 5, 7, 19 } end)
end

local function sample(shape, dtype) return (samples.array(dtype or t.pick(DTYPES), shape, true)) end

local function random_indices(shape, extent)
  local indices = samples.array("int64", shape)
  local values = t.list(indices.size, function() return math.random(extent) end)
  return indices:assign(cuda.to_device(values, "int64"):reshape(shape))
end

local function distinct_indices(extent)
  local order = t.list(extent, math.abs)
  for i = 1, extent do
    local j = math.random(i)
    order[i], order[j] = order[j], order[i]
  end
  return cuda.to_device(order, "int64"):slice(1, math.random(0, extent))
end

local function with_both(test) return with_each_method("cudalua.ops.gather", test) end

tests["take and take_along agree with NumPy on any axis"] = with_both(function()
  math.randomseed(1)
  for _ = 1, 30 * t.effort do
    local shape = random_shape()
    local axis = math.random(#shape)
    shape[axis] = math.random(6)
    local a, i = sample(shape), random_indices(random_shape(math.random(2)), shape[axis])
    numpy.agrees(a:take(i, axis), ("a.take(i - 1, %d)"):format(axis - 1), { a = a, i = i })
    local index_shape = t.list(#shape, function(k)
      if k == axis or shape[k] == 1 then return math.random(0, 4) end
      return math.random(4) == 1 and 1 or shape[k]
    end)
    i = random_indices(index_shape, shape[axis])
    local expression = ("np.take_along_axis(a, i - 1, %d)"):format(axis - 1)
    numpy.agrees(a:take_along(i, axis - #shape - 1), expression, { a = a, i = i })
  end
  local a, i = sample({ 70, 33, 31 }, "float64"), random_indices({ 70, 40, 31 }, 31)
  numpy.agrees(a:take_along(i, 2), "np.take_along_axis(a, i - 1, 1)", { a = a, i = i })
  numpy.agrees(a:take(i[1][1], -1), "a.take(i[0, 0] - 1, -1)", { a = a, i = i })
  local narrow = a:view({}, {}, { 1, 9, 4 })
  i = random_indices({ 301 }, 3)
  numpy.agrees(narrow:take(i, 2), "a.take(i - 1, 1)", { a = narrow, i = i })
  narrow, i = a:copy():reshape { -1, 3 }, random_indices({ a.size // 3, 3 }, 3)
  numpy.agrees(narrow:take_along(i), "np.take_along_axis(a, i - 1, 1)", { a = narrow, i = i })
  i[9999][2] = 4
  t.refuses(function() narrow:take_along(i):to_table() end, "index 4 is out of range for an axis of extent 3")
end)

tests["masks, indices and nonzero read as NumPy's do"] = function()
  math.randomseed(2)
  for _ = 1, 20 * t.effort do
    local shape = random_shape()
    local a, m = sample(shape), sample({ table.unpack(shape, 1, math.random(#shape)) }, "bool")
    numpy.agrees(a[m], "a[m]", { a = a, m = m })
    for _, tested in ipairs { a, m } do
      numpy.agrees(tested:nonzero(), tested.ndim == 1 and "a.nonzero()[0] + 1" or "np.argwhere(a) + 1", { a = tested })
    end
    local i = random_indices(#a > 0 and random_shape(2) or { 0 }, #a)
    numpy.agrees(a[i], "a[i - 1]", { a = a, i = i })
  end
end

-- Some of a shape's last axes, with a few of them 1.
local function broadcasting_to(shape)
  local part = { table.unpack(shape, math.random(2) == 1 and 1 or math.random(#shape)) }
  return t.list(#part, function(axis) return math.random(5) == 1 and 1 or part[axis] end)
end

tests["assignments agree with NumPy's"] = with_both(function()
  math.randomseed(3)
  for _ = 1, 40 * t.effort do
    local shape, is_mask = random_shape(), math.random(2) == 1
    local a = sample(shape)
    local key = is_mask and sample({ table.unpack(shape, 1, math.random(#shape)) }, "bool") or distinct_indices(#a)
    local value = sample(broadcasting_to(a[key].shape), a.dtype.name)
    local arrays = { a = a:to_host(), k = key, v = value }
    a[key] = value.size == 1 and samples.flat(value)[1] or value
    numpy.agrees(a, ("(a.__setitem__(%s, v), a)[1]"):format(is_mask and "k" or "k - 1"), arrays)
  end
end)

tests["assignments cast, take tables and other devices' arrays, and may overlap"] = function()
  local a = cuda.range(1, 5)
  a[cuda.to_device { 2, 1 }] = cuda.to_device { 7.9, -1.5 }
  t.same(a, { -1, 7, 3, 4, 5 })
  a[a:lt(4)] = { 2, 1 }
  a[cuda.to_device { 2 }] = cuda.to_device({ 3 }):to_host()
  t.same(a, { 2, 3, 1, 4, 5 })
  a[a] = a:flip()
  t.same(a, { 1, 5, 4, 3, 2 })
  a[a:gt(1)] = a:slice(1, 4)
  t.same(a, { 1, 1, 5, 4, 3 })
  a[a:gt(3)] = a:slice(5)
  a[a:lt(3)] = 2.0
  t.same(a, { 2, 2, 3, 3, 3 })
  local flags, wide = cuda.to_device { true, false, true }, cuda.zeros(3, "uint64")
  wide[flags] = 2 ^ 63
  flags[flags:flip()] = false
  t.same({ wide:to_table(), flags:to_table() }, { { math.mininteger, 0, math.mininteger }, { false, false, false } })
end

tests["of repeated indices, one whole row wins"] = with_both(function()
  local count = t.on_gpu and not t.under_sanitizer and 200000 or 3000
  for _, width in ipairs { 3, 301 } do
    local a, numbers = cuda.zeros({ 4, width }, "int64"), cuda.range(1, count)
    a[numbers % 3 + 1] = numbers:unsqueeze(2):broadcast_to({ count, width }):copy()
    for i, row in ipairs(a:to_table()) do
      t.same(row, t.list(width, function() return i == 4 and 0 or row[1] end))
      assert(i == 4 or row[1] > 0 and row[1] % 3 + 1 == i)
    end
  end
end)

tests["structs are selected and assigned"] = with_both(function()
  local function odd(x) return { x = x, rest = { 2 * x, 3 * x } } end
  local function odds(list) return t.list(#list, function(i) return odd(list[i]) end) end
  local a = cuda.to_device({ odds { 1, 2, 3 }, odds { 4, 5, 6 } }, Odd)
  t.equal(a:take({ 3, 1 }, 2):to_table(), { odds { 3, 1 }, odds { 6, 4 } })
  t.equal(a:take_along({ { 2, 1, 2 } }, 1):to_table(), { odds { 4, 2, 6 } })
  t.equal(a[a:field("x"):gt(4)]:to_table(), odds { 5, 6 })
  a[a:field("x"):gt(4)] = odd(7)
  a[1][cuda.to_device { 3, 1 }] = odds { 8, 9 }
  t.equal(a:to_table(), { odds { 9, 2, 8 }, odds { 4, 7, 7 } })
  a.T[cuda.to_device { 2 }] = a[2][1]
  t.equal(a:to_table(), { odds { 9, 4, 8 }, odds { 4, 4, 7 } })
end)

tests["gathers and scatters reach past 2^31 elements"] = with_both(function()
  local large <close> = cuda.empty({ 3, 1 << 30 }, "uint8")
  local corner = large:view({}, { 1, 3 })
  corner[cuda.to_device { 3, 1, 2 }] = { { 7, 8, 9 }, { 1, 2, 3 }, { 4, 5, 6 } }
  t.same(corner:take({ 3, 1 }, 2), { { 3, 1 }, { 6, 4 }, { 9, 7 } })
end)

tests["one value through a mask is one kernel, with no wait"] = function()
  local a, counts = cuda.full(1 << 20, -1.0), {}
  a[2] = 5
  for _, row in ipairs(cuda.profile(function() a[(a * 2):lt(0)] = 3 end)) do
    counts[row.kind] = (counts[row.kind] or 0) + row.count
  end
  t.equal({ counts.kernel, counts.copy, counts.wait }, { 1 })
  t.same(a:slice(1, 3), { 3, 5, 3 })
end

tests["a mask keeps its values after it has been assigned through"] = function()
  local a = cuda.to_device { -1.0, 2.0 }
  local mask = a:lt(0)
  a[mask] = 4
  t.same({ a:to_table(), mask:to_table() }, { { 4, 2 }, { true, false } })
end

tests["a graph assigns through masks and indices"] = function()
  local a, places, taken = cuda.zeros(3), cuda.to_device { 3 }, nil
  local graph <close> = cuda.graph(function()
    a[a:lt(0)] = 8
    a[a:eq(8)] = { 9 }
    a[places] = { 1 }
    taken = a:unsqueeze(1):take(places - 1, 2)
  end)
  a:assign { 2, -3, 4 }
  graph:launch()
  t.same({ a:to_table(), taken:to_table() }, { { 2, 9, 1 }, { { 9 } } })
  a:assign { -2, 3, 4 }
  places[1] = 2
  graph:launch()
  t.same({ a:to_table(), taken:to_table() }, { { 9, 1, 4 }, { { 9 } } })
end

tests["a bad index is a fault at the caller's line"] = with_both(function()
  local a = cuda.zeros { 5, 5 }
  for _, bad in ipairs { 0, 6, math.mininteger, (1 << 32) + 1 } do
    local indices = cuda.to_device(t.list(3001, function(i) return i == 2999 and bad or 5 end))
    for _, call in ipairs {
      function() a:take(indices, 2) end,
      function() a:take_along(indices:unsqueeze(2), 1) end,
      function() a[indices] = 1 end,
      function() a[1][indices] = 1 end,
      function() cuda.zeros({ 5, 0 })[indices] = 1 end,
    } do
      call()
      local line = debug.getinfo(call, "S").linedefined
      t.refuses(cuda.synchronize, (":%d: index %d is out of range for an axis of extent 5"):format(line, bad))
    end
  end
  t.refuses(function() cuda.zeros({ 2, 0 }):take({ 1 }, 2):to_table() end, "index 1", "extent 0")
  t.refuses(function() a[cuda.to_device { 6 }]:to_table() end, "index 6 is out of range: 'take' has 5 rows")
end)

tests["bad keys and values are refused"] = function()
  local m, mask, places = cuda.zeros({ 2, 3 }, "int64"), cuda.to_device { true, true }, cuda.to_device { 1, 2 }
  for message, call in pairs {
    ["a mask or a list of indices must be an array"] = function() return m[{ 1, 2 }] end,
    ["holds booleans or integers, got float64[:]"] = function() return m[cuda.ones(1)] end,
    ["a mask of shape {2} does not match the leading axes of shape {3, 2}"] = function() m.T[mask] = 1 end,
    ["a mask of shape {2, 1} does not match"] = function() return places[mask:unsqueeze(2)] end,
    ["cannot assign shape {2} to a selection of shape {2, 3}"] = function() m[mask] = places end,
    ["cannot assign shape {3} to a selection of shape {2}"] = function() places[places] = m[1] end,
    ["0.5 does not fit in int64"] = function() m[mask] = 0.5 end,
    ["nil is not a number"] = function() m[places] = nil end,
    ["broadcast view"] = function() places:broadcast_to(2)[mask] = 1 end,
    ["imaginary part"] = function() m.imag[places] = 1 end,
    ["indices of shape {2} cannot take along axis 2 of shape {2, 3}"] = function() m:take_along(places) end,
    ["indices of shape {1, 2} cannot take along axis 1"] = function() m:take_along(places:unsqueeze(1), 1) end,
    ["bad argument #1 to 'take_along' (array of integers expected"] = function() m:take_along(mask) end,
    ["the axis for 'take' must be from 1 to 2"] = function() m:take(places, 3) end,
    ["'nonzero' is not defined on Odd"] = function() cuda.zeros(1, Odd):nonzero() end,
    ["an array's index must be an integer"] = function()
      t.launch(function() m[mask][1] = 0 end)
    end,
  } do
    t.refuses(call, message)
  end
end

return tests
