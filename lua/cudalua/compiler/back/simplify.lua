--- The passes that remove IR: needless merges, repeated operations, and dead code.
---
--- Inference gives a loop a merge for every variable that it might change, and repeats whatever the source repeats. In
--- `a[i] = a[i] + 1` both indexings test `within(i, #a)`. Once the second is replaced by the first, range analysis sees
--- that it has already passed, and its check is dead.

local graph = require "cudalua.compiler.back.graph"
local ir = require "cudalua.compiler.ir"

local simplify = {}

---@param node cudalua.Node
---@return cudalua.Node
local function resolved(node) return node.replacement and resolved(node.replacement) or node end

---@param user cudalua.Node|cudalua.Exit
local function resolve_operands(user)
  for i = 1, #user do
    if user[i].replacement then user[i] = resolved(user[i]) end
  end
end

---@generic T
---@param list T[]
---@param keeps fun(item: T, position: integer): any
local function filter(list, keeps)
  local kept, count = 0, #list
  for position = 1, count do
    if keeps(list[position], position) then
      list[kept + 1], kept = list[position], kept + 1
    end
  end
  for position = kept + 1, count do
    list[position] = nil
  end
end

---@param block cudalua.Block
---@param keeps fun(parameter: cudalua.Node): any
local function filter_parameters(block, keeps)
  for _, predecessor in ipairs(block.parameters[1] and block.predecessors or {}) do
    filter(predecessor.exit, function(_, position) return keeps(block.parameters[position]) end)
  end
  filter(block.parameters, keeps)
end

---@param block cudalua.Block
---@param position integer
---@return cudalua.Node? only the one value, other than itself, that the parameter is ever given
local function only_argument(block, position)
  local parameter, only = block.parameters[position], nil
  for _, predecessor in ipairs(block.predecessors) do
    local argument = resolved(predecessor.exit[position])
    if argument ~= parameter and only and argument ~= only then return nil end
    only = argument ~= parameter and argument or only
  end
  return only
end

--- Removes the merges that merge nothing.
---@param blocks cudalua.Block[]
function simplify.merges(blocks)
  repeat
    local changed = false
    for _, block in ipairs(blocks) do
      local has_trivial = false
      for position, parameter in ipairs(block.parameters) do
        parameter.replacement = only_argument(block, position)
        has_trivial = has_trivial or parameter.replacement ~= nil
      end
      if has_trivial then filter_parameters(block, function(parameter) return not parameter.replacement end) end
      changed = changed or has_trivial
    end
  until not changed
end

--- Reuses the result of a pure operation that has already been done, so that what is learnt of one holds for both.
---@param blocks cudalua.Block[]
function simplify.repeats(blocks)
  local scope, done = graph.scope(), {}
  local function is_new(node)
    resolve_operands(node)
    if ir.ops[node.op] ~= "pure" or #node > 3 then return true end
    local key = string.format(
      "%s %s %s %d %d %d",
      node.op,
      node.type,
      node.detail or node.dtype,
      node[1].id,
      node[2] and node[2].id or 0,
      node[3] and node[3].id or 0
    )
    node.replacement = done[key]
    if not node.replacement then scope:set(done, key, node) end
    return not node.replacement
  end
  graph.descend(blocks, scope, function(block)
    filter(block.code, is_new)
    resolve_operands(block.exit or {})
  end)
end

--- Counts each node's uses by code that must run, and returns the floating nodes among them.
---@param blocks cudalua.Block[]
---@return cudalua.Node[]
---@return boolean allocates
local function count_uses(blocks)
  local pending, tidying, floating, homes, allocates = {}, {}, {}, {}, false
  local function use(node, user)
    node.uses, node.narrowings =
      (node.uses or 0) + 1, (node.narrowings or 0) + (user.op == "convert" and user.type == "f32" and 1 or 0)
    if node.uses == 1 and ir.ops[node.op] ~= "acts" and node.op ~= "tidy" then pending[#pending + 1] = node end
  end
  for _, block in ipairs(blocks) do
    for position, parameter in ipairs(block.parameters) do
      homes[parameter] = { block, position }
    end
    for _, node in ipairs(block.code) do
      pending[#pending + 1] = ir.ops[node.op] == "acts" and not node.is_redundant and node or nil
      tidying[#tidying + 1] = node.op == "tidy" and node or nil
    end
    if block.exit and (block.exit.otherwise or not block.exit.target) then pending[#pending + 1] = block.exit end
  end
  while pending[1] or allocates and tidying[1] do
    if not pending[1] then
      pending, tidying = tidying, pending
    end
    local user = table.remove(pending)
    allocates = allocates or user.allocates
    for i = 1, user.known == nil and #user or 0 do
      use(user[i], user)
    end
    for _, predecessor in ipairs(homes[user] and homes[user][1].predecessors or {}) do
      use(predecessor.exit[homes[user][2]], user)
    end
    floating[#floating + 1] = ir.ops[user.op] == "floating" and user or nil
  end
  table.sort(floating, function(a, b) return a.id < b.id end)
  return floating, allocates
end

--- Removes the checks that cannot fail and the values that nothing needs. Returns the floating nodes that remain.
---@param blocks cudalua.Block[]
---@return cudalua.Node[]
function simplify.dead_code(blocks)
  for _, block in ipairs(blocks) do
    for _, node in ipairs(block.code) do
      resolve_operands(node)
    end
    resolve_operands(block.exit or {})
  end
  local floating, allocates = count_uses(blocks)
  local function stays(node)
    if node.op == "tidy" then return allocates end
    return node.uses or ir.ops[node.op] == "acts" and not node.is_redundant
  end
  for _, block in ipairs(blocks) do
    filter(block.code, stays)
    filter_parameters(block, function(parameter) return parameter.uses end)
  end
  -- A Lua float that is only ever used as a float32 is passed as one, so that the device does no double arithmetic.
  for _, node in ipairs(floating) do
    if node.op == "parameter" and node.type == "float" and node.narrowings == node.uses then node.type = "f32" end
  end
  return floating
end

return simplify
