local t, cuda = require "support", require "cudalua"
local with_each_method = require "ops.methods"
local tests = {}

tests["Philox4x32-10 gives the published vectors"] = function()
  local out = cuda.zeros(4, "uint32")
  local source = '#include "random.cuh"\n__global__ void k(uint4 *block, unsigned long long key) { '
    .. "*block = cudalua::philox(*block, key); }"
  local program = t.private("cudalua.toolchain.program").generated(source, {})
  local entry = t.private("cudalua.toolchain.module").open(program, cuda.device(), { "k" }):entry "k"
  -- The known answers of the Random123 library: counter, key (its second word high), result.
  for _, case in ipairs {
    { { 0, 0, 0, 0 }, 0, { 0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8 } },
    { { 0xffffffff, 0xffffffff, 0xffffffff, 0xffffffff }, -1, { 0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd } },
    {
      { 0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344 },
      0x299f31d0a4093822,
      { 0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1 },
    },
  } do
    t.private("cudalua.core").launch(entry, { 1, 1 }, out:assign(case[1]), case[2])
    t.same(out, case[3])
  end
end

-- Pearson's test against the expected share of each bin, at far beyond four standard deviations.
local function fits(counts, share)
  local total, statistic = counts:sum(), 0
  for bin, count in ipairs(counts:to_table()) do
    statistic = statistic + (count - total * share(bin)) ^ 2 / (total * share(bin))
  end
  assert(statistic < #counts + 6 * math.sqrt(2 * #counts), statistic)
end

local function is_uniform(values, bins)
  fits(cuda.histogram(values, bins, 0, 1), function() return 1 / bins end)
end

local function is_normal(values)
  local function below(x) return cuda.math.erf(x / math.sqrt(2)) / 2 end
  fits(
    cuda.histogram(values, 24, -3, 3),
    function(bin) return (below(bin / 4 - 3) - below(bin / 4 - 3.25)) / (2 * below(3)) end
  )
end

tests["the distributions are right"] = function()
  cuda.random.seed(1)
  for _, name in ipairs(t.FLOATS) do
    local values = cuda.random.uniform(100001, name)
    is_uniform(values, 32)
    assert(values:max() < 1 and values:min() >= 0)
  end
  is_normal(cuda.random.normal(100001))
  is_normal(cuda.random.normal({ 317, 317 }, "float32"))
  fits(cuda.bincount(cuda.random.integers(-3, 3, 70000, "int8"), -3, 3), function() return 1 / 7 end)
  local out = cuda.zeros { 3, 60000 }
  cuda.parallel_for(60000, function(i)
    out[1][i], out[2][i], out[3][i] = math.random(), cuda.random.normal(), (math.random(6) - 0.5) / 6
  end)
  is_uniform(out[1], 32)
  is_normal(out[2])
  is_uniform(out[3], 6)
  t.same(cuda.dot(out[1] - 0.5, out[3] - 0.5) / 60000, 0, 2e-3)
end

tests["no float32 draw is 1"] = function()
  local count = t.on_gpu and not t.under_sanitizer and 1 << 30 or 1 << 20
  local values <close> = cuda.random.uniform(count, "float32")
  assert(values:max() < 1)
  cuda.parallel_for(count, function(i) values[i] = math.random() end)
  assert(values:max() < 1)
end

tests["a seed repeats a run, whatever the device and the block size"] = function()
  local draw = cuda.jit(function(out)
    local x, y = cuda.grid(2)
    if y <= #out and x <= out.shape[2] then out[y][x] = math.random(0) ~ math.random(-5, 1 << 40) end
  end)
  local function run(device, block)
    local _ <close> = cuda.use(device)
    cuda.random.seed(42)
    local first, second = cuda.zeros({ 5, 9 }, "int64"), cuda.zeros({ 5, 9 }, "int64")
    draw[{ { 9, 5 }, block }](first)
    draw[{ { 9, 5 }, block }](second)
    assert(not first:eq(second):any())
    return {
      first:to_table(),
      cuda.random.uniform(7, "float32"):to_table(),
      cuda.random.integers(1, 1000, 7):to_table(),
      cuda.zeros(7):map(function(_) return math.random() end):to_table(),
    }
  end
  t.same(run(cuda.device(), { 4, 2 }), run("cpu", 1))
end

local function digest(array)
  local sum = 0
  for _, value in ipairs(array:to_table()) do
    sum = sum * 1000003 + (math.tointeger(value) or math.tointeger(value * 2 ^ 53))
  end
  return sum
end

-- The first release drew these, with other kernels. A quarter of the draws for the third interval are rejected.
tests["a seed gives the draws that it always has"] = with_each_method("cudalua.ops.random", function()
  local function seeded(name, ...)
    cuda.random.seed(2026)
    return cuda.random[name](...)
  end
  t.equal(digest(seeded("integers", 1, 6, 20011, "int8")), 0x93f592e127800554)
  t.equal(digest(seeded("integers", 0, 0xfffffffe, 20011)), 0xc8e2bb62f304aa6c)
  t.equal(digest(seeded("integers", math.mininteger, 1 << 62, 20011)), 0xd91e30e233ffaef3)
  t.equal(digest(seeded("integers", math.mininteger, math.maxinteger, 20011)), 0x85d6f77f85e13e7d)
  t.equal(digest(seeded("uniform", 20011, "float32")), 0xdc020e14a0000000)
  local normal = seeded("normal", 20011)
  local want = { 0.39411351800711175, -1.0533820726706029, 0.02233277466437374 }
  t.same({ normal[1], normal[16386], normal[20011] }, want, 1e-14)
end)

tests["mistakes are refused"] = function()
  t.refuses(function() cuda.random.seed(1.5) end, "integer expected")
  t.refuses(function() cuda.random.uniform(1, "int32") end, "makes floats, not int32")
  t.refuses(function() cuda.random.integers(1, 2, 1, "float32") end, "makes integers")
  t.refuses(function() cuda.random.integers(0, 300, 1, "uint8") end, "#2", "uint8 expected, got 300")
  t.refuses(function() cuda.random.integers(2, 1, 1) end, "is empty")
  t.refuses(function()
    return cuda.vectorize(function(n) return math.random(2, n) end)(1)
  end, "from 2 to 1 is empty")
end

return tests
