-- A new process's time to its first result, beside one that only creates a CUDA context.

local measure = require "measure"
measure.need_gpu "start"

local FIRST_RESULT = [[
local cuda = require "cudalua"
local a = cuda.zeros(32, "float32")
cuda.jit(function(values) values[cuda.grid(1)] = 42 end)[{ 1, 32 }](a)
print(a[32]) io.flush()]]
local ROUNDS, lua = 5, measure.quote(arg[-1]) .. " -e "
local python = measure.python .. " " .. measure.quote(measure.folder .. "/peers.py") .. " first-"

local commands = {
  context = lua .. measure.quote 'require("bare").create_context() print(42) io.flush()',
  cached = lua .. measure.quote(FIRST_RESULT),
  uncached = "CUDALUA_CACHE=off " .. lua .. measure.quote(FIRST_RESULT),
}
local names = { "context", "cached", "uncached" }
for _, peer in ipairs(os.getenv "BENCH_PEERS" == "off" and {} or { "CuPy", "Numba" }) do
  commands[peer] = python .. peer
  names[#names + 1] = measure.process(commands[peer]) and peer or nil
end

-- Round 0 fills the caches.
local times = {}
for round = 0, ROUNDS do
  for _, name in ipairs(names) do
    times[name] = times[name] or {}
    times[name][math.max(round, 1)] = assert(measure.process(commands[name]))
  end
end
for name, list in pairs(times) do
  table.sort(list)
  times[name] = list[(ROUNDS + 1) // 2]
end
measure.row(
  "first result, cached",
  times.cached,
  "a context",
  times.context,
  { CuPy = times.CuPy, Numba = times.Numba }
)
measure.row("first result, uncached", times.uncached, "a context", times.context)
