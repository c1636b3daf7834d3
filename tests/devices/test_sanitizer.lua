-- A clean run under compute-sanitizer means something only if an overrun would have been reported.

local t, watch = require "support", require "watch"
local tests = {}

local OVERRUN = [[local cuda = require "cudalua"
  local a, neighbour = cuda.zeros(%d, "int32"), cuda.zeros(1)
  cuda.kernel("__global__ void overrun(int *p, int n) { p[n] = 1; }")[{ 1, 1 }](a, #a)
  pcall(cuda.synchronize)]]

-- The pool would round 100 elements up, and 128 end where the next allocation would start.
tests["memcheck sees a write just past an array, from a script and from the command"] = function()
  if not watch.prefix:find "memcheck" then t.skip "it needs compute-sanitizer's memcheck" end
  local commands = { watch.prefix .. t.quote(arg[-1]), watch.prefix .. t.quote(t.build .. "/cudalua") }
  for _, command in ipairs(commands) do
    for _, count in ipairs { 100, 128 } do
      t.shell(command .. " " .. t.quote(t.write("overrun.lua", OVERRUN:format(count))))
      t.contains(watch.take_reports(), "Invalid __global__ write", "overrun")
    end
  end
end

return tests
