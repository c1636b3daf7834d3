-- norm, against NumPy and closed forms.

local t, cuda, numpy, samples = require "support", require "cudalua", require "numpy", require "samples"
local norm = cuda.linalg.norm
local tests = {}

local TOLERANCES = { float16 = 2e-3, bfloat16 = 2e-2, float32 = 1e-6, complex64 = 1e-6 }
local ORDERS = { [1] = "1", [2] = "2", [math.huge] = "np.inf" }

local function agrees(a, axes)
  local list = t.list(#axes, function(i) return axes[i] > 0 and axes[i] - 1 or axes[i] end)
  local call = ("np.linalg.vector_norm(a, axis=%s, keepdims=%s, ord=%s)"):format(
    axes[1] and "(" .. table.concat(list, ", ") .. ",)" or "None",
    axes.keepdims and "True" or "False",
    ORDERS[axes.ord or 2]
  )
  numpy.agrees(norm(a, axes), call, { a = a }, TOLERANCES[a.dtype.name] or 1e-14)
end

tests["each order, over any axes"] = function()
  local a = samples.array("float64", { 3, 4, 5 })
  for _, axes in ipairs { {}, { 1, -1 }, { keepdims = true }, { 2, ord = 1 } } do
    agrees(a, axes)
  end
  agrees(a, { -1, ord = math.huge, keepdims = true })
  agrees(a[1][1], { ord = math.huge })
  agrees(a[1][1], { 1 })
  t.equal({ norm { 3, -4 }, norm({ 3, -4 }, { ord = 1 }) }, { 5, 7 })
end

tests["other dtypes, with NaNs and infinities"] = function()
  for _, dtype in ipairs(t.effort > 1 and t.DTYPES or { "int8", "complex64" }) do
    for _ = 1, t.effort do
      local a = samples.array(dtype, { 4, 3 }, dtype ~= "int64" and dtype ~= "uint64")
      agrees(a, { math.random(2), ord = t.effort > 1 and t.pick { 1, 2, math.huge } or nil })
      agrees(a, {})
    end
  end
end

tests["squares that are out of range do not spoil it"] = function()
  local scales = { 2.0 ^ 1020, 2.0 ^ 520, 1, 2.0 ^ -520, 2.0 ^ -1074, 0 }
  local a = cuda.to_device(t.list(#scales, function(i) return { 3 * scales[i], -4 * scales[i] } end), "float64")
  t.same(norm(a, 2), t.list(#scales, function(i) return 5 * scales[i] end))
  for i, scale in ipairs(scales) do
    t.equal(norm(a[i]), 5 * scale)
  end
  t.equal(norm(cuda.to_device({ 3 * 2.0 ^ 100, 4 * 2.0 ^ 100 }, "float32")), 5 * 2.0 ^ 100)
  t.equal(norm(cuda.full(1, cuda.complex(3 * 2.0 ^ 600, 4 * 2.0 ^ 600))), 5 * 2.0 ^ 600)
  t.same({ norm { 1, math.huge }, norm { math.huge, t.NAN } }, { math.huge, t.NAN })
end

tests["that of no values is 0"] = function()
  for order in pairs(ORDERS) do
    t.equal(norm(cuda.zeros(0), { ord = order }), 0)
    t.same(norm(cuda.zeros { 2, 0 }, { 2, ord = order }), { 0, 0 })
    t.same(norm(cuda.zeros { 2, 0 }, { 1, ord = order }).shape, { 0 })
  end
end

tests["with keepdims it is recorded in a graph"] = function()
  local a, length = cuda.zeros(2), nil
  local graph <close> = cuda.graph(function() length = norm(a, { keepdims = true }) end)
  a:assign { 5, 12 }
  graph:launch()
  t.same(length, { 13 })
end

tests["mistakes are refused"] = function()
  local a = cuda.zeros { 2, 2 }
  t.refuses(function() norm "a" end, "bad argument #1 to 'norm' (array expected")
  t.refuses(function() norm(a, { 1, ord = 3 }) end, "option 'ord' must be 1, 2 or math.huge, got 3")
  t.refuses(function() norm(a, { ord = 2 }) end, "the option 'ord' is for the norm of one axis, and this has 2")
  t.refuses(function() norm(a, { skip_nan = true }) end, "unknown option")
end

return tests
