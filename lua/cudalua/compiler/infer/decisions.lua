--- Keeps a kernel's results independent of its history.
---
--- A capture is a constant until it changes, and then a parameter. A branch that the constant ruled out then comes
--- alive, and what it assigns can change the type of a variable:
---
---     local x = 1e8
---     if mode == 0 then x = floats[1] end     -- once `mode` is a parameter, x is a float32 on both paths
---
--- So if a kernel joins numbers of different types, it is compiled again, with each such condition decided for the
--- captures as they are now. The guard repeats the decision, so values that decide alike share the code.

local Builder = require "cudalua.compiler.builder"
local dtypes = require "cudalua.base.dtypes"

local to_float32 = dtypes.named.float32

--- A condition that the guard must find as it was.
---@class cudalua.Decision
---@field sources cudalua.Source[]
---@field holds fun(captured: any[]): boolean takes the sources' values

local decisions = {}

--- What the host does for the operations that the builder folds by other means.
---@type table<string, function>
local OPERATIONS = {
  invert = function(a) return not a end,
  both = function(a, b) return a and b end,
  select = function(condition, a, b) return (select(condition and 1 or 2, a, b)) end,
  convert = function(a) return a end,
  mixed = function(a) return a end,
  blend = function(condition, a, b) return (select(condition and 1 or 2, a, b)) end,
  pick = function(index, ...) return (select(index >= 1 and index <= select("#", ...) and index or 1, ...)) end,
}

---@param node cudalua.Node
---@return function?
local function operation_of(node)
  if node.op == "cast" then return node.detail end
  if node.op == "call" then return node.fold end
  return Builder.folds[node.op] or OPERATIONS[node.op]
end

---@param value any
---@param type cudalua.Type
---@return any
local function as_type(value, type)
  if value == nil or type == "bool" then return value end
  if type == "int" then return math.tointeger(value) end
  return type == "f32" and to_float32(value) or math.type(value) == "integer" and value + 0.0 or value
end

--- Runs steps that each compute one value from earlier ones. nil if one of them would be an error.
---@param steps table[]
---@param captured any[]
---@return any
local function evaluate(steps, captured)
  local results = {}
  for i, step in ipairs(steps) do
    local value = step.value
    if step.position then value = captured[step.position] end
    if step.operation then
      local operands = {}
      for k, earlier in ipairs(step) do
        operands[k] = results[earlier]
      end
      value = step.operation(table.unpack(operands))
    end
    results[i] = as_type(value, step.type)
    if results[i] == nil then return nil end
  end
  return results[#steps]
end

--- The steps that compute a node on the host, and the captures that they read. Nothing if the host cannot.
---@param root cudalua.Node
---@return table[]? steps
---@return cudalua.Source[] sources
local function plan(root)
  local nodes, numbers = { root }, { [root] = 0 }
  for _, node in ipairs(nodes) do
    for _, operand in ipairs(node) do
      nodes[#nodes + 1], numbers[operand] = not numbers[operand] and operand or nil, 0
    end
  end
  table.sort(nodes, function(a, b) return a.id < b.id end)
  local steps, sources = {}, {}
  for i, node in ipairs(nodes) do
    local step = { type = node.type, value = node.value, operation = operation_of(node) }
    if node.op == "parameter" and node.type ~= "descriptor" then
      table.insert(sources, node.source)
      step.position = #sources
    elseif not step.operation and node.op ~= "constant" then
      return nil, sources
    end
    for k, operand in ipairs(node) do
      step[k] = numbers[operand]
    end
    steps[i], numbers[node] = step, i
  end
  return steps, sources
end

---@param b cudalua.Builder
---@param condition cudalua.Node one that depends on changed captures alone
---@return cudalua.Node
local function decide_now(b, condition)
  local steps, sources = plan(condition)
  local captured = {}
  for i, source in ipairs(sources) do
    captured[i] = source.value
  end
  local outcome = steps and evaluate(steps, captured)
  if not steps or outcome == nil then
    b.captures:pin(condition)
    return condition
  end
  local function holds(current) return evaluate(steps, current) == outcome end
  table.insert(b.captures.decisions, { sources = sources, holds = holds })
  return b:constant(outcome)
end

--- The condition for a branch: as it would be if no capture had ever changed, where that matters.
---@param b cudalua.Builder
---@param condition cudalua.Node
---@return cudalua.Node
function decisions.decide(b, condition)
  if condition.is_varied then
    b.has_open_decision = true
    return b.decides and decide_now(b, condition) or condition
  end
  if condition.op ~= "invert" and condition.op ~= "both" and condition.op ~= "select" then return condition end
  local first = decisions.decide(b, condition[1])
  if condition.op == "invert" then return first == condition[1] and condition or b:invert(first) end
  if condition.op == "select" then
    return first.op == "constant" and decisions.decide(b, condition[first.value and 2 or 3]) or condition
  end
  local second = decisions.decide(b, condition[2])
  return first == condition[1] and second == condition[2] and condition or b:both(first, second)
end

return decisions
