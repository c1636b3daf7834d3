-- Random programs of accesses and synchronisation, a kernel that interprets them, and an oracle for their races: full
-- vector clocks, and a comparison of every pair of accesses.

local cuda = require "cudalua"

local BLOCKS, THREADS, STEPS, CELLS = 3, 35, 14, 2
-- The threads of a block that do anything but wait. They are in two warps.
local BUSY = { 1, 2, 3, 4, 33, 34 }
local READ, WRITE, ADD, SHARED = 1, 2, 3, 3
local BARRIER, GRID_BARRIER, RETURN, SYNCWARP, SIGNAL, AWAIT = 7, 8, 9, 10, 11, 12

local programs = {}

local function access(cells, op, at, value)
  if op == READ then return cells[at] end
  if op == WRITE then cells[at] = value end
  if op == ADD then cuda.atomic.add(cells, at, 1) end
  return 0
end

-- The detector keeps other books for each kind of kernel. A kind lists `synchronisations`, as often as they are drawn.
programs.kinds = {
  { name = "barriers", 1, 1, 1, 2, 3 },
  { name = "warps", has_syncwarps = true, 1, 1, 2, 3, 4, 4, 4, 4, 4 },
  { name = "flags", has_syncwarps = true, has_flags = true, 1, 2, 3, 4, 4, 4, 5, 5, 5, 5 },
}

function programs.interpreter(kind)
  local has_syncwarps, has_flags = kind.has_syncwarps, kind.has_flags
  local function interpret(code, global, flags, out)
    local shared, own, sum = cuda.shared_array(CELLS, "int32"), code[cuda.grid(1)], 0
    if cuda.threadIdx.x == 1 then shared:fill(0) end
    cuda.syncthreads()
    for step = 1, STEPS do
      local op, a, b = own[step][1], own[step][2], own[step][3]
      sum = sum + access(global, op, a, b) + access(shared, op - SHARED, a, b)
      if op == BARRIER then cuda.syncthreads() end
      if op == GRID_BARRIER then cuda.syncgrid() end
      if op == RETURN then break end
      if has_syncwarps and op == SYNCWARP then cuda.syncwarp(a) end
      if has_flags and op == SIGNAL then cuda.atomic.store(flags, a, 1) end
      while has_flags and op == AWAIT and cuda.atomic.load(flags, a) == 0 do
        cuda.nanosleep(1)
      end
    end
    out[cuda.grid(1)] = sum
  end
  local kernel = cuda.jit(interpret, { races = true, name = kind.name })[{ BLOCKS, THREADS }]
  local global, out = cuda.zeros(CELLS, "int32"), cuda.zeros(BLOCKS * THREADS, "int64")
  return function(code)
    kernel(cuda.to_device(code, "int64"), global, cuda.zeros(STEPS, "int32"), out)
    cuda.synchronize()
  end
end

local function block_of(thread) return (thread - 1) // THREADS end
local function busy_thread(block) return (block or math.random(0, BLOCKS - 1)) * THREADS + BUSY[math.random(#BUSY)] end

local function joined(clocks)
  local all = {}
  for _, clock in ipairs(clocks) do
    for thread, step in pairs(clock) do
      all[thread] = math.max(all[thread] or 0, step)
    end
  end
  return all
end

-- `knows[step][thread][other]` is the last step of `other` that comes before that step of `thread`.
local Program = {}
Program.__index = Program

-- What the thread passes on at this step.
function Program:past(step, thread) return joined { self.knows[step][thread], { [thread] = step } } end

function Program:meet(step, members, op, operand)
  local clocks = {}
  for i, thread in ipairs(members) do
    clocks[i], self.code[thread][step] = self:past(step, thread), { op, operand or 0, 0 }
  end
  local all = joined(clocks)
  for _, thread in ipairs(members) do
    if not self.ends[thread] then self.knows[step + 1][thread] = all end
  end
end

local function threads_from(first, count)
  local list = {}
  for i = 1, count do
    list[i] = first + i
  end
  return list
end

local synchronisations = {
  function(self, step) self:meet(step, threads_from(math.random(0, BLOCKS - 1) * THREADS, THREADS), BARRIER) end,
  function(self, step)
    if math.random(3) == 1 then self:meet(step, threads_from(0, BLOCKS * THREADS), GRID_BARRIER) end
  end,
  function(self, step)
    local thread = busy_thread()
    self.code[thread][step], self.ends[thread] = { RETURN, 0, 0 }, self.ends[thread] or step
  end,
  function(self, step)
    local first, mask, members = math.random(0, BLOCKS - 1) * THREADS, math.random(15), {}
    for lane = 1, 4 do
      members[#members + 1] = mask >> lane - 1 & 1 == 1 and first + lane or nil
    end
    self:meet(step, members, SYNCWARP, mask)
  end,
  function(self, step)
    local from, to = busy_thread(), busy_thread()
    if from == to or self.ends[from] or self.ends[to] then return end
    self.code[from][step], self.code[to][step] = { SIGNAL, step, 0 }, { AWAIT, step, 0 }
    self.knows[step + 1][to] = joined { self.knows[step][to], self:past(step, from) }
  end,
}

function Program:precedes(a, b)
  return a.thread == b.thread or a.step <= (self.knows[b.step][b.thread][a.thread] or 0)
end

function Program:are_racing(a, b)
  local is_same_place = a.cell == b.cell and a.space == b.space and (a.space == 0 or a.block == b.block)
  local has_write, differ = a.op == WRITE or b.op == WRITE, a.op ~= b.op
  local conflicts = has_write and (differ or a.value ~= b.value) or differ and a.space == SHARED
  return is_same_place and conflicts and not self:precedes(a, b) and not self:precedes(b, a)
end

-- Adds a random access, if it would race with that many others.
function Program:try_access(wanted)
  local thread, step = busy_thread(math.random(2) == 1 and 0 or nil), math.random(STEPS)
  if self.code[thread][step][1] ~= 0 or step > (self.ends[thread] or STEPS) then return false end
  local new = { thread = thread, block = block_of(thread), step = step, cell = math.random(CELLS) }
  new.op = ({ READ, WRITE, WRITE, ADD })[math.random(4)]
  new.space, new.value = math.random(0, 1) * SHARED, math.random(2)
  local races = 0
  for _, other in ipairs(self.accesses) do
    races = races + (self:are_racing(new, other) and 1 or 0)
  end
  if races ~= wanted then return false end
  table.insert(self.accesses, new)
  self.code[thread][step] = { new.op + new.space, new.cell, new.value }
  return true
end

local NOTHING = { 0, 0, 0 }

-- A program with no race.
function programs.new(kind)
  local self = setmetatable({ code = {}, knows = { {} }, ends = {}, accesses = {} }, Program)
  for thread = 1, BLOCKS * THREADS do
    self.code[thread], self.knows[1][thread] = {}, {}
  end
  for step = 1, STEPS do
    self.knows[step + 1] = table.move(self.knows[step], 1, BLOCKS * THREADS, 1, {})
    for _, own in ipairs(self.code) do
      own[step] = NOTHING
    end
    if math.random(4) > 1 then synchronisations[kind[math.random(#kind)]](self, step) end
  end
  for _ = 1, math.random(10, 150) do
    self:try_access(0)
  end
  return self
end

-- Adds an access that races with just one other, which is the hardest to find. False if none comes up.
function Program:spoil()
  for _ = 1, 200 do
    if self:try_access(1) then return true end
  end
  return false
end

return programs
