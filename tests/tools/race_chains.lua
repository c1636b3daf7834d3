-- Random programs in which hundreds of threads hand on what they know through a few counters, or through many, and an
-- oracle for them: full vector clocks. The threads take turns through linked code, which the detector does not see, so
-- the order at each counter is known beforehand. The tickets that they draw confirm it.

local cuda = require "cudalua"

local BLOCKS, BLOCK, STEPS = 30, 10, 12
local THREADS = BLOCKS * BLOCK
local WRITE, READ, FENCE, DRAW = 1, 2, 3, 4

local chains = {}

local source = 'extern "C" __device__ int add_unseen(int *to, int n) { return atomicAdd(to, n); }'
local add_unseen = cuda.declare_device("add_unseen", "int32(int32*, int32)", { link = { source = source } })

local function interpret(code, cells, counters, turn, out)
  local i = cuda.grid(1)
  -- The second element stays 0. A loop that polls it ends if another thread faults.
  repeat until add_unseen(turn, 0) + cuda.atomic.add(turn, 2, 0) == i - 1
  for step = 1, STEPS do
    local op, at = code[i][step][1], code[i][step][2]
    if op == WRITE then cells[at] = 1 end
    if op == READ then out[i][step] = cells[at] end
    if op == FENCE then cuda.threadfence() end
    if op == DRAW then out[i][step] = cuda.atomic.add(counters, at, 1) end
  end
  add_unseen(turn, 1)
end

local function cell_of(thread, step) return (thread - 1) * STEPS + step end

-- A clock gives, for each thread, the last of its steps that it covers.
local function joined(a, b)
  local all = table.move(a, 1, THREADS, 1, {})
  for thread = 1, THREADS do
    all[thread] = math.max(all[thread] or 0, b[thread] or 0)
  end
  return all
end

local Chain = {}
Chain.__index = Chain

-- A cell that an earlier thread wrote, and which the clock covers or does not. It prefers a thread's last covered
-- write or its first uncovered one.
function Chain:pick_cell(thread, clock, is_covered)
  for _ = 1, thread > 1 and 30 or 0 do
    local other = math.random(2) == 1 and math.random(thread - 1) or math.max(thread - math.random(20), 1)
    local known = clock[other] or 0
    for step = is_covered and known or known + 1, is_covered and 1 or STEPS, is_covered and -1 or 1 do
      if self.code[other][step][1] == WRITE then return cell_of(other, step) end
    end
  end
end

function Chain:add_thread(thread)
  local code, out, clock, released = {}, {}, {}, nil
  self.code[thread], self.out[thread] = code, out
  for step = 1, STEPS do
    local op, at = math.random(4), 0
    out[step] = 0
    if op == WRITE then
      at = cell_of(thread, step)
    elseif op == READ then
      at, out[step] = self:pick_cell(thread, clock, true), 1
      if not at then op, at, out[step] = 0, 0, 0 end
      table.insert(self.reads, { thread = thread, step = step, clock = clock })
    elseif op == FENCE then
      released = joined(clock, { [thread] = step })
    else
      at = math.random(#self.counts)
      out[step], self.counts[at] = self.counts[at], self.counts[at] + 1
      self.published[at] = joined(self.published[at] or {}, released or {})
      clock = joined(clock, self.published[at])
    end
    code[step] = { op, at }
  end
end

-- A program with no race, and in `out` what it must give.
function chains.new(counter_count)
  local self = setmetatable({ code = {}, out = {}, reads = {}, counts = {}, published = {} }, Chain)
  for i = 1, counter_count do
    self.counts[i] = 0
  end
  for thread = 1, THREADS do
    self:add_thread(thread)
  end
  return self
end

local kernel

-- With `change`, the code is run with that one step replaced.
function Chain:run(change)
  kernel = kernel or cuda.jit(interpret, { races = true })
  local code, out = cuda.to_device(self.code, "int32"), cuda.zeros({ THREADS, STEPS }, "int32")
  if change then code[change.thread][change.step]:assign(cuda.to_device({ READ, change.cell }, "int32")) end
  local cells, counters = cuda.zeros(THREADS * STEPS, "int32"), cuda.zeros(#self.counts, "int32")
  kernel[{ BLOCKS, BLOCK }](code, cells, counters, cuda.zeros(2, "int32"), out)
  return out:to_table()
end

local function name_of(thread)
  return ("block (%d, 1, 1), thread (%d, 1, 1)"):format((thread - 1) // BLOCK + 1, (thread - 1) % BLOCK + 1)
end

-- A change that makes one read race with one write, and how a report names the two.
function Chain:find_race()
  while true do
    local read = self.reads[math.random(#self.reads)]
    local cell = self:pick_cell(read.thread, read.clock, false)
    if cell then
      local change = { thread = read.thread, step = read.step, cell = cell }
      return change, name_of(read.thread) .. " reads", name_of((cell - 1) // STEPS + 1) .. " writes"
    end
  end
end

return chains
