--- Lowers Lua's 83 opcodes to a few kinds of untyped step. Each instruction is lowered for what it means,
--- whatever stands around it, because Lua's releases generate different code for the same source.
---
--- `ADD`, `ADDI` and `ADDK`, for example, all become the step `binary add`, which reads a register, and a register or a
--- constant. The `MMBIN` that follows each becomes nothing, since inference looks for metamethods itself.

--- A register's number, `{constant = value}` or `{upvalue = number}`.
---@alias cudalua.Operand integer|{constant: any}|{upvalue: integer}|{itself: true}

---@class cudalua.Step
---@field kind string a key of `infer.steps`, or "jump", "branch" or "return"
---@field line? integer
---@field reads cudalua.Operand[]
---@field names (string|false)[] what the source calls each of `reads`
---@field first? integer the first register that it writes
---@field last? integer and the last
---@field target? any where it may jump: a label here, and a block once the flow graph is made
---@field when? boolean a branch jumps when its operand's truth is this
---@field operator? string
---@field spreads? boolean the last call's results follow `reads`
---@field count? integer
---@field child? cudalua.Prototype
---@field is_tail? boolean a call's results are its caller's
---@field shared table<integer, true> the registers that hold cells; see front/sharing.lua
---@field shares? integer[] those that a closure is the first to need a cell for
---@field is_fresh? boolean one of them is the closure's own variable, which has no value yet
---@field cells? table<integer, true> which of a closure's upvalues are cells of this function's, from 0

local OPCODES = {}
for name in
  string.gmatch(
    [[MOVE LOADI LOADF LOADK LOADKX LOADFALSE LFALSESKIP LOADTRUE LOADNIL GETUPVAL SETUPVAL GETTABUP GETTABLE
  GETI GETFIELD SETTABUP SETTABLE SETI SETFIELD NEWTABLE SELF ADDI ADDK SUBK MULK MODK POWK DIVK IDIVK BANDK BORK BXORK
  SHRI SHLI ADD SUB MUL MOD POW DIV IDIV BAND BOR BXOR SHL SHR MMBIN MMBINI MMBINK UNM BNOT NOT LEN CONCAT CLOSE TBC JMP
  EQ LT LE EQK EQI LTI LEI GTI GEI TEST TESTSET CALL TAILCALL RETURN RETURN0 RETURN1 FORLOOP FORPREP TFORPREP TFORCALL
  TFORLOOP SETLIST CLOSURE VARARG VARARGPREP EXTRAARG]],
    "%S+"
  )
do
  OPCODES[#OPCODES + 1] = name
end

--- By metamethod event, from the sixth.
local OPERATORS = { "add", "sub", "mul", "mod", "pow", "div", "idiv", "band", "bor", "bxor", "shl", "shr" }

---@class cudalua.Instruction
---@field name string
---@field a integer
---@field b integer
---@field c integer
---@field k boolean
---@field bx integer
---@field ax integer

---@param word integer
---@return cudalua.Instruction
local function decode(word)
  local a, b, c = word >> 7 & 255, word >> 16 & 255, word >> 24
  return {
    name = OPCODES[(word & 127) + 1],
    a = a,
    b = b,
    c = c,
    k = word & 0x8000 ~= 0,
    bx = word >> 15,
    ax = word >> 7,
  }
end

---@class cudalua.Lowering
---@field proto cudalua.Prototype
---@field pc integer
---@field steps cudalua.Step[]
---@field labels table<any, integer> the step at each label; an instruction's label is its pc
---@field scratch integer a register for conditions, above all of Lua's
---@field locals table[] the variables in scope; the first is in register 0
---@field hints table<integer, string|false> what each temporary holds
---@field open integer where the last call's open list of results starts
local Lowering = {}
Lowering.__index = Lowering

---@param operand cudalua.Operand
---@return string|false
function Lowering:name(operand)
  if type(operand) == "table" then return operand.upvalue and self.proto.upvalues[operand.upvalue].name or false end
  local variable = self.locals[operand + 1]
  return variable and not string.find(variable.name, "^%(") and variable.name or self.hints[operand] or false
end

---@param kind string
---@param first? integer
---@param reads cudalua.Operand[]
---@param step? table its other fields
---@return cudalua.Step
function Lowering:add(kind, first, reads, step)
  step = step or {}
  step.kind, step.first, step.last, step.reads, step.names = kind, first, step.last or first, reads, {}
  step.line = self.proto.lines[self.pc]
  for i, operand in ipairs(reads) do
    step.names[i] = self:name(operand)
  end
  for register = first or 1, step.last or 0 do
    self.hints[register] = false
  end
  self.steps[#self.steps + 1] = step
  return step
end

---@param to integer
---@param from cudalua.Operand
function Lowering:move(to, from) self.hints[to] = self:add("move", to, { from }).names[1] end

---@param to integer
---@param object cudalua.Operand
---@param key cudalua.Operand
function Lowering:index(to, object, key)
  local owner, field = self:add("index", to, { object, key }).names[1], type(key) == "table" and key.constant
  if type(field) ~= "string" then
    self.hints[to] = owner
  else
    self.hints[to] = owner and owner ~= "_ENV" and owner .. "." .. field or field
  end
end

---@param object cudalua.Operand
---@param key cudalua.Operand
---@param i cudalua.Instruction
function Lowering:assign(object, key, i) self:add("assign", nil, { object, key, self:either(i) }) end

---@param index integer
---@return cudalua.Operand
function Lowering:constant(index) return { constant = self.proto.constants[index] } end

---@param i cudalua.Instruction
---@return cudalua.Operand
function Lowering:either(i) return i.k and self:constant(i.c) or i.c end

---@param offset integer
---@return cudalua.Instruction
function Lowering:nearby(offset) return decode(self.proto.code[self.pc + offset]) end

---@param first integer
---@param count? integer nil stands for all up to the last call's results
---@return integer[]
function Lowering:run(first, count)
  local registers = {}
  for register = first, (count and first + count or self.open) - 1 do
    registers[#registers + 1] = register
  end
  return registers
end

--- An arithmetic instruction is followed by one for its metamethod, which has the operator and the operands
--- as they were written: `x - 1` itself is an addition of -1.
---@param i cudalua.Instruction
---@param other cudalua.Operand
function Lowering:arithmetic(i, other)
  local first = self:nearby(-1)
  local operator = OPERATORS[i.c - 5]
  if first.name == "ADDI" and operator == "sub" and i.b == 127 then operator = "sub_zero" end
  self:add("binary", first.a, i.k and { other, i.a } or { i.a, other }, { operator = operator })
end

---@param register integer
---@param when boolean
---@param to any a label
function Lowering:branch(register, when, to) self:add("branch", nil, { register }, { when = when, target = to }) end

--- A test skips the next instruction unless its result is `k`.
---@param i cudalua.Instruction
---@param operator string
---@param left cudalua.Operand
---@param right cudalua.Operand
function Lowering:compare(i, operator, left, right)
  self:add("compare", self.scratch, { left, right }, { operator = operator })
  self:branch(self.scratch, not i.k, self.pc + 2)
end

---@param i cudalua.Instruction
---@param results? integer nil keeps them all
function Lowering:call(i, results)
  local reads = self:run(i.a, i.b > 0 and i.b or nil)
  self:add("call", i.a, reads, { last = i.a + (results or 0) - 1, spreads = i.b == 0, is_tail = i.name == "TAILCALL" })
  self.open = i.a
end

--- Marks where a loop comes back to. An inner loop may come back to the body's first instruction.
function Lowering:label_body() self.labels["body" .. self.pc + 1] = #self.steps + 1 end

--- Calls the iterator. The step writes the control variable, the loop's own variables and the condition.
---@param a integer
---@param variables integer
function Lowering:iterate(a, variables)
  self:add("iterate", a + 2, { a, a + 1, a + 2 }, { last = a + 3 + variables, count = variables })
end

---@param value any
---@return cudalua.Operand
local function literal(value) return { constant = value } end

---@param i cudalua.Instruction
---@return cudalua.Operand
local function immediate(i) return literal(i.c ~= 0 and i.b - 127.0 or i.b - 127) end

--- Opcodes with no rule only prepare for, or complete, one that has one.
---@type table<string, fun(self: cudalua.Lowering, i: cudalua.Instruction)>
local rules = {
  MOVE = function(self, i) self:move(i.a, i.b) end,
  LOADI = function(self, i) self:move(i.a, literal(i.bx - 65535)) end,
  LOADF = function(self, i) self:move(i.a, literal(i.bx - 65535.0)) end,
  LOADK = function(self, i) self:move(i.a, self:constant(i.bx)) end,
  LOADKX = function(self, i) self:move(i.a, self:constant(self:nearby(1).ax)) end,
  LOADFALSE = function(self, i) self:move(i.a, literal(false)) end,
  LOADTRUE = function(self, i) self:move(i.a, literal(true)) end,
  LFALSESKIP = function(self, i)
    self:move(i.a, literal(false))
    self:add("jump", nil, {}, { target = self.pc + 2 })
  end,
  LOADNIL = function(self, i)
    for register = i.a, i.a + i.b do
      self:move(register, literal(nil))
    end
  end,
  GETUPVAL = function(self, i) self:move(i.a, { upvalue = i.b }) end,
  SETUPVAL = function(self, i) self:add("assign_upvalue", nil, { { upvalue = i.b }, i.a }) end,
  GETTABUP = function(self, i) self:index(i.a, { upvalue = i.b }, self:constant(i.c)) end,
  GETTABLE = function(self, i) self:index(i.a, i.b, i.c) end,
  GETI = function(self, i) self:index(i.a, i.b, literal(i.c)) end,
  GETFIELD = function(self, i) self:index(i.a, i.b, self:constant(i.c)) end,
  SETTABUP = function(self, i) self:assign({ upvalue = i.a }, self:constant(i.b), i) end,
  SETTABLE = function(self, i) self:assign(i.a, i.b, i) end,
  SETI = function(self, i) self:assign(i.a, literal(i.b), i) end,
  SETFIELD = function(self, i) self:assign(i.a, self:constant(i.b), i) end,
  NEWTABLE = function(self, i) self:add("new_table", i.a, {}) end,
  SELF = function(self, i)
    -- A method's name that is not a constant is in the register that the object is about to move to.
    self:move(self.scratch, self:either(i))
    self:move(i.a + 1, i.b)
    self:index(i.a, i.a + 1, i.k and self:constant(i.c) or self.scratch)
  end,
  MMBIN = function(self, i) self:arithmetic(i, i.b) end,
  MMBINI = function(self, i) self:arithmetic(i, literal(i.b - 127)) end,
  MMBINK = function(self, i) self:arithmetic(i, self:constant(i.b)) end,
  UNM = function(self, i) self:add("unary", i.a, { i.b }, { operator = "unm" }) end,
  BNOT = function(self, i) self:add("unary", i.a, { i.b }, { operator = "bnot" }) end,
  NOT = function(self, i) self:add("negate", i.a, { i.b }) end,
  LEN = function(self, i) self:add("length", i.a, { i.b }) end,
  CONCAT = function(self, i) self:add("concat", i.a, self:run(i.a, i.b)) end,
  CLOSE = function(self, i) self:add("close", nil, {}, { count = i.a }) end,
  TBC = function(self, i) self:add("to_be_closed", nil, { i.a }) end,
  JMP = function(self, i) self:add("jump", nil, {}, { target = self.pc + 1 + i.ax - 0xffffff }) end,
  EQ = function(self, i) self:compare(i, "eq", i.a, i.b) end,
  LT = function(self, i) self:compare(i, "lt", i.a, i.b) end,
  LE = function(self, i) self:compare(i, "le", i.a, i.b) end,
  EQK = function(self, i) self:compare(i, "eq", i.a, self:constant(i.b)) end,
  EQI = function(self, i) self:compare(i, "eq", i.a, immediate(i)) end,
  LTI = function(self, i) self:compare(i, "lt", i.a, immediate(i)) end,
  LEI = function(self, i) self:compare(i, "le", i.a, immediate(i)) end,
  GTI = function(self, i) self:compare(i, "lt", immediate(i), i.a) end,
  GEI = function(self, i) self:compare(i, "le", immediate(i), i.a) end,
  TEST = function(self, i) self:branch(i.a, not i.k, self.pc + 2) end,
  TESTSET = function(self, i)
    self:branch(i.b, not i.k, self.pc + 2)
    self:move(i.a, i.b)
  end,
  CALL = function(self, i) self:call(i, i.c > 0 and i.c - 1 or nil) end,
  TAILCALL = function(self, i) self:call(i, nil) end,
  RETURN = function(self, i)
    local results = self:run(i.a, i.b > 0 and i.b - 1 or nil)
    self:add("return", nil, results, { spreads = i.b == 0 })
  end,
  RETURN0 = function(self) self:add("return", nil, {}) end,
  RETURN1 = function(self, i) self:add("return", nil, { i.a }) end,
  FORPREP = function(self, i)
    self:add("for_start", i.a, self:run(i.a, 3), { last = i.a + 3 })
    self:branch(i.a + 3, false, self.pc + i.bx + 2)
    self:label_body()
    self:add("for_body", i.a + 3, self:run(i.a, 2))
    self:move(i.a, i.a + 3)
  end,
  FORLOOP = function(self, i)
    self:add("for_test", self.scratch, self:run(i.a, 2))
    self:add("for_advance", i.a, self:run(i.a, 2))
    self:branch(self.scratch, true, "body" .. self.pc + 1 - i.bx)
  end,
  -- The first call is made here, so that the body is entered from above like that of any other loop.
  TFORPREP = function(self, i)
    local variables = self:nearby(i.bx + 1).c
    self:add("to_be_closed", nil, { i.a + 3 })
    self:iterate(i.a, variables)
    self:branch(i.a + 3, false, self.pc + i.bx + 3)
    self:label_body()
    local reads = self:run(i.a + 4, variables)
    table.move(self:run(i.a, 3), 1, 3, variables + 1, reads)
    self:add("iteration_body", i.a + 4, reads, { last = i.a + 3 + variables, count = variables })
  end,
  TFORCALL = function(self, i) self:iterate(i.a, i.c) end,
  TFORLOOP = function(self, i) self:branch(i.a + 3, true, "body" .. self.pc + 1 - i.bx) end,
  SETLIST = function(self, i)
    local before = i.c + (i.k and self:nearby(1).ax << 8 or 0)
    self:add("set_list", nil, self:run(i.a, i.b > 0 and i.b + 1 or nil), { spreads = i.b == 0, count = before })
  end,
  CLOSURE = function(self, i)
    local child, reads = self.proto.children[i.bx], {}
    for n = 0, child.upvalues[0] and #child.upvalues or -1 do
      local upvalue = child.upvalues[n]
      local is_itself = upvalue.in_stack and upvalue.index == i.a
      reads[n + 1] = is_itself and { itself = true }
        or upvalue.in_stack and upvalue.index
        or { upvalue = upvalue.index }
    end
    self:add("closure", i.a, reads, { child = child })
  end,
  VARARG = function(self, i)
    self:add("vararg", i.a, {}, { last = i.a + math.max(i.c - 1, 0) - 1 })
    self.open = i.a
  end,
}

---@param proto cudalua.Prototype
---@return cudalua.Step[] steps
---@return table<any, integer> labels
return function(proto)
  local self = { proto = proto, steps = {}, labels = {}, scratch = proto.registers, locals = {}, hints = {}, open = 0 }
  setmetatable(self, Lowering)
  local declared = 0
  for pc, word in ipairs(proto.code) do
    while self.locals[1] and self.locals[#self.locals].last < pc do
      self.locals[#self.locals] = nil
    end
    while proto.locals[declared + 1] and proto.locals[declared + 1].first <= pc do
      declared = declared + 1
      if proto.locals[declared].last >= pc then self.locals[#self.locals + 1] = proto.locals[declared] end
    end
    self.pc, self.labels[pc] = pc, #self.steps + 1
    local rule = rules[OPCODES[(word & 127) + 1]]
    if rule then rule(self, decode(word)) end
  end
  return self.steps, self.labels
end
