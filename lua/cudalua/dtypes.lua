--- Finds dtypes by name or by value, and gives the facts that users do not see.

local core = require "cudalua.core"
local check = require "cudalua.check"

local dtypes = {
  ---@type table<string, cudalua.DType>
  named = {},
  ---@type table<cudalua.DType, cudalua.DTypeFacts>
  facts = {},
  ---@type string[]
  names = {},
}

for i, facts in ipairs(core.dtypes) do
  dtypes.named[facts.dtype.name], dtypes.facts[facts.dtype], dtypes.names[i] = facts.dtype, facts, facts.dtype.name
end

---@param value any a dtype or its name
---@param default? cudalua.DType what nil stands for
---@return cudalua.DType
function dtypes.check(value, default)
  local dtype = dtypes.facts[value] and value or dtypes.named[value] or value == nil and default
  if not dtype then check.unknown("dtype", value, dtypes.names) end
  return dtype
end

--- The dtype that holds a Lua value as it is.
---@param value any
---@return cudalua.DType?
function dtypes.natural(value)
  local kind = math.type(value) or check.kind(value)
  return dtypes.named[({ integer = "int64", float = "float64", boolean = "bool", complex = "complex128" })[kind]]
end

return dtypes
