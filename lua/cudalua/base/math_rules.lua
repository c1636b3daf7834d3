--- The functions of `cuda.math`: one table serves the host, whole arrays and kernels.

local core = require "cudalua.core"

local libm, make, abs = core.libm, core.complex, math.abs
local hypot, sqrt, copysign, exp, log, log1p, cos, sin, atan2 =
  libm.hypot, libm.sqrt, libm.copysign, libm.exp, libm.log, libm.log1p, libm.cos, libm.sin, libm.atan2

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
  for name in string.gmatch(names, "%S+") do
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

-- The C library's own exp10 may miss a whole power.
rules.exp10 = rule("floats", function(x) return x % 1 == 0 and 10 ^ x or libm.exp10(x) end)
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

-- The next three give the special values of C's Annex G. Kernels run them in 32 bits too, so they look for an overflow
-- where other code would compare with a limit.
local HUGE, LOG_2, TINY = math.huge, log(2), 1e-30

function rules.exp.complex(real, imag)
  if imag == 0 then return make(exp(real), imag) end
  if abs(real) == HUGE and imag - imag ~= 0 then return make(exp(real), real < 0 and 0.0 or imag - imag) end
  local size = exp(real)
  if size < HUGE or real == HUGE then return make(size * cos(imag), size * sin(imag)) end
  local root = exp(real / 4)
  return make(cos(imag) * root * root * root * root, sin(imag) * root * root * root * root)
end

function rules.log.complex(real, imag)
  local size, angle = hypot(real, imag), atan2(imag, real)
  if size == HUGE then return make(log(hypot(real / 2, imag / 2)) + LOG_2, angle) end
  if size < TINY then return make(log(hypot(real * 2 ^ 54, imag * 2 ^ 54)) - 54 * LOG_2, angle) end
  if not (size > 0.75 and size < 1.5) then return make(log(size), angle) end
  local larger, smaller = greatest(abs(real), abs(imag)), least(abs(real), abs(imag))
  return make(log1p((larger - 1) * (larger + 1) + smaller * smaller) / 2, angle)
end

function rules.sqrt.complex(real, imag)
  if abs(imag) == HUGE then return make(abs(imag), imag) end
  local size = hypot(real, imag)
  local larger = sqrt(size / 2 + abs(real) / 2)
  if size == HUGE then larger = 2 * sqrt(hypot(real / 4, imag / 4) / 2 + abs(real) / 8) end
  if size < TINY then larger = sqrt(hypot(real * 2 ^ 54, imag * 2 ^ 54) / 2 + abs(real) * 2 ^ 53) / 2 ^ 27 end
  local smaller = larger > 0 and abs(imag) / (2 * larger) or larger
  return make(real >= 0 and larger or smaller, copysign(real >= 0 and smaller or larger, imag))
end

return rules
