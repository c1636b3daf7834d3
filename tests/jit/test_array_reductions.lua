local t, cuda = require "support", require "cudalua"
local tests = {}

local function launch(fn, ...)
  t.launch(fn, ...)
  cuda.synchronize()
end

local function matrix() return cuda.range(1, 12):reshape { 3, 4 } end

-- The sum, the product, the least and the greatest with their places, the mean and the variance.
local function reduce_list(list, is_less)
  local sum, product, least, most, mean, variance = 0, 1, 1, 1, 0, 0
  local function beats(x, best, is_better) return is_better or x ~= x and best == best end
  local function real(x) return is_less == math.ult and x < 0 and x + 2 ^ 64 or x end
  for i, x in ipairs(list) do
    sum, product, mean = sum + x, product * x, mean + real(x) / #list
    if beats(x, list[least], is_less(x, list[least])) then least = i end
    if beats(x, list[most], is_less(list[most], x)) then most = i end
  end
  for _, x in ipairs(list) do
    variance = variance + (real(x) - mean) ^ 2 / #list
  end
  return { sum, product, list[least], list[most] }, { least, most, mean, variance, math.sqrt(variance) }
end

tests["reductions give Lua's values, in the host's types"] = function()
  for dtype, list in pairs {
    int8 = { 100, -7, 100, 0, -7, 90 },
    uint64 = { 5, -1, 2, 1 << 63, 2, 9 },
    float16 = { 60000.0, 60000.0, 0.5, -1.0, 2.0, 3.0 },
    float64 = { 1e9 + 1, 1e9, 1e9 + 5, 1e9 + 2, 1e9, 1e9 + 3 },
    float32 = { 1.0, t.NAN, -5.0, t.NAN, 9.0, 2.0 },
  } do
    local is_whole = math.type(list[1]) == "integer"
    local totals, others, flags = cuda.zeros(4, is_whole and "int64" or "float64"), cuda.zeros(5), cuda.zeros(3, "bool")
    local columns = cuda.to_device { { list[1], list[4] }, { list[2], list[5] }, { list[3], list[6] } }
    launch(function(a)
      totals[1], totals[2], totals[3], totals[4] = a:sum(), a:prod(), a:min(), a:max()
      others[1], others[2], others[3], others[4], others[5] = a:argmin(), a:argmax(), a:mean(), a:var(), a:std()
      flags[1], flags[2], flags[3] = a:any(), a:all(), math.type(a:sum()) == "integer"
    end, columns:astype(dtype):transpose())
    local expected, rest = reduce_list(list, dtype == "uint64" and math.ult or function(x, y) return x < y end)
    t.same(totals, expected, not is_whole and 1e-6 or nil, dtype)
    t.same(others, rest, 1e-6, dtype)
    t.same(flags, { true, dtype ~= "int8", is_whole })
  end
end

tests["booleans, complex values and no values are reduced"] = function()
  local flags, z = cuda.to_device { false, true, true }, cuda.to_device { cuda.complex(1, 2), cuda.complex(3, -4) }
  local none, out = cuda.zeros { 2, 0 }, cuda.zeros(13, "complex128")
  launch(function()
    out[1], out[2], out[3], out[4] =
      flags:sum(), flags:argmax(), flags:mean(), flags:max() and not flags:min() and 1 or 0
    out[5], out[6], out[7], out[8], out[9] = z:sum(), z:prod(), z:mean(), z:var(), z:all() and 1 or 0
    out[10], out[11], out[12], out[13] = none:sum(), none:prod(), none:mean(), none:all() and not none:any() and 1 or 0
  end)
  local parts = out:map(function(each) return each.real end)
  t.same(parts, { 2, 2, 2 / 3, 1, 4, 11, 2, 10, 1, 0, 1, t.NAN, 1 })
  t.same({ out[5].imag, out[6].imag, out[7].imag }, { -2, 2, -1 })
end

tests["functions on elements and indices reduce rows"] = function()
  local m, sums = matrix(), cuda.zeros(4, "int64")
  cuda.parallel_for(4, function(j) sums[j] = m:view({}, j):sum() end)
  t.same(sums, { 15, 18, 21, 24 })
  t.same(cuda.range(1, 3):map(function(i) return m[i]:max() end), { 4, 8, 12 })
end

tests["mistakes with reductions are named"] = function()
  local m, z = matrix(), cuda.zeros(1, "complex64")
  for _, case in ipairs {
    { function() m:sum(1) end, "'sum' takes no axis or options in a kernel" },
    { function() m:slice(2, 1):min() end, "'min' of no values has no result: the shape is {0, 4}" },
    { function() z:argmax() end, "complex64 values have no order, so they have no max" },
  } do
    t.refuses(function() launch(case[1]) end, table.unpack(case, 2))
  end
end

return tests
