--- The functions of a complex value, with the special values of C's Annex G. Each takes its parts, and gives those of
--- the result. Kernels run them in 32 bits too, so they look for an overflow where other code would compare with a
--- limit, and the limits that they do have suit both widths.

local libm = require("cudalua.core").libm

local abs, copysign, fmax, fmin, hypot, sqrt = math.abs, libm.copysign, libm.fmax, libm.fmin, libm.hypot, libm.sqrt
local exp, log, log1p, log2, log10 = libm.exp, libm.log, libm.log1p, libm.log2, libm.log10
local sin, cos, atan2, sinh, cosh, asinh = libm.sin, libm.cos, libm.atan2, libm.sinh, libm.cosh, libm.asinh

local HUGE, HALF_PI, LOG_2, LOG_10, TINY = math.huge, math.pi / 2, log(2), log(10), 1e-30
--- 1 is lost beside LARGE, and SMALL beside 1, yet their squares are still float32s.
local LARGE, SMALL = 1e17, 1e-17
--- From here on, tanh rounds to 1.
local FLAT = 22

---@alias cudalua.ComplexFunction fun(real: number, imag: number): number, number

local function is_finite(x) return x - x == 0 end

local function complex_exp(real, imag)
  if imag == 0 then return exp(real), imag end
  if abs(real) == HUGE and not is_finite(imag) then return exp(real), real < 0 and 0.0 or imag - imag end
  local size = exp(real)
  if size < HUGE or real == HUGE then return size * cos(imag), size * sin(imag) end
  local root = exp(real / 4)
  return cos(imag) * root * root * root * root, sin(imag) * root * root * root * root
end

--- There, the logarithm of a size would have few right digits.
local function is_near_one(size) return size > 0.75 and size < 1.5 end

local function complex_log(real, imag)
  local size, angle = hypot(real, imag), atan2(imag, real)
  if size == HUGE then return log(hypot(real / 2, imag / 2)) + LOG_2, angle end
  if size < TINY then return log(hypot(real * 2 ^ 54, imag * 2 ^ 54)) - 54 * LOG_2, angle end
  if not is_near_one(size) then return log(size), angle end
  local larger, smaller = fmax(abs(real), abs(imag)), fmin(abs(real), abs(imag))
  return log1p((larger - 1) * (larger + 1) + smaller * smaller) / 2, angle
end

--- The real logarithm is used where it can be, since it is exact on the base's powers.
---@param real_log fun(x: number): number
---@param log_base number
---@return cudalua.ComplexFunction
local function logarithm(real_log, log_base)
  return function(real, imag)
    local size = hypot(real, imag)
    local is_ordinary = size >= TINY and size < HUGE and not is_near_one(size)
    if is_ordinary or real == 0 or imag == 0 then return real_log(size), atan2(imag, real) / log_base end
    local natural, angle = complex_log(real, imag)
    return natural / log_base, angle / log_base
  end
end

local function complex_sqrt(real, imag)
  if abs(imag) == HUGE then return abs(imag), imag end
  local size = hypot(real, imag)
  local larger = sqrt(size / 2 + abs(real) / 2)
  if size == HUGE then larger = 2 * sqrt(hypot(real / 4, imag / 4) / 2 + abs(real) / 8) end
  if size < TINY then larger = sqrt(hypot(real * 2 ^ 54, imag * 2 ^ 54) / 2 + abs(real) * 2 ^ 53) / 2 ^ 27 end
  local smaller = larger > 0 and abs(imag) / (2 * larger) or larger
  return real >= 0 and larger or smaller, copysign(real >= 0 and smaller or larger, imag)
end

--- cosh(x) * a and sinh(x) * b, which may be finite though cosh(x) is not.
local function hyperbolic_products(x, a, b)
  local even = cosh(x)
  if even ~= HUGE then return even * a, sinh(x) * b end
  local root = exp(abs(x) / 4)
  return a * root / 2 * root * root * root, b * copysign(root, x) / 2 * root * root * root
end

local function complex_cosh(real, imag)
  if imag == 0 then return cosh(real), copysign(1.0, real) * imag end
  if is_finite(imag) then return hyperbolic_products(real, cos(imag), sin(imag)) end
  local nan = imag - imag
  return abs(real) == HUGE and abs(real) or nan, real == 0 and real or nan
end

local function complex_sinh(real, imag)
  if imag == 0 then return sinh(real), imag end
  if not is_finite(imag) then return (real == 0 or abs(real) == HUGE) and real or imag - imag, imag - imag end
  local even, odd = hyperbolic_products(real, sin(imag), cos(imag))
  return odd, even
end

local function complex_tanh(real, imag)
  if abs(real) == HUGE and not is_finite(imag) then return copysign(1.0, real), copysign(0.0, imag) end
  local sine, cosine = sin(imag), cos(imag)
  if abs(real) > FLAT and is_finite(imag) then return copysign(1.0, real), 4 * sine * cosine * exp(-2 * abs(real)) end
  local odd = sinh(real)
  local scale = odd * odd + cosine * cosine
  return real == 0 and real or odd * cosh(real) / scale, imag == 0 and imag or sine * cosine / scale
end

--- The real parts of asin and of acos, and the imaginary part of asin, which is minus that of acos. The formulas are
--- Kahan's: the two roots put the branch cuts in place, and no sum of their products cancels.
local function arcs(real, imag)
  if abs(real) > LARGE or abs(imag) > LARGE then
    return atan2(real, abs(imag)), atan2(abs(imag), real), copysign(complex_log(real, imag) + LOG_2, imag)
  end
  if abs(real) < SMALL and abs(imag) < SMALL or real == 0 and imag ~= imag then return real, HALF_PI - real, imag end
  local a, b = complex_sqrt(1 - real, -imag)
  local c, d = complex_sqrt(1 + real, imag)
  return atan2(real, a * c - b * d), 2 * atan2(a, c), copysign(asinh(a * d - b * c), imag)
end

local function complex_asin(real, imag)
  local angle, _, height = arcs(real, imag)
  return angle, height
end

local function complex_acos(real, imag)
  local _, angle, height = arcs(real, imag)
  return angle, -height
end

local function complex_acosh(real, imag)
  local _, angle, height = arcs(real, imag)
  return abs(height), copysign(angle, imag)
end

--- Far from 0, atanh(z) is 1 / z, a quarter turn up or down.
local function distant_atanh(real, imag)
  local half = hypot(real / 2, imag / 2)
  if half ~= half then return half, half end
  return half == HUGE and copysign(0.0, real) or real / 4 / half / half,
    imag ~= imag and imag or copysign(HALF_PI, imag)
end

local function complex_atanh(real, imag)
  local x, y = abs(real), abs(imag)
  if x > LARGE or y > LARGE then return distant_atanh(real, imag) end
  local angle = atan2(2 * imag, (1 - x) * (1 + x) - y * y) / 2
  if x == 0 then return real, angle end
  if x == 1 and y < SMALL then return copysign((LOG_2 - log(y)) / 2, real), angle end
  return copysign(log1p(4 * x / ((1 - x) * (1 - x) + y * y)) / 4, real), angle
end

--- Makes -i f(iz) of an odd function f, which takes sinh to sin, and asin to asinh.
---@param odd cudalua.ComplexFunction
---@return cudalua.ComplexFunction
local function turned(odd)
  return function(real, imag)
    local turned_imag, turned_real = odd(imag, real)
    return turned_real, turned_imag
  end
end

--- z / |z|, or 0 for 0.
local function complex_sign(real, imag)
  if real == 0 and imag == 0 then return abs(real), abs(imag) end
  if abs(real) == HUGE and abs(imag) ~= HUGE then return copysign(1.0, real), copysign(0.0, imag) end
  if abs(imag) == HUGE and abs(real) ~= HUGE then return copysign(0.0, real), copysign(1.0, imag) end
  local size = hypot(real, imag)
  if size >= TINY and size < HUGE then return real / size, imag / size end
  local larger = fmax(abs(real), abs(imag))
  size = hypot(real / larger, imag / larger)
  return real / larger / size, imag / larger / size
end

---@type table<string, cudalua.ComplexFunction>
return {
  conj = function(real, imag) return real, -imag end,
  sign = complex_sign,
  sqrt = complex_sqrt,
  exp = complex_exp,
  log = complex_log,
  log2 = logarithm(log2, LOG_2),
  log10 = logarithm(log10, LOG_10),
  sin = turned(complex_sinh),
  cos = function(real, imag) return complex_cosh(-imag, real) end,
  tan = turned(complex_tanh),
  asin = complex_asin,
  acos = complex_acos,
  atan = turned(complex_atanh),
  sinh = complex_sinh,
  cosh = complex_cosh,
  tanh = complex_tanh,
  asinh = turned(complex_asin),
  acosh = complex_acosh,
  atanh = complex_atanh,
}
