--- Range analysis. It gives each integer its bounds, so that those that fit are computed in 32 bits, and
--- marks the checks that cannot fail.
---
---     local i = cuda.grid(1)               -- 1 <= i < 2^30, so it is an int
---     if i <= #a then a[i] = 0 end         -- here 1 <= i <= #a, so the index needs no check
---
--- A pass guesses the bounds of what loops bring back, and then verifies the guesses. Only a pass in which
--- every guess held is kept.

local Facts = require "cudalua.compiler.back.facts"
local graph = require "cudalua.compiler.back.graph"
local intervals = require "cudalua.compiler.back.intervals"

local MIN, MAX, INT32_MAX, MOST_PASSES = math.mininteger, math.maxinteger, (1 << 31) - 1, 6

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
  node.direction = low and high and direction(facts, node[3])
  node.is_exact = node.direction ~= nil and low >= -INT32_MAX and high <= INT32_MAX
end

function rules.counter(facts, node)
  local start, limit, sign = node[2], node[3], direction(facts, node[4])
  node.low, node.high = union(facts, { start, limit } --[[@as any]], 1)
  if not sign then return end
  facts:assume_at_most(sign > 0 and start or limit, node, 0)
  facts:assume_at_most(node, sign > 0 and limit or start, 0)
  node.low, node.high = facts:bounds(node)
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

---@param facts cudalua.Facts
---@param node cudalua.Node
local function visit_integer(facts, node)
  local a, b = facts:bounds(node[1])
  local low, high, is_exact = intervals.rules[node.op](a, b, facts:bounds(node[2] or node[1]))
  node.low, node.high, node.is_exact, node.base, node.offset =
    high and low, low and high, low and high and is_exact, nil, nil
  if node.low then relate(facts, node) end
end

--- What a merge has been given in this pass, and what it is guessed to be given later.
---@class cudalua.Guess
---@field low integer
---@field high integer
---@field given_low? integer
---@field given_high? integer
---@field widenings integer

---@param facts cudalua.Facts
---@param guesses table<cudalua.Node, cudalua.Guess>
---@param block cudalua.Block
local function visit(facts, guesses, block)
  local from = #block.predecessors == 1 and block.predecessors[1].exit
  if from and from.otherwise then facts:assume(from[1], from.target == block) end
  for _, parameter in ipairs(block.parameters) do
    local guess = guesses[parameter]
    if guess then
      parameter.low, parameter.high = math.min(guess.low, guess.given_low), math.max(guess.high, guess.given_high)
    end
  end
  for _, node in ipairs(block.code) do
    if rules[node.op] and (node.op ~= "select" or node.type == "int") then
      rules[node.op](facts, node)
    elseif node.type == "int" and intervals.rules[node.op] then
      visit_integer(facts, node)
    elseif node.type == "bool" then
      node.known = facts:decide(node)
    end
  end
  for position, parameter in ipairs(block.exit and block.exit.target and block.exit.target.parameters or {}) do
    local guess = guesses[parameter]
    if guess then
      local low, high = facts:bounds(block.exit[position])
      guess.given_low, guess.given_high = math.min(guess.given_low, low), math.max(guess.given_high, high)
    end
  end
end

--- Widens a guess that failed: to what was given, then to 32 bits, then to all integers.
---@param parameter cudalua.Node
---@param guess cudalua.Guess
---@return boolean held
local function verify(parameter, guess)
  local low, high = guess.given_low, guess.given_high
  if low >= parameter.low and high <= parameter.high then return true end
  guess.widenings = guess.widenings + 1
  local function widened(given, narrow, wide)
    return guess.widenings == 1 and given
      or guess.widenings == 2 and given >= -INT32_MAX and given <= INT32_MAX and narrow
      or wide
  end
  if low < parameter.low then guess.low = widened(low, -INT32_MAX, MIN) end
  if high > parameter.high then guess.high = widened(high, INT32_MAX, MAX) end
  return false
end

---@param blocks cudalua.Block[]
return function(blocks)
  local facts, guesses = Facts.new(), {}
  for _, block in ipairs(blocks) do
    for _, parameter in ipairs(block.parameters) do
      guesses[parameter] = parameter.type == "int" and { low = MAX, high = MIN, widenings = 0 } or nil
    end
  end
  for pass = 1, MOST_PASSES do
    for _, guess in pairs(guesses) do
      guess.given_low, guess.given_high = MAX, MIN
      if pass == MOST_PASSES then
        guess.low, guess.high = MIN, MAX
      end
    end
    graph.descend(blocks, facts.scope, function(block) visit(facts, guesses, block) end)
    local all_held = true
    for parameter, guess in pairs(guesses) do
      all_held = verify(parameter, guess) and all_held
    end
    if all_held then return end
  end
end
