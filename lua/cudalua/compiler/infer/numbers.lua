--- Numbers that are an integer on some paths and a float on others, and floats that are used as integers.
---
--- A mixed number is a float node, so whatever takes a float takes it. It also says when it is an integer, and which:
---
---     local least = math.huge
---     if c then least = hash end      -- the float merge(inf, hash), the flag merge(false, true), and merge(_, hash)
---
--- Operations on integers carry all three along. The flag and the integer are dead code unless something asks for them,
--- and range analysis drops a `blend` where the float alone gives the same.

local core = require "cudalua.core"
local dtypes = require "cudalua.base.dtypes"
local wholes = require "cudalua.compiler.infer.wholes"

---@class cudalua.Mixed
---@field is_integer cudalua.Node
---@field integer cudalua.Node if so, the float is this, rounded
---@field wraps boolean it has only been kept in a form beside floats, so its integer wraps as any does

local numbers = {}

---@param b cudalua.Builder
---@param is_integer cudalua.Node
---@param integer cudalua.Node
---@param float cudalua.Node a Lua float or a float64
---@param wraps? boolean
---@return cudalua.Node
function numbers.mixed(b, is_integer, integer, float, wraps)
  if is_integer.value == false then return float end
  local node =
    { float, mixed = { is_integer = is_integer, integer = integer, wraps = wraps or false }, replacement = float }
  node.is_varied = float.is_varied
  return b:node("mixed", float.type, node)
end

--- Does the integer that comes of two numbers wrap?
---@param left cudalua.Node
---@param right cudalua.Node
---@return boolean
function numbers.wrap(left, right) return (left.mixed or {}).wraps or (right.mixed or {}).wraps or false end

--- When a number is an integer, and which. Nothing for a float.
---@param b cudalua.Builder
---@param node cudalua.Node
---@return cudalua.Node? is_integer
---@return cudalua.Node integer
function numbers.integer_part(b, node)
  if node.mixed then return node.mixed.is_integer, node.mixed.integer end
  if node.whole then return node.whole.fits, node.whole.integer end
  return node.type == "int" and b:constant(true) or nil, node
end

--- Is the float in the range of the integers?
---@param b cudalua.Builder
---@param node cudalua.Node
---@return cudalua.Node
function numbers.fits_integer(b, node)
  return b:both(
    b:compute("le", "bool", b:constant(-2.0 ^ 63, node.type), node),
    b:compute("lt", "bool", node, b:constant(2.0 ^ 63, node.type))
  )
end

--- Whether a number has an integer's value, and that integer.
---@param b cudalua.Builder
---@param node cudalua.Node
---@return cudalua.Node
---@return cudalua.Node
function numbers.as_integer(b, node)
  if node.type == "int" then return b:constant(true), node end
  if node.op == "constant" then return b:constant(math.tointeger(node.value) ~= nil), b:convert(node, "int") end
  local floor = b:add("call", node.type, { node, detail = "floor", fold = core.libm.floor })
  local is_integral = b:both(b:compute("eq", "bool", floor, node), numbers.fits_integer(b, node))
  local integer, mixed = b:add("cast", "int", { node, detail = dtypes.named.int64 }), node.mixed
  if not mixed then return is_integral, integer end
  return b:either(mixed.is_integer, is_integral), b:select(mixed.is_integer, mixed.integer, integer)
end

--- The same, with a check.
---@param b cudalua.Builder
---@param node cudalua.Node
---@return cudalua.Node
function numbers.to_integer(b, node)
  local is_integral, integer = numbers.as_integer(b, node)
  b:check(is_integral, "number %g has no integer representation", node)
  return (node.mixed or node.type == "int") and integer or b:convert(node, "int")
end

local ROUNDS = { floor = true, ceil = true, trunc = true, round = true, rint = true, nearbyint = true }
local KEEPS_WHOLE = { add = true, sub = true, mul = true, mod = true, neg = true, min = true, max = true }

--- "rounded" for a float that `//` or a rounding function has made whole; "exact" for another that is whole.
---@param node cudalua.Node
---@param depth integer
---@return string?
local function wholeness(node, depth)
  if node.op == "constant" then return node.is_whole and "rounded" or node.value % 1 == 0 and "exact" or nil end
  if node.type == "int" then return "exact" end
  if node.op == "idiv" or node.op == "call" and ROUNDS[node.detail] then return "rounded" end
  if depth == 0 or not (KEEPS_WHOLE[node.op] or node.op == "convert" or node.detail == "fabs") then return nil end
  local result = "exact"
  for _, operand in ipairs(node) do
    local own = wholeness(operand, depth - 1)
    if not own then return nil end
    if own == "rounded" then result = own end
  end
  return result
end

--- May it stand where an integer must, after a check?
---@param node cudalua.Node
---@return boolean
function numbers.may_be_integer(node) return node.mixed ~= nil or wholeness(node, 6) == "rounded" end

--- An operation on floats of one type. A folded result remembers that it was rounded.
---@param b cudalua.Builder
---@param op string
---@param left cudalua.Node
---@param right cudalua.Node
---@return cudalua.Node
function numbers.on_floats(b, op, left, right)
  local result = b:compute(op, left.type, left, right)
  local is_rounded = op == "idiv" or KEEPS_WHOLE[op] and (left.is_whole or right.is_whole)
  if result.op ~= "constant" or not is_rounded or result.value % 1 ~= 0 then return result end
  return b:node("constant", result.type, { value = result.value, is_whole = true })
end

--- Whether an operation on integers neither wraps nor divides by zero, and its result if so.
---@param b cudalua.Builder
---@param op string
---@param x cudalua.Node
---@param y cudalua.Node
---@param _ cudalua.Node
---@return cudalua.Node
---@return cudalua.Node
local function exactly(b, op, x, y, _)
  if op ~= "idiv" and op ~= "mod" then
    return b:add("fits", "bool", { x, y, detail = op }), b:compute(op, "int", x, y)
  end
  local function is(node, value) return b:compute("eq", "bool", node, b:constant(value)) end
  local fails = is(y, 0)
  if op == "idiv" then fails = b:either(fails, b:both(is(y, -1), is(x, math.mininteger))) end
  return b:invert(fails), b:compute(op, "int", x, b:select(fails, b:constant(1), y))
end

--- Stops the thread if it divides an integer by zero.
---@param b cudalua.Builder
---@param op "idiv"|"mod"
---@param is_zero cudalua.Node
function numbers.check_divisor(b, op, is_zero)
  local text = op == "mod" and "attempt to perform 'n%%0'" or "attempt to perform 'n//0'"
  b:check(b:invert(is_zero), text .. ": integer division by zero")
end

--- The same as `exactly`, for an operation that is done as Lua does it.
---@param b cudalua.Builder
---@param op string
---@param x cudalua.Node
---@param y cudalua.Node
---@param are_integers cudalua.Node
---@return cudalua.Node
---@return cudalua.Node
local function wrapping(b, op, x, y, are_integers)
  if op == "idiv" or op == "mod" then
    if not y.value or y.value == 0 then y = b:select(are_integers, y, b:constant(1)) end
    numbers.check_divisor(b, op, b:compute("eq", "bool", y, b:constant(0)))
  end
  return b:constant(true), b:compute(op, "int", x, y)
end

--- `add`, `sub`, `mul`, `idiv` or `mod` on numbers that are not both integers. The result is mixed if it may be one.
---@param b cudalua.Builder
---@param op string
---@param left cudalua.Node
---@param right cudalua.Node
---@param float cudalua.Node the result on their floats
---@return cudalua.Node
function numbers.carry(b, op, left, right, float)
  if not (left.mixed or right.mixed) then return float end
  local has_x, x = numbers.integer_part(b, left)
  local has_y, y = numbers.integer_part(b, right)
  if not (has_x and has_y) then return float end
  local wraps = numbers.wrap(left, right)
  local is_exact, integer = (wraps and wrapping or exactly)(b, op, x, y, b:both(has_x, has_y))
  local is_integer = b:both(b:both(has_x, has_y), is_exact)
  -- With a negative operand, these can give a float of -0.0 where the integer is 0.
  local detail = op ~= "add" and op ~= "sub" and "unsigned" or nil
  local blend = { is_integer, b:convert(integer, float.type), float, x, y, integer, detail = detail }
  return numbers.mixed(b, is_integer, integer, b:add("blend", float.type, blend), wraps)
end

--- Two floats are compared in their common type. An integer and a float are compared exactly.
---@param b cudalua.Builder
---@param op "eq"|"lt"|"le"
---@param left cudalua.Node
---@param right cudalua.Node
---@return cudalua.Node
function numbers.compare(b, op, left, right)
  local node = left.mixed and left or right.mixed and right
  if node and left.type ~= "f32" and right.type ~= "f32" then
    local function with(form)
      if node == left then return numbers.compare(b, op, form, right) end
      return numbers.compare(b, op, left, form)
    end
    local mixed = node.mixed --[[@as cudalua.Mixed]]
    return b:add("blend", "bool", { mixed.is_integer, with(mixed.integer), with(node[1]), mixed.integer })
  end
  if left.type ~= "int" and right.type ~= "int" then
    local type = b.common_type(left, right)
    left, right = b:convert(left, type), b:convert(right, type)
  end
  return wholes.compare(b, op, left, right)
end

return numbers
