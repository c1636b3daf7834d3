--- The first result of `math.modf`, which is an integer if it fits one, and otherwise a float.
---
--- It is typed as an integer, and checked only if it is used as one. Arithmetic, comparisons and conversions to a float
--- carry both forms along instead, so they work on a huge or an infinite value too.

local dtypes = require "cudalua.base.dtypes"

---@class cudalua.Whole
---@field fits cudalua.Node whether it is the integer
---@field integer cudalua.Node
---@field float cudalua.Node

local wholes = {}

--- The operations that are defined for both forms, with no check.
local CARRIED = { add = true, sub = true, mul = true, neg = true, abs = true }

---@param b cudalua.Builder
---@param whole cudalua.Whole
---@return cudalua.Node
local function node_of(b, whole)
  local checked = b.options.checks == false and b:constant(true) or whole.fits
  local node = { checked, whole.float, whole.integer }
  b:with_fault(node, "math.modf gave %g, which has no integer representation")
  node.whole = whole
  return b:add("checked", "int", node)
end

---@param b cudalua.Builder
---@param float cudalua.Node with no fraction
---@param fits cudalua.Node
---@param mixed? cudalua.Mixed of the number that it is the whole part of
---@return cudalua.Node
function wholes.of(b, float, fits, mixed)
  local integer = b:add("cast", "int", { float, detail = dtypes.named.int64 })
  if mixed then
    fits, integer = b:either(mixed.is_integer, fits), b:select(mixed.is_integer, mixed.integer, integer)
  end
  return node_of(b, { fits = fits, integer = integer, float = float })
end

--- Whether every operand is an integer, and then each operand as an integer and as a float.
---@param b cudalua.Builder
---@param operands cudalua.Node[]
---@return cudalua.Node fits
---@return cudalua.Node[] integers
---@return cudalua.Node[] floats
local function split(b, operands)
  local fits, integers, floats, wide = b:constant(true), {}, {}, {}
  for _, node in ipairs(operands) do
    if node.whole then
      fits, wide[#wide + 1] = b:both(fits, node.whole.fits), node.whole.float
    end
  end
  local type = b.common_type(table.unpack(wide))
  for i, node in ipairs(operands) do
    integers[i], floats[i] = node.whole and node.whole.integer or node, b:convert(node, type)
  end
  return fits, integers, floats
end

--- An operation on one or two integers, of which either may be such a result.
---@param b cudalua.Builder
---@param op string
---@param left cudalua.Node
---@param right? cudalua.Node
---@return cudalua.Node
function wholes.compute(b, op, left, right)
  if not (CARRIED[op] and (left.whole or right and right.whole)) then return b:compute(op, "int", left, right) end
  local fits, integers, floats = split(b, { left, right })
  local type = floats[1].type --[[@as cudalua.Type]]
  local float = op == "abs" and b:add("call", type, { floats[1], detail = "fabs" })
    or b:compute(op, type, table.unpack(floats))
  return node_of(b, { fits = fits, integer = b:compute(op, "int", table.unpack(integers)), float = float })
end

--- A comparison of two numbers, of which either may be such a result.
---@param b cudalua.Builder
---@param op string
---@param left cudalua.Node
---@param right cudalua.Node
---@return cudalua.Node
function wholes.compare(b, op, left, right)
  local whole = left.whole or right.whole
  if not whole then return b:compute(op, "bool", left, right) end
  local function with(form)
    local x, y = left.whole and form or left, left.whole and right or form
    if x.type ~= "int" and y.type ~= "int" then
      local type = b.common_type(x, y)
      x, y = b:convert(x, type), b:convert(y, type)
    end
    return wholes.compare(b, op, x, y)
  end
  return b:select(whole.fits, with(whole.integer), with(whole.float))
end

return wholes
