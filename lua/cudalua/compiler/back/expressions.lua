--- Writes each IR operation as C++.

local arithmetic = require "cudalua.compiler.back.arithmetic"
local dtypes = require "cudalua.base.dtypes"
local operands = require "cudalua.compiler.back.operands"
local widths = require "cudalua.compiler.back.widths"

local name, of, width, may_be_least = operands.name, operands.of, operands.width, widths.may_be_least

local expressions = {}

--- Each gives the expression for an operation's result.
---@type table<string, fun(node: cudalua.Node, offset: string?): string>
local rules = setmetatable({}, { __index = arithmetic })
expressions.rules = rules

for op, template in pairs {
  both = "%s && %s",
  invert = "!%s",
  select = "%s ? %s : %s",
  counter = "%s",
  displace = "cudalua::lua::displace(%s, %s)",
} do
  rules[op] = function(node)
    local first, second, last = node[1], node[2] or node[1], node[#node]
    return string.format(template, name(first), name(second), name(last))
  end
end

--- Does a comparison with this node amount to a test of the other's sign?
---@param node cudalua.Node
---@return boolean
local function tests_sign(node) return node.value ~= nil and node.value >= -1 and node.value <= 1 end

--- May one be the other's negation, where that wraps? In 32 bits, it takes a cast to wrap.
---@param a cudalua.Node
---@param b cudalua.Node
---@return boolean
local function may_be_negation(a, b)
  return may_be_least(a) and (not (widths.is_narrow(a) and widths.is_narrow(b)) or a.op == "cast" or b.op == "cast")
end

--- A node as an operand of an ordering, `disguised` (see kernels/lua.cuh) if it is a zero beside a float, or if it may
--- be the least integer, and is tested for its sign or compared with what may be its negation.
---@param node cudalua.Node
---@param other? cudalua.Node the default is 0
---@return string
local function ordered(node, other)
  if other and other.type ~= "int" and node.value == 0 then
    return string.format("cudalua::lua::disguised((%s)%s)", operands.c_type(other), name(node))
  end
  local is_risky = not other or may_be_negation(other, node) or tests_sign(other)
  local hides = may_be_least(node) and is_risky and (other or node).type == "int"
  return hides and string.format("cudalua::lua::disguised(%s)", name(node)) or name(node)
end

function rules.abs(node) return string.format("%s < 0 ? %s : %s", ordered(node[1]), rules.neg(node), name(node[1])) end

--- Are both an `int` plus one constant, which takes them past 32 bits? They can then be ordered before it is added.
---@param a cudalua.Node
---@param b cudalua.Node
---@return boolean
local function share_offset(a, b)
  local function is_sum(node) return node.base and node.base == node[1] and widths.is_narrow(node.base) end
  return is_sum(a) and is_sum(b) and a.offset == b.offset and not (widths.is_narrow(a) and widths.is_narrow(b))
end

for op, symbol in pairs { min = "<", max = ">" } do
  rules[op] = function(node)
    local best, other = node[1], node[2]
    if share_offset(best, other) then
      local x, y = best[1], other[1]
      return string.format(
        "(%s %s %s ? %s : %s) + %dLL",
        ordered(y, x),
        symbol,
        ordered(x, y),
        name(y),
        name(x),
        best.offset
      )
    end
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
  local limit = float.type == "f32" and 1 << 24 or 1 << 53
  return widths.lies_in(integer, -limit, limit)
end

local CHOOSES = { min = true, max = true, select = true, merge = true }

--- May an integer be another one clamped at 0? For an H100, NVIDIA's assembler fuses such a clamp with a test of its
--- result for equality, into an instruction that gets the test wrong. It does not see that test in an exclusive or.
---@param node cudalua.Node
---@param depth integer
---@return boolean
local function may_be_clamped(node, depth)
  if CHOOSES[node.op] then return node.type == "int" and (node.low or -1) >= 0 end
  -- A local array may be in registers, where the assembler sees what was stored.
  if node.op == "load" then
    return node.type == "int" and node[1].op == "storage" and node[1].detail.space == "local"
  end
  local is_copy = node.op == "add" or node.op == "sub" or node.op == "cast"
  return is_copy and depth > 0 and may_be_clamped(node[1], depth - 1)
end

local COMPARISONS = { eq = "==", lt = "<", le = "<=" }

--- An integer and a float, where converting the integer may round it.
---@param node cudalua.Node
---@return string
local function compare_unlike(node)
  local at = node[1].type == "int" and 1 or 2
  local float = node[3 - at]
  local function rounded(side)
    return string.format("cudalua::lua::%s<%s>(%s)", side, operands.c_type(float), of(node, at))
  end
  if node.op == "eq" then
    return string.format("%s == %s && %s == %s", rounded "below", name(float), rounded "above", name(float))
  end
  local texts = { name(node[1]), name(node[2]) }
  texts[at] = rounded((at == 1) == (node.op == "lt") and "below" or "above")
  return string.format("%s %s %s", texts[1], COMPARISONS[node.op], texts[2])
end

---@param node cudalua.Node
---@return string
local function compare_equal(node)
  local a, b = node[1], node[2]
  local is_risky = a.type == b.type and a.value ~= 0 and b.value ~= 0 and not node.is_of_tag
  if is_risky and (may_be_clamped(a, 2) or may_be_clamped(b, 2)) then
    return string.format("cudalua::lua::disguised(%s ^ %s) == 0", name(a), name(b))
  end
  return string.format("%s == %s", of(node, 1), of(node, 2))
end

for op, symbol in pairs(COMPARISONS) do
  rules[op] = function(node)
    local a, b = node[1], node[2]
    local integer, float = a.type == "int" and a or b, a.type == "int" and b or a
    if (a.type == "int") ~= (b.type == "int") and not converts_exactly(integer, float) then
      return compare_unlike(node)
    end
    if op == "eq" then return compare_equal(node) end
    local is_widened = a.type == "int" and b.type == "int" and not (widths.is_narrow(a) and widths.is_narrow(b))
    if is_widened and node.has_narrow_operands and not (tests_sign(a) or tests_sign(b)) then
      return string.format("%s %s %s", of(node, 1), symbol, of(node, 2))
    end
    return string.format("%s %s %s", ordered(a, b), symbol, ordered(b, a))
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
  if node.type == "int" and (node[1].type == "f32" or node[1].type == "f64") then
    return string.format("cudalua::truncated<%s>(%s)", operands.c_type(node), of(node, 1))
  end
  return string.format("(%s)%s", operands.c_type(node), of(node, 1))
end

function rules.cast(node)
  local target = dtypes.facts[node.detail].c_name
  return string.format("cudalua::cast<%s>(%s)", target, name(node[1]))
end

--- The functions of kernels/exact.cuh, by the names of those that they replace.
expressions.EXACT =
  { pow = "raise", exp2 = "exp2", exp10 = "exp10", log2 = "log2", log10 = "log10", logarithm = "logarithm" }

function rules.call(node)
  local exact = expressions.EXACT[node.detail]
  local callee = exact and "cudalua::exact::" .. exact or node.detail == "fmod" and "cudalua::lua::float_remainder"
  return string.format("%s(%s)", callee or node.detail, operands.list(node, 1))
end

--- A warp operation on an integer is made on all 64 bits, since other lanes' values need not be as narrow.
function rules.effect(node)
  local names = {}
  for i, operand in ipairs(node) do
    names[i] = (i == 2 and operand.type == "int" and "(long long)" or "") .. name(operand)
  end
  return string.format("%s(%s)", node.detail, table.concat(names, ", "))
end

function rules.fits(node) return string.format("cudalua::lua::fits_%s(%s)", node.detail, operands.list(node, 1)) end

function rules.argument(node) return string.format("cudalua::from_word<%s>(%s)", operands.c_type(node), node.detail) end

function rules.consult(node)
  local holes = { ["@"] = operands.list(node, 1), ["$"] = node.type and operands.c_type(node) }
  return (string.gsub(node.detail, "[@$]", holes))
end
rules.alter, rules.tidy = rules.consult, rules.consult

function rules.enters(node)
  local start, limit = name(node[1]), name(node[2])
  if node.direction then return string.format("%s %s %s", start, node.direction > 0 and "<=" or ">=", limit) end
  return string.format("%s > 0 ? %s <= %s : %s >= %s", name(node[3]), start, limit, start, limit)
end

function rules.continues(node)
  local counter, limit, step = of(node, 1), of(node, 2), node[3]
  if step.value == 1 or step.value == -1 then
    return string.format("%s %s %s", counter, step.value > 0 and "<" or ">", limit)
  end
  if not node.direction then return string.format("cudalua::lua::continues(%s)", operands.list(node, 1)) end
  local cast, symbol = node.is_exact and "" or "(long long)", node.direction > 0 and "<=" or ">="
  return string.format("%s%s + %s %s %s", cast, counter, name(step), symbol, limit)
end

function rules.advance(node)
  local cast = node.detail and "(int)" or "(long long)"
  return string.format("%s%s + (%s%s - 1) * %s%s", cast, name(node[1]), cast, name(node[2]), cast, name(node[3]))
end

---@param node cudalua.Node
---@param offset? string C++ to use in place of its own
---@return string
function expressions.element(node, offset)
  return string.format("%s[%s]%s", name(node[1]), offset or name(node[2]), node.detail and "." .. node.detail or "")
end

--- Shared and local memory may never have been written, and the compiler could then give each use another value.
function rules.load(node, offset)
  local element = expressions.element(node, offset)
  if node[1].op ~= "storage" or node.type ~= "int" then return element end
  return string.format("cudalua::lua::%s(%s)", widths.is_short(node) and "opaque_word" or "opaque", element)
end

function rules.atomic(node)
  local values = operands.list(node, 3, "(" .. dtypes.facts[node[1].dtype].c_name .. ")")
  return string.format(
    "cudalua::atomic::%s(%s + %s%s%s)",
    node.detail.name,
    name(node[1]),
    name(node[2]),
    #node > 2 and ", " or "",
    values
  )
end

function rules.member(node)
  return string.format(
    "(%s)((char *)(%s + %s) + %s)",
    operands.c_type(node),
    name(node[1]),
    name(node[2]),
    name(node[3])
  )
end

function rules.data(node) return string.format("(%s)%s.data", operands.c_type(node), name(node[1])) end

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
      "(" .. operands.c_type(node) .. ")"
    )
  )
end

return expressions
