local t, cuda = require "support", require "cudalua"
local samples, numpy = require "samples", require "numpy"
local with_each_method = require "ops.methods"
local tests = {}

local function tally(values, bins, bin_of)
  local counts = t.list(bins, function() return 0 end)
  for _, value in ipairs(values) do
    local bin = bin_of(value)
    if counts[bin] then counts[bin] = counts[bin] + 1 end
  end
  return counts
end

local function counts_integers(array, first, last, label)
  local values = array:to_host():reshape(-1):to_table()
  local want = tally(values, last - first + 1, function(value) return value - first + 1 end)
  t.same(cuda.bincount(array, first, last), want, nil, label)
end

tests["bincount counts skewed values in any number of bins"] = with_each_method("cudalua.ops.counts", function()
  math.randomseed(1)
  for _, bins in ipairs { 1, 300, 10000, 65537, 300000 } do
    local values = t.list(70001, function(i)
      return i % 3 == 0 and math.random(-9, bins + 9) or bins - 6 - math.floor(math.random() ^ 8 * bins)
    end)
    counts_integers(cuda.to_device(values, "int32"), -5, bins - 6, bins .. " bins")
  end
end)

tests["bincount counts views, and the extreme integers"] = with_each_method("cudalua.ops.counts", function()
  math.randomseed(2)
  local bytes = cuda.to_device(t.list(400 * 300, function() return math.random(-128, 127) end), "int8")
  counts_integers(bytes, -200, 100, "whole")
  counts_integers(bytes:slice(2), -128, 127, "misaligned")
  counts_integers(bytes:slice(-1, 1, -3), 0, 9, "strided")
  counts_integers(bytes:reshape({ 400, 300 }):transpose(), -128, 127, "transposed")
  counts_integers(bytes:reshape({ 400, 300 }):view({ 3, 9 }, { 2, 77 }), -128, 127, "cropped")
  local least, most = math.mininteger, math.maxinteger
  local extremes = cuda.to_device { least, least + 1, -1, most, most, 1 << 32 }
  t.same(cuda.bincount(extremes, least, least + 2), { 1, 1, 0 })
  t.same(cuda.bincount(extremes, most - 1, most), { 0, 2 })
  t.same(cuda.bincount(extremes, -1, 1), { 1, 0, 0 })
end)

tests["histogram puts values on either side of each edge"] = with_each_method("cudalua.ops.counts", function()
  local low, high = -0.3, 1.7
  for _, bins in ipairs { 7, 5000 } do
    local values, bin_of = { t.NAN, math.huge, -math.huge, low - 1e-6, high + 1e-6 }, {}
    local function add(value, bin)
      table.insert(values, value)
      bin_of[value] = bin
    end
    for bin = 1, bins do
      local edge = string.pack("f", low + (bin - 1) * ((high - low) / bins))
      local float, bits = string.unpack("f", edge), string.unpack("i4", edge)
      add(float, bin)
      if float ~= 0 then add(string.unpack("f", string.pack("i4", bits + (float < 0 and 1 or -1))), bin - 1) end
      for _ = 1, bin % 5 do
        add(float + 1e-4, bin)
      end
    end
    add(high, bins)
    local want = tally(values, bins, function(value) return bin_of[value] end)
    t.same(cuda.histogram(cuda.to_device(values, "float32"), bins, low, high), want, nil, bins .. " bins")
  end
end)

tests["weights are summed in any number of bins"] = with_each_method("cudalua.ops.weights", function()
  math.randomseed(3)
  for bins, count in pairs { [3] = 270001, [300] = 9001, [5000] = 9001, [70000] = 9001 } do
    local want = t.list(bins, function() return 0 end)
    local values = t.list(count, function(i) return i > 2000 and math.random(-3, bins + 3) or 2 end)
    local weights = t.list(count, function() return math.random(-8, 80) / 8 end)
    for i, value in ipairs(values) do
      if want[value] then want[value] = want[value] + weights[i] end
    end
    local sums = cuda.bincount(cuda.to_device(values, "int32"), 1, bins, cuda.to_device(weights, "float32"))
    t.equal(sums.dtype, cuda.float64)
    t.same(sums, want, nil, bins .. " bins")
  end
end)

tests["weights stay with their values, however each lies"] = function()
  math.randomseed(4)
  for turn = 1, 3 + t.effort do
    local name = turn > 4 and t.pick { "bool", "int8", "uint64", "float16" } or "float64"
    local a, weights = samples.array("float32", { 9, 31 }, true), samples.array(name, { 9, 31 })
    local theirs = "np.histogram(a, 5, (-8, 7), weights=w.astype(float))[0]"
    numpy.agrees(cuda.histogram(a, 5, -8, 7, weights), theirs, { a = a, w = weights })
  end
  t.same(cuda.bincount({ 1, 2, 2, 9 }, 1, 3, { t.NAN, 1.5, 2, math.huge }), { t.NAN, 3.5, 0 })
  t.equal(cuda.bincount({}, 1, 2, {}).dtype, cuda.float64)
  t.refuses(function() cuda.bincount({ 1, 2 }, 1, 2, { 1 }) end, "must have the values' shape, {2}, got {1}")
  t.refuses(function() cuda.bincount({ 1 }, 1, 2, 0.5) end, "bad argument #4 to 'bincount'")
  t.refuses(function() cuda.histogram({ 1 }, 1, 0, 2, { cuda.complex(1, 1) }) end, "#5", "array of real numbers")
end

return tests
