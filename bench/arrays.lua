-- Whole-array operations on 2^28 random float32 values, beside a plain copy of them.

local cuda, measure = require "cudalua", require "measure"
measure.need_gpu "arrays"

local SIDE = 16384
local a, b = cuda.random.uniform({ SIDE, SIDE }, "float32"), cuda.random.uniform({ SIDE, SIDE }, "float32")
local bytes, part = cuda.random.integers(0, 255, a.size, "int32"), a:slice(1, SIDE // 4):reshape(-1)
local fused = cuda.vectorize(function(x, y) return math.sqrt(x * x + y * y) * 2 end)

local function near(got, want) return math.abs(got - want) <= 0.03 * want end

for _, case in ipairs {
  { "a + b", function() return a + b end, function(r) return near(r:mean(), 1) end },
  { "vectorized sqrt(x*x + y*y) * 2", function() return fused(a, b) end, function(r) return near(r:mean(), 1.53) end },
  { "sum along rows", function() return a:sum(2) end, function(r) return near(r[9], SIDE / 2) end },
  { "sum along columns", function() return a:sum(1) end, function(r) return near(r[9], SIDE / 2) end },
  { "transposed copy", function() return a:transpose():copy() end, function(r) return r[3][77] == a[77][3] end },
  {
    "bincount, 256 bins",
    function() return cuda.bincount(bytes, 0, 255) end,
    function(r) return r:sum() == a.size end,
  },
  { "cumsum", function() return a:reshape(-1):cumsum() end, function(r) return near(r[#r], a.size / 2) end },
  {
    "uniform draws",
    function() return cuda.random.uniform(a.size, "float32") end,
    function(r) return near(r:mean(), 0.5) end,
  },
  {
    "sorted, 2^26 values",
    function() return part:sorted() end,
    function(r) return r:slice(2):ge(r:slice(1, -2)):all() end,
  },
} do
  local name, run, is_right = table.unpack(case)
  assert(is_right(run()), name)
  local ours, copy = measure.medians(9, function() run():free() end, function() a:copy():free() end)
  measure.row(name, ours, "a copy", copy)
end
