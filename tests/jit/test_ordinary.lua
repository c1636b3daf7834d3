-- Random programs in ordinary Lua. For each input, a kernel gives the interpreter's answer, or faults on the line of
-- the interpreter's error.
--
-- TEST_SEEDS="1 500" chooses the seeds. TEST_FEATURES="lists maps" keeps to those features of ordinary_grammar.lua, and
-- TEST_FEATURES="-strings" leaves one out. TEST_SHRINK is the seconds to spend on shrinking each failure.

local t, cuda, programs = require "support", require "cudalua", require "ordinary_programs"
local tests = {}

local BATCH, BLOCKS, THREADS, HEAP, UNTOUCHED = 10, 2, 32, 256 << 10, -1
local INPUTS = BLOCKS * THREADS

-- Only even seeds have `scratch`, unless it is asked for, because its option applies to a whole kernel.
local function features_for(seed)
  local wanted, is_left_out = {}, { scratch = seed % 2 == 1 }
  for sign, feature in (os.getenv "TEST_FEATURES" or ""):gmatch "(%-?)(%a+)" do
    local all = " " .. table.concat(programs.FEATURES, " ") .. " "
    assert(all:find(" " .. feature .. " "), ("there is no feature '%s'; there are:%s"):format(feature, all))
    if sign == "-" then
      is_left_out[feature] = true
    else
      table.insert(wanted, feature)
    end
  end
  if wanted[1] then return wanted end
  for _, feature in ipairs(programs.FEATURES) do
    if not is_left_out[feature] then table.insert(wanted, feature) end
  end
  return wanted
end

-- An outcome is text, so that an integer differs from the float of the same value.
local function answer(sum, number)
  return (math.type(number) == "integer" and "%d and %d" or "%d and the float %.17g"):format(sum, number)
end

-- The stack is asked for the line, since not every message has one.
local function error_outcome()
  local level = 2
  while debug.getinfo(level, "S").source ~= "=program" do
    level = level + 1
  end
  return "an error on line " .. debug.getinfo(level, "l").currentline
end

local function interpret(fn, input)
  local ok, sum, number = xpcall(fn, error_outcome, input)
  return ok and answer(sum, number) or sum
end

local function is_error(outcome) return outcome:find "^an error" ~= nil end

local function instantiate(source) return assert(load(source, "=program"))() end

-- Each input has new captures, as each thread has with `scratch`.
local function outcomes_of(source)
  local chunk = assert(load(source, "=program"))
  return t.list(INPUTS, function(input) return interpret(chunk(), input) end)
end

local KERNEL = [[
local cuda, programs = ...
local function run(p, input)
  %s
  return 0, 0
end
return function(p, skipped, integers, floats)
  local input = skipped + cuda.grid(1)
  local sum, number = run(p, input)
  integers[input][1] = sum
  if math.type(number) == "integer" then
    integers[input][2], integers[input][3] = 1, math.tointeger(number)
  else
    integers[input][2], floats[input] = 0, number
  end
end]]

-- One kernel for all the functions, whose first argument chooses among them.
local function kernel_of(functions, needs_scratch)
  local call = "if p == %d then return programs[%d](input) end"
  local calls = t.list(#functions, function(p) return call:format(p, p) end)
  local fn = assert(load(KERNEL:format(table.concat(calls, "\n  ")), "=kernel"))(cuda, functions)
  return cuda.jit(fn, { fma = false, heap = HEAP, scratch = needs_scratch or nil })
end

-- Returns the answers of the threads that finished, by input, and the fault if there was one.
local function launch(kernel, configuration, p, skipped)
  local integers <close> = cuda.full({ INPUTS, 3 }, UNTOUCHED)
  local floats <close> = cuda.zeros(INPUTS)
  kernel[configuration](p, skipped, integers, floats)
  local ok, fault = pcall(cuda.synchronize)
  local answers, reals = {}, floats:to_table()
  for input, row in ipairs(integers:to_table()) do
    if row[2] ~= UNTOUCHED then answers[input] = answer(row[1], row[2] == 1 and row[3] or reals[input]) end
  end
  return answers, not ok and fault or nil
end

-- How one program of a kernel differs from the interpreter, if it does.
local function difference(kernel, p, fn, wanted)
  local answers, first_fault = launch(kernel, { BLOCKS, THREADS }, p, 0)
  local has_error = false
  for input, want in ipairs(wanted) do
    local got, fault = answers[input], nil
    if not got then
      -- A launch reports only its first fault, so a thread that stopped runs again alone.
      fault = select(2, launch(kernel, { 1, 1 }, p, input - 1))
      got = fault and "an error on line " .. (fault:match "^program:(%d+):" or "?") or "no answer among other threads"
    end
    -- A list may grow past the limit on unpacking, which the interpreter does not have.
    local is_past_limit = fault and fault:find "can give at most 32 values"
    if got ~= want and not is_past_limit then
      return ("for input %d, the interpreter gives %s, and the kernel %s\n%s"):format(
        input,
        want,
        got,
        fault or first_fault or ""
      )
    end
    has_error = has_error or is_error(want) or is_past_limit ~= nil
  end
  if has_error ~= (first_fault ~= nil) then return "with all the inputs at once: " .. (first_fault or "no fault") end
  if interpret(fn, 1) ~= wanted[1] then return "the kernel has changed the host's captures" end
end

-- Returns nothing if all agree. Otherwise: "is refused" or "differs", the details, and the program's place if known.
local function find_failure(batch)
  local sources, functions, needs_scratch = {}, {}, false
  for p, program in ipairs(batch) do
    local source, writes_captures = programs.source(program)
    sources[p], functions[p], needs_scratch = source, instantiate(source), needs_scratch or writes_captures
  end
  local kernel <close> = kernel_of(functions, needs_scratch)
  for p, source in ipairs(sources) do
    local ok, problem = pcall(difference, kernel, p, functions[p], outcomes_of(source))
    if not ok then return "is refused", tostring(problem) end
    if problem then return "differs", problem, p end
  end
end

local function numbered(source)
  local line = 0
  return (source:gsub("[^\n]+", function(text)
    line = line + 1
    return ("--[[%2d]] %s"):format(line, text)
  end))
end

-- Shrinks a program that fails alone, and describes what is left.
local function shrunk_report(program, kind, details)
  local deadline = cuda.clock() + tonumber(os.getenv "TEST_SHRINK" or "30")
  programs.shrink(program, function()
    if cuda.clock() > deadline then return false end
    local new_kind, new_details = find_failure { program }
    if new_kind == kind then details = new_details end
    return new_kind == kind
  end)
  return ("%s: %s\n%s"):format(kind, details, numbered(programs.source(program)))
end

-- Describes the first program of a batch that fails, if any does.
local function report(batch)
  local kind, details, place = find_failure(batch)
  if not kind then return nil end
  for p = place or 1, place or #batch do
    local own_kind, own_details = find_failure { batch[p] }
    if own_kind then return ("program %d %s"):format(p, shrunk_report(batch[p], own_kind, own_details)) end
  end
  local source = place and numbered(programs.source(batch[place])) or ""
  return ("program %s %s, but only beside the others: %s\n%s"):format(place or "?", kind, details, source)
end

tests["random programs give the interpreter's answers and errors"] = function()
  local first, last = (os.getenv "TEST_SEEDS" or "1 2"):match "(%d+) (%d+)"
  local failing = {}
  for seed = tonumber(first), tonumber(last) do
    -- If the process crashes, this is all that tells where.
    io.write("\nseed ", seed, " "):flush()
    math.randomseed(seed)
    local features = features_for(seed)
    local problem = report(t.list(BATCH, function() return programs.write(features) end))
    if problem then
      print(problem)
      table.insert(failing, seed)
    end
  end
  t.equal(failing, {}, "these seeds differ from the interpreter")
  t.count("inputs tried", (last - first + 1) * BATCH * INPUTS)
end

tests["only the feature 'errors' raises any, and never for every input"] = function()
  local others = {}
  for _, feature in ipairs(programs.FEATURES) do
    if feature ~= "errors" then table.insert(others, feature) end
  end
  math.randomseed(1)
  for _ = 1, 50 * t.effort do
    local source = programs.source(programs.write(others))
    t.equal(table.concat(outcomes_of(source)):match "an error on line %d+", nil, numbered(source))
  end
  local raising = 0
  for _ = 1, 20 * t.effort do
    local source = programs.source(programs.write { "errors", t.pick(others) })
    local outcomes = outcomes_of(source)
    t.equal(is_error(outcomes[1]), false, numbered(source))
    raising = raising + (table.concat(outcomes):find "an error" and 1 or 0)
  end
  assert(raising >= 5 * t.effort, "too few programs raise an error")
end

tests["shrinking leaves only the statement that matters"] = function()
  local program = { { "sum = 1" }, { "if i > 2 then", { { "sum = 2" }, { "error()" } }, "end" }, { "sum = 3" } }
  programs.shrink(program, function() return is_error(outcomes_of(programs.source(program))[3]) end)
  t.equal(program, { { "error()" } })
end

return tests
