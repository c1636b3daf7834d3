local failures = require "hardening.failures"
local sweep, tests = failures.sweep, {}

for name in pairs(failures.SCENARIOS) do
  tests["each of our allocations fails in " .. name] = function()
    sweep("malloc", name, name == "linking" and 2 or 10)
  end
end

tests["each allocation fails while threads start"] = function() sweep("malloc", "cuda_c", 4, nil, true) end

tests["each of the race detector's allocations fails"] = function()
  if require("support").on_gpu then require("support").skip "the race detector runs on the CPU device" end
  sweep("malloc", "races", 40)
end

return tests
