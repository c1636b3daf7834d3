--- Writes formulas on extents, strides and indices as IR. An operand is a node or a Lua integer, and nothing is
--- checked: arithmetic wraps, and a divisor must not be 0.
---
---     local int = integers.of(b)
---     int.choose(int.lt(i, 0), int.add(i, n), i)          -- i < 0 and i + n or i

---@alias cudalua.Term cudalua.Node|integer
---@alias cudalua.Formula fun(x: cudalua.Term, y: cudalua.Term): cudalua.Node

---@class cudalua.Integers
---@field add cudalua.Formula
---@field sub cudalua.Formula
---@field mul cudalua.Formula
---@field idiv cudalua.Formula
---@field min cudalua.Formula
---@field max cudalua.Formula
---@field band cudalua.Formula
---@field bor cudalua.Formula
---@field shl cudalua.Formula
---@field shr cudalua.Formula
---@field eq cudalua.Formula
---@field lt cudalua.Formula
---@field le cudalua.Formula
---@field choose fun(condition: cudalua.Node, x: cudalua.Term, y: cudalua.Term): cudalua.Node
---@field either fun(first: cudalua.Node, second: cudalua.Node): cudalua.Node on booleans

local integers = {}

local RESULTS = {
  add = "int",
  sub = "int",
  mul = "int",
  idiv = "int",
  min = "int",
  max = "int",
  band = "int",
  bor = "int",
  shl = "int",
  shr = "int",
  eq = "bool",
  lt = "bool",
  le = "bool",
}

--- The second operand that leaves the first as it is.
local NEUTRAL = { add = 0, sub = 0, mul = 1, idiv = 1 }

---@param b cudalua.Builder
---@return cudalua.Integers
function integers.of(b)
  local int = {}
  local function node(operand) return math.type(operand) and b:constant(operand) or operand end
  for op, type in pairs(RESULTS) do
    int[op] = function(x, y)
      x, y = node(x), node(y)
      if NEUTRAL[op] and y.value == NEUTRAL[op] then return x end
      if op == "mul" and x.value == 1 then return y end
      return b:compute(op, type, x, y)
    end
  end
  function int.choose(condition, x, y)
    x, y = node(x), node(y)
    return x == y and x or b:select(condition, x, y)
  end
  function int.either(first, second) return b:invert(b:both(b:invert(first), b:invert(second))) end
  return int
end

return integers
