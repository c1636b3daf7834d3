--- Complex arithmetic.

local core = require "cudalua.core"
local check = require "cudalua.base.check"
local complex_math = require "cudalua.base.complex_math"

local make, abs, libm, exp, log = core.complex, math.abs, core.libm, complex_math.exp, complex_math.log
local copysign, cos, floor, hypot, pow, sin = libm.copysign, libm.cos, libm.floor, libm.hypot, libm.pow, libm.sin

local HUGE, TINY = math.huge, 1e-30
--- Whole powers up to this one are made by multiplying, which is exact where the parts are small integers.
local MOST_FACTORS = 100

local function multiply(a, b, c, d) return a * c - b * d, a * d + b * c end

--- Smith's method, which does not overflow where the quotient itself does not.
local function divide(a, b, c, d)
  if d == 0 then return a / c, b / c end
  if abs(c) >= abs(d) then
    local ratio = d / c
    local scale = c + d * ratio
    return (a + b * ratio) / scale, (b - a * ratio) / scale
  end
  local ratio = c / d
  local scale = c * ratio + d
  return (a * ratio + b) / scale, (b * ratio - a) / scale
end

--- By squaring. The exponent is a float with a whole value other than 0.
local function whole_power(a, b, exponent)
  local real, imag, rest = a, b, abs(exponent) - 1
  while rest > 0 do
    local half = floor(rest / 2)
    if rest > 2 * half then
      real, imag = multiply(real, imag, a, b)
    end
    rest, a, b = half, multiply(a, b, a, b)
  end
  if exponent > 0 then return real, imag end
  return divide(1.0, 0.0, real, imag)
end

--- The shorter ways are taken only where they neither overflow nor underflow.
local function real_power(a, b, exponent)
  if exponent == floor(exponent) and abs(exponent) <= MOST_FACTORS then
    local real, imag = whole_power(a, b, exponent)
    local size = abs(real) + abs(imag)
    if size > 0 and size < HUGE then return real, imag end
  end
  local size, log_size, angle = hypot(a, b), log(a, b)
  local raised, turn = pow(size, exponent), angle == 0 and angle or exponent * angle
  if size > TINY and size < HUGE and raised > 0 and raised < HUGE then return raised * cos(turn), raised * sin(turn) end
  return exp(exponent * log_size, turn)
end

--- As Lua's ^ does, this squares by multiplying. Its constants come from the operands, and so have their width.
local function power(a, b, c, d)
  if c == 2 and d == 0 then return multiply(a, b, a, b) end
  if c == 0 and d == 0 then return copysign(1.0, abs(c)), abs(d) end
  if a == 0 and b == 0 and c > 0 then return abs(a), abs(b) end
  if d == 0 then return real_power(a, b, c) end
  return exp(multiply(c, d, log(a, b)))
end

local complex = {}

--- Each takes the operands' parts and returns the result's.
---@type table<string, fun(a: number, b: number, c: number, d: number): number, number>
complex.rules = {
  add = function(a, b, c, d) return a + c, b + d end,
  sub = function(a, b, c, d) return a - c, b - d end,
  mul = multiply,
  div = divide,
  pow = power,
}

--- Those of a number or a complex value.
---@param value any
---@return number real
---@return number imag
function complex.parts(value)
  if math.type(value) then return value + 0.0, 0.0 end
  if check.kind(value) ~= "complex" then
    check.fail("attempt to perform arithmetic on a complex value and %s", core.describe(value))
  end
  return value.real, value.imag
end

for name, rule in pairs(complex.rules) do
  complex["__" .. name] = function(left, right)
    if check.kind(right) == "array" then return core.classes.array.metatable["__" .. name](left, right) end
    local a, b = complex.parts(left)
    return make(rule(a, b, complex.parts(right)))
  end
end

---@param z cudalua.Complex
---@return cudalua.Complex
function complex.__unm(z) return make(-z.real, -z.imag) end

---@param a any
---@param b any
---@return boolean
function complex.__eq(a, b) return check.kind(a) == check.kind(b) and a.real == b.real and a.imag == b.imag end

---@param z cudalua.Complex
---@return string
function complex.__tostring(z)
  local imag = tostring(z.imag)
  return string.format("%s%s%si", z.real, string.find(imag, "^%-") and "" or "+", imag)
end

return complex
