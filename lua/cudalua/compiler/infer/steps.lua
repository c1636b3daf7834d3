--- What each kind of step does to compile-time values, apart from those that end a block.

local arrays = require "cudalua.compiler.infer.arrays"
local flow = require "cudalua.compiler.front.flow"
local identities = require "cudalua.compiler.infer.identities"
local loops = require "cudalua.compiler.infer.loops"
local operators = require "cudalua.compiler.infer.operators"
local structs = require "cudalua.compiler.infer.structs"
local tables = require "cudalua.compiler.infer.tables"
local values = require "cudalua.compiler.infer.values"

--- Returns the values of the registers that the step writes; those left out are nil.
---@alias cudalua.StepRule fun(b: cudalua.Builder, step: cudalua.Step, operands: any[], frame: cudalua.Frame): ...

---@type table<string, cudalua.StepRule>
local steps = {}
for kind, rule in pairs(loops.steps) do
  steps[kind] = rule
end

function steps.move(_, _, operands) return operands[1] end

function steps.index(b, step, operands) return tables.index(b, operands[1], operands[2], step.names) end

function steps.assign(b, step, operands)
  local object, key, value = table.unpack(operands)
  local names = step.names
  local kind = (object.inner or object).kind
  if kind ~= "array" and kind ~= "element" then return tables.assign(b, object, key, value, names) end
  local target = values.present(b, object, names[1])
  values.usable(b, key, names[2])
  if target.kind == "element" then
    structs.assign(b, target, key, value, names)
  else
    local place, role = arrays.place_to_store(b, target, key, names)
    structs.store_at(b, place, value, names[3], role)
  end
end

function steps.assign_upvalue(b, step, _, frame)
  b:fail(
    "cannot assign to '%s', which is %s\n  %s",
    step.names[1] or "an upvalue",
    frame.callee.upvalues and "a variable of an enclosing function" or "captured from the host",
    frame.callee.upvalues and "return the new value instead" or "kernels write to arrays: store the result in one"
  )
end

function steps.new_table(b) return tables.new(b) end

function steps.set_list(b, step, operands)
  tables.set(b, operands[1], table.move(operands, 2, #operands, step.count + 1, {}))
end

function steps.binary(b, step, pair) return operators.binary(b, step.operator, pair[1], pair[2], step.names) end

function steps.unary(b, step, operands) return operators.unary(b, step.operator, operands[1], step.names) end

function steps.compare(b, step, operands)
  return operators.compare(b, step.operator, operands[1], operands[2], step.names)
end

function steps.negate(b, step, operands) return b:invert(values.truth(b, operands[1], step.names[1])) end

function steps.length(b, step, operands) return tables.length(b, operands[1], step.names[1]) end

function steps.concat(b, step, operands)
  local result = operands[#operands]
  for i = #operands - 1, 1, -1 do
    local left = operands[i]
    local method = tables.metamethod(b, left, "__concat") or tables.metamethod(b, result, "__concat")
    local first, second = values.known(left), values.known(result)
    if not (method or first and second and first ~= true and second ~= true) then
      b:fail(
        "strings are not data in a kernel, so '..' cannot join %s and %s\n  for print and error, use string.format",
        values.mention(left, step.names[i]),
        values.mention(result, step.names[i + 1])
      )
    end
    result = method and (b:call(method, { left, result }, "__concat")[1] or values.NIL)
      or values.literal(b, first .. second)
  end
  return result
end

function steps.call(b, step, operands, frame)
  local results = b:call(table.remove(operands, 1), operands, step.names[1])
  frame.results = results
  return table.unpack(results)
end

--- A closure takes its upvalues' values as they are now, which is right only if they never change.
function steps.closure(b, step, operands, frame)
  local changed = flow.of(frame.proto).reassigned[step]
  if changed then
    b:fail(
      "a function defined in a kernel cannot use '%s', which is assigned to again\n  pass it as an argument",
      step.names[changed] or "a variable"
    )
  end
  return { kind = "function", proto = step.child, upvalues = operands, identity = identities.new(b) }
end

function steps.close() end

function steps.to_be_closed(b) b:fail "a <close> variable cannot be used in a kernel" end

function steps.vararg(_, _, _, frame)
  frame.results = frame.varargs
  return table.unpack(frame.varargs)
end

return steps
