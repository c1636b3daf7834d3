local failures = require "hardening.failures"
local sweep, tests = failures.sweep, {}

for name in pairs(failures.SCENARIOS) do
  tests["each allocating call of the driver is short of memory once in " .. name] = function()
    sweep("shortage", name, 25)
  end
end

return tests
