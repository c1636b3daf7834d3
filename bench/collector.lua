-- A loop of array expressions that keeps only its last result, beside a Lua heap of 100 MB.

local cuda, measure = require "cudalua", require "measure"

local EXPRESSIONS, SIZE = 10000, cuda.device().kind == "cuda" and 1 << 22 or 1 << 15
local heap = {}
while collectgarbage "count" < 100 << 10 do
  heap[#heap + 1] = { #heap }
end
local a, b, peak = cuda.ones(SIZE, "float32"), cuda.ones(SIZE, "float32"), 0

-- The baseline frees each array itself, with the collector stopped, so the difference is the collector's.
local function loop(frees)
  collectgarbage(frees and "stop" or "restart")
  local last = a:copy()
  for i = 1, EXPRESSIONS do
    local result = a + b
    if frees then last:free() end
    last = result
    if i % 97 == 0 then peak = math.max(peak, cuda.device():memory().in_use) end
  end
  assert(last[SIZE] == 2)
  collectgarbage "restart"
end

local freeing, collecting = measure.medians(5, function() loop(true) end, function() loop(false) end)
measure.row("10,000 expressions, collected", collecting, "freed by hand", freeing)
print(("  arrays of %.1f MB; at most %.0f MB in use; %d objects in the heap"):format(a.nbytes / 1e6, peak / 1e6, #heap))
