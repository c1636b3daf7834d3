--- Drops the integer side of a mixed number's arithmetic (see infer/numbers.lua) where the float alone gives the same.
---
--- Range analysis has found where the integers are small. It cannot bound a running sum, such as the integer side of
---
---     for i = 1, n do s = s + math.min(a[i], 1) end
---
--- But a double is exact up to 2^53, which a thread that only adds small steps would take weeks to reach.

local graph = require "cudalua.compiler.back.graph"
local widths = require "cudalua.compiler.back.widths"

local LARGEST_START, LARGEST_STEP = 1 << 52, 16

---@param node cudalua.Node
---@param largest integer
---@return boolean
local function is_within(node, largest) return widths.lies_in(node, -largest, largest) end

--- Does an integer start small, and change only by small steps?
---@param root cudalua.Node
---@param sources table<cudalua.Node, cudalua.Node[]> what each merge is given
---@return boolean
local function stays_small(root, sources)
  local pending, seen = { root }, { [root] = true }
  for _, node in ipairs(pending) do
    local is_step = node.op == "add" or node.op == "sub"
    local from = is_within(node, LARGEST_START) and {}
      or sources[node]
      or node.op == "select" and { node[2], node[3] }
      or is_step and is_within(node[2], LARGEST_STEP) and { node[1] }
      or is_step and is_within(node[1], LARGEST_STEP) and { node[2] }
    if not from then return false end
    for _, other in ipairs(from) do
      pending[#pending + 1], seen[other] = not seen[other] and other or nil, true
    end
  end
  return true
end

---@param node cudalua.Node a blend
---@param sources table<cudalua.Node, cudalua.Node[]>
local function settle(node, sources)
  local is_exact = not node.detail
  for i = #node, 4, -1 do
    is_exact, node[i] = is_exact and not node.is_exact and stays_small(node[i], sources), nil
  end
  node.op, node.replacement = "select", (node.is_exact or is_exact) and node[3] or nil
end

--- Each blend becomes its float, or else a select.
---@param blocks cudalua.Block[]
return function(blocks)
  local sources = graph.merge_sources(blocks)
  for _, block in ipairs(blocks) do
    for _, node in ipairs(block.code) do
      if node.op == "blend" then settle(node, sources) end
    end
  end
end
