--- Writes a node's C++ type, its variable, and its value as an operand.

local dtypes = require "cudalua.base.dtypes"
local format = require "cudalua.base.format"
local widths = require "cudalua.compiler.back.widths"

local C_TYPES = { bool = "bool", float = "double", f32 = "float", f64 = "double" }

local operands = {}

---@param node cudalua.Node
---@return string
function operands.c_type(node)
  if node.type == "int" then
    return node.is_unsigned and "unsigned" or widths.is_narrow(node) and "int" or "long long"
  end
  if node.type == "descriptor" then
    local element = (node.is_read_only and "const " or "") .. dtypes.facts[node.dtype].c_element
    return string.format("cudalua::array<%s, %d>", element, node.detail)
  end
  return C_TYPES[node.type] or dtypes.facts[node.dtype].c_element .. " *"
end

---@param node cudalua.Node
---@return string
local function literal(node)
  local value = node.value
  local text
  if node.type == "bool" then return tostring(value) end
  if node.type == "int" then
    text = value == math.mininteger and "-9223372036854775807LL - 1" or value .. (widths.is_narrow(node) and "" or "LL")
  elseif node.type ~= "f32" then
    text = format.c_double(value)
  else
    text = value - value == 0 and format.c_double(value) .. "F"
      or string.format("__uint_as_float(0x%xU)", (string.unpack("I4", string.pack("f", value))))
  end
  return string.find(text, "^%-") and "(" .. text .. ")" or text
end

---@param node cudalua.Node
---@return string
function operands.variable(node) return "v" .. node.id end

--- Its value. An integer's has a signed type, so that C++ compares and converts it as Lua does.
---@param node cudalua.Node
---@return string
function operands.name(node)
  if node.op == "undefined" then
    return node.type == "pointer" and "nullptr" or string.format("(%s)1", operands.c_type(node))
  end
  if node.known ~= nil then return tostring(node.known) end
  if node.op == "constant" then return literal(node) end
  if node.counts_from_zero then return string.format("(%s + 1)", operands.variable(node)) end
  return (node.is_unsigned and "(long long)" or "") .. operands.variable(node)
end

--- What a node's variable is assigned, to give it a value.
---@param node cudalua.Node
---@param value string
---@return string
function operands.given(node, value) return value .. (node.counts_from_zero and " - 1" or "") end

--- One of a node's operands, as an `int` if all of them fit one there.
---@param user cudalua.Node
---@param position integer
---@return string
function operands.of(user, position)
  local node = user[position]
  local narrows = user.has_narrow_operands and node.type == "int" and not widths.is_narrow(node)
  return (narrows and "(int)" or "") .. operands.name(node)
end

--- An integer's low 32 bits.
---@param node cudalua.Node
---@return string
function operands.word(node)
  if node.op == "constant" then return string.format("%dU", node.value & 0xffffffff) end
  return node.is_unsigned and operands.variable(node) or "(unsigned)" .. operands.name(node)
end

---@param node cudalua.Node
---@param first integer
---@param cast? string put before each
---@return string
function operands.list(node, first, cast)
  local names = {}
  for i = first, #node do
    names[#names + 1] = (cast or "") .. operands.name(node[i])
  end
  return table.concat(names, ", ")
end

--- The signed type that an integer operation is done in: 32 bits only if its result and its operands all fit.
---@param node cudalua.Node
---@return string
function operands.width(node)
  local fits = node.type ~= "int" or widths.is_narrow(node)
  for _, operand in ipairs(node) do
    fits = fits and (node.has_narrow_operands or widths.is_narrow(operand))
  end
  return fits and "int" or "long long"
end

return operands
