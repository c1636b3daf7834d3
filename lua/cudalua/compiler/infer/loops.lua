--- The steps of Lua's two `for` loops.

local dtypes = require "cudalua.base.dtypes"
local operators = require "cudalua.compiler.infer.operators"
local tables = require "cudalua.compiler.infer.tables"
local values = require "cudalua.compiler.infer.values"

local NIL = values.NIL

local loops = {
  --- What `ipairs` gives as its iterator. A loop over it is compiled as a count.
  IPAIRS = {
    kind = "intrinsic",
    name = "the iterator of ipairs",
    apply = function(b) b:fail "in a kernel, ipairs can be used only in a 'for' loop" end,
  },
}

--- An integer loop's float limit is rounded toward the start, and clipped. With a NaN, the loop does not run.
---@param b cudalua.Builder
---@param start cudalua.Node
---@param limit cudalua.Node
---@param rises cudalua.Node
---@return cudalua.Node limit
---@return cudalua.Node enters
local function integer_limit(b, start, limit, rises)
  local function rounded(name)
    local whole = b:add("call", limit.type, { limit, detail = name })
    return b:add("cast", "int", { whole, detail = dtypes.named.int64 })
  end
  local enters = b:select(rises, b:compute("le", "bool", start, limit), b:compute("le", "bool", limit, start))
  return b:select(rises, rounded "floor", rounded "ceil"), enters
end

---@type table<string, cudalua.StepRule>
loops.steps = {}

--- Leaves the index, the bounds as one value, nothing, and whether the loop runs.
function loops.steps.for_start(b, step, operands)
  for i, role in ipairs { "initial value", "limit", "step" } do
    operands[i] = values.present(b, operands[i], step.names[i])
    if not values.is_number(operands[i]) then
      b:fail("'for' %s must be a number, got %s", role, values.mention(operands[i], step.names[i]))
    end
  end
  local start, limit, stride = table.unpack(operands)
  if start.type ~= "int" or stride.type ~= "int" then
    start, limit, stride = operators.as_floats(b, start, limit, stride)
  end
  local zero = b:constant(0, stride.type)
  -- With no check, a step of zero would hang.
  b:insist(b:invert(b:compute("eq", "bool", stride, zero)), "'for' step is zero")
  local enters
  if start.type ~= "int" then
    enters = b:invert(
      b:select(
        b:compute("lt", "bool", zero, stride),
        b:compute("lt", "bool", limit, start),
        b:compute("lt", "bool", start, limit)
      )
    )
  elseif limit.type ~= "int" then
    limit, enters = integer_limit(b, start, limit, b:compute("lt", "bool", zero, stride))
  else
    enters = b:compute("enters", "bool", start, limit, stride)
  end
  return start, values.frozen { start, limit, stride }, NIL, enters
end

function loops.steps.for_body(b, _, operands)
  local index = operands[1]
  return index.type == "int" and b:add("counter", "int", { index, table.unpack(operands[2].fields) }) or index
end

function loops.steps.for_test(b, _, operands)
  local index, _, limit, stride = operands[1], table.unpack(operands[2].fields)
  if index.type == "int" then return b:add("continues", "bool", { index, limit, stride }) end
  local following = b:compute("add", index.type, index, stride)
  local rises = b:compute("lt", "bool", b:constant(0, stride.type), stride)
  return b:select(rises, b:compute("le", "bool", following, limit), b:compute("le", "bool", limit, following))
end

function loops.steps.for_advance(b, _, operands)
  return b:compute("add", operands[1].type, operands[1], operands[2].fields[3])
end

---@param b cudalua.Builder
---@param list cudalua.Value
---@return cudalua.Node
local function length_of(b, list) return list.kind == "array" and list.shape[1] or tables.raw_length(b, list) end

--- Does `ipairs` stop at the list's length? Not if the list has holes, or inherits items.
---@param item cudalua.Value at a variable index
---@return boolean
local function ends_at_length(item) return item.absence ~= nil or item.kind == "unusable" end

--- Leaves the control value, whether the loop goes on, and the loop's variables.
function loops.steps.iterate(b, step, operands)
  local iterator, state, control = table.unpack(operands)
  if iterator == loops.IPAIRS then
    local following = b:compute("add", "int", control, b:constant(1))
    local item = state.kind ~= "array" and tables.index(b, state, following, {})
    if item and not ends_at_length(item) then return following, operators.is_present(b, item) end
    return following, b:compute("le", "bool", following, length_of(b, state))
  end
  local results = b:call(iterator, { state, control }, step.names[1])
  local first = values.usable(b, results[1] or NIL)
  return first, operators.is_present(b, first), table.unpack(results, 1, math.min(#results, step.count))
end

--- The loop's variables come first among the operands.
function loops.steps.iteration_body(b, step, operands)
  local iterator, list, control = table.unpack(operands, step.count + 1)
  if iterator ~= loops.IPAIRS then return table.unpack(operands, 1, step.count) end
  local one, names = b:constant(1), { step.names[step.count + 2] }
  local item = list.kind ~= "array" and tables.index(b, list, control, names)
  if item and not ends_at_length(item) then return control, item.inner or item end
  local index = b:add("counter", "int", { control, one, length_of(b, list), one })
  return index, item and (item.inner or item) or tables.index(b, list, index, names)
end

return loops
