-- `var`, `std`, `median`, `quantile`, `cumprod`, `diff` and `cuda.allclose`.

local t, cuda, samples, numpy = require "support", require "cudalua", require "samples", require "numpy"
local tests = {}

local TOLERANCES = { float16 = 1e-2, float32 = 1e-5, complex64 = 1e-5 }
local REALS = { "bool", "int8", "int64", "uint64", "float16", "float32", "float64" }

-- Calls `test` with one plain array, and with more effort, with views and special values of the dtypes named.
local function for_samples(names, test)
  test(samples.array("float64", { 3, 4, 5 }):copy(), 1e-12)
  for turn = 2, t.effort do
    local name, shape = t.pick(names), t.list(math.random(3), function() return t.pick { 0, 1, 2, 3, 4, 7, 40 } end)
    test(samples.array(name, shape, turn % 2 == 0), TOLERANCES[name] or 1e-12)
  end
end

-- Some axes and options at random, as a table and as NumPy's arguments.
local function some_axes(a)
  local given, theirs = { keepdims = math.random(2) == 1 }, {}
  for axis = a.ndim, 1, -1 do
    if math.random(2) == 1 then
      given[#given + 1], theirs[#theirs + 1] = t.pick { axis, axis - a.ndim - 1 }, axis - 1
    end
  end
  local axis = theirs[1] and "(" .. table.concat(theirs, ", ") .. ",)" or "None"
  return given, ("axis=%s, keepdims=%s"):format(axis, given.keepdims and "True" or "False")
end

tests["var and std agree with NumPy"] = function()
  math.randomseed(1)
  for_samples({ "complex64", "complex128", table.unpack(REALS) }, function(a, tolerance)
    for _, method in ipairs { "var", "std" } do
      local given, theirs = some_axes(a)
      given.ddof, given.skip_nan = math.random(0, 1), method == "std"
      -- NumPy's own sums of float16 overflow.
      local wide = a.dtype == cuda.float16 and "a.astype('float32')" or "a"
      local call = ("np.%s(%s, ddof=%d, %s)"):format(given.skip_nan and "nanstd" or "var", wide, given.ddof, theirs)
      if not a.dtype.name:find "float" and given.skip_nan and not a.dtype.name:find "complex" then
        call = call:gsub("nanstd", "std")
      end
      numpy.agrees(a[method](a, given), call .. (wide ~= "a" and ".astype(a.dtype)" or ""), { a = a }, tolerance)
    end
  end)
end

tests["a variance is accurate far from zero"] = function()
  local steps = cuda.to_device(t.list(10000, function(i) return i % 2 + 0.0 end))
  t.same((steps + 3e15):copy():var(), 0.25, 1e-12)
  t.same((steps + 16000000):astype("float32"):copy():var(), 0.25, 1e-6)
  t.equal(cuda.full(10001, 0.1, "float32"):std(), 0)
end

tests["a variance of complex values, of too few, and with gaps"] = function()
  t.same(cuda.to_device({ cuda.complex(1, 2), cuda.complex(3, -2) }):var(), 5, 1e-12)
  local pair, none = cuda.to_device { 1.0, 3.0 }, cuda.zeros { 0, 2 }
  t.same({ pair:var { ddof = 1 }, pair:var { ddof = 3 }, none:var() }, { 2, math.huge, t.NAN })
  t.same(none:std(1), { t.NAN, t.NAN })
  local gaps = cuda.to_device { { t.NAN, 1, 5 }, { t.NAN, t.NAN, 2 }, { 1, math.huge, 2 } }
  t.same(gaps:var { 2, skip_nan = true, ddof = 1 }, { 8, t.NAN, t.NAN })
  t.same({ gaps[1]:std { skip_nan = true }, gaps[1]:std() }, { 2, t.NAN })
end

tests["median and quantile agree with NumPy"] = function()
  math.randomseed(2)
  for_samples(REALS, function(a, tolerance)
    for _, skip_nan in ipairs { false, true } do
      local given, theirs = some_axes(a)
      local prefix, q = skip_nan and "np.nan" or "np.", math.random()
      given.skip_nan = skip_nan
      -- NumPy subtracts integers in their own dtype, and has no quantile of no values.
      local arrays = { a = a.dtype.name:find "float" and a or a:astype "float64" }
      if a.size == 0 then return numpy.agrees(a:median(given), ("np.mean(a, %s)"):format(theirs), arrays) end
      numpy.agrees(a:median(given), ("%smedian(a, %s)"):format(prefix, theirs), arrays, tolerance)
      -- Nor does it give a lone infinity.
      arrays.a = cuda.where(cuda.math.isinf(arrays.a), 7, arrays.a)
      local call = ("%squantile(a, %.17g, %s).astype(a.dtype)"):format(prefix, q, theirs)
      numpy.agrees(arrays.a:quantile(q, given), call, arrays, tolerance)
    end
  end)
end

tests["quantiles at the ends, among infinities, and with gaps"] = function()
  local inf = math.huge
  local a = cuda.to_device { { inf, 1, 2, inf }, { 4, t.NAN, 1, 2 }, { t.NAN, t.NAN, t.NAN, t.NAN } }
  t.same(a:median(2), { inf, t.NAN, t.NAN })
  t.same(a:median { 2, skip_nan = true }, { inf, 2, t.NAN })
  t.same(a:quantile(1, { 2, skip_nan = true }), { inf, 4, t.NAN })
  t.same({ a[1]:quantile(0), a[2]:quantile(0.875, { skip_nan = true }), cuda.zeros(0):median() }, { 1, 3.5, t.NAN })
  t.same(cuda.to_device({ 127, -128 }, "int8"):quantile(0.25), -64.25)
end

tests["cumprod and diff agree with NumPy"] = function()
  math.randomseed(3)
  for_samples({ "bool", "int8", "uint64", "float64" }, function(a, tolerance)
    local axis = math.random(a.ndim)
    numpy.agrees(a:cumprod(axis), ("np.cumprod(a, %d)"):format(axis - 1), { a = a }, tolerance)
    numpy.agrees(a:diff(axis), ("np.diff(a, axis=%d)"):format(axis - 1), { a = a })
    numpy.agrees(a:diff(), "np.diff(a)", { a = a })
  end)
  t.same(cuda.to_device({ true, true, false }):diff(), { false, true })
  t.same({ cuda.zeros({ 2, 1 }):diff().shape, cuda.zeros({ 0, 2 }):diff(-2).shape }, { { 2, 0 }, { 0, 2 } })
end

-- Ones, with some powers of two among them. Each list gives places along the line, and the factors there.
local FAR_FACTORS = {
  { [1] = 2 ^ -100, [41] = 2 ^ 100, [42] = 2 ^ 100, [-1] = 2 ^ -100 }, -- only a stretch overflows
  { [1] = 2 ^ 100, [-4] = 2 ^ -100, [-3] = 2 ^ -100 }, -- only a stretch vanishes
  { [1] = 0, [-4] = 2 ^ 100, [-3] = 2 ^ 100 }, -- a zero stays one
  { [1] = 2 ^ 100, [-4] = 2 ^ 100, [-3] = 2 ^ -100 }, -- and so does an infinity
  { [2] = -3 },
}

local function check_far_factors(cumprod, count, axis)
  local a, want = cuda.ones({ #FAR_FACTORS, count }, "float32"), {}
  for line, factors in ipairs(FAR_FACTORS) do
    for place, factor in pairs(factors) do
      a[line][place % (count + 1)] = factor
    end
    local product, given = 1, a[line]:to_table()
    want[line] = t.list(count, function(i)
      product = cuda.float32(product * given[i])
      return product
    end)
  end
  t.same(axis == 2 and cumprod(a, 2) or cumprod(a:transpose():copy(), 1):transpose(), want, nil, count .. " factors")
end

tests["a running product overflows only where one made in order does"] = function()
  local function by_gpu_kernels(a, axis)
    local out, shape = cuda.empty_like(a), axis == 2 and { #a, a.shape[2], 1 } or { 1, #a, a.shape[2] }
    t.private("cudalua.ops.order_gpu").scan(out, a, shape, "product")
    return out
  end
  for _, cumprod in ipairs { cuda.zeros(1).cumprod, not t.on_gpu and by_gpu_kernels or nil } do
    check_far_factors(cumprod, 100, 2)
    check_far_factors(cumprod, 8300, 2)
    check_far_factors(cumprod, 200, 1)
  end
end

tests["allclose measures from its second argument"] = function()
  local close, inf = cuda.allclose, math.huge
  local a = cuda.to_device { 1, -inf, 0 }
  t.equal({ close(a, { 1 + 9e-6, -inf, 9e-9 }), close(a, { 1 + 2e-5, -inf, 0 }) }, { true, false })
  t.equal({ close(a, { 1, inf, 0 }), close(1, inf) }, { false, false })
  t.equal({ close(1, 1), close(cuda.zeros(0), 1) }, { true, true })
  t.equal({ close(1, 2, { rtol = 0.5 }), close(2, 1, { rtol = 0.5 }) }, { true, false })
  t.equal({ close(t.NAN, t.NAN), close({ t.NAN, 1 }, { t.NAN, 1 }, { equal_nan = true }) }, { false, true })
  t.equal(close(cuda.to_device({ 1, 3 }, "uint8"), cuda.to_device({ 2 }, "uint8"), { atol = 1 }), true)
  t.equal(close({ cuda.complex(3, 4) }, 0, { atol = 4.5 }), false)
end

tests["statistics are recorded in a graph"] = function()
  local a, spread, middle = cuda.to_device { 1.0, 2.0, 3.0, 4.0 }, nil, nil
  local graph <close> = cuda.graph(function()
    spread, middle = a:var { keepdims = true }, a:median { 1, skip_nan = true }
  end)
  a:assign { 0, 8, 2, 2 }
  graph:launch()
  t.same({ spread[1], middle[1] }, { 9, 2 })
end

tests["mistakes"] = function()
  local a, pairs = cuda.zeros(3), cuda.zeros(3, cuda.struct("Lone", { { "x", "int8" } }))
  t.refuses(function() a:var { ddof = -1 } end, "option 'ddof' must be a finite number that is not negative")
  t.refuses(function() a:median { ddof = 1 } end, "unknown option")
  for _, q in ipairs { -0.1, 50, t.NAN, "1" } do
    t.refuses(function() a:quantile(q) end, "bad argument #1 to 'quantile' (number from 0 to 1 expected")
  end
  t.refuses(function() cuda.zeros(0, "complex64"):median() end, "have no order")
  t.refuses(function() a:diff(2) end, "the axis for 'diff' must be from 1 to 1")
  for _, method in ipairs { "var", "std", "median", "cumprod", "diff" } do
    t.refuses(function() pairs[method](pairs) end, method)
    t.refuses(function() a[method]() end, "call a method with a colon")
  end
  t.refuses(function() cuda.allclose(a, a, { rtol = -1 }) end, "option 'rtol' must be a number that is not negative")
  t.refuses(function() cuda.allclose(a, { 1, 2 }) end, "do not broadcast")
  t.refuses(function() cuda.allclose(a) end, "bad argument #2 to 'allclose'")
end

return tests
