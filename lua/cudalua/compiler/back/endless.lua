--- Keeps the loops that may never end. C++ lets a compiler assume that a loop with no effects does end, and delete it:
---
---     while i > #a do i = i - step end     -- with a step of 0, Lua stays here
---     a[i] = 1                             -- so the range analysis has dropped this check
---
--- Each way back to the start of such a loop therefore calls a function of kernels/lua.cuh that counts as an effect.

local ir = require "cudalua.compiler.ir"
local loops = require "cudalua.compiler.back.loops"

--- The block that this one jumps back to, if any.
---@param block cudalua.Block
---@return cudalua.Block?
local function header_of(block)
  for _, successor in ipairs { ir.successors(block) } do
    if successor.position <= block.position then return successor end
  end
end

--- The blocks on the ways from a loop's start to its last block.
---@param header cudalua.Block
---@param last cudalua.Block
---@return cudalua.Block[]
local function body_of(header, last)
  local blocks, seen = { last }, { [last] = true }
  for _, block in ipairs(blocks) do
    for _, from in ipairs(block ~= header and block.predecessors or {}) do
      if not seen[from] and from.position >= header.position then
        blocks[#blocks + 1], seen[from] = from, true
      end
    end
  end
  return blocks
end

--- Does a loop neither act, nor make a value that is used after it?
---@param blocks cudalua.Block[]
---@return boolean
local function is_idle(blocks)
  local made, inner_uses = {}, {}
  local function count_uses(user)
    for _, operand in ipairs(user.known == nil and user or {}) do
      inner_uses[operand] = (inner_uses[operand] or 0) + 1
    end
  end
  for _, block in ipairs(blocks) do
    table.move(block.parameters, 1, #block.parameters, #made + 1, made)
    for _, node in ipairs(block.code) do
      if ir.ops[node.op] == "acts" and node.op ~= "check" then return false end
      made[#made + 1] = node
      count_uses(node)
    end
    count_uses(block.exit)
  end
  for _, node in ipairs(made) do
    if (node.uses or 0) > (inner_uses[node] or 0) then return false end
  end
  return true
end

--- The name of the function that a block must call before it leaves, if any.
---@param block cudalua.Block
---@return string?
return function(block)
  local header = header_of(block)
  -- An integer `for` does end.
  if not header or loops.counting_test(block) then return nil end
  return is_idle(body_of(header, block)) and "go_round_idly" or "go_round"
end
