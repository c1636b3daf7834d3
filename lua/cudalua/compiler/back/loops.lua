--- Finds the IR's loops.

local ir = require "cudalua.compiler.ir"

local loops = {}

---@class cudalua.Cycle
---@field blocks cudalua.Block[] in order, its header first
---@field has table<cudalua.Block|cudalua.Node, true> those blocks, and the nodes in them
---@field latches cudalua.Block[] those that jump back to the header
---@field has_one_way_in boolean a `goto` may enter a loop in its middle
---@field size integer its operations

---@param loop cudalua.Cycle
local function gather_nodes(loop)
  for _, block in ipairs(loop.blocks) do
    loop.size = loop.size + #block.code
    for _, list in ipairs { block.parameters, block.code } do
      for _, node in ipairs(list) do
        loop.has[node] = true
      end
    end
  end
end

--- The loop that starts at a block, if one does and it has at most so many blocks.
---@param header cudalua.Block
---@param most_blocks number
---@param must_be_innermost? boolean
---@return cudalua.Cycle?
function loops.at(header, most_blocks, must_be_innermost)
  local blocks, has = { header }, { [header] = true }
  local loop = { blocks = blocks, has = has, latches = {}, has_one_way_in = true, size = 0 }
  for _, block in ipairs(blocks) do
    if #blocks > most_blocks then return nil end
    for _, from in ipairs(block.predecessors) do
      local is_back, is_outside = from.position >= block.position, from.position < header.position
      if is_back and block == header then table.insert(loop.latches, from) end
      if is_back and block ~= header and must_be_innermost then return nil end
      if is_outside and block ~= header then loop.has_one_way_in = false end
      if not is_outside and not has[from] then
        blocks[#blocks + 1], has[from] = from, true
      end
    end
  end
  if not loop.latches[1] then return nil end
  table.sort(blocks, function(a, b) return a.position < b.position end)
  gather_nodes(loop)
  return loop
end

--- The test by which an integer `for` has come to this block, if it has.
---@param latch cudalua.Block
---@return cudalua.Node?
function loops.counting_test(latch)
  local before = #latch.predecessors == 1 and latch.predecessors[1].exit
  local goes_on = before and before.otherwise and before.target == latch
  return before and goes_on and before[1].op == "continues" and before[1] or nil
end

--- The counter of an integer `for`, whose operands after the first are its start, its limit and its step.
---@param loop cudalua.Cycle
---@return cudalua.Node?
function loops.counter(loop)
  local test = #loop.latches == 1 and loops.counting_test(loop.latches[1])
  local counter = test and test[1]
  return counter and counter.op == "counter" and loop.has[counter] and not loop.has[counter[2]] and counter or nil
end

--- The block after the loop, if there is only one way out of it.
---@param loop cudalua.Cycle
---@return cudalua.Block?
function loops.only_way_out(loop)
  local ways = {}
  for _, block in ipairs(loop.blocks) do
    for _, successor in ipairs { ir.successors(block) } do
      if not loop.has[successor] then table.insert(ways, successor) end
    end
  end
  return #ways == 1 and ways[1] or nil
end

return loops
