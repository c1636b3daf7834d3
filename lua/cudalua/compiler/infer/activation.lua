--- Runs one call's flow graph on compile-time values.
---
--- Blocks are taken in the order of the source. A loop is first compiled with the types that enter it. If other types
--- come back, as when `sum = 0` has a float added, the loop's code is dropped and it is compiled again with both. A
--- mistake counts only if it survives that, since `local best = nil` is nil throughout the first pass.
---
--- Deep in a nest, that would have each level compile all below it again. So a first pass there only leaves a lesson
--- (infer/lessons.lua), and has the loop around it compiled again, whose first pass may do the same.
---
--- A loop that is unrolled has no start of its own: its blocks are simply taken again, while its control is constant.

local cells = require "cudalua.compiler.infer.cells"
local decisions = require "cudalua.compiler.infer.decisions"
local edges = require "cudalua.compiler.infer.edges"
local escapes = require "cudalua.compiler.infer.escapes"
local flow = require "cudalua.compiler.front.flow"
local heap = require "cudalua.compiler.infer.heap"
local lessons = require "cudalua.compiler.infer.lessons"
local lists = require "cudalua.compiler.infer.lists"
local loops = require "cudalua.compiler.infer.loops"
local memories = require "cudalua.compiler.infer.memories"
local steps = require "cudalua.compiler.infer.steps"
local store = require "cudalua.compiler.infer.store"
local unions = require "cudalua.compiler.infer.unions"
local values = require "cudalua.compiler.infer.values"
local variables = require "cudalua.compiler.infer.variables"

local NIL, MOST_PASSES, MOST_UNROLLED_TURNS, MOST_UNROLLED_NODES = values.NIL, 40, 256, 30000
--- A loop inside fewer than this many others is compiled again at once, since those often need no second pass.
local DEEP_NEST = 2

--- A loop's start, in the current pass.
---@class cudalua.Header
---@field blocks integer how many IR blocks came before it
---@field log integer and how many entries of the log
---@field start cudalua.LoopStart

---@class cudalua.Activation: cudalua.Frame
---@field store cudalua.Store as it was at the call
---@field own_memory cudalua.Memory
---@field memory cudalua.Memory that, or the one of an unrolled turn
---@field b cudalua.Builder
---@field incoming table<cudalua.FlowBlock|cudalua.Loop|"return"|"mistakes", any[]>
---@field log any[][] the list that each entry of `incoming` was added to, in order
---@field headers table<integer, cudalua.Header>
---@field loops cudalua.Loop[] those that the current block is in, outermost first
---@field restart? cudalua.FlowBlock the loop to compile again
---@field calls table<cudalua.Prototype, integer> how often the current step has called each
---@field doubt? cudalua.Doubt the builder's, at the start of the current step
---@field time integer the builder's count at the call
---@field mark? cudalua.Node see infer/heap.lua
---@field is_tail? boolean its results are its caller's
---@field signature? string see infer/routines.lua
local Activation = {}
Activation.__index = Activation

---@param key any
---@param entry any
function Activation:record(key, entry)
  local list = self.incoming[key] or {}
  self.incoming[key], self.log[#self.log + 1], list[#list + 1] = list, list, entry
end

---@param block cudalua.FlowBlock
---@return cudalua.Loop?
function Activation:loop_at(block)
  for _, loop in ipairs(self.loops) do
    if loop.block == block then return loop end
  end
end

--- Leaves a loop's next pass to that of the loop around it. False if it must be made at once.
---@param loop cudalua.Loop
---@return boolean
function Activation:postpone(loop)
  if not loop.is_new or self.b.asks_number_types then return false end
  local around = {}
  for _, other in ipairs(escapes.loops(self.b)) do
    if other.time < loop.time and not other.is_unrolled then table.insert(around, other) end
  end
  if #around < DEEP_NEST then return false end
  around[1].is_stale = true
  return true
end

--- Jumps to the start of a loop that is not unrolled, or has it compiled again.
---@param loop cudalua.Loop
---@param live table<integer, cudalua.Value>
function Activation:go_back(loop, live)
  local b, target = self.b, loop.block
  local start = self.headers[target.number].start
  if self.restart then return end
  if loop.mark and start.block then
    local living = {}
    for i, register in ipairs(target.live) do
      living[i] = live[register]
    end
    heap.release(b, loop.mark, living, start.store)
  end
  if edges.go_back(b, start, live, target.live) then return end
  if start.block and self:postpone(loop) then return lessons.amend(loop.memory.lessons[target], start, live) end
  if #start.samples >= MOST_PASSES then
    b:give_up "the types in this loop never settle\n  start each variable with the type that it ends with"
  end
  table.insert(start.samples, edges.leaving(b, live))
  self.restart = target
end

--- Goes to a flow block from the end of the current IR block.
---@param target cudalua.FlowBlock
---@param condition? cudalua.Node known to be `holds` on this path
---@param holds? boolean
function Activation:go(target, condition, holds)
  local b, live, before, doubt = self.b, {}, self.b.store, self.b.doubt
  for _, register in ipairs(target.live) do
    local held = self.registers[register] or NIL
    local may_narrow = held.type == "bool" or held.present or held.tag
    local value = condition and may_narrow and unions.narrow(b, held, condition, holds) or held
    if value ~= held and (held.inner or held).kind == "union" and value ~= held.inner then
      b.doubt = edges.doubt(doubt)
    end
    if target.shared[register] and not self.block.shared_at_end[register] then
      value = cells.new(b, store.maker(b, target.number << 8 | register), value)
    end
    live[register] = value
  end
  local loop = target.number <= self.block.number and self:loop_at(target)
  if loop and not loop.is_unrolled then
    self:go_back(loop, live)
  else
    self:record(loop or target, edges.leaving(b, live))
  end
  b.store, b.doubt = before, doubt
end

---@param step cudalua.Step
---@param value cudalua.Value
---@param following cudalua.FlowBlock
function Activation:branch(step, value, following)
  local b = self.b
  local condition = unions.truth(b, value, step.names[1])
  local decided = decisions.decide(b, condition)
  if decided.op == "constant" then
    b.decided = b.decided + 1
    local known = decided ~= condition and condition or nil
    return self:go(decided.value == step.when and step.target or following, known, decided.value)
  end
  local yes, no = b:branch(decided)
  b:enter(step.when and yes or no)
  self:go(step.target, condition, step.when)
  b:enter(step.when and no or yes)
  self:go(following, condition, not step.when)
end

function Activation:run_block()
  local b = self.b
  local block = self.block --[[@as cudalua.FlowBlock]]
  local following = block.successors[#block.successors]
  for _, step in ipairs(block.steps) do
    self.step, self.calls, self.doubt = step, {}, b.doubt
    local operands = variables.read(b, self, step)
    if step.kind == "branch" then return self:branch(step, operands[1], following) end
    if step.kind == "return" then return self:record("return", edges.leaving(b, operands)) end
    if step.kind ~= "jump" then variables.write(b, self, step, steps[step.kind](b, step, operands, self) or {}) end
  end
  self:go(following)
end

--- Brings `loops` up to date for a block, and gives the loop that it starts.
---@param block cudalua.FlowBlock
---@return cudalua.Loop?
function Activation:enter_loops(block)
  for i = #self.loops, 1, -1 do
    local header = self.loops[i].block
    if block.number < header.number or block.number > header.loop_end then
      self.memory = table.remove(self.loops, i).memory
    end
  end
  if block.loop_end and not self:loop_at(block) then
    self.b:spend()
    table.insert(self.loops, { block = block, memory = self.memory, time = self.b.count, turn = 0 })
  end
  return block.loop_end and self:loop_at(block)
end

--- Is the turn that starts here to be unrolled? It then has a memory of its own.
---@param loop cudalua.Loop
---@param incoming cudalua.Edge[]
---@return boolean
function Activation:unrolls(loop, incoming)
  local b, wish = self.b, loop.memory.unrolled[loop.block]
  if self.headers[loop.block.number] then return false end
  local turns, needs_unrolling = loops.turns(loop.block, incoming)
  if loop.turn == 0 then loop.turns = turns end
  loop.is_unrolled = turns and (wish or needs_unrolling and wish ~= false) and loop.turn < MOST_UNROLLED_TURNS
  if loop.is_unrolled and b.count - loop.time > MOST_UNROLLED_NODES then
    loop.memory.unrolled[loop.block], loop.is_unrolled = false, false
    b:learn()
  end
  if not loop.is_unrolled and loop.turn > 0 then loop.turns = nil end
  loop.turn = loop.turn + 1
  self.memory = loop.is_unrolled and memories.of_turn(loop) or loop.memory
  return loop.is_unrolled or false
end

--- Joins the paths into the start of a loop that is not unrolled.
---@param loop cudalua.Loop
---@param incoming cudalua.Edge[]
---@return table<integer, cudalua.Value>?
function Activation:start_loop(loop, incoming)
  local b, block = self.b, loop.block
  local header, learnt = self.headers[block.number], loop.memory.lessons[block]
  loop.is_new, loop.is_stale = not learnt or learnt.pass ~= b.pass and not learnt.is_lasting, false
  local lesson = learnt and #incoming > 0 and lessons.applies(b, learnt) and learnt or nil
  b:spend()
  local start = header and header.start
    or {
      samples = { lesson, lesson and lesson.tables },
      lesson = lesson,
      written = block.written,
      time = b.count,
      births = {},
      outer_store = self.store,
    }
  self.headers[block.number], start.block, loop.mark = { blocks = #b.blocks, log = #self.log, start = start }, nil, nil
  if #incoming + #start.samples == 0 then return nil end
  local joined = edges.meet(b, incoming, block.live, start)
  loop.memory.lessons[block] = lessons.of(b, start)
  if loop.memory.scopes[block] and not block.has_side_entry then loop.mark = heap.mark(b) end
  return joined
end

--- Joins the paths into a block, and runs it.
---@param block cudalua.FlowBlock
function Activation:visit(block)
  local b, incoming, loop = self.b, self.incoming[block] or {}, self:enter_loops(block)
  local joined
  self.block, self.step = block, block.steps[1]
  if loop and not self:unrolls(loop, incoming) then
    joined = self:start_loop(loop, incoming)
  elseif #incoming == 1 then
    edges.resume(b, incoming[1])
    joined = incoming[1].values
  elseif #incoming > 1 then
    joined = edges.meet(b, incoming, block.live)
  end
  if not joined then return end
  self.registers = {}
  for register, value in pairs(joined) do
    self.registers[register] = value
  end
  self:run_block()
end

--- Drops all that was compiled since a loop's start.
---@param block cudalua.FlowBlock
---@param last integer the last block that was compiled
function Activation:rewind(block, last)
  local header, blocks = self.headers[block.number], self.b.blocks
  for i = #blocks, header.blocks + 1, -1 do
    blocks[i] = nil
  end
  for _ = #self.log, header.log + 1, -1 do
    table.remove(table.remove(self.log))
  end
  for number = block.number + 1, last do
    self.headers[number] = nil
  end
  self.restart = nil
end

--- The start of a loop that ends with a block, and must be compiled again for the sake of one inside it.
---@param number integer
---@return cudalua.FlowBlock?
function Activation:stale_loop(number)
  for i = #self.loops, 1, -1 do
    local loop = self.loops[i]
    if loop.block.loop_end > number then return nil end
    if loop.is_stale and not self:postpone(loop) then return loop.block end
  end
end

--- The block to take after one.
---@param number integer
---@return integer
function Activation:after(number)
  local restart = self.restart or self:stale_loop(number)
  if restart then
    self:rewind(restart, number)
    return restart.number
  end
  for i = #self.loops, 1, -1 do
    local loop = self.loops[i]
    if loop.block.loop_end == number and (self.incoming[loop] or {})[1] then
      for within = loop.block.number, number do
        self.incoming[flow.of(self.proto).blocks[within]], self.headers[within] = nil, nil
      end
      self.incoming[loop.block], self.incoming[loop] = self.incoming[loop], nil
      return loop.block.number
    end
  end
  return number + 1
end

function Activation:run()
  local b, blocks, number = self.b, flow.of(self.proto).blocks, 1
  while blocks[number] do
    local ok, mistake = b:try(self.visit, self, blocks[number])
    if not ok and mistake and not (b.doubt and b:defer(mistake)) then self:record("mistakes", mistake) end
    number = self:after(number)
  end
  self.loops, self.memory = {}, self.own_memory
end

--- Is this a function from another file than the kernel's, with a way to return? A library has paths for what this
--- kernel never gives it, and its user cannot take those out.
---@return boolean
function Activation:is_forgiven()
  local frames = self.b:user_frames()
  local is_foreign = not self.proto.is_library and self.proto.path ~= frames[#frames].proto.path
  return is_foreign and (self.incoming["return"] or {})[1] ~= nil
end

--- A mistake becomes the caller's, whose next pass over a loop may mend it. Meanwhile the other paths go on, since what
--- they teach may do so too.
---@param caller? cudalua.Activation
---@return cudalua.List
function Activation:finish(caller)
  local b = self.b
  for _, mistake in ipairs(self.incoming.mistakes or {}) do
    if not (self:is_forgiven() and b:defer(mistake)) then
      if self.routine then
        b.late_mistake = b.late_mistake or mistake
      elseif caller and caller.record then
        caller:record("mistakes", mistake)
      else
        error(mistake, 0)
      end
    end
  end
  local results = lists.meet(b, self.incoming["return"] or {})
  if self.mark then heap.release(b, self.mark, results, self.store) end
  return results
end

--- Inlines a call of a Lua function.
---@param b cudalua.Builder
---@param frame table its callee, name and memory, and perhaps its routine, signature and `is_tail`
---@param arguments cudalua.List
---@return cudalua.List
return function(b, frame, arguments)
  local self, proto, registers = setmetatable(frame, Activation), frame.callee.proto, {}
  b:spend()
  self.b, self.proto, self.own_memory, self.store, self.time = b, proto, self.memory, b.store, b.count
  self.incoming, self.log, self.headers, self.loops = {}, {}, {}, {}
  self.varargs = proto.is_vararg and lists.from(b, arguments, proto.parameters + 1) or nil
  self.mark = self.memory.scopes.call and heap.mark(b) or nil
  table.insert(b.frames, self)
  local first = flow.of(proto).blocks[1]
  for register = 0, proto.parameters - 1 do
    registers[register] = arguments[register + 1] or NIL
    if first.shared[register] then registers[register] = cells.new(b, store.maker(b, register), registers[register]) end
  end
  self:record(first, edges.leaving(b, registers))
  self:run()
  local results = self:finish(b.frames[#b.frames - 1] --[[@as cudalua.Activation?]])
  table.remove(b.frames)
  return results
end
