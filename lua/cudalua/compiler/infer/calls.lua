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

local decisions = require "cudalua.compiler.infer.decisions"
local edges = require "cudalua.compiler.infer.edges"
local flow = require "cudalua.compiler.front.flow"
local numeric = require "cudalua.compiler.intrinsics.numeric"
local steps = require "cudalua.compiler.infer.steps"
local tables = require "cudalua.compiler.infer.tables"
local values = require "cudalua.compiler.infer.values"

local NIL, MOST_DEPTH, MOST_REENTRIES, MOST_PASSES = values.NIL, 64, 4, 24
local ITSELF = { kind = "unusable", problem = "is recursive, and a kernel cannot use recursion\n  write it as a loop" }

--- A loop's start, in the current pass.
---@class cudalua.Header
---@field blocks integer how many IR blocks came before it
---@field log integer and how many entries of the log
---@field samples table<integer, cudalua.Value>[]
---@field block? cudalua.Block nil if nothing has reached it
---@field values? table<integer, cudalua.Value>

---@class cudalua.Activation: cudalua.Frame
---@field b cudalua.Builder
---@field incoming table<cudalua.FlowBlock|"return"|"mistakes", any[]>
---@field log any[][] the list that each entry of `incoming` was added to, in order
---@field headers table<integer, cudalua.Header>
---@field restart? cudalua.FlowBlock the loop to compile again
---@field has_called? boolean the current step has called a Lua function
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
    else
      operands[i] = operand.itself and ITSELF or values.literal(self.b, operand.constant)
    end
  end
  if step.spreads then table.move(self.results, 1, #self.results, #operands + 1, operands) end
  return operands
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
  if target.number > self.block.number then
    return self:record(target, { block = b.block, length = #b.block.code, values = live })
  end
  local header = self.headers[target.number]
  b:enter(b.block)
  if self.restart or header.block and edges.go_back(b, header.block, header.values, live, target.live) then return end
  if #header.samples == MOST_PASSES then
    b:give_up(
      "the types in this loop never settle\n"
        .. "  start each variable with the type that it ends with, and keep linked tables in a list"
    )
  end
  table.insert(header.samples, live)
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

--- Freezes the tables that a step has passed to a metamethod, since the result may refer to them.
---@param step cudalua.Step
function Activation:share_reads(step)
  for _, register in ipairs(step.reads) do
    if self.registers[register] then self.registers[register] = values.share(self.registers[register]) end
  end
end

function Activation:run_block()
  local b, block, registers =
    self.b,
    self.block, --[[@as cudalua.FlowBlock]]
    self.registers
  local following = block.successors[#block.successors]
  for _, step in ipairs(block.steps) do
    self.step, self.has_called = step, false
    local operands = self:operands(step)
    if step.kind == "branch" then return self:branch(step, operands[1], following) end
    if step.kind == "return" then
      for i, value in ipairs(operands) do
        operands[i] = values.share(value)
      end
      return self:record("return", { block = b.block, length = #b.block.code, values = operands })
    end
    if step.kind ~= "jump" then
      local results = { steps[step.kind](b, step, operands, self) }
      if self.has_called and results[1] and results[1].kind ~= "scalar" then self:share_reads(step) end
      for register = step.first or 1, step.last or 0 do
        registers[register] = results[register - step.first + 1]
      end
    end
  end
  self:go(following)
end

--- Joins the paths into a block. False if there are none.
---@param block cudalua.FlowBlock
---@return boolean
function Activation:arrive(block)
  local b, incoming = self.b, self.incoming[block] or {}
  local joined
  self.block, self.step = block, block.steps[1]
  if block.loop_end then
    local header = { blocks = #b.blocks, log = #self.log, samples = (self.headers[block.number] or {}).samples or {} }
    self.headers[block.number] = header
    if #incoming + #header.samples == 0 then return false end
    joined = edges.meet(b, incoming, block.live, header.samples, block.written)
    header.block, header.values = b.block, joined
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
  local returns, keys = self.incoming["return"] or {}, {}
  local mistake = (self.incoming.mistakes or {})[1]
  if mistake or #returns == 0 then error(mistake or self.b.STOPPED, 0) end
  if #returns == 1 then
    edges.resume(self.b, returns[1])
    return returns[1].values
  end
  for _, edge in ipairs(returns) do
    for i = #keys + 1, #edge.values do
      keys[i] = i
    end
  end
  return edges.meet(self.b, returns, keys)
end

--- A function may be active twice when other functions lie between, as in `each(rows, function() each(...) end)`,
--- so that is taken for recursion only when it goes on. Captured closures of one code are different functions.
---@param b cudalua.Builder
---@param callee cudalua.Value
---@param name any
local function check_depth(b, callee, name)
  local active = {}
  for depth, frame in ipairs(b.frames) do
    if frame.proto == callee.proto and frame.callee.object == callee.object then active[#active + 1] = depth end
  end
  local is_direct = active[1] and b.frames[#b.frames].callee == callee
  if is_direct or #active >= MOST_REENTRIES then
    for depth = #b.frames, active[2] or #b.frames + 1, -1 do
      b.frames[depth] = nil
    end
    b:give_up("%s %s", name and "'" .. name .. "'" or "this function", ITSELF.problem)
  end
  if #b.frames > MOST_DEPTH then b:give_up("calls are nested more than %d deep", MOST_DEPTH) end
end

---@param b cudalua.Builder
---@param callee cudalua.Value
---@param arguments cudalua.Value[]
---@param name any
---@return cudalua.Value[]
local function call(b, callee, arguments, name)
  callee = values.present(b, callee, name)
  if callee.kind == "intrinsic" then return callee.apply(b, arguments, callee.name) or {} end
  if callee.kind == "dtype" then return { numeric.cast(b, callee.dtype, arguments) } end
  if callee.kind ~= "function" then
    local method = tables.metamethod(b, callee, "__call")
    if method and not values.is_table(method) then return call(b, method, { callee, table.unpack(arguments) }, name) end
    b:fail(
      "attempt to call %s%s",
      values.mention(callee, name),
      callee.kind == "nil" and "\n  check its spelling, and that it is set before the launch" or ""
    )
  end
  check_depth(b, callee, name)
  b:spend()
  local registers, caller = {}, b.frames[#b.frames] --[[@as cudalua.Activation?]]
  if caller then caller.has_called = true end
  for i = 1, callee.proto.parameters do
    registers[i - 1] = values.share(arguments[i] or NIL)
  end
  local self = setmetatable(
    { b = b, proto = callee.proto, callee = callee, name = name, incoming = {}, log = {}, headers = {} },
    Activation
  )
  self:record(flow.of(callee.proto).blocks[1], { block = b.block, length = #b.block.code, values = registers })
  table.insert(b.frames, self)
  self:run()
  local results = self:finish()
  table.remove(b.frames)
  return results
end

return call
