--- Builds the IR, folding constants on the way, and knows which Lua line it is building for.

local dtypes = require "cudalua.base.dtypes"
local ir = require "cudalua.compiler.ir"

local to_float32 = dtypes.named.float32
local MOST_NODES, MOST_FAULT_TEXT, MOST_FAULT_VALUES = 200000, 800, 12

--- One call that is being compiled.
---@class cudalua.Frame
---@field proto cudalua.Prototype
---@field callee cudalua.Value
---@field name string|false
---@field step? cudalua.Step
---@field block? cudalua.FlowBlock
---@field registers table<integer, cudalua.Value>
---@field results? cudalua.List the last call's, or the varargs, for a step that spreads them
---@field choice? {keys: table<any, true>, routines: table<any, cudalua.Routine>} the functions that its step may call
---@field varargs? cudalua.List
---@field routine? cudalua.Routine set if this call is a routine's body, so that those below it are not its callers

--- Thrown for a mistake in the user's code.
---@class cudalua.Mistake
---@field message string
---@field has_place boolean
---@field is_final? boolean no later pass over a loop can mend it
---@field block? cudalua.Block where its path ends, unless it was made while paths were being joined

--- Compiles a call. Any operator may call a metamethod, whose body has operators in turn, so the parts of inference
--- reach this through the builder.
---@alias cudalua.Caller fun(b: cudalua.Builder, fn: cudalua.Value, given: any[], name: any, is_tail: any): cudalua.List

---@class cudalua.Builder
---@field options cudalua.Options
---@field float cudalua.Type the type of a Lua float
---@field blocks cudalua.Block[] the first is the entry; those of a loop's dropped pass are taken out
---@field block cudalua.Block where code is being added
---@field frames cudalua.Frame[]
---@field count integer of nodes and calls
---@field pass integer how often inference has started; see passes.lua
---@field pass_start integer the count when it last did
---@field has_learnt boolean something that this pass relied on has changed, so there must be another
---@field memory cudalua.Memory what outlasts the passes, for the calls that the wrapper makes
---@field first_calls table<cudalua.Prototype, integer> how often the wrapper has called each in this pass
---@field doubt? cudalua.Doubt set on a path that may never run; see infer/cases.lua
---@field routine? cudalua.Routine the one whose body is being compiled
---@field has_recursed? boolean
---@field relies_on_ranges? boolean some check has an `escape`
---@field outlines table<any, table<string, cudalua.Routine|false>> see infer/outlines.lua
---@field decided integer how many branches have had a constant condition
---@field failures integer how many mistakes have been found, whatever came of them
---@field refused_assignments integer how many of those were assignments to what the host owns
---@field fixtures integer how much has been compiled that must be inlined
---@field is_joining? boolean
---@field boxes table<cudalua.Prototype, cudalua.Class> see `escapes.box`
---@field late_mistake? cudalua.Mistake one in a routine's body
---@field depth integer how many `try`s this is inside, each of which takes some of the C stack
---@field is_exported? boolean it runs in other programs, which give it no heap
---@field finds_races? boolean
---@field data cudalua.Data
---@field cells cudalua.Cell[] see infer/scratch.lua
---@field spare_bytes integer of heap, for local arrays
---@field floating table<any, table<any, cudalua.Node>>
---@field captures cudalua.Captures
---@field store cudalua.Store
---@field call cudalua.Caller
---@field mixed_joins integer how often numbers of different types have met
---@field has_open_decision? boolean see infer/decisions.lua
---@field decides? boolean
---@field trackers? cudalua.Tracker[] see infer/moves.lua
---@field constructed? cudalua.DType[] the struct dtypes that have been called
---@field asks_number_types? boolean `math.type` has been called
---@field device_kind? string
---@field architecture? integer
---@field is_small_launch? boolean no axis has ir.SMALL threads
---@field block_sides? integer[] no side of the launch's blocks is longer
---@field depends_on_block? boolean see back/block_shapes.lua
---@field forbids_threads? string why barriers, warps and shared memory cannot be used here
local Builder = {
  --- Thrown when the thread has stopped, so that nothing after it is compiled.
  STOPPED = {},
}
Builder.__index = Builder

local Mistake = {}

local Node = { kind = "scalar" }
Node.__index = Node

---@param request cudalua.Request
---@param call cudalua.Caller
---@return cudalua.Builder
function Builder.new(request, call)
  return setmetatable({
    options = request.options,
    device_kind = request.device_kind,
    architecture = request.architecture,
    is_small_launch = request.is_small_launch,
    block_sides = request.block_sides,
    call = call,
    float = request.options.float == "float32" and "f32" or "float",
    floating = {},
    count = 0,
    pass = 0,
    depth = 0,
    mixed_joins = 0,
    cells = {},
    boxes = {},
    outlines = {},
    fixtures = 0,
    decided = 0,
    failures = 0,
    refused_assignments = 0,
  }, Builder)
end

--- Drops all code. What has been learnt of the host, of the heap and of recursion stays.
function Builder:start_pass()
  self.pass, self.pass_start, self.has_learnt = self.pass + 1, self.count, false
  self.frames, self.spare_bytes, self.doubt, self.routine, self.late_mistake = {}, 0, nil, nil, nil
  self.blocks, self.first_calls, self.trackers = {}, {}, nil
  self:enter(Builder.new_block())
end

--- Has this pass followed by another.
function Builder:learn() self.has_learnt = true end

--- Compiles no more of this path.
---@return any never
function Builder:stop() error(self.STOPPED, 0) end

---@return cudalua.Block
function Builder.new_block() return { parameters = {}, code = {} } end

--- Goes on in a block, and lists it if it is not listed yet.
---@param block cudalua.Block
function Builder:enter(block)
  if self.blocks[block.position] ~= block then
    block.position = #self.blocks + 1
    self.blocks[block.position] = block
  end
  self.block = block
end

--- The frames that are the user's, innermost first.
---@return cudalua.Frame[]
function Builder:user_frames()
  local frames = {}
  for i = #self.frames, 1, -1 do
    if not self.frames[i].proto.is_library then frames[#frames + 1] = self.frames[i] end
  end
  return frames
end

--- A message with the user's line before it, and the chain of calls after it.
---@param text string
---@param escape? fun(text: string): string applied to what is added
---@return string message
---@return boolean has_place
function Builder:locate(text, escape)
  local frames, chain, place = self:user_frames(), "", ""
  for i, frame in ipairs(frames) do
    local line = frame.step and frame.step.line or frame.proto.lines[1] and frame.proto.first_line
    local at = string.format("%s:%s", frame.proto.file, line or "?")
    if i == 1 then
      place = line and at .. ": " or ""
    else
      chain = string.format(
        "%s\n  in %s, called at %s",
        chain,
        frames[i - 1].name and "'" .. frames[i - 1].name .. "'" or "a function",
        at
      )
    end
  end
  escape = escape or tostring
  return escape(place) .. text .. escape(chain), place ~= ""
end

--- Anything else that is thrown through the compiler, such as a hook's error, must arrive as it is.
---@param thrown any
---@return boolean
function Builder.is_mistake(thrown) return getmetatable(thrown) == Mistake end

--- How Lua words the errors of code that has gone wrong.
local SIGNS_OF_BUGS =
  { "attempt to [^y]", "bad argument", "table index is", "'for' ", "number has no", "stack overflow" }

--- A message handler that marks a bug in the compiler, and keeps its place.
---@param thrown any
---@return any
function Builder.trace(thrown)
  for _, sign in ipairs(type(thrown) == "string" and SIGNS_OF_BUGS or {}) do
    if string.find(thrown, "^%[cudalua%][^:]*:%d+: " .. sign) then
      local message = "internal error: the compiler failed. This is a bug in cudalua; please report it, with this:\n"
      return setmetatable({ message = message .. debug.traceback(thrown, 2), is_final = true }, Mistake)
    end
  end
  return thrown
end

--- Places later errors at a function's first line, once its call has been compiled.
---@param proto cudalua.Prototype
function Builder:point_at(proto)
  self.frames = { { proto = proto, callee = { kind = "function" }, name = false, registers = {} } }
end

--- Refuses the user's code.
---@param format string
---@param ... any
function Builder:fail(format, ...)
  local message, has_place = self:locate(string.format(format, ...))
  local block = not self.is_joining and self.block or nil
  self.failures = self.failures + 1
  error(setmetatable({ message = message, has_place = has_place, block = block }, Mistake), 0)
end

--- The same for an assignment that the host would never see.
---@param format string
---@param ... any
function Builder:refuse_assignment(format, ...)
  self.refused_assignments = self.refused_assignments + 1
  self:fail(format, ...)
end

--- The same for a limit, which no later pass over a loop can mend.
---@param format string
---@param ... any
function Builder:give_up(format, ...)
  local message, has_place = self:locate(string.format(format, ...))
  error(setmetatable({ message = message, has_place = has_place, is_final = true }, Mistake), 0)
end

--- Counts a node or a call against the limit, since calls that make no nodes can multiply too.
function Builder:spend()
  self.count = self.count + 1
  if self.count - self.pass_start > MOST_NODES then
    self:give_up("the kernel is too large: with every call inlined it has over %d operations", MOST_NODES)
  end
end

--- Makes a node, and puts it in no block.
---@param op string
---@param type? cudalua.Type
---@param node? table its operands and other fields
---@return cudalua.Node
function Builder:node(op, type, node)
  self:spend()
  node = node or {}
  node.op, node.type, node.id = op, type, self.count
  return setmetatable(node, Node)
end

---@param node cudalua.Node
---@return boolean
local function is_varied(node)
  local has_varied = false
  for _, operand in ipairs(node) do
    if operand.op ~= "constant" and not operand.is_varied then return false end
    has_varied = has_varied or operand.op ~= "constant"
  end
  return has_varied and ir.ops[node.op] == "pure"
end

--- Makes a node in the current block.
---@param op string
---@param type? cudalua.Type
---@param node table its operands and other fields
---@return cudalua.Node
function Builder:add(op, type, node)
  local code, frames = self.block.code, self.frames
  code[#code + 1] = self:node(op, type, node)
  node.is_varied = is_varied(node) or nil
  for i = #frames, 1, -1 do
    if not frames[i].proto.is_library then
      node.path, node.line = frames[i].proto.path, frames[i].step and frames[i].step.line
      break
    end
  end
  return node
end

--- A floating node that is made once for each key, so that equal ones are identical.
---@param op string
---@param type cudalua.Type
---@param key any
---@param node? table
---@return cudalua.Node
function Builder:unique(op, type, key, node)
  local known = self.floating[op .. type]
  if not known then
    known = {}
    self.floating[op .. type] = known
  end
  known[key] = known[key] or self:node(op, type, node)
  return known[key]
end

---@param value number|boolean
---@param type? cudalua.Type the default is the value's own
---@return cudalua.Node
function Builder:constant(value, type)
  local kind = math.type(value)
  type = type or not kind and "bool" or kind == "integer" and "int" or self.float
  if type == "int" or type == "bool" then return self:unique("constant", type, value, { value = value }) end
  value = type == "f32" and to_float32(value) or kind == "integer" and value + 0.0 or value
  return self:unique("constant", type, string.pack("d", value), { value = value })
end

--- Each gives a constant's value, or nil if the operation would be an error.
---@type table<string, fun(a: any, b: any, c: any): any>
local folds = {
  add = function(a, b) return a + b end,
  sub = function(a, b) return a - b end,
  mul = function(a, b) return a * b end,
  div = function(a, b) return a / b end,
  idiv = function(a, b) return (b ~= 0 or math.type(b) == "float") and a // b or nil end,
  mod = function(a, b) return (b ~= 0 or math.type(b) == "float") and a % b or nil end,
  pow = function(a, b) return a ^ b end,
  neg = function(a) return -a end,
  band = function(a, b) return a & b end,
  bor = function(a, b) return a | b end,
  bxor = function(a, b) return a ~ b end,
  bnot = function(a) return ~a end,
  shl = function(a, b) return a << b end,
  shr = function(a, b) return a >> b end,
  eq = function(a, b) return a == b end,
  lt = function(a, b) return a < b end,
  le = function(a, b) return a <= b end,
  abs = math.abs,
  min = function(a, b) return math.min(a, b) end,
  max = function(a, b) return math.max(a, b) end,
  within = function(index, count) return index >= 1 and index <= count end,
  enters = function(start, limit, step) return step > 0 and start <= limit or step < 0 and start >= limit end,
  continues = function(counter, limit, step)
    if step > 0 then return not math.ult(limit - counter, step) end
    return not math.ult(counter - limit, -step)
  end,
  advance = function(offset, index, stride) return offset + (index - 1) * stride end,
}
Builder.folds = folds

--- A pure operation on up to three operands, folded if they are constants.
---@param op string
---@param type cudalua.Type
---@param a cudalua.Node
---@param b? cudalua.Node
---@param c? cudalua.Node
---@return cudalua.Node
function Builder:compute(op, type, a, b, c)
  if folds[op] and a.op == "constant" and (not b or b.op == "constant") and (not c or c.op == "constant") then
    local value = folds[op](a.value, b and b.value, c and c.value)
    if value ~= nil then return self:constant(value, type) end
  end
  return self:add(op, type, { a, b, c })
end

---@param condition cudalua.Node
---@return cudalua.Node
function Builder:invert(condition)
  if condition.op == "constant" then return self:constant(not condition.value) end
  return condition.op == "invert" and condition[1] or self:add("invert", "bool", { condition })
end

---@param a cudalua.Node
---@param b cudalua.Node
---@return cudalua.Node
function Builder:both(a, b)
  if a.op == "constant" then return a.value and b or a end
  if b.op == "constant" then return b.value and a or b end
  return self:add("both", "bool", { a, b })
end

---@param a cudalua.Node
---@param b cudalua.Node
---@return cudalua.Node
function Builder:either(a, b) return self:invert(self:both(self:invert(a), self:invert(b))) end

--- The item at an index from 1; any of them if it is out of range.
---@param index cudalua.Node
---@param items cudalua.Node[] of one type
---@return cudalua.Node
function Builder:pick(index, items)
  if index.op == "constant" then return items[index.value] or items[1] end
  return self:add("pick", items[1].type, table.move(items, 1, #items, 2, { index, dtype = items[1].dtype }))
end

---@param condition cudalua.Node
---@param a cudalua.Node
---@param b cudalua.Node of the same type
---@return cudalua.Node
function Builder:select(condition, a, b)
  if condition.op == "constant" or a == b then return condition.value and a or b end
  return self:add("select", a.type, { condition, a, b, dtype = a.dtype })
end

--- To another numeric type. A float that becomes an integer has an integer's value.
---@param node cudalua.Node
---@param type cudalua.Type
---@return cudalua.Node
function Builder:convert(node, type)
  if node.mixed then node = node[1] end
  if node.type == type then return node end
  if node.op == "undefined" then return self:unique("undefined", type, true) end
  if node.whole then
    return self:select(node.whole.fits, self:convert(node.whole.integer, type), self:convert(node.whole.float, type))
  end
  -- A whole float that became an integer comes back as it was, but for the sign of a zero.
  if node.op == "convert" and node.type == "int" and node[1].type == type then
    return self:compute("add", type, node[1], self:constant(0, type))
  end
  if node.op ~= "constant" then return self:add("convert", type, { node }) end
  return self:constant(type == "int" and (math.tointeger(node.value) or 0) or node.value, type)
end

--- The type that arithmetic on these gives.
---@param ... cudalua.Node
---@return cudalua.Type
function Builder.common_type(...)
  local type = "int"
  for _, node in ipairs { ... } do
    if ir.rank[node.type] > ir.rank[type] then type = node.type end
  end
  return type --[[@as cudalua.Type]]
end

--- Text as it stands in a fault's format, or in printf's.
---@param text string
---@return string
function Builder.escape(text) return (string.gsub(string.gsub(text, "%%", "%%%%"), "%z", " ")) end

---@param text string a fault's
---@return string
local function shortened(text)
  if #text <= MOST_FAULT_TEXT then return text end
  return string.gsub(string.sub(text, 1, MOST_FAULT_TEXT), "%%+$", "") .. "..."
end

--- Gives a node that may fault its text, with the user's line and the chain of calls.
---@param node table
---@param text string in which %d and %g stand for values
---@return table node
function Builder:with_fault(node, text)
  node.detail, node.has_place = self:locate(text, Builder.escape)
  node.detail = shortened(node.detail)
  return node
end

--- Stops the thread with a fault unless the condition holds, whatever the option `checks` says.
---@param condition cudalua.Node
---@param text string in which %d and %g stand for the values
---@param ... cudalua.Node
---@return cudalua.Node? check
function Builder:insist(condition, text, ...)
  if condition.value == true then return end
  if select("#", ...) > MOST_FAULT_VALUES then self:fail("a message can hold at most %d values", MOST_FAULT_VALUES) end
  return self:add("check", nil, self:with_fault({ condition, ... }, text))
end

--- Makes a mistake a fault of the threads that get to it. False if that cannot be done.
---@param mistake cudalua.Mistake
---@return boolean
function Builder:defer(mistake)
  local block, text = mistake.block, shortened(Builder.escape(mistake.message))
  if not block then return false end
  self.captures:pin_strings()
  table.insert(
    block.code,
    self:node("check", nil, { self:constant(false), detail = text, has_place = mistake.has_place })
  )
  block.exit = nil
  return true
end

--- Runs a part of inference. Gives true and its result; or false, and a mistake unless the path has just stopped.
---@param part function
---@param ... any
---@return boolean
---@return any
function Builder:try(part, ...)
  local depth, routine = #self.frames, self.routine
  self.depth = self.depth + 1
  local ok, thrown = xpcall(part, Builder.trace, ...)
  self.depth = self.depth - 1
  if ok then return true, thrown end
  local is_mistake = Builder.is_mistake(thrown) and not thrown.is_final
  if not (is_mistake or rawequal(thrown, self.STOPPED)) then error(thrown, 0) end
  for i = #self.frames, depth + 1, -1 do
    self.frames[i] = nil
  end
  self.routine, self.is_joining = routine, false
  return false, is_mistake and thrown or nil
end

--- The same, unless checks are off.
---@param condition cudalua.Node
---@param text string
---@param ... cudalua.Node
---@return cudalua.Node? check
function Builder:check(condition, text, ...)
  return self.options.checks ~= false and self:insist(condition, text, ...) or nil
end

--- Ends the current block with a branch, and returns the two new blocks, neither of them entered.
---@param condition cudalua.Node
---@return cudalua.Block if_true
---@return cudalua.Block if_false
function Builder:branch(condition)
  local yes, no = Builder.new_block(), Builder.new_block()
  yes.branch, no.branch = self.block, self.block
  if condition.op == "invert" then
    self.block.exit = { condition[1], target = no, otherwise = yes }
  else
    self.block.exit = { condition, target = yes, otherwise = no }
  end
  return yes, no
end

---@return boolean
function Builder:is_in_loop()
  for _, frame in ipairs(self.frames) do
    if frame.routine or frame.block and frame.block.in_loop then return true end
  end
  return false
end

return Builder
