-- Usage: lua5.4 tests/one.lua FILE [PATTERN]
-- Runs one test file with LuaUnit on the default device. Every test ends with a check for leaked arrays,
-- and for reports from compute-sanitizer.
-- On the CPU device, one more test compiles with NVRTC every program that the file's tests compiled.
-- If TEST_REQUESTS names a folder, those requests are kept there for tests/other_gpus/kernels.lua.

local folder = arg[0]:match "^(.*)/" or "."
package.path = folder .. "/?.lua;" .. package.path
local lu, t, cuda = require "luaunit", require "support", require "cudalua"
local watch = require "watch"
local Program = t.private "cudalua.toolchain.program"

local start = cuda.clock()
local compiled, try_build = {}, Program.try_build
local function record(program, goal, kernels, variables, image)
  -- The CPU's own loops matter to NVRTC only if there is a translated function in them.
  local is_loop = program.source:find '#include "cpu/' and not program.source:find "struct function"
  local is_cpu_only = t.is_cpu_only or is_loop
  if goal.kind == "cpu" and not image.failure and not program.is_open and not is_cpu_only then
    compiled[#compiled + 1] = { program, kernels, variables }
  end
  return image
end
-- Named like the library's own chunks, so that errors do not take it for the user's code.
Program.try_build = load(
  [[
  local record, try_build = ...
  return function(a, b, c, d) return record(a, b, c, d, try_build(a, b, c, d)) end]],
  "=[cudalua]/spy"
)(record, try_build)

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

-- A GPU would have the same functions in one of its own engines.
local function for_gpu(program)
  local source, count = program.source:gsub('#include "cpu/(%a+%.cuh)"', '#include "%1"')
  if count == 0 or not program.is_generated then return program end
  source = source:gsub("walk<%d+,", "walk<2,"):gsub("map_loops%b<>", "map_runs<int, 1>")
  local twin = Program.generated(source:gsub("::loop_(%a+)%(", "::reduce_%1<int, 1, 1>("), program.options)
  twin.declarations = program.declarations
  return twin
end

local mirror = {}
mirror["test NVRTC compiles the same programs"] = function()
  t.need_nvrtc()
  if os.getenv "TEST_REQUESTS" then require("other_gpus.requests").keep(os.getenv "TEST_REQUESTS", arg[1]) end
  for _, request in ipairs(compiled) do
    local program = for_gpu(request[1])
    local image = try_build(program, { kind = "cuda", architecture = 80, output = "ptx" }, request[2], request[3])
    lu.assertNil(image.failure, image.log .. program.source)
  end
end

local totals = { 0, 0, 0 }
local function run(tests)
  local runner = lu.LuaUnit.new()
  runner:setOutputType "text"
  local run_instances = runner.internalRunSuiteByInstances or runner.runSuiteByInstances
  run_instances(runner, { { arg[1]:match "([^/]*)%.lua$", tests } })
  local result = runner.result
  totals = { totals[1] + result.successCount, totals[2] + result.notSuccessCount, totals[3] + result.skippedCount }
end
run(suite)
-- Under a sanitizer, NVRTC is several times slower, and shows nothing more.
if #compiled > 0 and not t.under_sanitizer then run(mirror) end
t.remove_scratch()
print(("totals: %s in %.0f s"):format(table.concat(totals, " "), cuda.clock() - start))
os.exit(totals[2] == 0, true)
