-- Usage: lua5.4 tests/one.lua FILE [PATTERN]
-- Runs one test file with LuaUnit on the default device. Every test ends with a check for leaked arrays,
-- and for reports from compute-sanitizer.
-- If TEST_REQUESTS names a folder, the programs that the tests compile for the CPU are kept there for NVRTC.

local folder = arg[0]:match "^(.*)/" or "."
package.path = folder .. "/?.lua;" .. package.path
local lu, t, cuda = require "luaunit", require "support", require "cudalua"
local watch = require "watch"

local start = cuda.clock()
local requests_folder = os.getenv "TEST_REQUESTS"
if requests_folder then require("other_gpus.requests").start_recording() end

local function bytes_in_use()
  for _ = 1, 3 do
    collectgarbage()
    cuda.synchronize()
  end
  return cuda.device():memory().in_use + cuda.device("cpu"):memory().in_use
end

local suite = {}
for name, test in pairs(dofile(folder .. "/" .. arg[1])) do
  suite["test " .. name] = name:find(arg[2] or "")
      and function()
        local before = bytes_in_use()
        t.is_cpu_only = false
        test()
        cuda.synchronize()
        lu.assertEquals(watch.take_reports(), "", "compute-sanitizer reported on a program that the test ran")
        lu.assertEquals(bytes_in_use(), before, "arrays were leaked")
      end
    or nil
end

local runner = lu.LuaUnit.new()
runner:setOutputType "text"
local run_instances = runner.internalRunSuiteByInstances or runner.runSuiteByInstances
run_instances(runner, { { arg[1]:match "([^/]*)%.lua$", suite } })
local totals = { runner.result.successCount, runner.result.notSuccessCount, runner.result.skippedCount }

if requests_folder then require("other_gpus.requests").keep(requests_folder, arg[1]) end
t.remove_scratch()
print(("totals: %s in %.0f s"):format(table.concat(totals, " "), cuda.clock() - start))
os.exit(totals[2] == 0, true)
