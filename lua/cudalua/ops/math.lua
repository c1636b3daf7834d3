--- `cuda.math` on the host.

local check = require "cudalua.base.check"
local math_rules = require "cudalua.base.math_rules"

local host = {}

for name, rule in pairs(math_rules) do
  local title = "cuda.math." .. name
  host[name] = function(...)
    local count, first = select("#", ...), ...
    if count ~= rule.arity then
      check.fail("%s takes %s, got %d", title, check.counted(rule.arity, "argument"), count)
    end
    if rule.complex and check.kind(first) == "complex" then return rule.complex(first.real, first.imag) end
    for position = 1, count do
      local value = select(position, ...)
      if check.kind(value) == "array" then return require("cudalua.ops.operators").apply_math(name, ...) end
      if not math.type(value) or rule.takes == "integers" and math.type(value) ~= "integer" then
        check.refuse(position, title, rule.takes == "integers" and "integer" or "number", value)
      end
    end
    return rule.host(...)
  end
end

return host
