--- Writes arithmetic and bitwise operations as C++, in the cheapest form that their operands' bounds allow.
---
---     a // b      with neither negative, and both in 32 bits      (unsigned)a / (unsigned)b
---                 with b = 8                                      a >> 3
---                 otherwise                                       cudalua::lua::idiv<long long, false>(a, b)

local operands = require "cudalua.compiler.back.operands"
local widths = require "cudalua.compiler.back.widths"

local name, of, word, width = operands.name, operands.of, operands.word, operands.width

local SYMBOLS = { add = "+", sub = "-", mul = "*", div = "/", idiv = "/", mod = "%", shl = "<<", shr = ">>" }
local BITWISE = { band = "&", bor = "|", bxor = "^" }

--- Where the symbol is not right for floats.
local ON_FLOATS = { idiv = "floor(%s / %s)", mod = "cudalua::lua::float_mod(%s, %s)" }

--- Is only the low half of the result computed? If all is `int` and nothing can wrap, the C++ compiler is told so.
---@param node cudalua.Node
---@return boolean
local function is_on_words(node)
  local is_plain = width(node) == "int" and (node.is_exact or BITWISE[node.op] or node.op == "bnot")
  return widths.is_modular(node) and widths.is_short(node) and not is_plain
end

--- What is shifted to the right. That may leave its sign, from which an absolute value can be made.
---@param node cudalua.Node
---@return string
local function shifted(node)
  return widths.may_be_least(node) and string.format("cudalua::lua::disguised(%s)", name(node)) or name(node)
end

--- Each gives the C++ for an operation on integers, or nothing if it knows no special form.
---@type table<string, fun(node: cudalua.Node, a: cudalua.Node, b: cudalua.Node): string?>
local special = {}

function special.shl(node, a, b)
  if is_on_words(node) and widths.lies_in(b, 0, 31) then return string.format("%s << %s", word(a), name(b)) end
  if widths.lies_in(b, 0, 63) and not node.is_exact then
    return string.format("(long long)((unsigned long long)%s << %s)", name(a), name(b))
  end
end

function special.shr(node, a, b)
  local is_short = widths.is_word(a) and widths.lies_in(b, 0, 31) or node.is_exact and node.has_narrow_operands
  if is_short then return string.format("%s >> %s", word(a), name(b)) end
  if widths.lies_in(b, 0, 63) then
    return string.format("(long long)((unsigned long long)%s >> %s)", shifted(a), name(b))
  end
end

--- A quotient or a remainder. The divisor has been checked, so it is not 0.
---@param node cudalua.Node
---@param a cudalua.Node
---@param b cudalua.Node
---@return string
local function divide(node, a, b)
  if not node.is_exact then
    local is_positive = widths.lies_in(b, 0, math.maxinteger)
    return string.format("cudalua::lua::%s<%s, %s>(%s, %s)", node.op, width(node), is_positive, name(a), name(b))
  end
  -- Neither is negative here, whatever its bounds are elsewhere.
  local are_short = (widths.is_narrow(a) or widths.is_word(a)) and (widths.is_narrow(b) or widths.is_word(b))
  if are_short or node.has_narrow_operands then return string.format("%s %s %s", word(a), SYMBOLS[node.op], word(b)) end
  return string.format("(long long)((unsigned long long)%s %s %s)", name(a), SYMBOLS[node.op], name(b))
end

function special.idiv(node, a, b)
  if not widths.is_power_of_two(b) then return divide(node, a, b) end
  local count = 0
  while 1 << count < b.value do
    count = count + 1
  end
  if widths.is_word(a) and count < 32 then return string.format("%s >> %d", word(a), count) end
  return string.format("(%s)%s >> %d", width(node), shifted(a), count)
end

function special.mod(node, a, b)
  if not widths.is_power_of_two(b) then return divide(node, a, b) end
  if is_on_words(node) then return string.format("%s & %dU", word(a), b.value - 1 & 0xffffffff) end
  return string.format("%s & (%s - 1)", name(a), name(b))
end

--- Each gives the expression for an operation's result.
---@type table<string, fun(node: cudalua.Node): string>
local rules = {}

---@param node cudalua.Node
---@return string
local function on_integers(node)
  local op, a, b = node.op, node[1], node[2]
  local text = special[op] and special[op](node, a, b)
  if text then return text end
  if is_on_words(node) and not special[op] then return string.format("%s %s %s", word(a), SYMBOLS[op], word(b)) end
  if node.is_exact then return string.format("(%s)%s %s %s", width(node), name(a), SYMBOLS[op], of(node, 2)) end
  return string.format("cudalua::lua::%s(%s, %s)", op, name(a), name(b))
end

for op, symbol in pairs(SYMBOLS) do
  rules[op] = function(node)
    if node.type == "int" then return on_integers(node) end
    return string.format(ON_FLOATS[op] or ("%s " .. symbol .. " %s"), name(node[1]), name(node[2]))
  end
end

for op, symbol in pairs(BITWISE) do
  rules[op] = function(node)
    local operand = is_on_words(node) and word or name
    return string.format("%s %s %s", operand(node[1]), symbol, operand(node[2]))
  end
end

function rules.bnot(node) return "~" .. (is_on_words(node) and word or name)(node[1]) end

function rules.neg(node)
  if node.type ~= "int" then return "-" .. name(node[1]) end
  if is_on_words(node) then return string.format("cudalua::lua::disguised((int)-%s)", word(node[1])) end
  if node.is_exact then return string.format("-(%s)%s", width(node), name(node[1])) end
  return string.format("cudalua::lua::neg(%s)", name(node[1]))
end

function rules.pow(node) return string.format("cudalua::exact::power(%s, %s)", name(node[1]), name(node[2])) end

return rules
