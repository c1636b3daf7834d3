--- Compiles a call by running the function's flow graph on compile-time values, which inlines it.
---
--- What is known is worked out here and now, and what is not becomes IR. Tables, closures and metatables are known, so
--- they leave no trace:
---
---     local p = { x = a[i], y = 2 }            %1 = load(a, i)
---     out[i] = p.x * (p.y + 1)                 %2 = mul(%1, 3); store(out, i, %2)
---
--- Blocks are taken in the order of the source. A loop is first compiled with the types that enter it. If other types
--- come back, as when `sum = 0` has a float added, the loop's code is dropped and it is compiled again with both. A
--- mistake counts only if it survives that, since `local best = nil` is nil throughout the first pass.

local cuda_math = require "cudalua.compiler.intrinsics.cuda_math"
local decisions = require "cudalua.compiler.infer.decisions"
local edges = require "cudalua.compiler.infer.edges"
local flow = require "cudalua.compiler.front.flow"
local lessons = require "cudalua.compiler.infer.lessons"
local lists = require "cudalua.compiler.infer.lists"
local steps = require "cudalua.compiler.infer.steps"
local tables = require "cudalua.compiler.infer.tables"
local values = require "cudalua.compiler.infer.values"

local NIL, MOST_DEPTH, LEAST_REENTRIES, MOST_PASSES = values.NIL, 64, 5, 24
local ENDLESS = "is recursive, and a kernel can use recursion only if constants end it within %d calls\n"
  .. "  write it as a loop"
--- In a closure's upvalues: the variable that the closure itself is stored in, as by `local function`.
local ITSELF = { kind = "unusable" }
local REPLACED =
  { kind = "unusable", problem = "is assigned to again, so the function cannot call itself by that name" }

--- A loop's start, in the current pass.
---@class cudalua.Header
---@field blocks integer how many IR blocks came before it
---@field log integer and how many entries of the log
---@field start cudalua.LoopStart

--- What outlasts a call, for when an enclosing loop has the same call compiled again.
---@class cudalua.Memory
---@field loops table<cudalua.FlowBlock, cudalua.Lesson>
---@field calls table<cudalua.Step, table<integer, cudalua.Memory>> by the step, and the call's place among the step's
---@field places table<cudalua.Step, cudalua.Maker>
---@field proto cudalua.Prototype

---@class cudalua.Activation: cudalua.Frame
---@field store cudalua.Store as it was at the call
---@field memory cudalua.Memory
---@field b cudalua.Builder
---@field incoming table<cudalua.FlowBlock|"return"|"mistakes", any[]>
---@field log any[][] the list that each entry of `incoming` was added to, in order
---@field headers table<integer, cudalua.Header>
---@field restart? cudalua.FlowBlock the loop to compile again
---@field calls integer how many Lua functions the current step has called
local Activation = {}
Activation.__index = Activation

---@param key any
---@param entry any
function Activation:record(key, entry)
  local list = self.incoming[key] or {}
  self.incoming[key], self.log[#self.log + 1], list[#list + 1] = list, list, entry
end

--- An upvalue is read only when it is used, so a closure holds a reference to those of a captured function.
---@param index integer
---@param is_lazy boolean
---@return cudalua.Value
function Activation:upvalue(index, is_lazy)
  local value = self.callee.upvalues and self.callee.upvalues[index + 1]
  if value == ITSELF then return self.callee end
  if value and (value.kind ~= "upvalue" or is_lazy) then return value end
  if value then return self.b.captures:upvalue(value.owner, value.number) end
  if not is_lazy then return self.b.captures:upvalue(self.callee, index) end
  self.callee.references = self.callee.references or {}
  self.callee.references[index] = self.callee.references[index]
    or { kind = "upvalue", owner = self.callee, number = index, name = {} }
  return self.callee.references[index]
end

---@param step cudalua.Step
---@return cudalua.Value[]
function Activation:operands(step)
  local operands = {}
  for i, operand in ipairs(step.reads) do
    if type(operand) == "number" then
      operands[i] = self.registers[operand] or NIL
    elseif operand.upvalue then
      operands[i] = self:upvalue(operand.upvalue, step.kind == "closure")
    elseif operand.itself then
      operands[i] = flow.of(self.proto).replaced[step] and REPLACED or ITSELF
    else
      operands[i] = values.literal(self.b, operand.constant)
    end
  end
  return step.spreads and lists.append(operands, self.results) or operands
end

--- Goes to a flow block from the end of the current IR block.
---@param target cudalua.FlowBlock
---@param condition? cudalua.Node known to be `holds` on this path
---@param holds? boolean
function Activation:go(target, condition, holds)
  local b, live = self.b, {}
  for _, register in ipairs(target.live) do
    local value = self.registers[register] or NIL
    live[register] = condition and values.narrow(b, value, condition, holds) or value
  end
  if target.number > self.block.number then return self:record(target, edges.leaving(b, live)) end
  local start = self.headers[target.number].start
  b:enter(b.block)
  if self.restart or edges.go_back(b, start, live, target.live) then return end
  if #start.samples >= MOST_PASSES then
    b:give_up(
      "the types in this loop never settle\n"
        .. "  start each variable with the type that it ends with, and keep linked tables in a list"
    )
  end
  table.insert(start.samples, edges.leaving(b, live))
  self.restart = target
end

---@param step cudalua.Step
---@param value cudalua.Value
---@param following cudalua.FlowBlock
function Activation:branch(step, value, following)
  local b = self.b
  local condition = values.truth(b, value, step.names[1])
  local decided = decisions.decide(b, condition)
  if decided.op == "constant" then
    local known = decided ~= condition and condition or nil
    return self:go(decided.value == step.when and step.target or following, known, decided.value)
  end
  local yes, no = b:branch(decided)
  b.block = step.when and yes or no
  self:go(step.target, condition, step.when)
  b.block = step.when and no or yes
  self:go(following, condition, not step.when)
end

function Activation:run_block()
  local b, block, registers =
    self.b,
    self.block, --[[@as cudalua.FlowBlock]]
    self.registers
  local following = block.successors[#block.successors]
  for _, step in ipairs(block.steps) do
    self.step, self.calls = step, 0
    local operands = self:operands(step)
    if step.kind == "branch" then return self:branch(step, operands[1], following) end
    if step.kind == "return" then return self:record("return", edges.leaving(b, operands)) end
    if step.kind ~= "jump" then
      local results = { steps[step.kind](b, step, operands, self) }
      for register = step.first or 1, step.last or 0 do
        registers[register] = results[register - step.first + 1]
      end
    end
  end
  self:go(following)
end

--- Types only widen from one pass over an outer loop to the next, unless the code asks for them.
---@param block cudalua.FlowBlock a loop's start
---@param is_reached boolean
---@return cudalua.LoopStart
function Activation:loop_start(block, is_reached)
  local b, header = self.b, self.headers[block.number]
  if header then return header.start end
  local lesson = is_reached and not b.asks_number_types and self.memory.loops[block] or nil
  b:spend()
  return {
    samples = { lesson },
    lesson = lesson,
    written = block.written,
    time = b.count,
    births = {},
    outer_store = self.store,
  }
end

--- Joins the paths into a block. False if there are none.
---@param block cudalua.FlowBlock
---@return boolean
function Activation:arrive(block)
  local b, incoming = self.b, self.incoming[block] or {}
  local joined
  self.block, self.step = block, block.steps[1]
  if block.loop_end then
    local start = self:loop_start(block, #incoming > 0)
    self.headers[block.number], start.block = { blocks = #b.blocks, log = #self.log, start = start }, nil
    if #incoming + #start.samples == 0 then return false end
    joined = edges.meet(b, incoming, block.live, start)
    self.memory.loops[block] = lessons.of(start)
  elseif #incoming == 1 then
    edges.resume(b, incoming[1])
    joined = incoming[1].values
  elseif #incoming > 1 then
    joined = edges.meet(b, incoming, block.live)
  else
    return false
  end
  self.registers = {}
  for register, value in pairs(joined) do
    self.registers[register] = value
  end
  return true
end

--- Drops all that was compiled since a loop's start.
---@param block cudalua.FlowBlock
---@param last integer the last block that was compiled
function Activation:rewind(block, last)
  local header, blocks, log = self.headers[block.number], self.b.blocks, self.log
  for i = #blocks, header.blocks + 1, -1 do
    blocks[i] = nil
  end
  for _ = #log, header.log + 1, -1 do
    table.remove(table.remove(log))
  end
  for number = block.number + 1, last do
    self.headers[number] = nil
  end
  self.restart = nil
end

function Activation:run()
  local b, blocks, depth, number = self.b, flow.of(self.proto).blocks, #self.b.frames, 1
  while blocks[number] do
    if self:arrive(blocks[number]) then
      local ok, thrown = xpcall(self.run_block, b.trace, self)
      for i = #b.frames, depth + 1, -1 do
        b.frames[i] = nil
      end
      ---@cast thrown any
      local is_mistake = not ok and b.is_mistake(thrown) and not thrown.is_final
      if is_mistake then
        self:record("mistakes", thrown)
      elseif not ok and not rawequal(thrown, b.STOPPED) then
        error(thrown, 0)
      end
    end
    local restart = self.restart
    if restart then self:rewind(restart, number) end
    number = restart and restart.number or number + 1
  end
end

---@return cudalua.Value[]
function Activation:finish()
  local returns = self.incoming["return"] or {}
  local mistake = (self.incoming.mistakes or {})[1]
  if mistake or #returns == 0 then error(mistake or self.b.STOPPED, 0) end
  if #returns == 1 then
    edges.resume(self.b, returns[1])
    return returns[1].values
  end
  return lists.meet(self.b, returns)
end

--- Recursion is inlined like any other call, so it must end while compiling. One that does not is reported at the first
--- call that repeats. Captured closures of one code are different functions.
---@param b cudalua.Builder
local function refuse_depth(b)
  local active, frames = {}, b.frames
  for depth, frame in ipairs(frames) do
    local key = frame.callee.object or frame.proto
    active[key] = active[key] or {}
    table.insert(active[key], depth)
    if #active[key] == LEAST_REENTRIES then
      local second = active[key][2]
      local name = frames[second].name
      for deeper = #frames, second, -1 do
        frames[deeper] = nil
      end
      b:give_up("%s %s", name and "'" .. name .. "'" or "this function", string.format(ENDLESS, MOST_DEPTH))
    end
  end
  b:give_up("calls are nested more than %d deep", MOST_DEPTH)
end

--- Counts a call that the caller's current step makes, and finds what earlier passes left of it.
---@param caller? cudalua.Activation
---@param proto cudalua.Prototype
---@return cudalua.Memory
local function memory_for(caller, proto)
  local fresh = { loops = {}, calls = {}, places = {}, proto = proto }
  if not (caller and caller.memory) then return fresh end
  local step = caller.step --[[@as cudalua.Step]]
  local known = caller.memory.calls[step] or {}
  caller.memory.calls[step], caller.calls = known, caller.calls + 1
  if (known[caller.calls] or {}).proto ~= proto then known[caller.calls] = fresh end
  return known[caller.calls]
end

---@param b cudalua.Builder
---@param callee cudalua.Value
---@param arguments cudalua.Value[]
---@param name any
---@return cudalua.Value[]
local function call(b, callee, arguments, name)
  callee = values.present(b, callee, name)
  if callee.kind == "intrinsic" then return callee.apply(b, arguments, callee.name) or {} end
  if callee.kind == "dtype" then return { cuda_math.cast(b, callee.dtype, arguments) } end
  if callee.kind ~= "function" then
    local method = tables.metamethod(b, callee, "__call")
    if method and not values.is_table(method) then return call(b, method, lists.append({ callee }, arguments), name) end
    b:fail(
      "attempt to call %s%s",
      values.mention(callee, name),
      callee.kind == "nil" and "\n  check its spelling, and that it is set before the launch" or ""
    )
  end
  if #b.frames > MOST_DEPTH then refuse_depth(b) end
  b:spend()
  local self = setmetatable({
    b = b,
    proto = callee.proto,
    callee = callee,
    name = name,
    memory = memory_for(b.frames[#b.frames] --[[@as cudalua.Activation?]], callee.proto),
    varargs = callee.proto.is_vararg and lists.from(b, arguments, callee.proto.parameters + 1) or nil,
    store = b.store,
    incoming = {},
    log = {},
    headers = {},
  }, Activation)
  local registers = {}
  for i = 1, callee.proto.parameters do
    registers[i - 1] = arguments[i] or NIL
  end
  self:record(flow.of(callee.proto).blocks[1], edges.leaving(b, registers))
  table.insert(b.frames, self)
  self:run()
  local results = self:finish()
  table.remove(b.frames)
  return results
end

return call
