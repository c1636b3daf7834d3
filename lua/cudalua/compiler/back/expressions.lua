--- Writes each IR operation as C++.

local dtypes = require "cudalua.dtypes"
local format = require "cudalua.format"

local expressions = {}

local INT32_MAX = (1 << 31) - 1
local C_TYPES = { bool = "bool", float = "double", f32 = "float", f64 = "double" }

--- Is the node an integer that fits in 32 bits?
---@param node cudalua.Node
---@return boolean
local function is_narrow(node)
  if node.op == "undefined" then return true end
  local low, high = node.value or node.low, node.value or node.high
  return low ~= nil and low >= -INT32_MAX and high <= INT32_MAX
end

---@param node cudalua.Node
---@return string
function expressions.c_type(node)
  if node.type == "int" then return is_narrow(node) and "int" or "long long" end
  if node.type == "descriptor" then
    local element = (node.is_read_only and "const " or "") .. dtypes.facts[node.dtype].c_name
    return ("cudalua::array<%s, %d>"):format(element, node.detail)
  end
  return C_TYPES[node.type] or dtypes.facts[node.dtype].c_name .. " *"
end

---@param node cudalua.Node
---@return string
local function literal(node)
  local value = node.value
  local text
  if node.type == "bool" then return tostring(value) end
  if node.type == "int" then
    text = value == math.mininteger and "-9223372036854775807LL - 1" or value .. (is_narrow(node) and "" or "LL")
  elseif node.type ~= "f32" then
    text = format.c_double(value)
  else
    text = value - value == 0 and format.c_double(value) .. "F"
      or ("__uint_as_float(0x%xU)"):format((string.unpack("I4", string.pack("f", value))))
  end
  return text:find "^%-" and "(" .. text .. ")" or text
end

--- A node as an operand.
---@param node cudalua.Node
---@return string
local function name(node)
  if node.op == "undefined" then
    return node.type == "pointer" and "nullptr" or ("(%s)1"):format(expressions.c_type(node))
  end
  if node.known ~= nil then return tostring(node.known) end
  return node.op == "constant" and literal(node) or "v" .. node.id
end
expressions.name = name

---@param node cudalua.Node
---@param first integer
---@param cast? string put before each
---@return string
function expressions.list(node, first, cast)
  local names = {}
  for i = first, #node do
    names[#names + 1] = (cast or "") .. name(node[i])
  end
  return table.concat(names, ", ")
end

--- The type that an integer operation is done in: 32 bits only if its result and its operands all fit.
---@param node cudalua.Node
---@return string
local function width(node)
  local fits = node.type ~= "int" or is_narrow(node)
  for _, operand in ipairs(node) do
    fits = fits and is_narrow(operand)
  end
  return fits and "int" or "long long"
end

--- Each gives the expression for an operation's result.
---@type table<string, fun(node: cudalua.Node): string>
local rules = {}
expressions.rules = rules

---@param op string
---@param symbol string
---@param on_floats? string a format for two operands, if the symbol is not right for floats
local function arithmetic(op, symbol, on_floats)
  rules[op] = function(node)
    local a, b = name(node[1]), name(node[2])
    if node.type ~= "int" then return on_floats and on_floats:format(a, b) or ("%s %s %s"):format(a, symbol, b) end
    if node.is_exact then return ("(%s)%s %s %s"):format(width(node), a, symbol, b) end
    local divisor = node[2].value
    if symbol == "%" and divisor and divisor > 0 and divisor & divisor - 1 == 0 then
      return ("%s & (%s - 1)"):format(a, b)
    end
    return ("cudalua::lua::%s%s(%s, %s)"):format(op, on_floats and "<" .. width(node) .. ">" or "", a, b)
  end
end

arithmetic("add", "+")
arithmetic("sub", "-")
arithmetic("mul", "*")
arithmetic("div", "/")
arithmetic("idiv", "/", "floor(%s / %s)")
arithmetic("mod", "%", "cudalua::lua::float_mod(%s, %s)")
arithmetic("shl", "<<")
arithmetic("shr", ">>")

for op, template in pairs {
  pow = "cudalua::lua::power(%s, %s)",
  band = "%s & %s",
  bor = "%s | %s",
  bxor = "%s ^ %s",
  bnot = "~%s",
  both = "%s && %s",
  invert = "!%s",
  select = "%s ? %s : %s",
  counter = "%s",
  displace = "cudalua::lua::displace(%s, %s)",
} do
  rules[op] = function(node) return template:format(name(node[1]), name(node[2] or node[1]), name(node[#node])) end
end

function rules.neg(node)
  return ((node.type ~= "int" or node.is_exact) and "-%s" or "cudalua::lua::neg(%s)"):format(name(node[1]))
end

function rules.abs(node) return ("%s < 0 ? %s : %s"):format(name(node[1]), rules.neg(node), name(node[1])) end

for op, symbol in pairs { min = "<", max = ">" } do
  rules[op] = function(node)
    local best, other = name(node[1]), name(node[2])
    return ("%s %s %s ? %s : %s"):format(other, symbol, best, other, best)
  end
end

--- Does every value of the integer have a float of the other's type?
---@param integer cudalua.Node
---@param float cudalua.Node
---@return boolean
local function converts_exactly(integer, float)
  local limit, low, high =
    float.type == "f32" and 1 << 24 or 1 << 53, integer.value or integer.low, integer.value or integer.high
  return low ~= nil and low >= -limit and high <= limit
end

for op, symbol in pairs { eq = "==", lt = "<", le = "<=" } do
  rules[op] = function(node)
    local a, b = node[1], node[2]
    local integer, float = a.type == "int" and a or b, a.type == "int" and b or a
    if (a.type == "int") == (b.type == "int") or converts_exactly(integer, float) then
      return ("%s %s %s"):format(name(a), symbol, name(b))
    end
    local order = ("cudalua::lua::order(%s, %s)"):format(name(integer), name(float))
    if integer == a or op == "eq" then return ("%s %s 0"):format(order, symbol) end
    return op == "lt" and order .. " == 1" or ("(unsigned)%s <= 1"):format(order)
  end
end

--- A count is never negative, so one unsigned comparison tests both ends.
function rules.within(node)
  local unsigned = "(unsigned " .. width(node) .. ")"
  return ("%s%s - 1 < %s%s"):format(unsigned, name(node[1]), unsigned, name(node[2]))
end

function rules.convert(node)
  if node[1].is_below_one and node.type == "f32" then return ("cudalua::narrow_unit(%s)"):format(name(node[1])) end
  return ("(%s)%s"):format(expressions.c_type(node), name(node[1]))
end

function rules.cast(node) return ("cudalua::cast<%s>(%s)"):format(dtypes.facts[node.detail].c_name, name(node[1])) end

function rules.call(node) return ("%s(%s)"):format(node.detail, expressions.list(node, 1)) end

--- A warp operation on an integer is made on all 64 bits, since other lanes' values need not be as narrow.
function rules.effect(node)
  local names = {}
  for i, operand in ipairs(node) do
    names[i] = (i == 2 and operand.type == "int" and "(long long)" or "") .. name(operand)
  end
  return ("%s(%s)"):format(node.detail, table.concat(names, ", "))
end

function rules.enters(node)
  local start, limit = name(node[1]), name(node[2])
  if node.direction then return ("%s %s %s"):format(start, node.direction > 0 and "<=" or ">=", limit) end
  return ("%s > 0 ? %s <= %s : %s >= %s"):format(name(node[3]), start, limit, start, limit)
end

function rules.continues(node)
  if not node.direction then return ("cudalua::lua::continues(%s)"):format(expressions.list(node, 1)) end
  return ("%s%s + %s %s %s"):format(
    node.is_exact and "" or "(long long)",
    name(node[1]),
    name(node[3]),
    node.direction > 0 and "<=" or ">=",
    name(node[2])
  )
end

function rules.advance(node)
  local cast = node.detail and "(int)" or "(long long)"
  return ("%s%s + (%s%s - 1) * %s%s"):format(cast, name(node[1]), cast, name(node[2]), cast, name(node[3]))
end

---@param node cudalua.Node
---@return string
function expressions.element(node)
  return ("%s[%s]%s"):format(name(node[1]), name(node[2]), node.detail and "." .. node.detail or "")
end

rules.load = expressions.element

function rules.atomic(node)
  local operands = expressions.list(node, 3, "(" .. dtypes.facts[node[1].dtype].c_name .. ")")
  return ("cudalua::atomic::%s(%s + %s%s%s)"):format(
    node.detail.name,
    name(node[1]),
    name(node[2]),
    #node > 2 and ", " or "",
    operands
  )
end

function rules.member(node)
  return ("(%s)((char *)(%s + %s) + %s)"):format(expressions.c_type(node), name(node[1]), name(node[2]), name(node[3]))
end

function rules.data(node) return ("(%s)%s.data"):format(expressions.c_type(node), name(node[1])) end

function rules.extent(node) return ("%s.shape[%d]"):format(name(node[1]), node.detail - 1) end

function rules.stride(node) return ("%s.strides[%d]"):format(name(node[1]), node.detail - 1) end

function rules.shared_bytes() return "info.shared_bytes" end

local POSITIONS = {
  threadIdx = "threadIdx.@ + 1",
  blockIdx = "blockIdx.@ + 1",
  blockDim = "blockDim.@",
  gridDim = "gridDim.@",
  grid_index = "(T)blockIdx.@ * (T)blockDim.@ + (T)threadIdx.@ + 1",
  grid_size = "(T)gridDim.@ * (T)blockDim.@",
  laneid = "(threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z)) % 32 + 1",
}

function rules.position(node)
  return (POSITIONS[node.detail[1]]:gsub("@", node.detail[2]):gsub("%(T%)", "(" .. expressions.c_type(node) .. ")"))
end

return expressions
