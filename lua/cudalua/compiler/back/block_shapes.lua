--- Uses the shape of a launch's blocks to prove indices.
---
---     local tile = cuda.shared_array({ 16, 16 }, "float32")
---     tile[cuda.threadIdx.y][cuda.threadIdx.x] = x          -- in range if a block is at most 16 by 16
---
--- A kernel is compiled again for each class of shapes (see src/bind/launch.c) only if that may drop a check. The shape
--- gives bounds and never a constant, so it cannot change a type or a result.

local block_shapes = {}

--- The threadIdx and blockDim that the kernel has read.
---@param b cudalua.Builder
---@return cudalua.Node[]
local function positions_in_block(b)
  local found = {}
  for _, node in pairs(b.floating.positionint or {}) do
    if node.detail[1] == "threadIdx" or node.detail[1] == "blockDim" then table.insert(found, node) end
  end
  return found
end

---@param b cudalua.Builder
---@param sides integer[]
function block_shapes.bound(b, sides)
  for _, node in ipairs(positions_in_block(b)) do
    node.high = sides[node.detail[3]]
  end
end

--- Is a check left that compares a constant extent with an index which follows from a position in the block?
---@param b cudalua.Builder
---@param blocks cudalua.Block[] after range analysis for any shape
---@return boolean
function block_shapes.matter(b, blocks)
  local follows = {}
  for _, node in ipairs(positions_in_block(b)) do
    follows[node] = true
  end
  for _, block in ipairs(next(follows) and blocks or {}) do
    for _, node in ipairs(block.code) do
      for _, operand in ipairs(node.op ~= "load" and node or {}) do
        follows[node] = follows[node] or follows[operand]
      end
      if node.op == "within" and follows[node] and not node.known and node[2].op == "constant" then return true end
    end
    local exit = block.exit or {}
    for position, parameter in ipairs(exit.target and exit.target.parameters or {}) do
      follows[parameter] = follows[parameter] or follows[exit[position]]
    end
  end
  return false
end

return block_shapes
