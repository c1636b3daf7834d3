-- Sorts along any axis, `top_k`, `unique` and `cuda.searchsorted`.

local t, cuda, samples, numpy = require "support", require "cudalua", require "samples", require "numpy"
local tests = {}

local ORDERED = { "bool", "int8", "int64", "uint64", "float16", "float32", "float64" }

-- Calls `test` with an array of floats, and with more effort, of other dtypes and shapes.
local function for_samples(test)
  test((samples.array("float64", { 3, 9, 4 }, true)))
  for _ = 2, t.effort do
    local shape = t.list(math.random(3), function() return t.pick { 0, 1, 2, 3, 7, 40 } end)
    test((samples.array(t.pick(ORDERED), shape, true)))
  end
end

-- NumPy's stable order. Both `-` and `~` reverse that of their values, and NaN stays last.
local function indices_of(axis, descending)
  local keys = descending and "(-a if a.dtype.kind == 'f' else ~a)" or "a"
  return ("np.argsort(%s, %d, kind='stable')"):format(keys, axis - 1)
end

local function check_top(a, k, axis, smallest)
  local values, indices = a:top_k(k, { axis, smallest = smallest })
  local theirs = ("%s.take(np.arange(%d), %d)"):format(indices_of(axis, not smallest), k, axis - 1)
  numpy.agrees(indices, theirs .. " + 1", { a = a })
  numpy.agrees(values, ("np.take_along_axis(a, %s, %d)"):format(theirs, axis - 1), { a = a })
end

tests["sorts along any axis agree with NumPy"] = function()
  math.randomseed(1)
  for_samples(function(a)
    for axis = 1, a.ndim do
      local descending = math.random(2) == 1
      local sorted, theirs = a:sorted { axis, descending = descending }, indices_of(axis, descending)
      numpy.agrees(a:argsort { axis - a.ndim - 1, descending = descending }, theirs .. " + 1", { a = a })
      numpy.agrees(sorted, ("np.take_along_axis(a, %s, %d)"):format(theirs, axis - 1), { a = a })
      t.equal(sorted.is_contiguous, true)
    end
  end)
end

tests["top_k is the start of a stable sort"] = function()
  math.randomseed(2)
  for_samples(function(a)
    for axis = 1, a.ndim do
      check_top(a, math.random(0, a.shape[axis]), axis, axis == 2)
    end
  end)
end

tests["top_k of long rows, with ties, NaNs, and the best at the very end"] = function()
  math.randomseed(3)
  cuda.random.seed(3)
  for turn = 1, t.effort do
    local count = (t.on_gpu and 300000 or 3000) + math.random(63)
    local a = cuda.random.integers(1, count // 4, { 5, count }):astype "float64"
    a[1][count], a[1][count - 1] = count, -1
    a[2]:fill(2)
    a[3]:slice(1, -1, 3):fill(t.NAN)
    a[4]:fill(t.NAN)
    a[4][77], a[4][count - 100] = -math.huge, math.huge
    if turn > 1 then a = a:astype(t.pick(ORDERED)) end
    check_top(a, 1, 2, true)
    check_top(a, 12, 2, false)
    check_top(a:transpose():copy(), math.random(count // 32), 1, turn % 2 == 1)
  end
end

tests["unique agrees with NumPy"] = function()
  math.randomseed(4)
  for_samples(function(a)
    local values, counts = a:unique { counts = true }
    numpy.agrees(a:unique(), "np.unique(a)", { a = a })
    numpy.agrees(values, "np.unique(a)", { a = a })
    numpy.agrees(counts, "np.unique(a, return_counts=True)[1]", { a = a })
  end)
  local function both(a) return t.list(2, function(i) return select(i, a:unique { counts = true }):to_table() end) end
  t.same({ both(cuda.zeros { 2, 0 }), both(cuda.ones(1)) }, { { {}, {} }, { { 1 }, { 1 } } })
  t.equal(select("#", cuda.ones(1):unique()), 1)
end

tests["searchsorted agrees with NumPy"] = function()
  math.randomseed(5)
  for_samples(function(values)
    local name = values.dtype == cuda.float64 and "float32" or t.pick(ORDERED)
    for _, count in ipairs { 0, 1, 2, 100 } do
      local sorted = samples.array(name, { 2 * count }, true):sorted():slice(1, -1, 2)
      for _, side in ipairs { "left", "right" } do
        local got, theirs = cuda.searchsorted(sorted, values, { side = side }), "np.searchsorted(s, v, '%s') + 1"
        numpy.agrees(got, theirs:format(side), { s = sorted, v = values })
      end
    end
  end)
end

tests["searchsorted takes tables, and gives an integer for a number"] = function()
  t.same(cuda.searchsorted({ 1, 3 }, { 0.5, 3, 4 }), { 1, 2, 3 })
  t.equal(cuda.searchsorted({ 1, 3 }, 1.5), 2)
  t.equal(cuda.searchsorted(cuda.to_device({ 1 << 60, (1 << 60) + 1 }, "uint64"), (1 << 60) + 1), 2)
end

tests["a GPU's search gives the same places on the CPU device"] = function()
  if t.on_gpu then t.skip "the other tests run it here" end
  local sorted, values, out = cuda.range(1, 300) // 2, cuda.range(1, 300), cuda.zeros(300, "int64")
  local types, name = { cuda.int64, cuda.int64, cuda.int64 }, "search_sorted<true, %s, %s, %s>"
  t.private("cudalua.toolchain.builtin").launch("search.cu", name, types, out.device, 300, out, sorted, values)
  t.same(out, t.list(300, function(i) return math.min(2 * i + 2, 301) end))
end

tests["top_k is recorded in a graph"] = function()
  local a, values, indices = cuda.zeros(t.on_gpu and 1 << 20 or 9000), nil, nil
  local graph <close> = cuda.graph(function()
    values, indices = a:top_k(2)
  end)
  a[500], a[8000] = 1, 2
  graph:launch()
  t.same({ values:to_table(), indices:to_table() }, { { 2, 1 }, { 8000, 500 } })
end

tests["mistakes"] = function()
  local a, z = cuda.zeros { 2, 3 }, cuda.zeros(2, "complex64")
  t.refuses(function() a:sorted { 1, 2 } end, "'sorted' takes at most one axis")
  t.refuses(function() a:argsort { reverse = true } end, "unknown option", "descending")
  for _, k in ipairs { -1, 3, 1.5, "1" } do
    t.refuses(function() a:top_k(k, 1) end, "bad argument #1 to 'top_k' (integer from 0 to 2 expected")
  end
  t.refuses(function() z:top_k(0) end, "have no order")
  t.refuses(function() z:unique() end, "have no order")
  t.refuses(function() a:unique { 1 } end, "unknown option")
  t.refuses(function() cuda.searchsorted(a, 1) end, "bad argument #1 to 'searchsorted' (vector expected")
  t.refuses(function() cuda.searchsorted(z, 1) end, "cannot be searched")
  t.refuses(function() cuda.searchsorted(a[1], 1, { side = "up" }) end, "unknown side", "left, right")
end

return tests
