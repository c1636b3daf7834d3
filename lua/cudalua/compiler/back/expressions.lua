--- Writes each IR operation as C++.

local dtypes = require "cudalua.base.dtypes"
local format = require "cudalua.base.format"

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
    text = value == math.mininteger and "-9223372036854775807LL - 1" or value .. (is_narrow(node) and "" or "LL")
  elseif node.type ~= "f32" then
    text = format.c_double(value)
  else
    text = value - value == 0 and format.c_double(value) .. "F"
      or string.format("__uint_as_float(0x%xU)", (string.unpack("I4", string.pack("f", value))))
  end
  return string.find(text, "^%-") and "(" .. text .. ")" or text
end

--- A node as an operand.
---@param node cudalua.Node
---@return string
local function name(node)
  if node.op == "undefined" then
    return node.type == "pointer" and "nullptr" or string.format("(%s)1", expressions.c_type(node))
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
    if node.type ~= "int" then
      return on_floats and string.format(on_floats, a, b) or string.format("%s %s %s", a, symbol, b)
    end
    if node.is_exact then return string.format("(%s)%s %s %s", width(node), a, symbol, b) end
    local divisor = node[2].value
    if symbol == "%" and divisor and divisor > 0 and divisor & divisor - 1 == 0 then
      return string.format("%s & (%s - 1)", a, b)
    end
    return string.format("cudalua::lua::%s%s(%s, %s)", op, on_floats and "<" .. width(node) .. ">" or "", a, b)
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
  pow = "cudalua::exact::power(%s, %s)",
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
  rules[op] = function(node)
    return string.format(template, name(node[1]), name(node[2] or node[1]), name(node[#node]))
  end
end

function rules.neg(node)
  return string.format((node.type ~= "int" or node.is_exact) and "-%s" or "cudalua::lua::neg(%s)", name(node[1]))
end

---@param node cudalua.Node
---@return boolean
local function may_be_least(node)
  if node.type ~= "int" or node.op == "constant" or node.op == "undefined" then return false end
  return not node.low or node.low == math.mininteger
end

--- A node as an operand of an ordering, `disguised` (see kernels/lua.cuh) if it is a zero beside a float, or if it may
--- be the least integer, and is tested for its sign or compared with what may be its negation.
---@param node cudalua.Node
---@param other? cudalua.Node the default is 0
---@return string
local function ordered(node, other)
  if other and other.type ~= "int" and node.value == 0 then
    return string.format("cudalua::lua::disguised((%s)%s)", expressions.c_type(other), name(node))
  end
  local is_risky = not other or may_be_least(other) or other.value ~= nil and other.value >= -1 and other.value <= 1
  local hides = may_be_least(node) and is_risky and (other or node).type == "int"
  return hides and string.format("cudalua::lua::disguised(%s)", name(node)) or name(node)
end

function rules.abs(node) return string.format("%s < 0 ? %s : %s", ordered(node[1]), rules.neg(node), name(node[1])) end

for op, symbol in pairs { min = "<", max = ">" } do
  rules[op] = function(node)
    local best, other = node[1], node[2]
    return string.format(
      "%s %s %s ? %s : %s",
      ordered(other, best),
      symbol,
      ordered(best, other),
      name(other),
      name(best)
    )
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

local CHOOSES = { min = true, max = true, select = true, merge = true }

--- May an integer be another one clamped at 0? For an H100, NVIDIA's assembler fuses such a clamp with a test of its
--- result for equality, into an instruction that gets the test wrong. It does not see that test in an exclusive or.
---@param node cudalua.Node
---@param depth integer
---@return boolean
local function may_be_clamped(node, depth)
  if CHOOSES[node.op] then return node.type == "int" and (node.low or -1) >= 0 end
  local is_copy = node.op == "add" or node.op == "sub" or node.op == "cast"
  return is_copy and depth > 0 and may_be_clamped(node[1], depth - 1)
end

for op, symbol in pairs { eq = "==", lt = "<", le = "<=" } do
  rules[op] = function(node)
    local a, b = node[1], node[2]
    local integer, float = a.type == "int" and a or b, a.type == "int" and b or a
    if (a.type == "int") == (b.type == "int") or converts_exactly(integer, float) then
      local is_risky = a.type == b.type and a.value ~= 0 and b.value ~= 0 and not node.is_of_tag
      if op == "eq" and is_risky and (may_be_clamped(a, 2) or may_be_clamped(b, 2)) then
        return string.format("cudalua::lua::disguised(%s ^ %s) == 0", name(a), name(b))
      end
      if op == "eq" then return string.format("%s == %s", name(a), name(b)) end
      return string.format("%s %s %s", ordered(a, b), symbol, ordered(b, a))
    end
    local order = string.format("cudalua::lua::order(%s, %s)", name(integer), name(float))
    if integer == a or op == "eq" then return string.format("%s %s 0", order, symbol) end
    return op == "lt" and order .. " == 1" or string.format("(unsigned)%s <= 1", order)
  end
end

--- A count is never negative, so one unsigned comparison tests both ends.
function rules.within(node)
  local unsigned = "(unsigned " .. width(node) .. ")"
  return string.format("%s%s - 1 < %s%s", unsigned, name(node[1]), unsigned, name(node[2]))
end

function rules.convert(node)
  if node[1].is_below_one and node.type == "f32" then
    return string.format("cudalua::narrow_unit(%s)", name(node[1]))
  end
  return string.format("(%s)%s", expressions.c_type(node), name(node[1]))
end

function rules.cast(node)
  return string.format("cudalua::cast<%s>(%s)", dtypes.facts[node.detail].c_name, name(node[1]))
end

--- The functions of kernels/exact.cuh, by the names of those that they replace.
expressions.EXACT =
  { pow = "raise", exp2 = "exp2", exp10 = "exp10", log2 = "log2", log10 = "log10", logarithm = "logarithm" }

function rules.call(node)
  local exact = expressions.EXACT[node.detail]
  return string.format("%s(%s)", exact and "cudalua::exact::" .. exact or node.detail, expressions.list(node, 1))
end

--- A warp operation on an integer is made on all 64 bits, since other lanes' values need not be as narrow.
function rules.effect(node)
  local names = {}
  for i, operand in ipairs(node) do
    names[i] = (i == 2 and operand.type == "int" and "(long long)" or "") .. name(operand)
  end
  return string.format("%s(%s)", node.detail, table.concat(names, ", "))
end

function rules.fits(node) return string.format("cudalua::lua::fits_%s(%s)", node.detail, expressions.list(node, 1)) end

function rules.argument(node)
  return string.format("cudalua::from_word<%s>(%s)", expressions.c_type(node), node.detail)
end

function rules.consult(node)
  local holes = { ["@"] = expressions.list(node, 1), ["$"] = node.type and expressions.c_type(node) }
  return (string.gsub(node.detail, "[@$]", holes))
end
rules.alter, rules.tidy = rules.consult, rules.consult

function rules.enters(node)
  local start, limit = name(node[1]), name(node[2])
  if node.direction then return string.format("%s %s %s", start, node.direction > 0 and "<=" or ">=", limit) end
  return string.format("%s > 0 ? %s <= %s : %s >= %s", name(node[3]), start, limit, start, limit)
end

function rules.continues(node)
  if not node.direction then return string.format("cudalua::lua::continues(%s)", expressions.list(node, 1)) end
  return string.format(
    "%s%s + %s %s %s",
    node.is_exact and "" or "(long long)",
    name(node[1]),
    name(node[3]),
    node.direction > 0 and "<=" or ">=",
    name(node[2])
  )
end

function rules.advance(node)
  local cast = node.detail and "(int)" or "(long long)"
  return string.format("%s%s + (%s%s - 1) * %s%s", cast, name(node[1]), cast, name(node[2]), cast, name(node[3]))
end

---@param node cudalua.Node
---@return string
function expressions.element(node)
  return string.format("%s[%s]%s", name(node[1]), name(node[2]), node.detail and "." .. node.detail or "")
end

--- Shared and local memory may never have been written, and the compiler could then give each use another value.
function rules.load(node)
  local is_unsure = node[1].op == "storage" and node.type == "int"
  return string.format(is_unsure and "cudalua::lua::opaque(%s)" or "%s", expressions.element(node))
end

function rules.atomic(node)
  local operands = expressions.list(node, 3, "(" .. dtypes.facts[node[1].dtype].c_name .. ")")
  return string.format(
    "cudalua::atomic::%s(%s + %s%s%s)",
    node.detail.name,
    name(node[1]),
    name(node[2]),
    #node > 2 and ", " or "",
    operands
  )
end

function rules.member(node)
  return string.format(
    "(%s)((char *)(%s + %s) + %s)",
    expressions.c_type(node),
    name(node[1]),
    name(node[2]),
    name(node[3])
  )
end

function rules.data(node) return string.format("(%s)%s.data", expressions.c_type(node), name(node[1])) end

function rules.extent(node) return string.format("%s.shape[%d]", name(node[1]), node.detail - 1) end

function rules.stride(node) return string.format("%s.strides[%d]", name(node[1]), node.detail - 1) end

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
  return (
    string.gsub(
      string.gsub(POSITIONS[node.detail[1]], "@", node.detail[2]),
      "%(T%)",
      "(" .. expressions.c_type(node) .. ")"
    )
  )
end

return expressions
