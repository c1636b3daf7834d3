--- Complex arithmetic.

local core = require "cudalua.core"
local check = require "cudalua.base.check"

local make, abs = core.complex, math.abs

local complex = {}

--- Each takes the operands' parts and returns the result's.
---@type table<string, fun(a: number, b: number, c: number, d: number): number, number>
complex.rules = {
  add = function(a, b, c, d) return a + c, b + d end,
  sub = function(a, b, c, d) return a - c, b - d end,
  mul = function(a, b, c, d) return a * c - b * d, a * d + b * c end,
  -- Smith's method, which does not overflow where the quotient itself does not.
  div = function(a, b, c, d)
    if d == 0 then return a / c, b / c end
    if abs(c) >= abs(d) then
      local ratio = d / c
      local scale = c + d * ratio
      return (a + b * ratio) / scale, (b - a * ratio) / scale
    end
    local ratio = c / d
    local scale = c * ratio + d
    return (a * ratio + b) / scale, (b * ratio - a) / scale
  end,
}

---@param value any
---@return number real
---@return number imag
local function parts(value)
  if math.type(value) then return value + 0.0, 0.0 end
  if check.kind(value) ~= "complex" then
    check.fail("attempt to perform arithmetic on a complex value and %s", core.describe(value))
  end
  return value.real, value.imag
end

for name, rule in pairs(complex.rules) do
  complex["__" .. name] = function(left, right)
    if check.kind(right) == "array" then return core.classes.array.metatable["__" .. name](left, right) end
    local a, b = parts(left)
    return make(rule(a, b, parts(right)))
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
