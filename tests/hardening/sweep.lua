-- Usage: faults sweep.lua KIND SCENARIO MOST PATH [fresh]
-- Fails each call of a kind in turn, once and then from there on, or MOST calls spread over them all. With "fresh",
-- each trial has a new process, so that what happens only once in a process fails too. A shortage comes once,
-- and must pass unnoticed.
-- luacheck: read globals trial in_child

local kind, name, most, path, is_fresh = ...
local folder = debug.getinfo(1, "S").source:match "^@(.*)/"
local code = ([[local cuda, path, is_real = require "cudalua", %q, %s
local function same(got, want) if got ~= want then error(("WRONG: %%s, not %%s"):format(got, want)) end end
local function computed(...) if is_real then same(...) end end ]]):format(path, not os.getenv "FAKE_DRIVER"):gsub(
  "\n",
  " "
)
-- A run that is cut short before any wait leaves a kernel's fault for the next: the one that a scenario makes on
-- purpose, or the CPU device's lack of stacks. Any other error here still fails the trial.
local TAKE_LATE_FAULT = [[if HAS_RUN then local ok, late = pcall(cuda.synchronize)
if not (ok or late:find "index 5 is out of range" or late:find "memory for the stacks") then error(late, 0) end
end HAS_RUN = true ]]
code = code .. TAKE_LATE_FAULT:gsub("\n", " ") .. dofile(folder .. "/scenarios.lua")[name]

-- What the message must hold for each kind of failure: the cause that was injected, in that library's words.
local CAUSES = {
  driver = { " failed: [^\n]+ %([%w_ ]+, 999%)", "cuBLAS failed: [^\n]+ %([%u_<> %l]+%)", "cu%u+ failed: status 999" },
  compiler = {
    "nvrtc%a+ failed: %a",
    "reading NVRTC's output failed: %a",
    "nvJitLink failed with status 999",
    "failed to say what it supports",
  },
  malloc = { "out of [%a ]*memory", "cannot start a thread", "Cannot allocate memory", "MiB of address space" },
  lua = { "not enough memory" },
}

local function is_clear(outcome)
  if outcome == true or kind == "shortage" then return outcome == true end
  for _, phrase in ipairs(CAUSES[kind]) do
    if outcome:find(phrase) and not outcome:find "WRONG" and not outcome:find "internal error" then return true end
  end
  return false
end

-- Lua tries again after a collection, so failing it once takes two refusals.
local function check(first, mode)
  local last = mode == "once" and first + (kind == "lua" and 1 or 0) or math.maxinteger
  local result = trial(code, kind, first, last, mode ~= "to the end")
  local problem = not is_clear(result.outcome) and "unclear: " .. result.outcome
    or mode ~= "to the end" and result.second ~= true and ("broken by %s: %s"):format(result.outcome, result.second)
    or (result.blocks ~= 0 or result.handles ~= 0)
      and ("%d blocks and %d handles leaked after: %s"):format(result.blocks, result.handles, result.outcome)
  if problem then print(("%s call %d of %s, %s: %s"):format(kind, first, name, mode, problem)) end
  return problem and 1 or 0, result.calls
end

local function count_calls()
  local result = trial(code, kind, math.maxinteger, math.maxinteger, false)
  assert(result.outcome == true, result.outcome)
  return result.calls
end

local calls, problems, faults = is_fresh and in_child(function() return math.min(count_calls(), 255) end), 0, 0
calls = calls or count_calls() and count_calls()
local step = (calls + most - 1) // tonumber(most)
math.randomseed(calls)
for start = 1, calls, math.tointeger(step) do
  local first = start + math.random(0, math.tointeger(step) - 1)
  local lasting = first % 2 == 0 and "from then on" or "to the end"
  for _, mode in ipairs(kind == "shortage" and { "once" } or { "once", lasting }) do
    local status = is_fresh and in_child(function() return (check(first, mode)) end) or check(first, mode)
    if status < 0 then print(("%s call %d of %s, %s: killed"):format(kind, first, name, mode)) end
    problems, faults = problems + math.abs(status), faults + 1
  end
end
print(("%d faults injected, %d problems"):format(faults, problems))
