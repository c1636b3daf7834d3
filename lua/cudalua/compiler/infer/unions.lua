--- Values that have different types on different paths.
---
--- A union has a tag, and a value for each number that the tag may be. Testing it tells each branch which are left:
---
---     local hit = x > 0 and { t = x }      -- tag merge(1, 2): false, or a table
---     if hit then ... end                  -- in here, a table
---
--- Any other use is compiled once for each; see infer/cases.lua.

local values = require "cudalua.compiler.infer.values"

--- The tags that a condition leaves possible, by its value.
---@class cudalua.Test
---@field tag cudalua.Node
---@field [boolean] table<integer, true>

local unions = {}

local NOTE = "a value carries its type at run time; give the variable one type, or nil"

--- Values of one family join as one value, and those of different families as a union.
---@param value cudalua.Value neither nil, an optional nor a union
---@return any
function unions.family(value)
  local kind = value.kind
  if kind == "scalar" or kind == "complex" then return value.type == "bool" and "boolean" or "number" end
  if kind == "record" or kind == "host" or kind == "choice" then return "table" end
  if kind == "string" then return "string " .. value.text end
  if kind == "array" or kind == "element" then return string.format("%s %p %d", kind, value.dtype, #value.shape) end
  if kind == "function" then return value.upvalues and value.proto or value end
  if kind == "intrinsic" then return value.apply end
  if kind == "dtype" then return value.dtype end
  return (kind == "chars" or kind == "heaped") and kind or value
end

--- What a value that is not an optional may be.
---@param value cudalua.Value
---@return cudalua.Value[]
function unions.options(value) return value.kind == "union" and value.options or { value } end

--- The same union, with each option replaced. Those that are then of one family must be the same value.
---@param union cudalua.Value
---@param replace fun(option: cudalua.Value): cudalua.Value
---@return cudalua.Value
function unions.map(union, replace)
  local options, are_alike = {}, true
  for i, option in ipairs(union.options) do
    options[i] = replace(option)
    are_alike = are_alike and unions.family(options[i]) == unions.family(options[1])
  end
  return are_alike and options[1] or { kind = "union", tag = union.tag, tags = union.tags, options = options }
end

--- Of the nodes that `node_of` gives for a union's options, that of the one that it is. `node_of` may skip some.
---@param b cudalua.Builder
---@param union cudalua.Value
---@param node_of fun(option: cudalua.Value): cudalua.Node?
---@return cudalua.Node
function unions.choose(b, union, node_of)
  local nodes, is_tag = {}, true
  for i, option in ipairs(union.options) do
    nodes[i] = node_of(option) or false
    is_tag = is_tag and nodes[i] and nodes[i].value == union.tags[i]
  end
  local chosen
  for i, node in ipairs(is_tag and {} or nodes) do
    chosen = node and (chosen and b:select(unions.is(b, union, i), node, chosen) or node) or chosen
  end
  return chosen or union.tag
end

--- Is it its option at a position?
---@param b cudalua.Builder
---@param union cudalua.Value
---@param position integer
---@return cudalua.Node
function unions.is(b, union, position)
  local condition = b:compute("eq", "bool", union.tag, b:constant(union.tags[position]))
  local differs = values.lua_type(union.options[position]) ~= values.lua_type(union.options[position == 1 and 2 or 1])
  if condition.op == "constant" then return condition end
  condition.is_of_tag, condition.note = true, differs and NOTE or nil
  return condition
end

--- A condition that depends on which value it is, in a form that `narrow` understands.
---@param b cudalua.Builder
---@param value cudalua.Value
---@param outcome fun(option: cudalua.Value): cudalua.Node it is given nil too, for an optional
---@return cudalua.Node
function unions.test(b, value, outcome)
  if value.kind == "optional" then
    local if_present = unions.test(b, value.inner, outcome)
    if outcome(values.NIL).value == false then return b:both(value.present, if_present) end
    return b:invert(b:both(value.present, b:invert(if_present)))
  end
  if value.kind ~= "union" then return outcome(value) end
  local test = { tag = value.tag, [true] = {}, [false] = {} }
  local condition
  for i, option in ipairs(value.options) do
    local own, tag = outcome(option), value.tags[i]
    test[true][tag], test[false][tag] = own.value ~= false or nil, own.value ~= true or nil
    condition = condition and b:select(unions.is(b, value, i), own, condition) or own
  end
  if condition.op == "select" then condition.test = test end
  return condition
end

--- Only false and nil are false.
---@param b cudalua.Builder
---@param value cudalua.Value
---@param name any
---@return cudalua.Node
function unions.truth(b, value, name)
  return unions.test(b, values.usable(b, value, name), function(option)
    return option.type == "bool" and option --[[@as cudalua.Node]] or b:constant(option.kind ~= "nil")
  end)
end

---@param union cudalua.Value
---@param possible table<integer, true>
---@return cudalua.Value
local function restrict(union, possible)
  local narrowed = { kind = "union", tag = union.tag, options = {}, tags = {} }
  for i, tag in ipairs(union.tags) do
    if possible[tag] then
      table.insert(narrowed.options, union.options[i])
      table.insert(narrowed.tags, tag)
    end
  end
  if #narrowed.tags == 0 or #narrowed.tags == #union.tags then return union end
  return #narrowed.tags == 1 and narrowed.options[1] or narrowed
end

--- The value on a path where a condition is known to be true, or known to be false.
---@param b cudalua.Builder
---@param value cudalua.Value
---@param condition cudalua.Node
---@param holds? boolean
---@return cudalua.Value
function unions.narrow(b, value, condition, holds)
  if value == condition then return b:constant(holds == true) end
  if value.present == condition then return holds and value.inner or values.ABSENT end
  if condition.op == "invert" then return unions.narrow(b, value, condition[1], not holds) end
  if condition.op == "both" and holds then
    return unions.narrow(b, unions.narrow(b, value, condition[1], true), condition[2], true)
  end
  if condition.op == "both" and value.present == condition[1] then
    local inner = unions.narrow(b, value.inner, condition[2], false)
    return inner == value.inner and value or values.optional(b, value.present, inner, value.absence)
  end
  local test = condition.test
  return test and value.tag == test.tag and restrict(value, test[holds == true]) or value
end

return unions
