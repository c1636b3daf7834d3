--- `cuda.math` on the host.

local check = require "cudalua.base.check"
local complex = require "cudalua.base.complex"
local math_rules = require "cudalua.base.math_rules"

local host = {}

---@param rule cudalua.MathRule
---@param position integer
---@return "integer"|"number"
local function expected_at(rule, position)
  return (rule.takes == "integers" or rule.takes == "scaling" and position == 2) and "integer" or "number"
end

---@param rule cudalua.MathRule
---@param first number|cudalua.Complex
---@param second? number|cudalua.Complex
---@return any
local function on_complex(rule, first, second)
  local real, imag = complex.parts(first)
  if not second then return rule.complex(real, imag) end
  return rule.complex(real, imag, complex.parts(second))
end

for name, rule in pairs(math_rules) do
  local title = "cuda.math." .. name
  local on_arrays
  host[name] = function(...)
    local count, has_complex = select("#", ...), false
    if count ~= rule.arity then
      check.fail("%s takes %s, got %d", title, check.counted(rule.arity, "argument"), count)
    end
    for position = 1, count do
      if getmetatable((select(position, ...))) == "cudalua.array" then
        on_arrays = on_arrays or require("cudalua.ops.operators").math[name]
        return on_arrays(...)
      end
    end
    for position = 1, count do
      local value, expected = select(position, ...), expected_at(rule, position)
      local kind = check.kind(value)
      if kind == "complex" and rule.complex then
        has_complex = true
      elseif kind ~= expected and math.type(value) ~= expected then
        check.refuse(position, title, expected, value)
      end
    end
    if has_complex then return on_complex(rule, ...) end
    return rule.host(...)
  end
end

return host
