--- What range analysis takes a merge to be given, before it has seen the ways that come back to a loop's start.
---
---     local j = i
---     while j > 1 and a[j - 1] > x do j = j - 1 end      -- 1 <= j <= i
---
--- It guesses the bounds, and that the merge never rises above the oldest value that it is given. A guess that a pass
--- refutes is weakened, and there is another pass.

local graph = require "cudalua.compiler.back.graph"

local MIN, MAX, INT32_MAX = math.mininteger, math.maxinteger, (1 << 31) - 1
--- The bounds that a guess is widened to, in turn.
local LOWS, HIGHS = { 0, -INT32_MAX, ~INT32_MAX, MIN }, { INT32_MAX, (1 << 32) - 1, MAX }

---@class cudalua.Guess
---@field merge cudalua.Node
---@field low integer
---@field high integer
---@field given_low integer what it has been given in this pass
---@field given_high integer
---@field widenings integer
---@field ceiling? cudalua.Node
---@field has_used_ceiling? boolean in this pass
local Guess = {}
Guess.__index = Guess

--- The oldest of some values that is made before a block, on every way to it.
---@param given cudalua.Node[]
---@param dominator cudalua.Block the block's nearest
---@param homes table<cudalua.Node, cudalua.Block>
---@return cudalua.Node?
local function oldest_before(given, dominator, homes)
  local oldest
  for _, node in ipairs(given) do
    local is_before = node.op ~= "constant"
      and node.op ~= "undefined"
      and (homes[node] or dominator).position <= dominator.position
    if is_before and (not oldest or node.id < oldest.id) then oldest = node end
  end
  return oldest
end

--- One for each merge of integers.
---@param blocks cudalua.Block[]
---@return table<cudalua.Node, cudalua.Guess>
function Guess.all(blocks)
  local guesses, homes, sources = {}, {}, graph.merge_sources(blocks)
  for _, block in ipairs(blocks) do
    for _, list in ipairs { block.parameters, block.code } do
      for _, node in ipairs(list) do
        homes[node] = block
      end
    end
  end
  for _, dominator in ipairs(blocks) do
    for _, block in ipairs(dominator.dominated) do
      for _, merge in ipairs(block.parameters) do
        local guess = merge.type == "int" and { merge = merge, low = MAX, high = MIN, widenings = 0 } or nil
        if guess then guess.ceiling = oldest_before(sources[merge], dominator, homes) end
        guesses[merge] = guess and setmetatable(guess, Guess)
      end
    end
  end
  return guesses
end

---@param is_last boolean nothing may then be guessed
function Guess:start_pass(is_last)
  self.given_low, self.given_high, self.has_used_ceiling = MAX, MIN, false
  if is_last then
    self.low, self.high, self.ceiling = MIN, MAX, nil
  end
end

--- At the start of the merge's block.
---@param facts cudalua.Facts
function Guess:apply(facts)
  local merge = self.merge
  merge.low, merge.high = math.min(self.low, self.given_low), math.max(self.high, self.given_high)
  self.has_used_ceiling = self.ceiling ~= nil
  if self.ceiling then facts:assume_at_most(merge, self.ceiling, 0) end
end

--- At the end of a block that jumps there.
---@param facts cudalua.Facts
---@param node cudalua.Node
function Guess:give(facts, node)
  local low, high = facts:bounds(node)
  self.given_low, self.given_high = math.min(self.given_low, low), math.max(self.given_high, high)
  if self.ceiling and not facts:is_at_most(node, self.ceiling, 0) then self.ceiling = nil end
end

--- The first of the bounds that holds the value.
---@param bounds integer[]
---@param value integer
---@param extreme fun(a: integer, b: integer): integer
---@return integer
local function widened(bounds, value, extreme)
  local at = 1
  while extreme(bounds[at], value) ~= bounds[at] do
    at = at + 1
  end
  return bounds[at]
end

--- Widens bounds that failed: at first to what was given, and then to the end of an integer type.
---@return boolean held
function Guess:verify()
  local low, high, merge = self.given_low, self.given_high, self.merge
  if low >= merge.low and high <= merge.high then return self.ceiling ~= nil or not self.has_used_ceiling end
  self.widenings = self.widenings + 1
  local is_first = self.widenings == 1
  if low < merge.low then self.low = is_first and low or widened(LOWS, low, math.min) end
  if high > merge.high then self.high = is_first and high or widened(HIGHS, high, math.max) end
  return false
end

return Guess
