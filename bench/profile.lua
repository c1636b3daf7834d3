-- The profiler's kernel times beside cuda.benchmark's, and what profiling adds to a run.

local cuda, measure = require "cudalua", require "measure"
measure.need_gpu "profile"

local step = cuda.jit(function(a, turns)
  local i = cuda.grid(1)
  local x = a[i]
  for _ = 1, turns do
    x = x * 0.5 + 1
  end
  a[i] = x
end)

local a = cuda.zeros(1 << 20, "float32")
local function time_of(turns)
  return cuda.benchmark(function() step:forall(#a)(a, turns) end, { runs = 51 }).median
end
local turn = (time_of(20000) - time_of(10000)) / 10000

for _, wanted in ipairs { 10e-6, 100e-6, 300e-6, 1e-3 } do
  local turns, launches = math.ceil(wanted / turn), math.ceil(0.05 / wanted)
  local function run()
    for _ = 1, launches do
      step:forall(#a)(a, turns)
    end
  end
  local rows
  local plain, profiled = measure.medians(9, run, function() rows = cuda.profile(run) end)
  assert(#rows == 1 and rows[1].count == launches and a[1] == 2)
  local kernel = ("%.0f us"):format(wanted * 1e6)
  measure.row("a kernel of " .. kernel .. ", by the profiler", rows[1].seconds / launches, "benchmark", time_of(turns))
  measure.row(("%d of them, profiled"):format(launches), profiled, "not profiled", plain)
end
