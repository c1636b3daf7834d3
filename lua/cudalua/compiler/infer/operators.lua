--- Lua's operators, on numbers, on complex values and through metamethods.

local bytecode = require "cudalua.compiler.front.bytecode"
local cases = require "cudalua.compiler.infer.cases"
local complex = require "cudalua.base.complex"
local equality = require "cudalua.compiler.infer.equality"
local numbers = require "cudalua.compiler.infer.numbers"
local strings = require "cudalua.compiler.infer.strings"
local tables = require "cudalua.compiler.infer.tables"
local unions = require "cudalua.compiler.infer.unions"
local values = require "cudalua.compiler.infer.values"
local wholes = require "cudalua.compiler.infer.wholes"

local operators = {}

local SYMBOLS = {
  add = "+",
  sub = "-",
  mul = "*",
  div = "/",
  idiv = "//",
  mod = "%",
  pow = "^",
  band = "&",
  bor = "|",
  bxor = "~",
  shl = "<<",
  shr = ">>",
  unm = "-",
  bnot = "~",
  lt = "<",
  le = "<=",
  concat = "..",
}
local BITWISE = { band = true, bor = true, bxor = true, shl = true, shr = true, bnot = true }

--- One of cudalua's own Lua functions. Its upvalues are functions and constants that never change, and need no guard.
---@param b cudalua.Builder
---@param fn function
---@return cudalua.Value
function operators.library(b, fn)
  local upvalues = {}
  for i = 1, debug.getinfo(fn, "u").nups do
    local value = select(2, debug.getupvalue(fn, i))
    upvalues[i] = b.captures.recognise(b, value)
      or bytecode.of[value] and operators.library(b, value)
      or values.literal(b, value)
  end
  return { kind = "function", proto = bytecode.of[fn], upvalues = upvalues }
end

---@param b cudalua.Builder
---@param fn function one of cudalua's own
---@param arguments cudalua.Value[]
---@return cudalua.Value[]
function operators.call_library(b, fn, arguments) return b:call(operators.library(b, fn), arguments, false) end

--- Converts the nodes to the float type that arithmetic on them gives.
---@param b cudalua.Builder
---@param ... cudalua.Node
---@return cudalua.Node ...
function operators.as_floats(b, ...)
  local nodes, type = { ... }, b.common_type(b:constant(0.0), ...)
  for i, node in ipairs(nodes) do
    nodes[i] = b:convert(node, type)
  end
  return table.unpack(nodes)
end

---@param b cudalua.Builder
---@param real cudalua.Node
---@param imag cudalua.Node
---@return cudalua.Value
function operators.complex(b, real, imag)
  real, imag = operators.as_floats(b, real, imag)
  return { kind = "complex", real = real, imag = imag }
end

--- Arithmetic on two numbers.
---@param b cudalua.Builder
---@param operator string
---@param left cudalua.Node
---@param right cudalua.Node
---@return cudalua.Node
function operators.arithmetic(b, operator, left, right)
  if BITWISE[operator] then
    return b:compute(operator, "int", numbers.to_integer(b, left), numbers.to_integer(b, right))
  end
  if left.type ~= "int" or right.type ~= "int" or operator == "div" or operator == "pow" then
    local x, y = operators.as_floats(b, left, right)
    if operator == "pow" and y.value == 2 then return b:compute("mul", x.type, x, x) end
    local float = numbers.on_floats(b, operator, x, y)
    if operator == "div" or operator == "pow" or float.type == "f32" then return float end
    return numbers.carry(b, operator, left, right, float)
  end
  if operator == "idiv" or operator == "mod" then
    numbers.check_divisor(b, operator, b:compute("eq", "bool", right, b:constant(0)))
  end
  -- A negation needs care that other arithmetic does not: see `disguised` in kernels/lua.cuh.
  if operator == "sub" and left.value == 0 or operator == "mul" and left.value == -1 then
    return wholes.compute(b, "neg", right)
  end
  if operator == "mul" and right.value == -1 then return wholes.compute(b, "neg", left) end
  return wholes.compute(b, operator, left, right)
end

---@param b cudalua.Builder
---@param operator string
---@param operands cudalua.Value[]
---@param names any[]
---@return cudalua.Value
local function by_metamethod(b, operator, operands, names)
  local event = "__" .. operator
  local method = tables.either_metamethod(b, operands[1], operands[#operands], event)
  if method then return b:call(method, { operands[1], operands[#operands] }, event)[1] or values.NIL end
  local mentions, advice = {}, ""
  for i, operand in ipairs(operands) do
    mentions[i] = values.mention(operand, names[i])
    advice = operand.kind == "array" and "\n  a kernel works on elements: index the array"
      or operand.kind == "nil" and values.advice_on_nil(names[i])
      or operand.type == "bool" and "\n  write (x and 1 or 0) to make a boolean a number"
      or values.is_string(operand) and operator ~= "concat" and "\n  a kernel does not read numbers from strings"
      or values.is_table(operand) and string.format("\n  give its metatable the method %s", event)
      or advice
  end
  local culprits = table.concat(mentions, " and ")
  return b:fail("attempt to apply '%s' to %s%s", SYMBOLS[operator], culprits, advice) --[[@as any]]
end

---@param value cudalua.Value
---@return boolean
local function is_numeric(value) return value.kind == "complex" or values.is_number(value) end

---@param b cudalua.Builder
---@param operator string
---@param left cudalua.Value
---@param right cudalua.Value
---@param names any[]
---@return cudalua.Value
local function binary(b, operator, left, right, names)
  -- Lua computes `x - 0` as `x + 0`, which differs for -0.0.
  if operator == "sub_zero" then operator = values.is_number(left) and "add" or "sub" end
  if values.is_number(left) and values.is_number(right) then
    return operators.arithmetic(b, operator, left --[[@as cudalua.Node]], right --[[@as cudalua.Node]])
  end
  local rule = is_numeric(left) and is_numeric(right) and complex.rules[operator]
  if not rule then return by_metamethod(b, operator, { left, right }, names) end
  local zero = b:constant(0)
  local parts =
    { operators.as_floats(b, left.real or left, left.imag or zero, right.real or right, right.imag or zero) }
  local results = operators.call_library(b, rule, parts) --[[@as cudalua.Node[] ]]
  return operators.complex(b, results[1], results[2])
end

---@param b cudalua.Builder
---@param operator string
---@param left cudalua.Value
---@param right cudalua.Value
---@param names any[]
---@return cudalua.Value
function operators.binary(b, operator, left, right, names)
  left, right = values.present(b, left, names[1]), values.present(b, right, names[2])
  return cases.result(b, left, right, function(x, y) return binary(b, operator, x, y, names) end)
end

---@param b cudalua.Builder
---@param node cudalua.Node
---@return cudalua.Node
local function negated(b, node)
  if node.type == "int" then return wholes.compute(b, "neg", node) end
  return numbers.carry(b, "mul", node, b:constant(-1), b:compute("neg", node.type, node))
end

---@param b cudalua.Builder
---@param operator "unm"|"bnot"
---@param value cudalua.Value
---@param names any[]
---@return cudalua.Value
function operators.unary(b, operator, value, names)
  return cases.result(b, values.present(b, value, names[1]), nil, function(own)
    if operator == "unm" and own.kind == "complex" then
      return operators.complex(b, negated(b, own.real), negated(b, own.imag))
    end
    if not values.is_number(own) then return by_metamethod(b, operator, { own }, names) end
    ---@cast own cudalua.Node
    return operator == "unm" and negated(b, own) or b:compute("bnot", "int", numbers.to_integer(b, own))
  end)
end

---@param b cudalua.Builder
---@param operator "eq"|"lt"|"le"
---@param left cudalua.Value
---@param right cudalua.Value
---@param names any[]
---@return cudalua.Value
function operators.compare(b, operator, left, right, names)
  if operator == "eq" then return equality.equal(b, left, right, names) end
  left, right = values.present(b, left, names[1]), values.present(b, right, names[2])
  return cases.result(b, left, right, function(x, y)
    if values.is_number(x) and values.is_number(y) then
      return numbers.compare(b, operator, x --[[@as any]], y --[[@as any]])
    end
    if values.is_string(x) and values.is_string(y) then return strings.compare(b, operator, x, y) end
    return unions.truth(b, by_metamethod(b, operator, { x, y }, names))
  end)
end

---@param value cudalua.Value
---@return boolean
local function is_text(value) return values.is_string(value) or values.is_number(value) end

--- A run of strings and numbers is joined at once, from the left, so that a string can grow where it is.
---@param b cudalua.Builder
---@param operands cudalua.Value[]
---@param names any[]
---@return cudalua.Value
function operators.concat(b, operands, names)
  local pending = {}
  for i, operand in ipairs(operands) do
    operand = values.present(b, operand, names[i])
    pending[i] = operand.kind == "union" and strings.as_data(b, operand) or operand
  end
  while #pending > 1 do
    local first, parts = #pending + 1, {}
    while first > 1 and is_text(pending[first - 1]) do
      first = first - 1
      table.insert(parts, 1, strings.part_of(pending[first]))
    end
    first = #parts > 1 and first or #pending - 1
    local result = #parts > 1 and strings.join(b, parts)
      or cases.result(b, pending[first], values.present(b, pending[first + 1]), function(x, y)
        if is_text(x) and is_text(y) then return strings.join(b, { strings.part_of(x), strings.part_of(y) }) end
        return by_metamethod(b, "concat", { x, y }, { names[first], names[first + 1] })
      end)
    pending = table.move(pending, 1, first - 1, 1, {})
    pending[first] = result
  end
  return pending[1]
end

return operators
