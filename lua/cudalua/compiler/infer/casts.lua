--- Converts a number, a boolean or a complex value as calling a dtype does.

local arrays = require "cudalua.compiler.infer.arrays"
local dtypes = require "cudalua.base.dtypes"
local operators = require "cudalua.compiler.infer.operators"

local casts = {}

---@param b cudalua.Builder
---@param dtype cudalua.DType a real one
---@param node cudalua.Node
---@return cudalua.Node
local function cast_scalar(b, dtype, node)
  local type, mixed = arrays.element_type(dtype), node.mixed
  if mixed and type == "int" then
    return b:select(mixed.is_integer, cast_scalar(b, dtype, mixed.integer), cast_scalar(b, dtype, node[1]))
  end
  node = mixed and node[1] or node
  if node.op == "constant" then return b:constant(dtype(node.value), type) end
  if type == node.type and (type == "bool" or dtype.size == 8) then return node end
  if type ~= "int" and dtype.size > 2 and node.type ~= "bool" then return b:convert(node, type) end
  return arrays.bounded(b:add("cast", type, { node, detail = dtype }), dtype)
end

---@param b cudalua.Builder
---@param dtype cudalua.DType no struct
---@param value cudalua.Value a scalar or a complex value
---@return cudalua.Value
function casts.to(b, dtype, value)
  local kind, real, imag = dtypes.facts[dtype].kind, value.real or value, value.imag or b:constant(0)
  ---@cast real cudalua.Node
  if kind == "complex" then
    local part = dtypes.named[dtype.size == 8 and "float32" or "float64"]
    return operators.complex(b, cast_scalar(b, part, real), cast_scalar(b, part, imag))
  end
  if kind ~= "bool" then return cast_scalar(b, dtype, real) end
  return b:invert(b:both(b:invert(cast_scalar(b, dtype, real)), b:invert(cast_scalar(b, dtype, imag))))
end

return casts
