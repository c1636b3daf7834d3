--- Lua's `math`.

local arguments = require "cudalua.compiler.intrinsics.arguments"
local casts = require "cudalua.compiler.infer.casts"
local cuda_math = require "cudalua.compiler.intrinsics.cuda_math"
local dtypes = require "cudalua.base.dtypes"
local math_rules = require "cudalua.base.math_rules"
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

--- A float that is whole, as an integer.
---@param b cudalua.Builder
---@param whole cudalua.Node
---@param name string
---@return cudalua.Node
local function to_integer(b, whole, name)
  b:check(operators.fits_integer(b, whole), name .. " of %g has no integer representation", whole)
  return b:convert(whole, "int")
end

for _, name in ipairs { "floor", "ceil" } do
  functions["math." .. name] = function(b, given, title)
    local x = arguments.number(b, given, 1, title)
    return { x.type == "int" and x or to_integer(b, libm(b, name, x), title) }
  end
end

functions["math.modf"] = function(b, given, name)
  local x = arguments.number(b, given, 1, name)
  if x.type == "int" then return { x, b:constant(0.0) } end
  local whole = libm(b, "trunc", x)
  local fraction =
    b:select(b:compute("eq", "bool", x, whole), b:constant(0, x.type), b:compute("sub", x.type, x, whole))
  if math.type(math.modf(1.5)) == "float" then return { whole, fraction } end
  if whole.op == "constant" then return { b:constant((math.modf(whole.value))), fraction } end
  return { wholes.of(b, whole, operators.fits_integer(b, whole)), fraction }
end

functions["math.tointeger"] = function(b, given, name)
  local x = arguments.number(b, given, 1, name)
  return { x.type == "int" and x or values.optional(operators.is_integral(b, x), casts.to(b, dtypes.named.int64, x)) }
end

functions["math.abs"] = function(b, given, name)
  local x = arguments.number(b, given, 1, name)
  return { x.type == "int" and wholes.compute(b, "abs", x) or libm(b, "fabs", x) }
end

functions["math.fmod"] = function(b, given, name)
  local x, y = arguments.numbers(b, given, name, 2)
  if x.type ~= "int" or y.type ~= "int" then return { libm(b, "fmod", x, y) } end
  b:check(
    b:invert(b:compute("eq", "bool", y, b:constant(0))),
    "bad argument #2 to 'fmod' (zero): integer division by zero"
  )
  return { on_integers(b, "remainder", "int", function(m, n) return n ~= 0 and math.fmod(m, n) or nil end, x, y) }
end

functions["math.ult"] = function(b, given, name)
  local x, y = arguments.integer(b, given, 1, name), arguments.integer(b, given, 2, name)
  return { on_integers(b, "ult", "bool", math.ult, x, y) }
end

for _, name in ipairs { "min", "max" } do
  functions["math." .. name] = function(b, given, title)
    local nodes = { arguments.numbers(b, given, title, math.max(#given, 1)) }
    local type = b.common_type(table.unpack(nodes))
    local best = b:convert(nodes[1], type)
    for i = 2, #nodes do
      best = b:compute(name, type, best, b:convert(nodes[i], type))
    end
    return { best }
  end
end

return { functions = functions }
