--- Walks over the IR that several passes share.

local ir = require "cudalua.compiler.ir"

local graph = {}

---@param a cudalua.Block
---@param b cudalua.Block
---@param parents table<cudalua.Block, cudalua.Block>
---@return cudalua.Block
local function common_dominator(a, b, parents)
  while a ~= b do
    if a.position > b.position then
      a = parents[a]
    else
      b = parents[b]
    end
  end
  return a
end

--- Puts the blocks that can be reached in reverse postorder, with the path on which a condition holds first.
---@param entry cudalua.Block
---@param before integer how many blocks come before these
---@return cudalua.Block[]
local function order(entry, before)
  local finished, stack, seen = {}, { entry }, { [entry] = true }
  while stack[1] do
    local first, second = ir.successors(stack[#stack])
    local unseen = second and not seen[second] and second or first and not seen[first] and first
    if unseen then
      stack[#stack + 1], seen[unseen] = unseen, true
    else
      finished[#finished + 1] = table.remove(stack)
    end
  end
  local blocks = {}
  for i = #finished, 1, -1 do
    blocks[#blocks + 1] = finished[i]
    finished[i].position, finished[i].predecessors, finished[i].dominated = before + #blocks, {}, {}
  end
  return blocks
end

--- Orders the blocks, and finds their predecessors and the dominator tree, by Cooper, Harvey and Kennedy's method.
---@param entry cudalua.Block
---@param before integer
---@return cudalua.Block[]
local function link_from(entry, before)
  local blocks, parents = order(entry, before), { [entry] = entry }
  for _, block in ipairs(blocks) do
    for _, successor in ipairs { ir.successors(block) } do
      table.insert(successor.predecessors, block)
    end
  end
  repeat
    local changed = false
    for i = 2, #blocks do
      local parent
      for _, predecessor in ipairs(blocks[i].predecessors) do
        if parents[predecessor] then
          parent = parent and common_dominator(parent, predecessor, parents) or predecessor
        end
      end
      changed, parents[blocks[i]] = changed or parents[blocks[i]] ~= parent, parent
    end
  until not changed
  for i = 2, #blocks do
    table.insert(parents[blocks[i]].dominated, blocks[i])
  end
  return blocks
end

--- Does that for the kernel, and then for each routine that it can call.
---@param entry cudalua.Block
---@return cudalua.Block[]
function graph.link(entry)
  local all, roots = {}, { entry }
  entry.is_root = true
  for _, root in ipairs(roots) do
    for _, block in ipairs(link_from(root, #all)) do
      table.insert(all, block)
      for _, node in ipairs(block.code) do
        local called = node.op == "invoke" and node.routine.entry
        if called and not called.is_root then
          roots[#roots + 1], called.is_root = called, true
        end
      end
    end
  end
  return all
end

---@param blocks cudalua.Block[]
---@return integer
function graph.count_operations(blocks)
  local count = 0
  for _, block in ipairs(blocks) do
    count = count + #block.parameters + #block.code
  end
  return count
end

--- What each merge is given, by each way into its block.
---@param blocks cudalua.Block[]
---@return table<cudalua.Node, cudalua.Node[]>
function graph.merge_sources(blocks)
  local sources = {}
  for _, block in ipairs(blocks) do
    for position, parameter in ipairs(block.parameters) do
      sources[parameter] = {}
      for i, predecessor in ipairs(block.predecessors) do
        sources[parameter][i] = predecessor.exit[position]
      end
    end
  end
  return sources
end

--- Tables whose entries last only while a block and those that it dominates are visited.
---@class cudalua.Scope
---@field top integer
---@field undo any[] a table, a key and a former value, over and over
local Scope = {}
Scope.__index = Scope

---@param map table
---@param key any
---@param value any
function Scope:set(map, key, value)
  local undo, top = self.undo, self.top
  undo[top + 1], undo[top + 2], undo[top + 3], self.top = map, key, map[key], top + 3
  map[key] = value
end

---@param mark integer a former value of `top`
function Scope:unwind(mark)
  local undo = self.undo
  for top = self.top, mark + 1, -3 do
    undo[top - 2][undo[top - 1]] = undo[top]
  end
  self.top = mark
end

---@return cudalua.Scope
function graph.scope() return setmetatable({ top = 0, undo = {} }, Scope) end

--- Visits each block after those that dominate it.
---@param blocks cudalua.Block[]
---@param scope cudalua.Scope
---@param visit fun(block: cudalua.Block)
function graph.descend(blocks, scope, visit)
  local pending, marks = {}, {}
  for _, block in ipairs(blocks) do
    if block.is_root then
      pending[#pending + 1], marks[#marks + 1] = block, 0
    end
  end
  while pending[1] do
    local block = table.remove(pending)
    scope:unwind(table.remove(marks))
    visit(block)
    for i = #block.dominated, 1, -1 do
      pending[#pending + 1], marks[#marks + 1] = block.dominated[i], scope.top
    end
  end
  scope:unwind(0)
end

return graph
