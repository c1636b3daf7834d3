--- The functions of `cuda.math`: one table serves the host, whole arrays and kernels.

local core = require "cudalua.core"
local complex = require "cudalua.base.complex"
local complex_math = require "cudalua.base.complex_math"

local libm, make, abs, number_type = core.libm, core.complex, math.abs, math.type
local hypot, sqrt, copysign, atan2 = libm.hypot, libm.sqrt, libm.copysign, libm.atan2

local HUGE = math.huge

--- What a function takes:
---   floats    integers are converted
---   integers  nothing else
---   numbers   each keeps its type
---   scaling   a float, and then an integer
---@alias cudalua.MathOperands "floats"|"integers"|"numbers"|"scaling"

---@class cudalua.MathRule
---@field arity integer
---@field takes cudalua.MathOperands
---@field gives? "boolean" the default is what it takes
---@field host function on Lua numbers
---@field is_lua? boolean kernels compile `host` too; otherwise they call the C function of the same name
---@field has_width? boolean its result for a float32 is not the one for a Lua float, rounded
---@field complex? fun(...: number): any takes the parts of each operand, if any of them is complex

---@type table<string, cudalua.MathRule>
local rules = {}

for arity, names in ipairs {
  [[sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh exp exp2 exp10 expm1 log log2 log10 log1p sqrt cbrt
    erf erfc tgamma lgamma floor ceil trunc round rint nearbyint fabs logb sinpi cospi erfinv frexp]],
  "atan2 pow hypot fmod remainder fmin fmax fdim copysign nextafter",
  "fma",
} do
  for name in string.gmatch(names, "%S+") do
    rules[name] = { arity = arity, takes = "floats", host = libm[name] }
  end
end
rules.nextafter.has_width = true
rules.ldexp = { arity = 2, takes = "scaling", host = libm.ldexp }

---@param takes cudalua.MathOperands
---@param host function
---@param gives? "boolean"
---@return cudalua.MathRule
local function rule(takes, host, gives)
  return { arity = debug.getinfo(host, "u").nparams, takes = takes, host = host, gives = gives }
end

---@param host function
---@param takes? cudalua.MathOperands the default is "numbers"
---@return cudalua.MathRule
local function in_lua(host, takes)
  local made = rule(takes or "numbers", host)
  made.is_lua = true
  return made
end

-- The C library's own exp10 may miss a whole power.
rules.exp10 = rule("floats", function(x) return x % 1 == 0 and 10 ^ x or libm.exp10(x) end)
rules.rsqrt = rule("floats", function(x) return 1 / sqrt(x) end)
rules.isnan = rule("floats", function(x) return x ~= x end, "boolean")
rules.isinf = rule("floats", function(x) return abs(x) == HUGE end, "boolean")
rules.isfinite = rule("floats", function(x) return x - x == 0 end, "boolean")
rules.signbit = rule("floats", function(x) return copysign(1, x) < 0 end, "boolean")

rules.popcount = rule("integers", function(x)
  local count = 0
  while x ~= 0 do
    x, count = x & x - 1, count + 1
  end
  return count
end)
rules.clz = rule("integers", function(x)
  local count = 64
  while x ~= 0 do
    x, count = x >> 1, count - 1
  end
  return count
end)
rules.ctz = rule("integers", function(x) return rules.popcount.host(~x & x - 1) end)
rules.reverse_bits = rule("integers", function(x)
  local reversed = 0
  for place = 0, 63 do
    reversed = reversed << 1 | x >> place & 1
  end
  return reversed
end)

-- A NaN wins in min, max and clamp, as in the reductions; fmin and fmax pass it over.
local function least(a, b) return (b < a or b ~= b) and b or a end
local function greatest(a, b) return (b > a or b ~= b) and b or a end
rules.min, rules.max = in_lua(least), in_lua(greatest)
rules.clamp = in_lua(function(x, low, high) return least(greatest(x, low), high) end)
rules.abs = in_lua(function(x) return abs(x) end)
rules.conj = in_lua(function(x) return x end)
rules.arg = in_lua(function(x) return atan2(0, x) end, "floats")
rules.sign = in_lua(function(x)
  if number_type(x) == "integer" then return x > 0 and 1 or x < 0 and -1 or 0 end
  return (x == 0 or x ~= x) and abs(x) or copysign(1, x)
end)

for name, on_parts in pairs(complex_math) do
  rules[name].complex = function(real, imag) return make(on_parts(real, imag)) end
end

local power, is_nan, is_infinite, is_finite = complex.rules.pow, rules.isnan.host, rules.isinf.host, rules.isfinite.host

function rules.pow.complex(a, b, c, d) return make(power(a, b, c, d)) end
function rules.abs.complex(real, imag) return hypot(real, imag) end
function rules.arg.complex(real, imag) return atan2(imag, real) end
function rules.isnan.complex(real, imag) return is_nan(real) or is_nan(imag) end
function rules.isinf.complex(real, imag) return is_infinite(real) or is_infinite(imag) end
function rules.isfinite.complex(real, imag) return is_finite(real) and is_finite(imag) end

return rules
