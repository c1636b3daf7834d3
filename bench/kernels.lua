-- Lua kernels, with their checks on and off, beside the same kernels in CUDA C. Usage: kernels.lua [PAIR...]

local cuda, measure = require "cudalua", require "measure"

local names = #arg > 0 and arg or require "pairs.init"
local is_small = cuda.device().kind ~= "cuda"
local rounds, repeats = is_small and 1 or 5, is_small and 1 or 4

local function lua_kernel(name, pair, checks)
  local options = { name = name, checks = checks }
  for key, value in pairs(pair.options or {}) do
    options[key] = value
  end
  return cuda.jit(pair.lua, options)
end

local function bind(launcher, outputs, inputs)
  local arguments = table.move(inputs, 1, #inputs, #outputs + 1, { table.unpack(outputs) })
  return function() launcher(table.unpack(arguments)) end
end

local function verify(what, pair, launcher, work, wanted)
  local outputs = work.outputs()
  bind(launcher, outputs, work.lua)()
  for i, output in ipairs(outputs) do
    local agrees, reason = pair.compare(output, wanted[i])
    if not agrees then error(("%s, output %d: %s"):format(what, i, reason), 0) end
    output:free()
  end
end

-- Returns the seconds of CUDA C, of Lua with checks and of Lua without. All three are timed on the same outputs.
local function time_pair(name, pair)
  collectgarbage()
  cuda.device():trim()
  cuda.random.seed(1)
  local work = pair.prepare(is_small)
  local native = cuda.kernel(pair.source, { name = name })[work.launch]
  local checked, unchecked = lua_kernel(name, pair, true)[work.launch], lua_kernel(name, pair, false)[work.launch]
  local outputs = work.outputs()
  local run_native = bind(native, outputs, work.c)
  run_native()
  verify("checks on", pair, checked, work, outputs)
  verify("checks off", pair, unchecked, work, outputs)
  return measure.each(rounds, repeats, run_native, bind(checked, outputs, work.lua), bind(unchecked, outputs, work.lua))
end

local peers
local function numba_time(name, pair)
  if is_small or not pair.has_peer then return "" end
  peers = peers or measure.peers "kernels"
  return peers[name].Numba and "Numba " .. measure.duration(peers[name].Numba) or ""
end

local function row(...) print((("%-20s %10s  %-26s %-26s %s"):format(...):gsub(" +$", ""))) end

local function ratio(value, note) return ("%5.2f x %s"):format(value, note and "(" .. note .. ")" or "") end

local on, off = {}, {}

local function report(name)
  local pair = require("pairs." .. name)
  local native, checked, unchecked = time_pair(name, pair)
  on[#on + 1], off[#off + 1] = { name = name, ratio = checked / native }, { name = name, ratio = unchecked / native }
  row(
    name,
    measure.duration(native),
    ratio(checked / native, measure.duration(checked)),
    ratio(unchecked / native, measure.duration(unchecked)),
    numba_time(name, pair)
  )
end

local function geometric_mean(results)
  local logarithms = 0
  for _, result in ipairs(results) do
    logarithms = logarithms + math.log(result.ratio)
  end
  return ratio(math.exp(logarithms / #results))
end

local function worst(results)
  table.sort(results, function(a, b) return a.ratio > b.ratio end)
  return ratio(results[1].ratio, results[1].name)
end

if is_small then print "kernels: with no GPU the sizes are tiny, so results are checked but times mean little" end
row("kernel", "CUDA C", "Lua, checks on", "Lua, checks off", "")
local failures = 0
for _, name in ipairs(names) do
  local succeeded, problem = pcall(report, name)
  if not succeeded then
    failures = failures + 1
    print(("%-20s FAILED: %s"):format(name, problem))
  end
  io.stdout:flush()
end
if #on > 0 then
  row(("geometric mean of %d"):format(#on), "", geometric_mean(on), geometric_mean(off), "")
  row("worst", "", worst(on), worst(off), "")
end
if failures > 0 then
  print(("%d of %d pairs failed"):format(failures, #names))
  os.exit(1)
end
