--- What is known about integers at one point of a kernel: bounds, and orderings such as `i <= n - 1`.
---
--- A node that is another plus a constant, with no wrapping, has that other as its `base`. Facts are kept
--- about bases, so that testing `x < w` tells about `x + 1` too.

local graph = require "cudalua.compiler.back.graph"
local sum = require("cudalua.compiler.back.intervals").sum

local MIN, MAX = math.mininteger, math.maxinteger
--- Offsets and slacks stay far from wrapping, and a proof looks at few facts, so that its cost is bounded.
local LARGEST_SLACK, MOST_STEPS, MOST_FACTS = 1 << 40, 3, 6

--- One base is at most `above` plus `slack`.
---@class cudalua.Ordering
---@field above cudalua.Node
---@field slack integer
---@field older? cudalua.Ordering

---@class cudalua.Facts
---@field scope cudalua.Scope
---@field low table<cudalua.Node, integer>
---@field high table<cudalua.Node, integer>
---@field orderings table<cudalua.Node, cudalua.Ordering>
---@field truths table<cudalua.Node, boolean>
local Facts = {}
Facts.__index = Facts

---@return cudalua.Facts
function Facts.new()
  return setmetatable({ scope = graph.scope(), low = {}, high = {}, orderings = {}, truths = {} }, Facts)
end

---@param node cudalua.Node
---@return integer low
---@return integer high
function Facts:bounds(node)
  if node.op == "constant" then return node.value, node.value end
  if node.op == "undefined" then return 1, 1 end
  local low, high, base = self.low[node] or node.low or MIN, self.high[node] or node.high or MAX, node.base
  if not base then return low, high end
  local base_low, base_high = self:bounds(base)
  base_low, base_high =
    math.max(low, sum(base_low, node.offset) or low), math.min(high, sum(base_high, node.offset) or high)
  if base_low > base_high then return low, high end
  return base_low, base_high
end

--- Marks a node as another plus a constant.
---@param node cudalua.Node
---@param from cudalua.Node
---@param offset integer
function Facts.derive(node, from, offset)
  if offset > -LARGEST_SLACK and offset < LARGEST_SLACK and math.abs(offset + (from.offset or 0)) < LARGEST_SLACK then
    node.base, node.offset = from.base or from, offset + (from.offset or 0)
  end
end

--- Bounds that would leave no value are passed over: that code never runs, so anything is true of it.
---@param node cudalua.Node
---@param low integer
---@param high integer
function Facts:narrow(node, low, high)
  if node.op == "constant" then return end
  local old_low, old_high = self:bounds(node)
  if low > old_high or high < old_low then return end
  if low > old_low then self.scope:set(self.low, node, low) end
  if high < old_high then self.scope:set(self.high, node, high) end
  if node.base then self:narrow(node.base, sum(low, -node.offset) or MIN, sum(high, -node.offset) or MAX) end
end

--- Learns that x <= y + slack.
---@param x cudalua.Node
---@param y cudalua.Node
---@param slack integer
function Facts:assume_at_most(x, y, slack)
  if slack <= -LARGEST_SLACK or slack >= LARGEST_SLACK then return end
  self:narrow(x, MIN, sum(select(2, self:bounds(y)), slack) or MAX)
  self:narrow(y, sum(self:bounds(x), -slack) or MIN, MAX)
  if x.op == "constant" or y.op == "constant" then return end
  local base = x.base or x
  self.scope:set(
    self.orderings,
    base,
    { above = y.base or y, slack = slack + (y.offset or 0) - (x.offset or 0), older = self.orderings[base] }
  )
end

--- The nodes that one is known not to pass by more than a slack, nearest first.
---@param node cudalua.Node
---@return cudalua.Ordering[]
function Facts:ceilings(node)
  local found = { { above = node.base or node, slack = node.offset or 0 } }
  for _, below in ipairs(found) do
    local ordering = self.orderings[below.above]
    while ordering and #found <= MOST_FACTS do
      table.insert(found, { above = ordering.above, slack = below.slack + ordering.slack })
      ordering = ordering.older
    end
  end
  return found
end

--- Is x <= y + slack sure to hold?
---@param x cudalua.Node
---@param y cudalua.Node
---@param slack integer
---@param steps? integer
---@return boolean
function Facts:is_at_most(x, y, slack, steps)
  local limit = sum(self:bounds(y), slack)
  if limit and select(2, self:bounds(x)) <= limit then return true end
  slack, x, y, steps = slack + (y.offset or 0) - (x.offset or 0), x.base or x, y.base or y, steps or MOST_STEPS
  if x == y then return slack >= 0 end
  local ordering = steps > 0 and self.orderings[x]
  for _ = 1, MOST_FACTS do
    if not ordering then break end
    if self:is_at_most(ordering.above, y, slack - ordering.slack, steps - 1) then return true end
    ordering = ordering.older
  end
  return false
end

---@param condition cudalua.Node
---@return boolean
local function compares_integers(condition)
  return condition[2] ~= nil and condition[1].type == "int" and condition[2].type == "int"
end

--- Learns that a `for` loop takes a turn: its start, or its counter and one more step, has not passed its limit.
---@param condition cudalua.Node
function Facts:assume_turn(condition)
  local counter, limit, low, high = condition[1], condition[2], self:bounds(condition[3])
  local steps = condition.op == "continues" and 1 or 0
  if low > 0 then self:assume_at_most(counter, limit, -low * steps) end
  if high < 0 then self:assume_at_most(limit, counter, high * steps) end
end

--- Learns that a condition has a value.
---@param condition cudalua.Node
---@param holds boolean
function Facts:assume(condition, holds)
  local op, x, y = condition.op, condition[1], condition[2]
  self.scope:set(self.truths, condition, holds)
  if op == "invert" then return self:assume(x, not holds) end
  if op == "both" and holds then
    self:assume(x, true)
    return self:assume(y, true)
  end
  if not compares_integers(condition) then return end
  if op == "enters" or op == "continues" then
    if holds then self:assume_turn(condition) end
  elseif op == "lt" or op == "le" then
    self:assume_at_most(holds and x or y, holds and y or x, (op == "lt") == holds and -1 or 0)
  elseif holds and (op == "eq" or op == "within") then
    self:assume_at_most(x, y, 0)
    if op == "eq" then
      self:assume_at_most(y, x, 0)
    else
      self:narrow(x, 1, MAX)
    end
  elseif op == "eq" and y.op == "constant" and y.value > MIN and y.value < MAX then
    local low, high = self:bounds(x)
    self:narrow(x, low == y.value and low + 1 or low, high == y.value and high - 1 or high)
  end
end

--- A condition's value, if it is sure.
---@param condition cudalua.Node
---@return boolean?
function Facts:decide(condition)
  local op, x, y = condition.op, condition[1], condition[2]
  if op == "constant" then return condition.value end
  if self.truths[condition] ~= nil then return self.truths[condition] end
  if op == "invert" then
    local inner = self:decide(x)
    if inner ~= nil then return not inner end
  elseif op == "both" then
    if self:decide(x) and self:decide(y) then return true end
  elseif not compares_integers(condition) then
    return nil
  elseif op == "within" then
    if self:bounds(x) >= 1 and self:is_at_most(x, y, 0) then return true end
  elseif op == "lt" or op == "le" then
    if self:is_at_most(x, y, op == "lt" and -1 or 0) then return true end
    if self:is_at_most(y, x, op == "le" and -1 or 0) then return false end
  elseif op == "eq" and (self:is_at_most(x, y, -1) or self:is_at_most(y, x, -1)) then
    return false
  end
  return nil
end

return Facts
