-- Whole-array work at ten times the size: how its time and its peak memory grow.

local cuda, measure, work = require "cudalua", require "measure", require "work"
measure.need_gpu "scaling"

local device = cuda.device()
if device:memory().free < 70e9 then return print "scaling: skipped, because it needs 70 GB of GPU memory" end

-- With an empty pool, the memory that the pool holds after a run is the most that the run had at once.
local function run(rows)
  local results = {}
  for i, case in ipairs(work(rows)) do
    local seconds = measure.case(case, 3, 2)
    collectgarbage()
    device:trim()
    local before, result = device:memory().in_use, case[2]()
    cuda.synchronize()
    local memory = device:memory()
    results[i] = { name = case[1], seconds = seconds, bytes = memory.in_use + memory.pooled - before }
    if not math.type(result) then result:free() end
    device:trim()
  end
  return results
end

local small = run(16384)
collectgarbage()
for i, large in ipairs(run(163840)) do
  local memory = ("%-20s memory x %4.1f"):format(large.name, large.bytes / small[i].bytes)
  measure.row(memory, large.seconds, "a tenth the size", small[i].seconds)
end
