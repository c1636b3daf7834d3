--- Finds the locals that need a cell: those that a closure takes, and that are assigned afterwards, by anyone.
---
---     local total = 0                                      -- a register holds the number
---     local function put(x) total = total + x end          -- from here on, it holds a cell
---     put(1); print(total)                                 -- until the scope ends
---
--- Any other upvalue is simply copied into the closure.

--- The register that a closure's operand names, if it names one.
---@param step cudalua.Step
---@param operand any
---@return integer?
local function register_of(step, operand)
  return math.type(operand) and operand or operand.itself and step.first or nil
end

--- Does a step make a closure that may assign the register?
---@param step cudalua.Step
---@param register integer
---@param flow_of fun(proto: cudalua.Prototype): cudalua.Flow
---@return boolean
local function is_captured_to_assign(step, register, flow_of)
  for i, operand in ipairs(step.child and step.reads or {}) do
    if register_of(step, operand) == register and flow_of(step.child).assigns[i - 1] then return true end
  end
  return false
end

--- Is the register assigned from a step on, before its variable's scope ends?
---@param register integer
---@param block cudalua.FlowBlock
---@param position integer
---@param search {flow_of: function, [cudalua.FlowBlock]: true}
---@return boolean
local function is_assigned(register, block, position, search)
  for i = position, #block.steps do
    local step = block.steps[i]
    if step.kind == "close" and step.count <= register then return false end
    if step.first and register >= step.first and register <= step.last then return true end
    if is_captured_to_assign(step, register, search.flow_of) then return true end
  end
  for _, successor in ipairs(block.successors) do
    if not search[successor] then
      search[successor] = true
      if is_assigned(register, successor, 1, search) then return true end
    end
  end
  return false
end

--- Gives a closure's step its cells, and returns the registers that hold cells after it.
---@param block cudalua.FlowBlock
---@param position integer
---@param flow_of function
---@return table<integer, true>
local function share(block, position, flow_of)
  local step, after = block.steps[position], {}
  step.shares, step.cells, step.is_fresh = {}, {}, false
  for register in pairs(step.shared) do
    after[register] = true
  end
  for i, operand in ipairs(step.reads) do
    local register = register_of(step, operand)
    if register and not after[register] then
      local needs_cell = is_captured_to_assign(step, register, flow_of)
        or is_assigned(register, block, position + 1, { flow_of = flow_of })
      step.shares[#step.shares + 1], after[register] = needs_cell and register or nil, needs_cell or nil
      step.is_fresh = step.is_fresh or needs_cell and register == step.first
    end
    step.cells[i - 1] = after[register]
  end
  return after
end

--- Passes a block's cells on to its successors. False if they had them all.
---@param block cudalua.FlowBlock
---@param flow_of function
---@return boolean
local function spread(block, flow_of)
  local shared, has_changed = block.shared, false
  for position, step in ipairs(block.steps) do
    step.shared = shared
    if step.kind == "closure" then
      shared = share(block, position, flow_of)
    elseif step.kind == "close" then
      shared = {}
      for register in pairs(step.shared) do
        shared[register] = register < step.count or nil
      end
    end
  end
  block.shared_at_end = shared
  for _, successor in ipairs(block.successors) do
    for register in pairs(shared) do
      has_changed, successor.shared[register] = has_changed or not successor.shared[register], true
    end
  end
  return has_changed
end

--- Returns the upvalues that the function, or one within it, assigns.
---@param blocks cudalua.FlowBlock[]
---@param flow_of fun(proto: cudalua.Prototype): cudalua.Flow
---@return table<integer, true>
return function(blocks, flow_of)
  local assigns = {}
  for _, block in ipairs(blocks) do
    block.shared = {}
    for _, step in ipairs(block.steps) do
      for i, operand in ipairs(step.reads) do
        local is_assigned_here = step.kind == "assign_upvalue" or step.child and flow_of(step.child).assigns[i - 1]
        if is_assigned_here and type(operand) == "table" and operand.upvalue then assigns[operand.upvalue] = true end
      end
    end
  end
  repeat
    local has_changed = false
    for _, block in ipairs(blocks) do
      has_changed = spread(block, flow_of) or has_changed
    end
  until not has_changed
  return assigns
end
