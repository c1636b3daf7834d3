local t = require "support"
local tests = {}

for seed = 1, 2 do
  tests["random calls give results or clear errors, with collector mode " .. seed] = function()
    local count = 6000 * t.effort
    local output, status =
      t.run_file(t.root .. "/tests/hardening/calls.lua", { LUA_PATH_5_4 = package.path }, seed, count)
    -- A fault that is pending at the end is reported as the state closes.
    t.equal({ output:gsub("cudalua: .-thread %b()\n", ""):sub(1, 3000), status }, { "done\n", 0 })
    t.count("inputs tried", count)
  end
end

return tests
