--- Writes C++ that tests, before a loop, whether an index will be in range at every turn.
---
---     for k = 1, n do s = s + a[base + k // 2] end     -- base + 0 >= 1 and base + n / 2 <= #a
---
--- The least and the greatest value of an integer follow from its operands', down to the counter and to what the loop
--- does not change. What range analysis knows at the check serves too, such as that `k < m` there. Nothing is written
--- unless the bounds show that it cannot overflow.

local intervals = require "cudalua.compiler.back.intervals"
local operands = require "cudalua.compiler.back.operands"
local widths = require "cudalua.compiler.back.widths"

local MOST_DEPTH, INT32_MAX, LARGEST = 6, (1 << 31) - 1, 1 << 62

--- An integer that is known before the loop, and its bounds.
---@class cudalua.Bound
---@field text string
---@field low integer
---@field high integer

local spans = {}

---@param node cudalua.Node
---@return cudalua.Bound?
local function term_of(node)
  local is_whole = node.op ~= "undefined" and (not node.is_unsigned or widths.is_word(node))
  if not (is_whole and widths.lies_in(node, -LARGEST, LARGEST)) then return nil end
  return { text = operands.name(node), low = node.value or node.low, high = node.value or node.high }
end

---@param value integer
---@return cudalua.Bound?
local function constant(value)
  return term_of { op = "constant", type = "int", value = value } --[[@as any]]
end

local TEMPLATES = {
  add = "((%s)%s + %s)",
  sub = "((%s)%s - %s)",
  mul = "((%s)%s * %s)",
  idiv = "cudalua::lua::idiv<%s, true>(%s, %s)",
  min = "cudalua::lua::lesser<%s>(%s, %s)",
  max = "cudalua::lua::greater<%s>(%s, %s)",
}

---@param op string
---@param a? cudalua.Bound
---@param b? cudalua.Bound
---@return cudalua.Bound?
local function combine(op, a, b)
  if not (a and b) then return nil end
  local low, high = intervals.rules[op](a.low, a.high, b.low, b.high)
  if not (low and high) or low < -LARGEST or high > LARGEST then return nil end
  if low == high then return constant(low) end
  local fits = math.min(low, a.low, b.low) >= -INT32_MAX and math.max(high, a.high, b.high) <= INT32_MAX
  return { text = string.format(TEMPLATES[op], fits and "int" or "long long", a.text, b.text), low = low, high = high }
end

--- Each takes the least and the greatest value of both operands, and gives the result's.
---@type table<string, fun(...: cudalua.Bound): cudalua.Bound?, cudalua.Bound?>
local rules = {
  add = function(a, b, c, d) return combine("add", a, c), combine("add", b, d) end,
  sub = function(a, b, c, d) return combine("sub", a, d), combine("sub", b, c) end,
  min = function(a, b, c, d) return combine("min", a, c), combine("min", b, d) end,
  max = function(a, b, c, d) return combine("max", a, c), combine("max", b, d) end,
}

function rules.mul(a, b, c, d)
  if a == b then
    a, b, c, d = c, d, a, b
  end
  if c ~= d then return nil end
  local first, last = combine("mul", a, c), combine("mul", b, c)
  if c.low >= 0 then return first, last end
  return combine("min", first, last), combine("max", first, last)
end

function rules.idiv(a, b, c, d)
  if c == d and c.low > 0 then return combine("idiv", a, c), combine("idiv", b, c) end
end

function rules.shr(a, b, c, d)
  if c.low ~= d.high or c.low < 0 or c.low >= 62 or a.low < 0 then return nil end
  return combine("idiv", a, constant(1 << c.low)), combine("idiv", b, constant(1 << c.low))
end

---@param term? cudalua.Bound
---@param node cudalua.Node whose bounds hold for the term too
---@return cudalua.Bound?
local function narrowed(term, node)
  if not term or term.low > node.high or term.high < node.low then return term end
  local text = widths.is_narrow(node) and "(int)" .. term.text or term.text
  return { text = text, low = math.max(term.low, node.low), high = math.min(term.high, node.high) }
end

---@param loop cudalua.Version
---@param node cudalua.Node
---@return cudalua.Bound? least
---@return cudalua.Bound? greatest
local function counter_span(loop, node)
  if loop.has[node[2]] or loop.has[node[3]] or loop.has[node[4]] then return nil end
  local start, last, step = term_of(node[2]), term_of(node[3]), node[4].value
  -- The loop has been entered, so its start is among the counter's values. With a step of 1, so is its limit.
  start, last = narrowed(start, node), step == 1 and narrowed(last, node) or last
  if step and step > 1 then
    local turns = combine("idiv", combine("sub", last, start), constant(step))
    last = combine("add", start, combine("mul", turns, constant(step)))
  end
  if widths.lies_in(node[4], 0, math.maxinteger) then return start, last end
  return combine("min", start, last), combine("max", start, last)
end

---@param loop cudalua.Version
---@param node cudalua.Node
---@param depth integer
---@return cudalua.Bound? least
---@return cudalua.Bound? greatest
local function span(loop, node, depth)
  if not loop.has[node] then
    local term = term_of(node)
    return term, term
  end
  if node.op == "counter" then return counter_span(loop, node) end
  if node.op == "mod" and not loop.has[node[2]] and widths.lies_in(node[2], 0, LARGEST) then
    return constant(0), combine("sub", term_of(node[2]), constant(1))
  end
  if node.op == "band" and widths.lies_in(node, 0, INT32_MAX >> 1) then return constant(0), constant(node.high) end
  if not rules[node.op] or depth == MOST_DEPTH then return nil end
  local a, b = span(loop, node[1], depth + 1)
  local c, d = span(loop, node[2], depth + 1)
  if a and b and c and d then return rules[node.op](a, b, c, d) end
end

--- C++ for `a <= b`, or true if that is sure. Nothing if it cannot hold.
---@param a? cudalua.Bound
---@param b? cudalua.Bound
---@return string|true|nil
local function at_most(a, b)
  if not (a and b) or a.low > b.high then return nil end
  return a.high <= b.low or string.format("%s <= %s", a.text, b.text)
end

--- The test that the index is not above the count. Any one of its upper bounds will do.
---@param loop cudalua.Version
---@param within cudalua.Node
---@param greatest? cudalua.Bound
---@return string|true|nil
local function upper_test(loop, within, greatest)
  local count, tests = term_of(within[2]), {}
  -- Only a branch in the loop can keep an index from its greatest value.
  local bounds, may_be_closer = { greatest }, not greatest or #loop.blocks > 2
  for _, ceiling in ipairs(within.ceilings or {}) do
    if ceiling.above == within[2] and ceiling.slack <= 0 then return true end
    -- A recursive call keeps only the variables that the IR still uses.
    local is_at_hand = ceiling.above.uses and not (loop.has[ceiling.above] or loop.is_in_routine)
    bounds[#bounds + 1] = is_at_hand
        and may_be_closer
        and combine("add", term_of(ceiling.above), constant(ceiling.slack))
      or nil
  end
  for _, bound in ipairs(bounds) do
    local test = at_most(bound, count)
    if test == true then return true end
    tests[#tests + 1] = test
  end
  return tests[1] and table.concat(tests, ") | (")
end

--- The C++ conditions under which a check's own holds at every turn. Nothing if none can be written.
---@param loop cudalua.Version
---@param condition cudalua.Node
---@return string[]?
function spans.tests(loop, condition)
  if not loop.has[condition] then return { operands.name(condition) } end
  if condition.op ~= "within" or loop.has[condition[2]] then return nil end
  local least, greatest = span(loop, condition[1], 0)
  local lower, upper = condition.is_positive or at_most(constant(1), least), upper_test(loop, condition, greatest)
  if not (lower and upper) then return nil end
  local tests = {}
  tests[#tests + 1] = lower ~= true and string.format("(%s)", lower) or nil
  tests[#tests + 1] = upper ~= true and string.format("((%s))", upper) or nil
  return tests
end

return spans
