--- What each kind of step does to compile-time values, apart from those that end a block.

local arrays = require "cudalua.compiler.infer.arrays"
local cases = require "cudalua.compiler.infer.cases"
local loops = require "cudalua.compiler.infer.loops"
local operators = require "cudalua.compiler.infer.operators"
local structs = require "cudalua.compiler.infer.structs"
local tables = require "cudalua.compiler.infer.tables"
local unions = require "cudalua.compiler.infer.unions"
local values = require "cudalua.compiler.infer.values"
local variables = require "cudalua.compiler.infer.variables"

--- Returns the values of the registers that the step writes; those left out are nil.
---@alias cudalua.StepRule fun(b: cudalua.Builder, step: cudalua.Step, operands: any[], frame: cudalua.Frame): any[]?

---@type table<string, cudalua.StepRule>
local steps = {}
for kind, rule in pairs(loops.steps) do
  steps[kind] = rule
end

function steps.move(_, _, operands) return operands end

function steps.index(b, step, operands) return { tables.index(b, operands[1], operands[2], step.names) } end

---@param b cudalua.Builder
---@param target cudalua.Value an array or an element
---@param key cudalua.Value
---@param value cudalua.Value
---@param names any[]
local function store_in_memory(b, target, key, value, names)
  values.usable(b, key, names[2])
  if target.kind == "element" then return structs.assign(b, target, key, value, names) end
  local place, role = arrays.place_to_store(b, target, key, names)
  structs.store_at(b, place, value, names[3], role)
end

function steps.assign(b, step, operands)
  local names, value = step.names, operands[3]
  cases.result(b, values.present(b, operands[1], names[1]), operands[2], function(target, key)
    if target.kind ~= "array" and target.kind ~= "element" then return tables.assign(b, target, key, value, names) end
    cases.result(b, value, nil, function(own) store_in_memory(b, target, key, own, names) end)
  end)
end

function steps.assign_upvalue(b, step, operands, frame)
  variables.assign_upvalue(b, frame.callee, step.reads[1].upvalue, operands[2], step.names[1])
end

function steps.new_table(b) return { tables.new(b) } end

function steps.set_list(b, step, operands) tables.set_items(b, table.remove(operands, 1), operands, step.count) end

function steps.binary(b, step, pair) return { operators.binary(b, step.operator, pair[1], pair[2], step.names) } end

function steps.unary(b, step, operands) return { operators.unary(b, step.operator, operands[1], step.names) } end

function steps.compare(b, step, pair) return { operators.compare(b, step.operator, pair[1], pair[2], step.names) } end

function steps.negate(b, step, operands) return { b:invert(unions.truth(b, operands[1], step.names[1])) } end

function steps.length(b, step, operands) return { tables.length(b, operands[1], step.names[1]) } end

function steps.concat(b, step, operands) return { operators.concat(b, operands, step.names) } end

function steps.call(b, step, operands, frame)
  frame.results = b:call(table.remove(operands, 1), operands, step.names[1], step.is_tail)
  return frame.results
end

function steps.closure(b, step, operands) return { variables.closure(b, step.child, operands) } end

function steps.close() end

function steps.to_be_closed(b, _, operands)
  local problem, needs_closing = "a <close> variable cannot be used in a kernel", unions.truth(b, operands[1])
  if needs_closing.value then b:fail(problem) end
  b:insist(b:invert(needs_closing), problem)
end

function steps.vararg(_, _, _, frame)
  frame.results = frame.varargs
  return frame.varargs
end

return steps
