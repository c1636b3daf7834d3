--- Lua's operators, on numbers, on complex values and through metamethods.

local core = require "cudalua.core"
local complex = require "cudalua.base.complex"
local branch = require "cudalua.compiler.infer.branch"
local bytecode = require "cudalua.compiler.front.bytecode"
local identities = require "cudalua.compiler.infer.identities"
local join = require "cudalua.compiler.infer.join"
local tables = require "cudalua.compiler.infer.tables"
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
  eq = "==",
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

--- Is the float in the range of the integers?
---@param b cudalua.Builder
---@param node cudalua.Node
---@return cudalua.Node
function operators.fits_integer(b, node)
  return b:both(
    b:compute("le", "bool", b:constant(-2.0 ^ 63, node.type), node),
    b:compute("lt", "bool", node, b:constant(2.0 ^ 63, node.type))
  )
end

--- Does the float have an integer's value?
---@param b cudalua.Builder
---@param node cudalua.Node
---@return cudalua.Node
function operators.is_integral(b, node)
  if node.op == "constant" then return b:constant(math.tointeger(node.value) ~= nil) end
  return b:both(
    b:compute("eq", "bool", b:add("call", node.type, { node, detail = "floor", fold = core.libm.floor }), node),
    operators.fits_integer(b, node)
  )
end

---@param b cudalua.Builder
---@param node cudalua.Node
---@return cudalua.Node
local function to_bits(b, node)
  if node.type ~= "int" then
    b:check(operators.is_integral(b, node), "number %g has no integer representation", node)
  end
  return b:convert(node, "int")
end

--- Arithmetic on two numbers.
---@param b cudalua.Builder
---@param operator string
---@param left cudalua.Node
---@param right cudalua.Node
---@return cudalua.Node
function operators.arithmetic(b, operator, left, right)
  if BITWISE[operator] then return b:compute(operator, "int", to_bits(b, left), to_bits(b, right)) end
  if left.type ~= "int" or right.type ~= "int" or operator == "div" or operator == "pow" then
    left, right = operators.as_floats(b, left, right)
    if operator == "pow" and right.value == 2 then
      operator, right = "mul", left
    end
  elseif operator == "idiv" or operator == "mod" then
    local text = operator == "mod" and "attempt to perform 'n%%0'" or "attempt to perform 'n//0'"
    b:check(b:invert(b:compute("eq", "bool", right, b:constant(0))), text .. ": integer division by zero")
  end
  if left.type ~= "int" then return b:compute(operator, left.type, left, right) end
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
  local method = tables.metamethod(b, operands[1], event) or tables.metamethod(b, operands[#operands], event)
  if method then return b:call(method, { operands[1], operands[#operands] }, event)[1] or values.NIL end
  local mentions, advice = {}, ""
  for i, operand in ipairs(operands) do
    mentions[i] = values.mention(operand, names[i])
    advice = operand.kind == "array" and "\n  a kernel works on elements: index the array"
      or operand.kind == "nil" and "\n  check its spelling, and that it is set before the launch"
      or operand.type == "bool" and "\n  write (x and 1 or 0) to make a boolean a number"
      or operand.kind == "string" and "\n  strings are not data in a kernel"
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
function operators.binary(b, operator, left, right, names)
  left, right = values.present(b, left, names[1]), values.present(b, right, names[2])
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
---@param operator "unm"|"bnot"
---@param value cudalua.Value
---@param names any[]
---@return cudalua.Value
function operators.unary(b, operator, value, names)
  value = values.present(b, value, names[1])
  local function negated(node)
    return node.type == "int" and wholes.compute(b, "neg", node) or b:compute("neg", node.type, node)
  end
  if operator == "unm" and value.kind == "complex" then
    return operators.complex(b, negated(value.real), negated(value.imag))
  end
  if not values.is_number(value) then return by_metamethod(b, operator, { value }, names) end
  ---@cast value cudalua.Node
  return operator == "unm" and negated(value) or b:compute("bnot", "int", to_bits(b, value))
end

--- Two floats are compared in their common type. An integer and a float are compared exactly.
---@param b cudalua.Builder
---@param operator "eq"|"lt"|"le"
---@param left cudalua.Node
---@param right cudalua.Node
---@return cudalua.Node
function operators.compare_numbers(b, operator, left, right)
  if left.type ~= "int" and right.type ~= "int" then
    left, right = operators.as_floats(b, left, right)
  end
  return wholes.compare(b, operator, left, right)
end

---@param b cudalua.Builder
---@param left cudalua.Value
---@param right cudalua.Value one of the two was made in the kernel
---@return cudalua.Node
local function same_object(b, left, right)
  local problem = "'==' cannot tell whether these are the same %s: one may be captured, or from a loop's earlier turn\n"
    .. "  compare numbers that tell them apart, such as their places in a list"
  return identities.compare(b, left, right) or b:fail(problem, values.LUA_TYPES[left.kind]) --[[@as any]]
end

--- Captured tables are equal if they are the same table.
---@param b cudalua.Builder
---@param left cudalua.Value
---@param right cudalua.Value
---@return cudalua.Node
local function same_table(b, left, right)
  if left.kind == "record" or right.kind == "record" then return same_object(b, left, right) end
  local numbers, hosts = {}, {}
  local function identity(value)
    local items = {}
    for i, host in ipairs(value.options or { value }) do
      if not numbers[host] then
        hosts[#hosts + 1], numbers[host] = host.source, #hosts + 1
      end
      items[i] = b:constant(numbers[host])
    end
    return value.index and join.pick(b, value.index, items) or items[1]
  end
  local result = b:compute("eq", "bool", identity(left) --[[@as cudalua.Node]], identity(right) --[[@as cudalua.Node]])
  table.insert(b.captures.distinct, hosts)
  return result
end

---@param b cudalua.Builder
---@param left cudalua.Value
---@param right cudalua.Value
---@param names any[]
---@return cudalua.Node
local function equal_present(b, left, right, names)
  if values.is_number(left) and values.is_number(right) or left.type == "bool" and right.type == "bool" then
    ---@cast left cudalua.Node
    ---@cast right cudalua.Node
    return left.type == "bool" and b:compute("eq", "bool", left, right)
      or operators.compare_numbers(b, "eq", left, right)
  end
  if values.is_table(left) and values.is_table(right) then
    if left == right then return b:constant(true) end
    local method = tables.metamethod(b, left, "__eq") or tables.metamethod(b, right, "__eq")
    if not method then return same_table(b, left, right) end
    local function ask() return values.truth(b, b:call(method, { left, right }, "__eq")[1] or values.NIL) end
    local is_made = left.kind == "record" or right.kind == "record"
    local is_same = is_made and identities.compare(b, left, right) or not is_made and same_table(b, left, right)
    if not is_same then return ask() end
    return branch(b, is_same, function() return b:constant(true) end, ask) --[[@as cudalua.Node]]
  end
  local kind = left.kind == right.kind and left.kind
  if kind == "complex" then
    return b:both(
      operators.compare_numbers(b, "eq", left.real, right.real),
      operators.compare_numbers(b, "eq", left.imag, right.imag)
    )
  end
  if kind == "string" or kind == "dtype" then
    return b:constant(left.text == right.text and left.dtype == right.dtype)
  end
  if values.LUA_TYPES[left.kind] == "function" and values.LUA_TYPES[right.kind] == "function" then
    if left ~= right and (left.upvalues or right.upvalues) then return same_object(b, left, right) end
    table.insert(
      b.captures.distinct,
      left ~= right and left.source and right.source and { left.source, right.source } or {}
    )
    return b:constant(left == right or left.name ~= nil and left.name == right.name)
  end
  local advice = (left.kind == "complex" or right.kind == "complex")
      and "\n  compare with cuda.complex(x, 0), or compare its .real"
    or (left.kind == "dtype" or right.kind == "dtype") and "\n  compare with a dtype, such as cuda.float32"
    or ""
  return b:fail(
    "'==' cannot compare %s with %s%s%s",
    values.mention(left, names[1]),
    values.mention(right, names[2]),
    kind and " in a kernel" or ": Lua never finds them equal",
    advice
  ) --[[@as any]]
end

---@param b cudalua.Builder
---@param value cudalua.Value
---@return cudalua.Node
function operators.is_present(b, value) return value.present or b:constant(value.kind ~= "nil") end

---@param b cudalua.Builder
---@param operator "eq"|"lt"|"le"
---@param left cudalua.Value
---@param right cudalua.Value
---@param names any[]
---@return cudalua.Node
function operators.compare(b, operator, left, right, names)
  if operator == "eq" then
    local has_left, has_right =
      operators.is_present(b, values.usable(b, left, names[1])),
      operators.is_present(b, values.usable(b, right, names[2]))
    if left.kind == "nil" or right.kind == "nil" then return b:invert(left.kind == "nil" and has_right or has_left) end
    local function compare_present() return equal_present(b, left.inner or left, right.inner or right, names) end
    local function are_both_nil() return b:both(b:invert(has_left), b:invert(has_right)) end
    if values.is_table(left.inner or left) and (left.inner or right.inner) then
      return branch(b, b:both(has_left, has_right), compare_present, are_both_nil) --[[@as cudalua.Node]]
    end
    local equal = compare_present()
    return b:select(b:both(has_left, has_right), equal, are_both_nil())
  end
  left, right = values.present(b, left, names[1]), values.present(b, right, names[2])
  if values.is_number(left) and values.is_number(right) then
    return operators.compare_numbers(b, operator, left --[[@as cudalua.Node]], right --[[@as cudalua.Node]])
  end
  if left.kind == "string" and right.kind == "string" then
    return b:constant(left.text < right.text or operator == "le" and left.text == right.text)
  end
  return values.truth(b, by_metamethod(b, operator, { left, right }, names))
end

return operators
