--- Reads a step's operands and writes its results: in registers, in upvalues, and through the cells of either.

local cells = require "cudalua.compiler.infer.cells"
local heaped = require "cudalua.compiler.infer.heaped"
local identities = require "cudalua.compiler.infer.identities"
local lists = require "cudalua.compiler.infer.lists"
local store = require "cudalua.compiler.infer.store"
local unions = require "cudalua.compiler.infer.unions"
local values = require "cudalua.compiler.infer.values"

local NIL = values.NIL
--- In a closure's upvalues: the variable that the closure itself is stored in, as by `local function`.
local ITSELF = { kind = "unusable" }

local variables = {}

--- An upvalue as a closure holds it. One of a captured function is read only when it is used, so that is a reference.
---@param b cudalua.Builder
---@param callee cudalua.Value
---@param index integer
---@return cudalua.Value
local function held_upvalue(b, callee, index)
  if callee.upvalues and b.boxes[callee.proto] then
    local held = heaped.get(b, callee.upvalues[1], values.literal(b, tostring(index)))
    return held == ITSELF and callee
      or held.inner and unions.options(held.inner)[1].kind == "upvalue" and held.inner
      or held
  end
  if callee.upvalues then return callee.upvalues[index + 1] == ITSELF and callee or callee.upvalues[index + 1] end
  callee.references = callee.references or {}
  callee.references[index] = callee.references[index] or { kind = "upvalue", owner = callee, number = index }
  return callee.references[index]
end

--- Is an upvalue one of the kernel's own locals, in a cell?
---@param callee cudalua.Value
---@param index integer
---@return boolean
local function is_cell(callee, index) return callee.upvalues ~= nil and (callee.proto.cells or {})[index] or false end

---@param b cudalua.Builder
---@param callee cudalua.Value
---@param index integer
---@return cudalua.Value
local function read_upvalue(b, callee, index)
  local held = held_upvalue(b, callee, index)
  if is_cell(callee, index) then return cells.get(b, held) end
  if unions.options(held)[1].kind ~= "upvalue" then return held end
  return cells.across(b, held, function(reference) return cells.get_upvalue(b, reference.owner, reference.number) end)
end

---@param b cudalua.Builder
---@param callee cudalua.Value
---@param index integer
---@param value cudalua.Value
---@param name any
function variables.assign_upvalue(b, callee, index, value, name)
  local held = held_upvalue(b, callee, index)
  if is_cell(callee, index) then return cells.set(b, held, value) end
  cells.across(b, held, function(reference) cells.set_upvalue(b, reference.owner, reference.number, value, name) end)
end

--- What a closure holds of its upvalues. A local that now needs a cell gets one.
---@param b cudalua.Builder
---@param frame cudalua.Activation
---@param step cudalua.Step
---@return cudalua.Value[]
local function capture(b, frame, step)
  local registers, held, are_cells = frame.registers, {}, {}
  for _, register in ipairs(step.shares) do
    local value = register ~= step.first and registers[register] or NIL
    registers[register] = cells.new(b, store.maker(b, string.format("%p %d", step, register)), value)
  end
  for i, operand in ipairs(step.reads) do
    if type(operand) == "table" and operand.upvalue then
      held[i], are_cells[i - 1] = held_upvalue(b, frame.callee, operand.upvalue), is_cell(frame.callee, operand.upvalue)
    else
      local register = type(operand) == "number" and operand or step.first
      are_cells[i - 1] = step.cells[i - 1]
      held[i] = register ~= operand and not are_cells[i - 1] and ITSELF or registers[register] or NIL
    end
  end
  step.child.cells = are_cells
  return held
end

---@param b cudalua.Builder
---@param proto cudalua.Prototype
---@param held cudalua.Value[]
---@return cudalua.Value
function variables.closure(b, proto, held)
  if not b.boxes[proto] then
    return { kind = "function", proto = proto, upvalues = held, identity = identities.new(b) }
  end
  local box = heaped.new(b, b.boxes[proto])
  for i, value in ipairs(held) do
    heaped.set(b, box, values.literal(b, tostring(i - 1)), value)
  end
  local identity = { number = box.at, repeats = false, is_carried = false }
  return { kind = "function", proto = proto, upvalues = { box }, identity = identity }
end

---@param b cudalua.Builder
---@param frame cudalua.Activation
---@param step cudalua.Step
---@return cudalua.List
function variables.read(b, frame, step)
  if step.kind == "closure" then return capture(b, frame, step) end
  local operands = {}
  for i, operand in ipairs(step.reads) do
    if type(operand) == "number" then
      local value = frame.registers[operand] or NIL
      operands[i] = step.shared[operand] and cells.get(b, value) or value
    elseif operand.upvalue then
      operands[i] = step.kind == "assign_upvalue" and NIL or read_upvalue(b, frame.callee, operand.upvalue)
    else
      operands[i] = values.literal(b, operand.constant)
    end
  end
  return step.spreads and lists.append(operands, frame.results) or operands
end

---@param b cudalua.Builder
---@param frame cudalua.Activation
---@param step cudalua.Step
---@param results cudalua.Value[]
function variables.write(b, frame, step, results)
  for register = step.first or 1, step.last or 0 do
    local value = results[register - step.first + 1]
    if step.shared[register] or step.is_fresh then
      cells.set(b, frame.registers[register], value or NIL)
    else
      frame.registers[register] = value
    end
  end
end

return variables
