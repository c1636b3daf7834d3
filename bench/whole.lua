-- Usage: bench/run whole [-- NAME...]
-- Whole-array code as people type it, beside its peers. A NAME is that of a set, a group or a case, or else a Lua
-- pattern to find in the cases' names.
--
-- A file of whole/cases lists groups, and a group lists cases. A group has a `name`, and `is_compiled` if
-- torch.compile is to run it too. A case has a name, and:
--   inputs     what whole/inputs.lua is to make
--   run        the work, as a function of those arrays
--   writes     true if the work is a write to an input
--   want       the result's element at an index, in plain Lua; whole/verify.lua has the other ways to say it
-- The Python file of the same name has the peers' forms of each case. Their results meet the same check.

local cuda, measure = require "cudalua", require "measure"
local inputs, peers = require "whole.inputs", require "whole.peers"
local report, verify = require "whole.report", require "whole.verify"

-- Each set is reported apart.
local SETS = {
  { name = "gpu", device = "cuda", files = { "chains", "layouts", "reductions", "algorithms" } },
  -- For cases that are written after the tuning.
  { name = "untuned", device = "cuda", files = { "untuned" } },
  { name = "cpu", device = "cpu", files = { "cpu" } },
  { name = "library", device = "cuda", files = { "shapes", "statistics", "numerics" } },
  { name = "cpu library", device = "cpu", files = { "cpu_shapes", "cpu_statistics", "cpu_numerics" } },
}
-- whole/peer.py times its side in the same way.
local ROUNDS, BATCH_SECONDS, MOST_REPEATS, SLOW_SECONDS = 5, 0.005, 2000, 0.05

local function load_cases()
  local cases, is_taken = {}, {}
  for _, set in ipairs(SETS) do
    for _, file in ipairs(set.files) do
      for _, group in ipairs(require("whole.cases." .. file)) do
        for _, case in ipairs(group) do
          case.name, case.set, case.file, case.group = case[1], set, file, group
          assert(not is_taken[case.name], "two cases are named " .. case.name)
          cases[#cases + 1], is_taken[case.name] = case, true
        end
      end
    end
  end
  return cases
end

local function those(cases, test)
  local passed = {}
  for _, case in ipairs(cases) do
    passed[#passed + 1] = test(case) and case or nil
  end
  return passed
end

local function select_cases(cases, names)
  local is_wanted = {}
  for _, name in ipairs(names) do
    local named = those(cases, function(case)
      return name == case.name or name == case.group.name or name == case.set.name
    end)
    if #named == 0 then named = those(cases, function(case) return case.name:find(name) end) end
    if #named == 0 then error(("no set, group or case matches '%s'"):format(name), 0) end
    for _, case in ipairs(named) do
      is_wanted[case] = true
    end
  end
  return those(cases, function(case) return #names == 0 or is_wanted[case] end)
end

-- Returns a function that queues the case's work once, on inputs of its own.
local function runner(case)
  local run, arrays = case.run, { inputs.arrays(case.models) }
  return function() return run(table.unpack(arrays)) end
end

-- A formula may be compiled only when it recurs, so the third run is the one to check.
local function check(case)
  local run = runner(case)
  run()
  run()
  if case.writes then run = runner(case) end
  local shape, samples = verify.sample(case, run())
  verify.check(case, shape, samples)
  case.shape = shape
end

-- Results are left to the collector, as they are in most programs.
local function time(case)
  local run = runner(case)
  local once = measure.medians(3, run)
  local repeats = math.min(math.ceil(BATCH_SECONDS / once), MOST_REPEATS)
  case.seconds = once > SLOW_SECONDS and once or measure.each(ROUNDS, repeats, run)
end

-- Takes each case that has not failed through a step.
local function for_each(cases, step)
  for _, case in ipairs(cases) do
    if not case.failure then
      local is_done, problem = pcall(step, case)
      -- A fault that is still pending would be laid to the next case.
      if not is_done then pcall(cuda.synchronize) end
      case.failure = not is_done and tostring(problem) or nil
      for _, model in ipairs(case.models) do
        model:forget()
      end
      collectgarbage()
    end
  end
  cuda.device():trim()
end

-- The eager peers, and all of them. With no GPU, NumPy runs CuPy's forms.
local function peers_of(set, is_tiny)
  local choice = os.getenv "BENCH_PEERS"
  if choice == "off" then return {}, {} end
  if set.device == "cpu" then return { "NumPy" }, { "NumPy" } end
  local eager = { "PyTorch", is_tiny and "NumPy" or "CuPy" }
  return eager, choice == "eager" and eager or { "torch.compile", table.unpack(eager) }
end

-- Every side compiles at once, while nothing is timed. Then each is timed alone.
local function run_set(set, cases)
  local _ <close> = cuda.use(set.device == "cpu" and "cpu" or cuda.device())
  local start, is_tiny = cuda.clock(), set.device ~= cuda.device().kind
  for _, case in ipairs(cases) do
    case.models, case.peers, case.notes = inputs.models(case.inputs, is_tiny), {}, {}
  end
  local eager_peers, all_peers = peers_of(set, is_tiny)
  local processes <close> = peers.start(all_peers, cuda.device().kind, cases)
  for_each(cases, check)
  peers.await(processes)
  for_each(cases, time)
  peers.time(processes)
  return report(set.name .. (is_tiny and " set, tiny, on the CPU" or " set"), cases, eager_peers, cuda.clock() - start)
end

local selected, is_right = select_cases(load_cases(), arg), true
io.stdout:setvbuf "line"
for _, set in ipairs(SETS) do
  local cases = those(selected, function(case) return case.set == set end)
  if #cases > 0 and #arg == 0 and set.device == "cuda" and cuda.device().kind ~= "cuda" then
    print(set.name .. " set: skipped, because it needs a GPU")
  elseif #cases > 0 then
    is_right = run_set(set, cases) and is_right
  end
end
os.exit(is_right, true)
