--- Range analysis. It gives each integer its bounds, so that those that fit are computed in 32 bits, and
--- marks the checks that cannot fail.
---
---     local i = cuda.grid(1)               -- 1 <= i < 2^30, so it is an int
---     if i <= #a then a[i] = 0 end         -- here 1 <= i <= #a, so the index needs no check
---
--- A pass guesses what loops bring back (guesses.lua). Only a pass in which every guess held is kept.

local Facts = require "cudalua.compiler.back.facts"
local graph = require "cudalua.compiler.back.graph"
local Guess = require "cudalua.compiler.back.guesses"
local intervals = require "cudalua.compiler.back.intervals"
local ir = require "cudalua.compiler.ir"

local MIN, MAX, INT32_MAX = math.mininteger, math.maxinteger, (1 << 31) - 1
--- A value that a loop hands from one variable to the next takes a pass for each, so a small kernel gets more.
local FEWEST_PASSES, MOST_PASSES, MOST_VISITS = 7, 30, 30000

---@param facts cudalua.Facts
---@param node cudalua.Node
---@param first integer the first operand to take
---@return integer low
---@return integer high
local function union(facts, node, first)
  local low, high = MAX, MIN
  for i = first, #node do
    local its_low, its_high = facts:bounds(node[i])
    low, high = math.min(low, its_low), math.max(high, its_high)
  end
  return low, high
end

--- 1 or -1 if a step's sign is sure.
---@param facts cudalua.Facts
---@param step cudalua.Node
---@return integer?
local function direction(facts, step)
  local low, high = facts:bounds(step)
  return low >= 0 and 1 or high <= 0 and -1 or nil
end

--- For the operations whose bounds do not follow from two operands' alone. Each sets what it can.
---@type table<string, fun(facts: cudalua.Facts, node: cudalua.Node)>
local rules = {}

function rules.select(facts, node)
  node.low, node.high = union(facts, node, 2)
end

function rules.pick(facts, node)
  local low, high = facts:bounds(node[1])
  node.is_exact = low >= 1 and high < #node
  if node.type == "int" then
    node.low, node.high = union(facts, node, 2)
  end
end

--- A checked index, or an unchecked one that the user vouches for, cannot leave a small array's span.
function rules.advance(_, node)
  node.low, node.high = node.detail and -INT32_MAX or nil, node.detail and INT32_MAX or nil
end

function rules.enters(facts, node) node.direction = direction(facts, node[3]) end

function rules.continues(facts, node)
  local first, last = facts:bounds(node[1])
  local low, high = intervals.rules.add(first, last, facts:bounds(node[3]))
  node.assumed = { { first, last }, { facts:bounds(node[2]) }, { facts:bounds(node[3]) } }
  node.direction = low and high and direction(facts, node[3])
  node.is_exact = node.direction ~= nil and low >= -INT32_MAX and high <= INT32_MAX
end

function rules.counter(facts, node)
  local start, limit, sign = node[2], node[3], direction(facts, node[4])
  node.low, node.high = union(facts, { start, limit } --[[@as any]], 1)
  if not sign then return end
  facts:assume_at_most(sign > 0 and start or limit, node, 0)
  facts:assume_at_most(node, sign > 0 and limit or start, 0)
  local step, _, high = node[4].value, facts:bounds(node)
  -- The last turn may fall short of the limit.
  if step and step > 1 and start.value and high >= start.value and high - start.value >= 0 then
    facts:narrow(node, MIN, high - (high - start.value) % step)
  end
  node.low, node.high = facts:bounds(node)
end

--- What is known of an index that may be out of range is kept for spans.lua.
function rules.within(facts, node)
  node.known = facts:decide(node)
  node.is_positive = facts:bounds(node[1]) >= 1
  node.ceilings = not node.known and facts:ceilings(node[1]) or nil
end

function rules.check(facts, node)
  node.is_redundant = facts:decide(node[1]) == true
  facts:assume(node[1], true)
end

function rules.assume(facts, node) facts:assume(node[1], true) end

function rules.fits(facts, node)
  local a, b = facts:bounds(node[1])
  local low, high = intervals.rules[node.detail](a, b, facts:bounds(node[2]))
  node.known = low and high and true
end

--- A double has every integer up to 2^53.
function rules.blend(facts, node)
  node.is_exact = true
  for i = 4, #node do
    local low, high = facts:bounds(node[i])
    if low < (node.detail == "unsigned" and 0 or -(1 << 53)) or high > 1 << 53 then node.is_exact = false end
  end
end

---@param node cudalua.Node
---@return boolean
local function is_half(node)
  return node.is_exact == true and (node.op == "idiv" and node[2].value == 2 or node.op == "shr" and node[2].value == 1)
end

--- A midpoint, as `(a + b) // 2` or as `a + (b - a) // 2`, is not above the greater end.
---@param facts cudalua.Facts
---@param node cudalua.Node
local function relate_midpoint(facts, node)
  local whole = is_half(node) and node[1] or node.op == "add" and node.is_exact and is_half(node[2]) and node[2][1]
  if not (whole and whole.is_exact) then return end
  local a, b = whole[1], whole[2]
  if node.op == "add" then
    if whole.op == "sub" and b == node[1] then facts:assume_at_most(node, a, 0) end
  elseif whole.op == "add" then
    local gap = facts:is_at_most(a, b, -1) and -1 or facts:is_at_most(a, b, 0) and 0
    if gap then facts:assume_at_most(node, b, gap) end
  end
end

--- Orderings between an operation's result and its operands.
---@param facts cudalua.Facts
---@param node cudalua.Node
local function relate(facts, node)
  local op, x, y = node.op, node[1], node[2]
  if op == "min" then
    facts:assume_at_most(node, x, 0)
    facts:assume_at_most(node, y, 0)
  elseif op == "mod" and facts:bounds(y) >= 0 then
    facts:assume_at_most(node, y, -1)
  elseif (op == "idiv" or op == "shr") and node.is_exact then
    facts:assume_at_most(node, x, 0)
  elseif (op == "add" or op == "sub") and node.is_exact then
    if op == "add" and x.op == "constant" then
      x, y = y, x
    end
    local low, high = facts:bounds(y)
    if y.op == "constant" then return Facts.derive(node, x, op == "add" and low or -low) end
    facts:assume_at_most(node, x, op == "add" and high or -low)
    for least = 1, op == "sub" and 0 or 2, -1 do
      if facts:is_at_most(y, x, -least) then return facts:narrow(node, least, MAX) end
    end
  end
end

--- Which position of a small launch a value is at most, if it is that or a little less: such as "blockIdx x".
---@param node cudalua.Node
---@return string?
local function position_of(node)
  local base = node.base or node
  if not base.is_small or (node.offset or 0) > 0 or node.low < 0 then return nil end
  return base.detail[1] .. " " .. base.detail[2]
end

--- Is a product no more than the threads along one axis, as `(blockIdx.x - 1) * blockDim.x` is?
---@param blocks cudalua.Node
---@param threads cudalua.Node
---@return boolean
local function counts_threads(blocks, threads)
  local axis, count = string.match(position_of(threads) or "", "^blockDim (.)"), position_of(blocks)
  return axis ~= nil and (count == "blockIdx " .. axis or count == "gridDim " .. axis)
end

---@param facts cudalua.Facts
---@param node cudalua.Node
local function visit_integer(facts, node)
  local a, b = facts:bounds(node[1])
  local low, high, is_exact = intervals.rules[node.op](a, b, facts:bounds(node[2] or node[1]))
  if node.op == "mul" and high and (counts_threads(node[1], node[2]) or counts_threads(node[2], node[1])) then
    high = math.min(high, ir.SMALL)
  end
  node.low, node.high, node.is_exact, node.base, node.offset =
    high and low, low and high, low and high and is_exact, nil, nil
  if not node.low then return end
  relate(facts, node)
  relate_midpoint(facts, node)
end

--- Do its integer operands fit in 32 bits here, whatever they may be elsewhere?
---@param facts cudalua.Facts
---@param node cudalua.Node
---@return boolean
local function has_narrow_operands(facts, node)
  for i = 1, #node <= 3 and #node or 0 do
    if node[i].type == "int" then
      local low, high = facts:bounds(node[i])
      if low < (node[i].value and -INT32_MAX or ~INT32_MAX) or high > INT32_MAX then return false end
    end
  end
  return #node <= 3
end

---@param facts cudalua.Facts
---@param guesses table<cudalua.Node, cudalua.Guess>
---@param block cudalua.Block
local function visit(facts, guesses, block)
  local from = #block.predecessors == 1 and block.predecessors[1].exit
  if from and from.otherwise then facts:assume(from[1], from.target == block) end
  for _, parameter in ipairs(block.parameters) do
    if guesses[parameter] then guesses[parameter]:apply(facts) end
  end
  for _, node in ipairs(block.code) do
    node.has_narrow_operands = has_narrow_operands(facts, node) or nil
    if rules[node.op] and (node.op ~= "select" or node.type == "int") then
      rules[node.op](facts, node)
    elseif node.type == "int" and intervals.rules[node.op] then
      visit_integer(facts, node)
    elseif node.type == "bool" then
      node.known = facts:decide(node)
    end
  end
  for position, parameter in ipairs(block.exit and block.exit.target and block.exit.target.parameters or {}) do
    if guesses[parameter] then guesses[parameter]:give(facts, block.exit[position]) end
  end
end

---@param blocks cudalua.Block[]
return function(blocks)
  local facts, guesses, size = Facts.new(), Guess.all(blocks), 1 + graph.count_operations(blocks)
  local last_pass = math.max(FEWEST_PASSES, math.min(MOST_PASSES, MOST_VISITS // size))
  for pass = 1, last_pass do
    for _, guess in pairs(guesses) do
      guess:start_pass(pass == last_pass)
    end
    graph.descend(blocks, facts.scope, function(block) visit(facts, guesses, block) end)
    local all_held = true
    for _, guess in pairs(guesses) do
      all_held = guess:verify() and all_held
    end
    if all_held then return end
  end
end
