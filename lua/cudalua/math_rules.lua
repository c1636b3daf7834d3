--- The functions of `cuda.math`: one table serves the host, whole arrays and kernels.

local core = require "cudalua.core"

local libm, make, abs = core.libm, core.complex, math.abs
local hypot, sqrt, copysign, exp, log, cos, sin, atan2 =
  libm.hypot, libm.sqrt, libm.copysign, libm.exp, libm.log, libm.cos, libm.sin, libm.atan2

---@class cudalua.MathRule
---@field arity integer
---@field takes "floats"|"integers"|"numbers" floats: integers are converted; numbers: each keeps its type
---@field gives? "boolean" the default is what it takes
---@field host function on Lua numbers
---@field is_lua? boolean kernels compile `host` too; otherwise they call the C function of the same name
---@field complex? fun(real: number, imag: number): any

---@type table<string, cudalua.MathRule>
local rules = {}

for arity, names in ipairs {
  [[sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh exp exp2 exp10 expm1 log log2 log10 log1p sqrt cbrt
    erf erfc tgamma lgamma floor ceil trunc round rint nearbyint fabs logb]],
  "atan2 pow hypot fmod remainder fmin fmax fdim copysign",
  "fma",
} do
  for name in names:gmatch "%S+" do
    rules[name] = { arity = arity, takes = "floats", host = libm[name] }
  end
end

---@param takes "floats"|"integers"|"numbers"
---@param host function
---@param gives? "boolean"
---@return cudalua.MathRule
local function rule(takes, host, gives)
  return { arity = debug.getinfo(host, "u").nparams, takes = takes, host = host, gives = gives }
end

---@param host function
---@return cudalua.MathRule
local function in_lua(host)
  local made = rule("numbers", host)
  made.is_lua = true
  return made
end

rules.rsqrt = rule("floats", function(x) return 1 / sqrt(x) end)
rules.isnan = rule("floats", function(x) return x ~= x end, "boolean")
rules.isinf = rule("floats", function(x) return abs(x) == math.huge end, "boolean")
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

-- A NaN wins in min, max and clamp, as in the reductions; fmin and fmax pass it over.
local function least(a, b) return (b < a or b ~= b) and b or a end
local function greatest(a, b) return (b > a or b ~= b) and b or a end
rules.min, rules.max = in_lua(least), in_lua(greatest)
rules.clamp = in_lua(function(x, low, high) return least(greatest(x, low), high) end)
rules.abs = in_lua(function(x) return abs(x) end)
rules.conj = in_lua(function(x) return x end)

function rules.abs.complex(real, imag) return hypot(real, imag) end
function rules.conj.complex(real, imag) return make(real, -imag) end
function rules.exp.complex(real, imag) return make(exp(real) * cos(imag), exp(real) * sin(imag)) end
function rules.log.complex(real, imag) return make(log(hypot(real, imag)), atan2(imag, real)) end
function rules.sqrt.complex(real, imag)
  local larger = sqrt(hypot(real, imag) / 2 + abs(real) / 2)
  local smaller = larger > 0 and abs(imag) / (2 * larger) or larger
  return make(real >= 0 and larger or smaller, copysign(real >= 0 and smaller or larger, imag))
end

return rules
