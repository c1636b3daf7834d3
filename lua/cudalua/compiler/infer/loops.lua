--- The steps of Lua's two `for` loops.

local cases = require "cudalua.compiler.infer.cases"
local check = require "cudalua.base.check"
local dtypes = require "cudalua.base.dtypes"
local hosts = require "cudalua.compiler.infer.hosts"
local numbers = require "cudalua.compiler.infer.numbers"
local operators = require "cudalua.compiler.infer.operators"
local store = require "cudalua.compiler.infer.store"
local tables = require "cudalua.compiler.infer.tables"
local values = require "cudalua.compiler.infer.values"

local NIL = values.NIL

local loops = {}

--- What `ipairs` gives as its iterator. A loop over an array or a plain list is compiled as a count.
loops.IPAIRS = {
  kind = "intrinsic",
  name = "the iterator of ipairs",
  apply = function(b, given, name)
    local list, control = given[1] or NIL, values.integer(b, given[2] or NIL, nil, "argument #2 to " .. name)
    if list.kind == "array" then b:fail "in a kernel, ipairs can go through an array only in a 'for' loop" end
    local following = b:compute("add", "int", control, b:constant(1))
    local item = tables.index(b, list, following, {})
    return { values.optional(b, values.is_present(b, item), following), item }
  end,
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
    local known = limit.value and math.tointeger(math[name](limit.value == limit.value and limit.value or 0))
    if known then return b:constant(known) end
    local whole = b:add("call", limit.type, { limit, detail = name })
    local integer = b:add("cast", "int", { whole, detail = dtypes.named.int64 })
    return limit.mixed and b:select(limit.mixed.is_integer, limit.mixed.integer, integer) or integer
  end
  local enters = b:select(rises, numbers.compare(b, "le", start, limit), numbers.compare(b, "le", limit, start))
  return b:select(rises, rounded "floor", rounded "ceil"), enters
end

---@type table<string, cudalua.StepRule>
loops.steps = {}

--- The bounds of a loop that is not sure to be one of integers. If it may be, its index is mixed.
---@param b cudalua.Builder
---@param bounds cudalua.Node[] the start, the limit and the step
---@return cudalua.Node ...
local function float_bounds(b, bounds)
  local floats = { operators.as_floats(b, table.unpack(bounds)) }
  local has_start, start = numbers.integer_part(b, bounds[1])
  local has_stride, stride = numbers.integer_part(b, bounds[3])
  if not (has_start and has_stride) or floats[1].type == "f32" then return table.unpack(floats) end
  local are_integers, has_limit, limit = b:both(has_start, has_stride), numbers.integer_part(b, bounds[2])
  if has_limit then floats[2] = numbers.mixed(b, b:both(are_integers, has_limit), limit, floats[2]) end
  return numbers.mixed(b, are_integers, start, floats[1]), floats[2], numbers.mixed(b, are_integers, stride, floats[3])
end

--- Leaves the index, the bounds as one value, nothing, and whether the loop runs.
function loops.steps.for_start(b, step, operands)
  for i, role in ipairs { "initial value", "limit", "step" } do
    operands[i] = cases.result(b, values.present(b, operands[i], step.names[i]), nil, function(bound)
      if values.is_number(bound) then return bound end
      b:fail("'for' %s must be a number, got %s", role, values.mention(bound, step.names[i]))
    end)
  end
  local start, limit, stride = table.unpack(operands)
  if start.type ~= "int" or stride.type ~= "int" then
    start, limit, stride = float_bounds(b, operands)
  end
  local zero = b:constant(0, stride.type)
  -- With no check, a step of zero would hang.
  b:insist(b:invert(b:compute("eq", "bool", stride, zero)), "'for' step is zero")
  local enters
  if start.type ~= "int" then
    enters = b:invert(
      b:select(
        b:compute("lt", "bool", zero, stride),
        numbers.compare(b, "lt", limit, start),
        numbers.compare(b, "lt", start, limit)
      )
    )
  elseif limit.type ~= "int" then
    limit, enters = integer_limit(b, start, limit, b:compute("lt", "bool", zero, stride))
  else
    enters = b:compute("enters", "bool", start, limit, stride)
  end
  return { start, values.frozen { start, limit, stride }, NIL, enters }
end

function loops.steps.for_body(b, _, operands)
  local index = operands[1]
  if index.type ~= "int" or index.op == "constant" then return { index } end
  return { b:add("counter", "int", { index, table.unpack(operands[2].fields) }) }
end

---@param b cudalua.Builder
---@param index cudalua.Node
---@param stride cudalua.Node
---@return cudalua.Node
local function advanced(b, index, stride)
  return numbers.carry(b, "add", index, stride, b:compute("add", index.type, index, stride))
end

function loops.steps.for_test(b, _, operands)
  local index, _, limit, stride = operands[1], table.unpack(operands[2].fields)
  if index.type == "int" then return { b:compute("continues", "bool", index, limit, stride) } end
  local following = advanced(b, index, stride)
  local rises = b:compute("lt", "bool", b:constant(0, stride.type), stride)
  return { b:select(rises, numbers.compare(b, "le", following, limit), numbers.compare(b, "le", limit, following)) }
end

function loops.steps.for_advance(b, _, operands) return { advanced(b, operands[1], operands[2].fields[3]) } end

--- How many items `ipairs` finds, if that is known before the loop: not in a list that has holes or inherits items.
---@param b cudalua.Builder
---@param list cudalua.Value
---@param index cudalua.Node
---@return cudalua.Node?
local function length_of(b, list, index)
  if list.kind == "array" then return list.shape[1] end
  if index.op == "constant" or list.kind == "heaped" or not values.is_table(list) then return nil end
  if tables.metamethod(b, list, "__index") then return nil end
  local item = tables.raw_get(b, list, index)
  return (item.is_listed or item.kind == "unusable") and tables.raw_length(b, list) or nil
end

--- Leaves the control value, whether the loop goes on, and the loop's variables.
function loops.steps.iterate(b, step, operands)
  local iterator, state, control = table.unpack(operands)
  if iterator.apply == loops.IPAIRS.apply and control.type == "int" then
    local following = b:compute("add", "int", control, b:constant(1))
    local length = length_of(b, state, following)
    if length then return { following, b:compute("le", "bool", following, length) } end
    local item = values.usable(b, tables.index(b, state, following, {}))
    return { following, values.is_present(b, item), following, item }
  end
  local results = b:call(iterator, { state, control }, step.names[1])
  local first = values.usable(b, results[1] or NIL)
  return { first, values.is_present(b, first), table.unpack(results, 1, math.min(#results, step.count)) }
end

--- The loop's variables come first among the operands.
function loops.steps.iteration_body(b, step, operands)
  local iterator, list, control = table.unpack(operands, step.count + 1)
  local are_given = operands[1].kind ~= "nil" and operands[1].kind ~= "optional"
  if iterator.apply ~= loops.IPAIRS.apply or are_given then return operands end
  local one, names, length = b:constant(1), { step.names[step.count + 2] }, length_of(b, list, control)
  local index = length and b:add("counter", "int", { control, one, length, one }) or control
  local item = tables.index(b, list, index, names)
  return { index, item.inner or item }
end

--- The keys of a table that is dissolved or captured, and has few.
---@param value cudalua.Value
---@param edge cudalua.Edge
---@return table?
local function known_keys(value, edge)
  if value.kind == "record" then return (value.fields and value or store.find(edge.store, value) or {}).fields end
  return hosts.is_plain(value) and not value.is_packed and value.object or nil
end

--- How many turns a `for` loop has left, if that is a constant; and whether it can only be compiled unrolled.
---@param block cudalua.FlowBlock its start
---@param incoming cudalua.Edge[]
---@return number?
---@return boolean?
function loops.turns(block, incoming)
  local step, edge = block.steps[1], #incoming == 1 and incoming[1]
  if not edge then return nil end
  local function operand(position) return edge.values[step.reads[position]] or NIL end
  if step.kind == "for_body" then
    local index, _, limit, stride = operand(1), table.unpack(operand(2).fields)
    return index.value and limit.value and stride.value and (limit.value + 0.0 - index.value) // stride.value + 1
  end
  if step.kind ~= "iteration_body" then return nil end
  local iterator, keys = operand(step.count + 1), known_keys(operand(step.count + 2), edge)
  local is_pairs = iterator.name == "next"
  if not keys or values.known(operand(step.count + 3)) == nil then return nil end
  if not is_pairs and iterator.apply ~= loops.IPAIRS.apply then return nil end
  local count = is_pairs and check.count_keys(keys) or rawlen(keys)
  return count, is_pairs and count <= hosts.MOST_KEYS
end

return loops
