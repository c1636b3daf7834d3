-- A new process's time to its first result, beside one that only creates a CUDA context.

local cuda, measure = require "cudalua", require "measure"
measure.need_gpu "start"

local FIRST_RESULT = [[
local cuda = require "cudalua"
local a = cuda.zeros(32, "float32")
cuda.jit(function(values) values[cuda.grid(1)] = 42 end)[{ 1, 32 }](a)
print(a[32]) io.flush()]]
local ROUNDS, lua = 7, measure.quote(arg[-1]) .. " -e "
local python = "python3 " .. measure.quote(measure.folder .. "/peers.py") .. " first-"

-- The seconds until the command prints its result, which must be right.
local function time(command)
  local start = cuda.clock()
  local pipe <close> = assert(io.popen(command))
  return tonumber(pipe:read "l" or "") == 42 and cuda.clock() - start or nil
end

local commands = {
  lua .. measure.quote 'require("bare").create_context() print(42) io.flush()',
  lua .. measure.quote(FIRST_RESULT),
  "CUDALUA_CACHE=off " .. lua .. measure.quote(FIRST_RESULT),
}
local times, peers = { {}, {}, {} }, {}
for round = 0, ROUNDS do
  for i, command in ipairs(commands) do
    times[i][math.max(round, 1)] = assert(time(command))
  end
end
for i, list in ipairs(times) do
  table.sort(list)
  times[i] = list[(ROUNDS + 1) // 2]
end
for _, peer in ipairs(os.getenv "BENCH_PEERS" == "off" and {} or { "CuPy", "Numba" }) do
  peers[peer] = time(python .. peer) and time(python .. peer)
end
measure.row("first result, cached", times[2], "a context", times[1], 1.15, peers)
measure.row("first result, uncached", times[3], "a context", times[1], 1.6)
