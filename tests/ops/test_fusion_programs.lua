-- Random programs must see the same bits with fusion on and off. TEST_SEEDS="FIRST LAST" chooses them.

local t = require "support"
local tests = {}

local function by_seed(first, last, fusion, ...)
  local output = t.run_file(t.root .. "/tests/fusion_programs.lua", { CUDALUA_FUSION = fusion }, first, last, ...)
  assert(output:find "\ndone\n$", output:sub(-2000))
  local seen = {}
  for seed, text in (output .. "seed"):gsub("\nseed", "\n;seed"):gmatch "seed (%d+)\n([^;]*)" do
    seen[tonumber(seed)] = text
  end
  return seen
end

local function compare(count, way, ...)
  local first, last = (os.getenv "TEST_SEEDS" or "1 " .. count * t.effort):match "(%d+) (%d+)"
  local off, on = by_seed(first, last, "off", way, ...), by_seed(first, last, "on", way, ...)
  for seed = tonumber(first), tonumber(last) do
    assert(#off[seed] > 1000, "too little was seen")
    assert(on[seed] == off[seed], ("seed %d differs when run %s"):format(seed, way))
  end
  t.count("random programs gave the same bits with fusion on and off", last - first + 1)
end

-- This way compiles few kernels, and so can try many writes, frees, streams and graphs.
tests["pending results keep their values"] = function() compare(t.under_sanitizer and 10 or 200, "stepwise") end

tests["fused kernels give the bits of their steps"] = function() compare(t.on_gpu and 5 or 1, "fused") end

tests["so do the reductions that a GPU leaves pending"] = function()
  if t.on_gpu then t.skip "the other tests here show it" end
  compare(t.under_sanitizer and 5 or 50, "stepwise", "gpu")
end

return tests
