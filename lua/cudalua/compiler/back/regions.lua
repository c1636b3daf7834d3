--- What the race detector needs to know of memory while compiling: which array a pointer leads into, how finely a dtype
--- can be accessed, which reads lead on to a store or to an atomic, and what follows one.

local dtypes = require "cudalua.base.dtypes"
local ir = require "cudalua.compiler.ir"

local facts = dtypes.facts

local regions = {}

local DERIVED = { member = true, displace = true, data = true }

--- The descriptor, storage or input that a pointer was made from, unless only a run can tell.
---@param pointer cudalua.Node
---@return cudalua.Node? root
---@return string? name one that the array has gone by
function regions.root(pointer)
  local name = pointer.array_name
  while DERIVED[pointer.op] do
    pointer = pointer[1]
    name = name or pointer.array_name
  end
  local source = pointer.source
  return ir.ops[pointer.op] == "floating" and pointer or nil, name or source and source.name
end

--- The size of the smallest thing in an element that can be read by itself.
---@param dtype cudalua.DType
---@return integer
function regions.grain(dtype)
  if not facts[dtype].fields then return dtype.size // (facts[dtype].kind == "complex" and 2 or 1) end
  local grain = 8
  for _, field in ipairs(facts[dtype].fields) do
    grain = math.min(grain, regions.grain(field.dtype))
  end
  return grain
end

---@param dtype cudalua.DType
---@param offset integer
---@param runs {offset: integer, size: integer}[]
local function add_runs(dtype, offset, runs)
  local last = runs[#runs]
  if facts[dtype].fields then
    for _, field in ipairs(facts[dtype].fields) do
      for i = 0, (field.count or 1) - 1 do
        add_runs(field.dtype, offset + field.offset + i * field.dtype.size, runs)
      end
    end
  elseif last and last.offset + last.size == offset then
    last.size = last.size + dtype.size
  else
    table.insert(runs, { offset = offset, size = dtype.size })
  end
end

--- The stretches of a struct's bytes that are not padding.
---@param dtype cudalua.DType
---@return {offset: integer, size: integer}[]
function regions.runs(dtype)
  local runs = {}
  add_runs(dtype, 0, runs)
  return runs
end

---@param a? cudalua.Node
---@param b? cudalua.Node
---@return boolean
local function may_be_one(a, b) return not a or not b or a == b end

-- The last is the first barrier of `block_reduce` and `block_scan`.
local BARRIERS = { "^__syncthreads", "^grid_barrier%.wait", "^cudalua::team::live_warps" }

---@param node cudalua.Node
---@return boolean
local function is_barrier(node)
  for _, pattern in ipairs(node.op == "effect" and BARRIERS or {}) do
    if string.find(node.detail, pattern) then return true end
  end
  return false
end

-- Operations whose operands may come back from somewhere that is not followed.
local HIDES_OPERANDS = { alter = true, invoke = true, leave = true }

--- The values that may decide which way the thread goes, or what its atomics on an array are given.
---@param blocks cudalua.Block[]
---@param root? cudalua.Node the array
---@return table<cudalua.Node, true>
function regions.steering(blocks, root)
  local pending, inputs, steers = {}, {}, {}
  local function add(nodes) table.move(nodes, 1, #nodes, #pending + 1, pending) end
  for _, block in ipairs(blocks) do
    for _, node in ipairs(block.code) do
      local into = (node.op == "atomic" or node.op == "store") and regions.root(node[1]) or nil
      local is_private = node.op == "store" and (not into or into.op == "storage" and into.detail.space == "local")
      if node.op == "atomic" and may_be_one(root, into) or is_private or HIDES_OPERANDS[node.op] then add(node) end
    end
    local exit = block.exit or {}
    if exit.otherwise then add(exit) end
    for i, parameter in ipairs(exit.target and exit.target.parameters or {}) do
      inputs[parameter] = inputs[parameter] or {}
      table.insert(inputs[parameter], exit[i])
    end
  end
  while pending[1] do
    local node = table.remove(pending)
    if not steers[node] then add(inputs[node] or node) end
    steers[node] = true
  end
  return steers
end

--- Can the thread go on from a load to an atomic on the same array, with no barrier between? If its value also steers,
--- the load is a guess for a compare-and-swap, or a test that may save the atomic, and does not mind what other
--- threads' atomics do.
---@param block cudalua.Block
---@param position integer the load's, in the block's code
---@return boolean
function regions.leads_to_atomic(block, position)
  local root, pending, is_seen = regions.root(block.code[position][1]), {}, {}
  local function follow(current, first)
    for i = first, #current.code do
      local node = current.code[i]
      if node.op == "atomic" and may_be_one(root, (regions.root(node[1]))) then return true end
      if is_barrier(node) then return false end
    end
    for _, successor in ipairs { ir.successors(current) } do
      if not is_seen[successor] then table.insert(pending, successor) end
      is_seen[successor] = true
    end
    return false
  end
  local is_found = follow(block, position + 1)
  while pending[1] and not is_found do
    is_found = follow(table.remove(pending), 1)
  end
  return is_found
end

--- May the thread learn here that others come before it? A barrier passes on what any of its threads has acquired.
---@param node cudalua.Node
---@return boolean
local function may_acquire(node)
  if node.op == "atomic" then return node.uses ~= nil end
  return node.op == "invoke" or is_barrier(node) or node.op == "effect" and node.detail == "__syncwarp"
end

--- The operations that no path reaches through such a one.
---@param blocks cudalua.Block[]
---@return table<cudalua.Node, true>
function regions.before_acquiring(blocks)
  local pending, is_late, is_early = {}, {}, {}
  local function follow(block) table.move({ ir.successors(block) }, 1, 2, #pending + 1, pending) end
  for position, block in ipairs(blocks) do
    if block.is_root and position > 1 then table.insert(pending, block) end
    for _, node in ipairs(block.code) do
      if may_acquire(node) then follow(block) end
    end
  end
  while pending[1] do
    local block = table.remove(pending)
    if not is_late[block] then follow(block) end
    is_late[block] = true
  end
  for _, block in ipairs(blocks) do
    for _, node in ipairs(is_late[block] and {} or block.code) do
      if may_acquire(node) then break end
      is_early[node] = true
    end
  end
  return is_early
end

--- Finds each load from global memory whose element the block goes on to store to, as in `a[i] = a[i] + 1`, with
--- nothing between them that other threads could notice. The two can be checked at once.
---@param block cudalua.Block
---@param store_after table<cudalua.Node, cudalua.Node> filled in, by load
function regions.pair_updates(block, store_after)
  local loads = {}
  for _, node in ipairs(block.code) do
    local is_access = node.op == "load" or node.op == "store"
    local key = is_access and string.format("%d %d %s", node[1].id, node[2].id, node.detail)
    if key and node.op == "load" then
      local root = regions.root(node[1])
      loads[key] = loads[key] or root and root.type == "descriptor" and node or nil
    elseif key and loads[key] then
      store_after[loads[key]], loads[key] = node, nil
    elseif not key and node.op ~= "check" and ir.ops[node.op] == "acts" then
      loads = {}
    end
  end
end

return regions
