local failures = require "hardening.failures"
local sweep, tests = failures.sweep, {}

for name in pairs(failures.SCENARIOS) do
  tests["Lua's allocations fail in " .. name] = function() sweep("lua", name, 20) end
end

tests["each call of NVRTC and nvJitLink fails"] = function()
  sweep("compiler", "linking", 4, "CUDALUA_CACHE=off")
  sweep("compiler", "arrays", 4, nil, true)
end

return tests
