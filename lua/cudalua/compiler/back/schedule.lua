--- Moves checks ahead of the loads that they do not depend on. A check is a branch, so a thread cannot issue the
--- loads that follow one until it has reached it; with the checks first, its loads are all in flight at once.
---
---     a[i] + b[j]     from: check i, load a, check j, load b     to: check i, check j, load a, load b
---
--- Nothing moves above a check that came before it, or across anything that acts, so the first fault stays the same.
---
--- Every index then lives until its load. A CPU has few registers, and its compiler's time grows with the square of the
--- values that are live at once, so there a block with many checks keeps its order.

local ir = require "cudalua.compiler.ir"

local STOPS = { check = true, checked = true }
local MOST_CPU_CHECKS = 16

---@param block cudalua.Block
local function schedule(block)
  local stage_of, stages, floor, highest = {}, {}, 1, 1
  for _, node in ipairs(block.code) do
    local stage = node.op == "load" and floor + 1 or floor
    for _, operand in ipairs(node) do
      stage = math.max(stage, stage_of[operand] or 0)
    end
    if STOPS[node.op] then
      floor = stage
    elseif ir.ops[node.op] == "acts" or node.op == "tidy" then
      stage = math.max(stage, highest)
      floor = stage
    end
    stage_of[node], highest, stages[stage] = stage, math.max(highest, stage), stages[stage] or {}
    table.insert(stages[stage], node)
  end
  block.code = {}
  for stage = 1, highest do
    table.move(stages[stage] or {}, 1, #(stages[stage] or {}), #block.code + 1, block.code)
  end
end

---@param block cudalua.Block
---@return integer
local function count_checks(block)
  local count = 0
  for _, node in ipairs(block.code) do
    if STOPS[node.op] then count = count + 1 end
  end
  return count
end

---@param blocks cudalua.Block[]
---@param is_for_cpu boolean
return function(blocks, is_for_cpu)
  for _, block in ipairs(blocks) do
    if not is_for_cpu or count_checks(block) <= MOST_CPU_CHECKS then schedule(block) end
  end
end
