-- Reductions over sets of axes, with `keepdims` and `skip_nan`.

local t, cuda, samples, numpy = require "support", require "cudalua", require "samples", require "numpy"
local tests = {}

local function with(list, options)
  local given = { table.unpack(list) }
  for key, value in pairs(options) do
    given[key] = value
  end
  return given
end

-- Each reduction, and NumPy's that skips NaNs.
local REDUCTIONS = {
  { "sum", "np.nansum" },
  { "prod", "np.nanprod" },
  { "mean", "np.nanmean" },
  { "min", "np.nanmin" },
  { "max", "np.nanmax" },
  { "any", "(lambda a, **k: np.any((a == a) & (a != 0), **k))" },
  { "all", "np.all" },
}

local function check_reduction(case, a, list, skip_nan)
  local method, keepdims = case[1], math.random(2) == 1
  local axis = list[1] and ("tuple(i - (i > 0) for i in [%s])"):format(table.concat(list, ", ")) or "None"
  local theirs = skip_nan and case[2] or "np." .. method
  local call = ("%s(a, axis=%s, keepdims=%d)"):format(theirs, axis, keepdims and 1 or 0)
  local got = a[method](a, with(list, { keepdims = keepdims, skip_nan = skip_nan }))
  numpy.agrees(got, call, { a = a }, a.dtype == cuda.float16 and 1e-2 or 1e-6)
end

tests["sets of axes agree with NumPy"] = function()
  math.randomseed(1)
  for _, case in ipairs(REDUCTIONS) do
    check_reduction(case, samples.array("float64", { 2, 5, 3 }, true):copy(), { 1, -1 }, true)
    for _ = 2, t.effort do
      local name = case[1] == "prod" and "float64" or t.pick { "int8", "float16", "float32", "float64" }
      if case[1] == "mean" and math.random(3) == 1 then name = "complex64" end
      local a = samples.array(name, { math.random(3), math.random(2, 5), math.random(2, 3) }, true)
      for _, list in ipairs { { 1, -1 }, { 2 }, { 3, 1, 2 }, {} } do
        check_reduction(case, a, list, math.random(3) > 1)
      end
    end
  end
end

tests["the shape follows from the axes and keepdims"] = function()
  local a = cuda.range(1, 24):reshape { 2, 3, 4 }
  local function shape(given) return { table.unpack(a:sum(given).shape) } end
  t.equal({ shape { 3, 1 }, shape { 1, 2, 3 }, shape { 2, keepdims = false } }, { { 3 }, { 1 }, { 2, 4 } })
  t.equal({ shape { -2, keepdims = true }, shape { keepdims = true } }, { { 2, 1, 4 }, { 1, 1, 1 } })
  t.equal({ a:sum {}, a:sum { skip_nan = true }, a:sum({ 1.0, 3 })[1] }, { 300, 300, 68 })
  local none = cuda.zeros { 2, 0, 3 }
  t.same(none:prod { 1, 2, keepdims = true }, { { { 1, 1, 1 } } })
  t.same({ none:max({ 1, 3, keepdims = true }).shape, none:mean { skip_nan = true } }, { { 1, 0, 1 }, t.NAN })
  t.refuses(function() none:max { 2, 3 } end, "'max' of no values")
end

tests["places skip NaNs, over several passes"] = function()
  local a = cuda.full({ 2, 70000 }, t.NAN)
  a[1][69000], a[1][69001], a[2][5], a[2][40000] = -math.huge, -math.huge, 1, 2
  t.same(a:argmax { 2, skip_nan = true, keepdims = true }, { { 69000 }, { 40000 } })
  t.same({ a:argmin { skip_nan = true }, a:argmax { skip_nan = true }, a:argmax {} }, { 69000, 110000, 1 })
  t.refuses(function() a[1]:slice(1, 9):argmin { skip_nan = true } end, "'argmin' with", "every value is NaN")
  a[2]:fill(t.NAN)
  t.refuses(function() a:argmax({ 2, skip_nan = true }):to_table() end, "only NaNs")
end

tests["a reduction of the user's takes axes, and skips only the NaNs that it is given"] = function()
  local function add(a, b) return a + b end
  local total, from_ten = cuda.reduce(add), cuda.reduce(add, { init = 10 })
  local a = cuda.to_device { { 1, t.NAN, 2 }, { t.NAN, t.NAN, t.NAN }, { math.huge, 1, -math.huge } }
  t.same(total(a, { 2, skip_nan = true, keepdims = true }), { { 3 }, { t.NAN }, { t.NAN } })
  t.same(from_ten(a, { 2, skip_nan = true }), { 13, 10, t.NAN })
  t.same({ from_ten(a[2], { skip_nan = true }), total(a[1], {}) }, { 10, t.NAN })
  local long = cuda.ones({ 2, 100000 }, "float32")
  long:view({}, { 1, 60000 }):fill(t.NAN)
  t.same({ total(long, { skip_nan = true }), total(long, { 1, 2, skip_nan = true })[1] }, { 80000, 80000 })
end

tests["a GPU's engines skip NaNs on the CPU device"] = function()
  if t.on_gpu then t.skip "the other tests run them here" end
  local core, long = t.private "cudalua.core", cuda.ones({ 2, 9001 }, "float32")
  long:view({}, { 1, 6001 }):fill(t.NAN)
  local _ <close> = setmetatable({}, { __close = function() core.imitate_gpu(long.device, false) end })
  core.imitate_gpu(long.device, true)
  t.same(cuda.reduce(function(a, b) return a + b end)(long, { skip_nan = true }), 6000)
  t.same(long:argmin { 2, skip_nan = true }, { 6002, 6002 })
end

tests["a kept total works in a graph"] = function()
  local a, shares = cuda.to_device { 1.0, 3.0 }, nil
  local graph <close> = cuda.graph(function() shares = a / a:sum { keepdims = true } end)
  a[2] = 4
  graph:launch()
  t.same(shares, { 0.2, 0.8 })
end

tests["mistakes in axes"] = function()
  local a = cuda.zeros { 2, 2 }
  t.refuses(function() a:sum { 2, -1 } end, "the axes for 'sum' name axis 2 twice")
  for _, axis in ipairs { 0, 3, -3, 65, 1.5, math.mininteger } do
    t.refuses(function() a:sum { axis, keepdims = true } end, "the axis for 'sum' must be from 1 to 2")
  end
  t.refuses(function() a:argmax { 1, 2 } end, "'argmax' takes at most one axis, got 2")
  t.refuses(function() a:mean { 1, keepdim = true } end, "unknown option", "did you mean 'keepdims'")
  t.refuses(function() a:sum { axis = 0 } end, "unknown option 'axis'", "has no key, and counts from 1")
  t.refuses(function() a:sum(0) end, "axes count from 1, or back from -1")
  t.refuses(function() a:mean { [2] = 1 } end, "unknown option")
  t.refuses(function() a:min { skip_nan = 1 } end, "option 'skip_nan' must be a boolean")
end

return tests
