-- A loop of array expressions that keeps only its last result, beside a Lua heap of 100 MB.

local cuda, measure = require "cudalua", require "measure"

local EXPRESSIONS, SIZE = 10000, cuda.device().kind == "cuda" and 1 << 22 or 1 << 15
local heap = {}
while collectgarbage "count" < 100 << 10 do
  heap[#heap + 1] = { #heap }
end
local a, b, peak = cuda.ones(SIZE, "float32"), cuda.ones(SIZE, "float32"), 0

-- The baseline frees each array itself, with the collector stopped, so the difference is the collector's.
-- It keeps as many results as the collector lets pile up, since two buffers alone would stay in the GPU's cache.
local function loop(frees)
  collectgarbage(frees and "stop" or "restart")
  local last, recent = a, {}
  for i = 1, EXPRESSIONS do
    last = a + b
    if frees then
      local slot = i % math.max(peak // a.nbytes - 3, 1)
      if recent[slot] then recent[slot]:free() end
      recent[slot] = last
    elseif i % 97 == 0 then
      peak = math.max(peak, cuda.device():memory().in_use)
    end
  end
  assert(last[SIZE] == 2)
  for _, result in pairs(recent) do
    result:free()
  end
  collectgarbage "restart"
end

local collecting, freeing = measure.medians(7, function() loop(false) end, function() loop(true) end)
measure.row("10,000 expressions, collected", collecting, "freed by hand", freeing)
print(("  arrays of %.1f MB; at most %.0f MB in use; %d objects in the heap"):format(a.nbytes / 1e6, peak / 1e6, #heap))
