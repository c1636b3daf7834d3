--- Finds the arrays that a kernel only reads, and makes their elements const. The launch then knows them for reads, so
--- that it need not wait for other streams that read them too.
---
---     local from = flip and a or b     -- a and b are only read
---     out[i] = from[i]                 -- out is written
---
--- A pointer may be written through if anything but a load uses it, or uses a pointer that was made from it.

---@param blocks cudalua.Block[]
---@return cudalua.Node[] written the pointers that something other than a load uses
---@return table<cudalua.Node, cudalua.Node[]> origins what each block's parameters are given
local function survey(blocks)
  local written, origins = {}, {}
  for _, block in ipairs(blocks) do
    for position, parameter in ipairs(block.parameters) do
      origins[parameter] = {}
      for i, predecessor in ipairs(block.predecessors) do
        origins[parameter][i] = predecessor.exit[position]
      end
    end
    for _, node in ipairs(block.code) do
      if node.op ~= "load" and node.type ~= "pointer" then table.move(node, 1, #node, #written + 1, written) end
    end
  end
  return written, origins
end

---@param blocks cudalua.Block[]
---@param floating cudalua.Node[]
return function(blocks, floating)
  local pending, origins = survey(blocks)
  local is_written = {}
  while pending[1] do
    local node = table.remove(pending)
    if (node.type == "pointer" or node.type == "descriptor") and not is_written[node] then
      is_written[node] = true
      local made_from = origins[node] or node
      table.move(made_from, 1, #made_from, #pending + 1, pending)
    end
  end
  for _, node in ipairs(floating) do
    if node.op == "parameter" and node.type == "descriptor" and not is_written[node] then node.is_read_only = true end
  end
end
