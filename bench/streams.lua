-- A pinned copy beside a kernel, and a graph of small kernels beside launching them.

local cuda, measure = require "cudalua", require "measure"
measure.need_gpu "streams"

local step = cuda.jit(function(a, turns)
  local i = cuda.grid(1)
  local x = a[i]
  for _ = 1, turns do
    x = x * 0.5 + 1
  end
  a[i] = x
end)

local host, copied, worked =
  cuda.pinned(1 << 26, "float32"):fill(3), cuda.empty(1 << 26, "float32"), cuda.zeros(1 << 24, "float32")
local copier = cuda.stream()
local function copy()
  local _ <close> = cuda.use(copier)
  copied:assign(host)
end
local function compute() step:forall(#worked)(worked, 8000) end
local copying, computing, both = measure.medians(9, copy, compute, function()
  compute()
  copy()
end)
assert(copied[#copied] == 3 and worked[1] == 2)
measure.row("a pinned copy beside a kernel", both, "the two in turn", copying + computing)

local small = cuda.zeros(32, "float32")
local function hundred()
  for _ = 1, 100 do
    step[{ 1, 32 }](small, 1)
  end
end
local graph = cuda.graph(hundred)
graph:launch()
assert(small[32] == 2)
local launched, replayed = measure.each(9, 50, hundred, function() graph:launch() end)
measure.row("a graph of 100 small kernels", replayed, "launching them", launched)
