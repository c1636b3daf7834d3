--- `cuda.math`, `cuda.complex` and the casts.

local arguments = require "cudalua.compiler.intrinsics.arguments"
local casts = require "cudalua.compiler.infer.casts"
local dtypes = require "cudalua.base.dtypes"
local math_rules = require "cudalua.base.math_rules"
local operators = require "cudalua.compiler.infer.operators"
local structs = require "cudalua.compiler.infer.structs"
local values = require "cudalua.compiler.infer.values"

---@type table<string, cudalua.Intrinsic>
local functions = {}

--- Calls one of `cuda.math`'s C functions on floats, or folds it.
---@param b cudalua.Builder
---@param name string
---@param ... cudalua.Node
---@return cudalua.Node
local function libm(b, name, ...)
  local node, rule, known = { operators.as_floats(b, ...) }, math_rules[name], {}
  local type = rule.gives and "bool" or node[1].type
  node.detail = name
  if rule.has_width and type == "f32" then return b:add("call", type, node) end
  for _, operand in ipairs(node) do
    known[#known + 1] = operand.value
  end
  if #known == #node then return b:constant(rule.host(table.unpack(known)), type) end
  node.fold = rule.host
  return b:add("call", type, node)
end

--- Calls one of the functions of kernels/lua.cuh on one or two numbers, or folds it.
---@param b cudalua.Builder
---@param name string
---@param type cudalua.Type
---@param fold function gives nil for an error
---@param x cudalua.Node
---@param y? cudalua.Node
---@return cudalua.Node
local function call_helper(b, name, type, fold, x, y)
  if x.value and (y or x).value then
    local value = fold(x.value, y and y.value)
    if value ~= nil then return b:constant(value, type) end
  end
  return b:add("call", type, { x, y, detail = "cudalua::lua::" .. name, fold = fold })
end

---@param node cudalua.Node
---@param low integer
---@param high integer
---@return cudalua.Node
local function bounded(node, low, high)
  if node.op ~= "constant" then
    node.low, node.high = low, high
  end
  return node
end

--- The functions whose operands and results are not all of one kind, or have no bounds.
---@type table<string, cudalua.Intrinsic>
local irregular = {}

local frexp = math_rules.frexp.host

---@param x number
---@return integer
local function exponent_of(x) return (select(2, frexp(x))) end

function irregular.frexp(b, given, name)
  local x = operators.as_floats(b, arguments.number(b, given, 1, name))
  local exponent = call_helper(b, "exponent_of", "int", exponent_of, x)
  return { call_helper(b, "fraction_of", x.type, frexp, x), bounded(exponent, -1073, 1024) }
end

function irregular.ldexp(b, given, name)
  local x = operators.as_floats(b, arguments.number(b, given, 1, name))
  return { call_helper(b, "scaled", x.type, math_rules.ldexp.host, x, arguments.integer(b, given, 2, name)) }
end

function irregular.reverse_bits(b, given, name)
  return { call_helper(b, "reverse_bits", "int", math_rules.reverse_bits.host, arguments.integer(b, given, 1, name)) }
end

--- The parts of all the operands, as floats of one type. nil if none is complex.
---@param b cudalua.Builder
---@param given cudalua.Value[]
---@param name string
---@return cudalua.Node[]?
local function complex_parts(b, given, name)
  local has_complex, parts = false, {}
  for position, value in ipairs(given) do
    has_complex = has_complex or values.present(b, value, arguments.name(b, position)).kind == "complex"
  end
  if not has_complex then return nil end
  for position = 1, #given do
    local value = arguments.numeric(b, given, position, name)
    table.insert(parts, value.real or value)
    table.insert(parts, value.imag or b:constant(0))
  end
  return { operators.as_floats(b, table.unpack(parts)) }
end

for name, rule in pairs(math_rules) do
  functions["cuda.math." .. name] = function(b, given, title)
    arguments.count(b, given, title, rule.arity)
    if irregular[name] then return irregular[name](b, given, title) end
    local parts = rule.complex and complex_parts(b, given, title)
    if parts then return operators.call_library(b, rule.complex, parts) end
    if rule.is_lua then
      return operators.call_library(b, rule.host, { arguments.numbers(b, given, title, rule.arity) })
    end
    if rule.takes == "floats" then return { libm(b, name, arguments.numbers(b, given, title, rule.arity)) } end
    return { bounded(call_helper(b, name, "int", rule.host, arguments.integer(b, given, 1, title)), 0, 64) }
  end
end

functions["cuda.complex"] = function(b, given, name)
  arguments.count(b, given, name, 1, 2)
  local imag = arguments.is_absent(given, 2) and b:constant(0) or arguments.number(b, given, 2, name)
  return { operators.complex(b, arguments.number(b, given, 1, name), imag) }
end

--- Calls a dtype.
---@param b cudalua.Builder
---@param dtype cudalua.DType
---@param given cudalua.Value[]
---@return cudalua.Value
local function cast(b, dtype, given)
  local name, kind = "cuda." .. dtype.name, dtypes.facts[dtype].kind
  if kind == "struct" or kind == "pointer" then return structs.construct(b, dtype, given) end
  arguments.count(b, given, name, 1)
  return casts.to(b, dtype, arguments.element(b, given, 1, name))
end

return { functions = functions, cast = cast, libm = libm, on_integers = call_helper }
