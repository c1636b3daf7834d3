-- A loop of array expressions that keeps only its last result, beside a Lua heap of 100 MB.

local cuda, measure = require "cudalua", require "measure"

local EXPRESSIONS, SIZE = 10000, cuda.device().kind == "cuda" and 1 << 22 or 1 << 15
local heap = {}
while collectgarbage "count" < 100 << 10 do
  heap[#heap + 1] = { #heap }
end
local a, b, peak = cuda.ones(SIZE, "float32"), cuda.ones(SIZE, "float32"), 0

local function collected()
  local last
  for i = 1, EXPRESSIONS do
    last = a + b
    if i % 97 == 0 then peak = math.max(peak, cuda.device():memory().in_use) end
  end
  assert(last[SIZE] == 2)
end

-- Frees each result `delay` expressions after it was made, with the collector stopped.
local function freed(delay)
  collectgarbage "stop"
  local recent = {}
  for i = 1, EXPRESSIONS do
    local slot = i % delay
    if recent[slot] then recent[slot]:free() end
    recent[slot] = a + b
  end
  for _, result in pairs(recent) do
    assert(result[SIZE] == 2)
    result:free()
  end
  collectgarbage "restart"
end

-- Freeing at once reuses one buffer, which stays in the GPU's cache. Freeing as late as the collector does shows the
-- cost of the collector alone.
local collecting, at_once, as_late = measure.medians(
  7,
  collected,
  function() freed(1) end,
  function() freed(math.max(peak // a.nbytes - 3, 1)) end
)
measure.row("10,000 expressions, collected", collecting, "freed at once", at_once)
measure.row("10,000 expressions, collected", collecting, "freed as late", as_late)
print(("  arrays of %.1f MB; at most %.0f MB in use; %d objects in the heap"):format(a.nbytes / 1e6, peak / 1e6, #heap))
