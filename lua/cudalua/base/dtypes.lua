--- Finds dtypes by name or by value, and gives the facts that users do not see.

local core = require "cudalua.core"
local check = require "cudalua.base.check"

local dtypes = {
  ---@type table<string, cudalua.DType>
  named = {},
  ---@type table<cudalua.DType, cudalua.DTypeFacts>
  facts = setmetatable({}, { __mode = "k" }),
  ---@type string[]
  names = {},
  --- The latest struct of each name, as text from which it can be made again. The dtype itself can then be collected.
  ---@type table<string, string>
  definitions = {},
}

for i, facts in ipairs(core.dtypes) do
  dtypes.named[facts.dtype.name], dtypes.facts[facts.dtype], dtypes.names[i] = facts.dtype, facts, facts.dtype.name
  facts.key, facts.definition = facts.dtype.name, facts.dtype.name
end

local C_NAMES = { float = "float32", double = "float64", int = "int32", half = "float16", unsigned = "uint32" }

--- Any dtype, even one that no array can have.
---@param value any a dtype or its name
---@return cudalua.DType
function dtypes.check_any(value)
  local dtype = dtypes.facts[value] and value or dtypes.named[value]
  if dtypes.definitions[value] then dtype = require("cudalua.base.structs").revive(dtypes.definitions[value]) end
  if C_NAMES[value] and not dtype then check.fail("unknown dtype '%s'; did you mean '%s'?", value, C_NAMES[value]) end
  if type(value) == "table" and not dtype then
    check.fail 'a dtype is expected, got a table\n  give the dtype by itself, as in "float32"'
  end
  if not dtype then check.unknown("dtype", value, dtypes.names) end
  return dtype
end

--- A dtype for an array's elements.
---@param value any a dtype or its name
---@param default? cudalua.DType what nil stands for
---@return cudalua.DType
function dtypes.check(value, default)
  local dtype = value == nil and default or dtypes.check_any(value)
  if dtypes.facts[dtype].has_pointers then
    check.fail("%s holds a pointer, so it can be a kernel's argument, but not an array's element", dtype)
  end
  return dtype
end

--- The same for one that follows a shape, where a number is likely to be a second extent. It is float64 by default.
---@param value any
---@return cudalua.DType
function dtypes.after_shape(value)
  if math.type(value) then check.fail("unknown dtype %s\n  put a shape's extents in a list, as in {2, 3}", value) end
  return dtypes.check(value, dtypes.named.float64)
end

--- Refuses a struct.
---@param name string what the dtype is for
---@param dtype cudalua.DType
---@return cudalua.DType
function dtypes.numeric(name, dtype)
  if not dtypes.facts[dtype].fields then return dtype end
  local problem = "%s is not defined on %s, which is a struct\n  use one :field(name) of its array"
  return check.fail(problem, name, dtype) --[[@as any]]
end

--- The array, as one whose elements can be converted to the dtype. Structs convert if only their names differ.
---@param array cudalua.Array
---@param dtype cudalua.DType
---@return cudalua.Array
function dtypes.convertible(array, dtype)
  local from, to = dtypes.facts[array.dtype], dtypes.facts[dtype]
  local other = array.dtype.name == dtype.name and "another struct of that name" or dtype
  if from.layout ~= to.layout then check.fail("cannot convert %s to %s: their fields differ", array.dtype, other) end
  return from ~= to and from.layout and core.recast(array, dtype, 0) or array
end

--- The dtype that holds a Lua value as it is.
---@param value any
---@return cudalua.DType?
function dtypes.natural(value)
  local kind = math.type(value) or check.kind(value)
  return dtypes.named[({ integer = "int64", float = "float64", boolean = "bool", complex = "complex128" })[kind]]
end

return dtypes
