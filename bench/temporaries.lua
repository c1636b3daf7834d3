-- A loop that drops large temporaries: its first turns, while the pool grows, beside later ones.

local cuda, measure = require "cudalua", require "measure"

local TURNS, ROUNDS, SIZE = 30, 5, cuda.device().kind == "cuda" and 1 << 26 or 1 << 20
local a, b = cuda.full(SIZE, 3, "float32"), cuda.full(SIZE, 2, "float32")

local function turn() return (a * b + a) * (a - b) + b end

local function time_turns()
  local start, last = cuda.clock(), nil
  for _ = 1, TURNS do
    last = turn()
  end
  cuda.synchronize()
  local seconds = cuda.clock() - start
  assert(last[SIZE] == 11)
  return seconds / TURNS
end

-- This compiles, so that the first turns do not.
for _ = 1, 3 do
  assert(turn()[1] == 11)
end
local first, later = {}, {}
for round = 1, ROUNDS do
  collectgarbage()
  cuda.device():trim()
  first[round] = time_turns()
  time_turns()
  later[round] = time_turns()
end
table.sort(first)
table.sort(later)
measure.row(
  "dropping temporaries, first 30 turns",
  first[(ROUNDS + 1) // 2],
  "turns 61 to 90",
  later[(ROUNDS + 1) // 2]
)
