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
  for _, operand in ipairs(node) do
    known[#known + 1] = operand.value
  end
  if #known == #node then return b:constant(rule.host(table.unpack(known)), type) end
  node.detail, node.fold = name, rule.host
  return b:add("call", type, node)
end

--- Calls one of the functions of kernels/lua.cuh on one or two integers, or folds it.
---@param b cudalua.Builder
---@param name string
---@param type cudalua.Type
---@param fold function gives nil for an error
---@param x cudalua.Node
---@param y? cudalua.Node
---@return cudalua.Node
local function on_integers(b, name, type, fold, x, y)
  if x.value and (y or x).value then
    local value = fold(x.value, y and y.value)
    if value ~= nil then return b:constant(value) end
  end
  return b:add("call", type, { x, y, detail = "cudalua::lua::" .. name, fold = fold })
end

for name, rule in pairs(math_rules) do
  functions["cuda.math." .. name] = function(b, given, title)
    arguments.count(b, given, title, rule.arity)
    local first = values.present(b, given[1], arguments.name(b, 1))
    if first.kind == "complex" and rule.complex then
      return operators.call_library(b, rule.complex, { first.real, first.imag })
    end
    if rule.is_lua then return operators.call_library(b, rule.host, { arguments.numbers(b, given, title, rule.arity) }) end
    if rule.takes == "floats" then return { libm(b, name, arguments.numbers(b, given, title, rule.arity)) } end
    local count = on_integers(b, name, "int", rule.host, arguments.integer(b, given, 1, title))
    if count.op ~= "constant" then
      count.low, count.high = 0, 64
    end
    return { count }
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

return { functions = functions, cast = cast, libm = libm, on_integers = on_integers }
