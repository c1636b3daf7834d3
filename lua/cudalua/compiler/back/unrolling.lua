--- Finds the loops that a GPU's compiler should unroll, as a CUDA programmer would ask with `#pragma unroll`.
---
---     for i = 1, 64 do s = mix(s, words[i % 16 + 1], SHIFTS[i]) end
---
--- A local array can live in registers, and a lookup in a captured list or a division can fold away, only if the index
--- or the divisor is a constant. So a loop is unrolled if it has a constant count, one of those follows its counter,
--- and the result is not huge. So is a short one around it, whose loads can then overlap the work of the turn before.
---
--- A loop of any count is unrolled in part if it branches and loads, since NVRTC does that unasked only for a tiny one.

local graph = require "cudalua.compiler.back.graph"
local ir = require "cudalua.compiler.ir"
local loops = require "cudalua.compiler.back.loops"

local MOST_TURNS, MOST_NODES, MOST_BLOCKS, MOST_REGISTERS = 128, 12000, 100, 128
local FEW_TURNS, MOST_PARTLY_UNROLLED = 16, 100

---@param counter cudalua.Node
---@return number?
local function count_turns(counter)
  local start, limit, step = counter[2].value, counter[3].value, counter[4].value
  return start and limit and step and (limit + 0.0 - start) // step + 1
end

---@param header cudalua.Block
---@return boolean
local function has_constant_count(header)
  for _, node in ipairs(header.code) do
    if node.op == "counter" and count_turns(node) then return true end
  end
  return false
end

--- The operand that is worth making a constant: a divisor, or an index into what could be in registers.
---@param node cudalua.Node
---@return cudalua.Node?
local function costly_operand(node)
  if node.op == "pick" then return node[1] end
  if node.type == "int" and (node.op == "idiv" or node.op == "mod") then return node[2] end
  local storage = (node.op == "load" or node.op == "store") and node[1].op == "storage" and node[1].detail
  return storage and storage.space == "local" and storage.count <= MOST_REGISTERS and node[2] or nil
end

--- Whether a value is a constant in each turn, once the loops with constant counts are unrolled; and whether it follows
--- from this counter.
---@param node cudalua.Node
---@param counter cudalua.Node
---@param sources table<cudalua.Node, cudalua.Node[]> what each merge is given
---@param found table<cudalua.Node, "fixed"|"follows"|false>
---@return "fixed"|"follows"|false
local function classify(node, counter, sources, found)
  if node == counter then return "follows" end
  if node.op == "constant" or node.op == "counter" and count_turns(node) then return "fixed" end
  if found[node] ~= nil or ir.ops[node.op] ~= "pure" then return found[node] or false end
  found[node] = false
  local from, kind = sources[node] or node, "fixed"
  for _, operand in ipairs(from) do
    local own = classify(operand, counter, sources, found)
    if not own then return false end
    if own == "follows" then kind = own end
  end
  found[node] = from[1] and kind or false
  return found[node]
end

---@param loop cudalua.Cycle
---@param counter cudalua.Node
---@return boolean
local function gains(loop, counter)
  local sources, found = graph.merge_sources(loop.blocks), {}
  for _, block in ipairs(loop.blocks) do
    if block.unrolling == "whole" and count_turns(counter) <= FEW_TURNS then return true end
    for _, node in ipairs(block.code) do
      local operand = costly_operand(node)
      if operand and classify(operand, counter, sources, found) == "follows" then return true end
    end
  end
  return false
end

--- The operations of a loop's turn, with the loops inside it unrolled if they have constant counts.
---@param loop cudalua.Cycle
---@param growth table<cudalua.Block, number> what unrolling adds, by header
---@return number
local function unrolled_size(loop, growth)
  local size = loop.size + 0.0
  for _, block in ipairs(loop.blocks) do
    size = size + (growth[block] or 0)
  end
  return size
end

--- Is it a short `for` with a branch and a load, which nothing leaves early and in which no thread waits?
---@param header cudalua.Block
---@return boolean
local function gains_in_part(header)
  local loop, version = loops.at(header, MOST_BLOCKS, true), header.version
  if not (loop and loop.has_one_way_in and loop.size <= MOST_PARTLY_UNROLLED and loops.counter(loop)) then
    return false
  end
  local branches, has_load = 0, false
  for _, block in ipairs(loop.blocks) do
    if block.exit.otherwise then branches = branches + 1 end
    for _, node in ipairs(block.code) do
      local is_lifted = node.op == "check" and version and (version.deferral or version.proven[node])
      if ir.ops[node.op] == "acts" and node.op ~= "store" and not is_lifted then return false end
      has_load = has_load or node.op == "load"
    end
  end
  return branches > 1 and has_load and loops.only_way_out(loop) ~= nil
end

--- Sets `unrolling` on the header of each such loop. Inner loops come first.
---@param blocks cudalua.Block[]
return function(blocks)
  local growth = {}
  for position = #blocks, 1, -1 do
    local loop = has_constant_count(blocks[position]) and loops.at(blocks[position], MOST_BLOCKS)
    local counter = loop and loop.has_one_way_in and loops.counter(loop)
    local turns = counter and count_turns(counter)
    if loop and counter and turns and turns <= MOST_TURNS then
      local size = unrolled_size(loop, growth)
      growth[blocks[position]] = size * (turns - 1)
      blocks[position].unrolling = size * turns <= MOST_NODES and gains(loop, counter) and "whole" or nil
    elseif gains_in_part(blocks[position]) then
      blocks[position].unrolling = "part"
    end
  end
end
