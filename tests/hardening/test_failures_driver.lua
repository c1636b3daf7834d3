local failures = require "hardening.failures"
local sweep, tests = failures.sweep, {}

for name in pairs(failures.SCENARIOS) do
  tests["each call of the driver fails in " .. name] = function() sweep("driver", name, 25) end
end

tests["each call fails while the driver starts"] = function() sweep("driver", "arrays", 8, nil, true) end

return tests
