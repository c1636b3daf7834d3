--- Lua's `math`.

local arguments = require "cudalua.compiler.intrinsics.arguments"
local cases = require "cudalua.compiler.infer.cases"
local cuda_math = require "cudalua.compiler.intrinsics.cuda_math"
local math_rules = require "cudalua.base.math_rules"
local dtypes = require "cudalua.base.dtypes"
local join = require "cudalua.compiler.infer.join"
local lists = require "cudalua.compiler.infer.lists"
local numbers = require "cudalua.compiler.infer.numbers"
local operators = require "cudalua.compiler.infer.operators"
local values = require "cudalua.compiler.infer.values"
local wholes = require "cudalua.compiler.infer.wholes"

local libm, on_integers = cuda_math.libm, cuda_math.on_integers

---@type table<string, cudalua.Intrinsic>
local functions = {}

-- The last five are there only if Lua was built for compatibility with 5.3.
for name in string.gmatch("sqrt sin cos tan asin acos exp pow cosh sinh tanh log10", "%S+") do
  functions["math." .. name] = function(b, given, title)
    return { libm(b, name, arguments.numbers(b, given, title, math_rules[name].arity)) }
  end
end

functions["math.atan"] = function(b, given, name)
  local x = arguments.is_absent(given, 2) and b:constant(1) or arguments.number(b, given, 2, name)
  return { libm(b, "atan2", arguments.number(b, given, 1, name), x) }
end

-- Where Lua has the old name, it is the same C function.
functions["math.atan2"] = functions["math.atan"]

functions["math.log"] = function(b, given, name)
  local x = arguments.number(b, given, 1, name)
  if arguments.is_absent(given, 2) then return { libm(b, "log", x) } end
  local base
  x, base = operators.as_floats(b, x, arguments.number(b, given, 2, name))
  local function is(number) return b:compute("eq", "bool", base, b:constant(number, base.type)) end
  local general = b:compute("div", x.type, libm(b, "log", x), libm(b, "log", base))
  if general.op ~= "constant" then
    general = b:add("call", x.type, { general, x, base, detail = "logarithm", fold = function(ratio) return ratio end })
  end
  return { b:select(is(2), libm(b, "log2", x), b:select(is(10), libm(b, "log10", x), general)) }
end

for name, factor in pairs { deg = 180 / math.pi, rad = math.pi / 180 } do
  functions["math." .. name] = function(b, given, title)
    return { operators.arithmetic(b, "mul", arguments.number(b, given, 1, title), b:constant(factor)) }
  end
end

for _, name in ipairs { "floor", "ceil" } do
  functions["math." .. name] = function(b, given, title)
    local x = arguments.number(b, given, 1, title)
    if x.type == "int" then return { x } end
    local whole, is_integer, integer = libm(b, name, x), numbers.integer_part(b, x)
    is_integer = is_integer or b:constant(false)
    local fits = b:either(is_integer, numbers.fits_integer(b, whole))
    local check = b:check(fits, title .. " of %g has no integer representation", whole)
    if check then check.is_of_rounding = true end
    if not x.mixed then return { b:convert(whole, "int") } end
    return { b:select(is_integer, integer, b:add("cast", "int", { whole, detail = dtypes.named.int64 })) }
  end
end

functions["math.modf"] = function(b, given, name)
  local x = arguments.number(b, given, 1, name)
  if x.type == "int" then return { x, b:constant(0.0) } end
  local whole = libm(b, "trunc", x)
  local fraction =
    b:select(b:compute("eq", "bool", x, whole), b:constant(0, x.type), b:compute("sub", x.type, x, whole))
  if math.type(math.modf(1.5)) == "float" then
    return { x.mixed and numbers.mixed(b, x.mixed.is_integer, x.mixed.integer, whole) or whole, fraction }
  end
  if whole.op == "constant" then return { b:constant((math.modf(whole.value))), fraction } end
  return { wholes.of(b, whole, numbers.fits_integer(b, whole), x.mixed), fraction }
end

functions["math.tointeger"] = function(b, given, name)
  local value = given[1] and values.usable(b, given[1]) or arguments.number(b, given, 1, name)
  local x = value.inner or value
  if values.is_string(x) then arguments.number(b, given, 1, name) end
  if not values.is_number(x) then return { values.NIL } end
  local is_integral, integer = numbers.as_integer(b, x)
  return { values.optional(b, b:both(values.is_present(b, value), is_integral), integer) }
end

functions["math.abs"] = function(b, given, name)
  local x = arguments.number(b, given, 1, name)
  if x.type == "int" then return { wholes.compute(b, "abs", x) } end
  if not x.mixed then return { libm(b, "fabs", x) } end
  local is_integer, integer, float = x.mixed.is_integer, b:compute("abs", "int", x.mixed.integer), libm(b, "fabs", x)
  if x.mixed.wraps then
    return { numbers.mixed(b, is_integer, integer, b:select(is_integer, b:convert(integer, x.type), float), true) }
  end
  local is_least = b:compute("eq", "bool", x.mixed.integer, b:constant(math.mininteger))
  return { numbers.mixed(b, b:both(is_integer, b:invert(is_least)), integer, float) }
end

---@param b cudalua.Builder
---@param x cudalua.Node
---@param y cudalua.Node not 0
---@return cudalua.Node
local function remainder(b, x, y)
  return on_integers(b, "remainder", "int", function(m, n) return n ~= 0 and math.fmod(m, n) or nil end, x, y)
end

functions["math.fmod"] = function(b, given, name)
  local x, y = arguments.numbers(b, given, name, 2)
  local has_x, whole_x = numbers.integer_part(b, x)
  local has_y, whole_y = numbers.integer_part(b, y)
  if x.type == "int" and y.type == "int" then
    local is_zero = b:compute("eq", "bool", y, b:constant(0))
    b:check(b:invert(is_zero), "bad argument #2 to 'fmod' (zero): integer division by zero")
    return { remainder(b, x, y) }
  end
  local float = libm(b, "fmod", x, y)
  if not (has_x and has_y) or float.type == "f32" then return { float } end
  local is_integer = b:both(b:both(has_x, has_y), b:invert(b:compute("eq", "bool", whole_y, b:constant(0))))
  local integer = remainder(b, whole_x, b:select(is_integer, whole_y, b:constant(1)))
  return {
    numbers.mixed(
      b,
      is_integer,
      integer,
      b:select(is_integer, b:convert(integer, float.type), float),
      numbers.wrap(x, y)
    ),
  }
end

functions["math.ult"] = function(b, given, name)
  local x, y = arguments.integer(b, given, 1, name), arguments.integer(b, given, 2, name)
  return { on_integers(b, "ult", "bool", math.ult, x, y) }
end

--- The one of two numbers that `min` or `max` gives.
---@param b cudalua.Builder
---@param op "min"|"max"
---@param best cudalua.Node
---@param other cudalua.Node
---@param type cudalua.Type
---@return cudalua.Node
local function extreme(b, op, best, other, type)
  local result = b:compute(op, type, b:convert(best, type), b:convert(other, type))
  if type == "int" or type == "f32" or not (numbers.integer_part(b, best) or numbers.integer_part(b, other)) then
    return result
  end
  local takes_other = op == "min" and numbers.compare(b, "lt", other, best) or numbers.compare(b, "lt", best, other)
  local is_integer, integer = numbers.integer_part(b, join.select(b, takes_other, other, best) --[[@as any]])
  return is_integer and numbers.mixed(b, is_integer, integer, result, numbers.wrap(best, other)) or result
end

for _, name in ipairs { "min", "max" } do
  functions["math." .. name] = function(b, given, title)
    local nodes = { arguments.number(b, given, 1, title) }
    for i = 2, #given do
      local function own() return arguments.number(b, given, i, title) end
      nodes[i] = cases.branch(b, lists.has(b, given, i), own, function() return nodes[1] end) --[[@as cudalua.Node]]
    end
    local type, best = b.common_type(table.unpack(nodes)), nodes[1]
    for i = 2, #nodes do
      best = extreme(b, name, best, nodes[i], type)
    end
    return { best }
  end
end

return { functions = functions }
