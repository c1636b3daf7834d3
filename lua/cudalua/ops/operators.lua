--- Operators, comparisons, `cuda.where` and `cuda.math` on whole arrays.

local core = require "cudalua.core"
local check = require "cudalua.check"
local cuda = require "cudalua.init"
local dtypes = require "cudalua.dtypes"
local elementwise = require "cudalua.ops.elementwise"
local math_rules = require "cudalua.math_rules"
local operands = require "cudalua.ops.operands"

local named, facts, is_array, is_integer, ult =
  dtypes.named, dtypes.facts, operands.is_array, operands.is_integer, math.ult

local operators = {}

--- Runs a function with every operand in one dtype.
---@param operation cudalua.Operation
---@param device cudalua.Device
---@param list table
---@param dtype cudalua.DType
---@param result? cudalua.DType
---@param first? integer operands before this one stay as they are
---@return cudalua.Array
---@return cudalua.ElementwiseRequest
local function run_as(operation, device, list, dtype, result, first)
  local read_as = {}
  for i = first or 1, list.n do
    if is_array(list[i]) then
      read_as[i] = dtype
    elseif math.type(list[i]) == "integer" and not core.fits(dtype, list[i]) then
      check.fail(
        "%d does not fit in %s, which is the array's dtype\n  widen the array with :astype first",
        list[i],
        dtype
      )
    else
      list[i] = dtype(list[i])
    end
  end
  local request = { read_as = read_as, dtype = result }
  return elementwise.run(operation, device, list, request), request
end

local function unsigned_idiv(a, b)
  if b < 0 then return ult(a, b) and 0 or 1 end
  local quotient = (a >> 1) // b << 1
  return ult(a - quotient * b, b) and quotient or quotient + 1
end

--- `takes` lists the kinds of dtype, by their first letters. `uint64` and `bool` replace the function for those.
local ARITHMETIC = {
  add = { "+", function(a, b) return a + b end, takes = "bsufc" },
  sub = { "-", function(a, b) return a - b end, takes = "sufc" },
  mul = { "*", function(a, b) return a * b end, takes = "bsufc" },
  div = { "/", function(a, b) return a / b end, takes = "bsufc", gives_float = true },
  pow = { "^", function(a, b) return a ^ b end, takes = "bsuf", gives_float = true },
  idiv = { "//", function(a, b) return a // b end, takes = "suf", uint64 = unsigned_idiv },
  mod = {
    "%",
    function(a, b) return a % b end,
    takes = "suf",
    uint64 = function(a, b) return a - unsigned_idiv(a, b) * b end,
  },
  band = { "&", function(a, b) return a & b end, takes = "bsu" },
  bor = { "|", function(a, b) return a | b end, takes = "bsu" },
  bxor = { "~", function(a, b) return a ~ b end, takes = "bsu" },
  shl = { "<<", function(a, b) return a << b end, takes = "su" },
  shr = { ">>", function(a, b) return a >> b end, takes = "su" },
  unm = { "-", function(a) return -a end, takes = "sufc", is_unary = true },
  bnot = {
    "~",
    function(a) return ~a end,
    takes = "bsu",
    is_unary = true,
    bool = function(a) return a ~ 1 end,
  },
}

---@param name string
---@param dtype cudalua.DType
local function refuse_dtype(name, dtype)
  local advice = facts[dtype].kind ~= "complex" and "convert with :astype"
    or (name == "operator ^" or name == "cuda.math.pow") and "multiply, or write cuda.math.exp(n * cuda.math.log(a))"
    or "apply it to real values, such as cuda.math.abs(a), or the parts that a:map can take"
  check.fail("%s is not defined on %s arrays\n  %s", name, dtype, advice)
end

for event, rule in pairs(ARITHMETIC) do
  local name, operations, shortcuts = string.format("operator %s", rule[1]), {}, {}

  ---@param list table
  ---@return cudalua.Array
  ---@return cudalua.ElementwiseRequest
  local function apply(list)
    local device = operands.gather(name, list)
    local dtype = operands.common(list)
    if not string.find(rule.takes, string.sub(facts[dtype].kind, 1, 1)) then refuse_dtype(name, dtype) end
    for i, value in ipairs(rule.gives_float and dtype == named.uint64 and list or {}) do
      -- Beside a uint64 array, a Lua integer is a bit pattern, unless it is an exponent.
      if math.type(value) == "integer" and value < 0 and not (event == "pow" and i == 2) then
        list[i] = value + 2.0 ^ 64
      end
    end
    if rule.gives_float and (is_integer(dtype) or dtype == named.bool) then dtype = named.float64 end
    local fn = rule[dtype.name] or rule[2] --[[@as function]]
    operations[fn] = operations[fn] or elementwise.operation(name, fn)
    return run_as(operations[fn], device, list, dtype == named.bool and named.int8 or dtype, dtype)
  end

  operators["__" .. event] = function(a, b)
    if rule.is_unary then return (apply(table.pack(a))) end
    local device, key, count = core.dense_pair(a, b)
    local shortcut = device and shortcuts[device] and shortcuts[device][key]
    if shortcut then return shortcut(device, count, a, b) end
    local result, request = apply(table.pack(a, b))
    if device then
      shortcuts[device] = shortcuts[device] or {}
      shortcuts[device][key] = elementwise.shortcut(request)
    end
    return result
  end
end

function operators.__lt()
  check.fail(
    "arrays cannot be compared with < or <=\n"
      .. "  use a:lt(b), a:le(b), a:gt(b) or a:ge(b), which give arrays of booleans"
  )
end
operators.__le = operators.__lt

--- The sign of a - b, for 64-bit integers of which one or both are unsigned.
local function order(a, b, a_is_unsigned, b_is_unsigned)
  local a_is_huge, b_is_huge = a_is_unsigned and a < 0, b_is_unsigned and b < 0
  if a_is_huge ~= b_is_huge then return a_is_huge and 1 or -1 end
  return a < b and -1 or a > b and 1 or 0
end

for name, compare in pairs {
  eq = function(a, b) return a == b end,
  ne = function(a, b) return a ~= b end,
  lt = function(a, b) return a < b end,
  le = function(a, b) return a <= b end,
  gt = function(a, b) return a > b end,
  ge = function(a, b) return a >= b end,
} do
  local plain = elementwise.operation(name, compare)
  local unsigned = elementwise.operation(name, function(a, b, x, y) return compare(order(a, b, x, y), 0) end)
  local as_uint64 = elementwise.operation(name, function(a, b) return compare(order(a, b, true, true), 0) end)
  operators[name] = function(a, b)
    check.receiver(name, "array", a)
    local list = table.pack(a, b)
    local device = operands.gather(name, list)
    local dtype, other = operands.common(list), operands.common { list[2] }
    if facts[dtype].kind == "complex" and name ~= "eq" and name ~= "ne" then refuse_dtype(name, dtype) end
    if not (is_integer(a.dtype) and is_integer(other)) then
      local operation = dtype == named.uint64 and as_uint64 or plain
      return (run_as(operation, device, list, dtype == named.bool and named.int8 or dtype))
    end
    -- Integers compare exactly, whatever their dtypes.
    local x, y = a.dtype == named.uint64, (is_array(list[2]) and other or a.dtype) == named.uint64
    return (
      elementwise.run((x or y) and unsigned or plain, device, (x or y) and table.pack(a, list[2], x, y) or list, {})
    )
  end
end

local choose = elementwise.operation("where", function(mask, a, b)
  if mask then return a end
  return b
end)

---@param mask cudalua.Array|table|boolean
---@param a any
---@param b any
---@return cudalua.Array
function operators.where(mask, a, b)
  local list = table.pack(mask, a, b)
  local device = operands.gather("where", list)
  if operands.common { list[1] } ~= named.bool then check.refuse(1, "where", "array of booleans", list[1]) end
  local dtype = operands.common { list[2], list[3] }
  return (run_as(choose, device, list, dtype, dtype, 2))
end

---@type table<string, cudalua.Operation>
local math_operations = {}

--- For uint64, the sign bit is flipped around a function that orders its operands.
---@param name string
---@param flips boolean
---@return cudalua.Operation
local function math_operation(name, flips)
  local fn, arity, flip = cuda.math[name], math_rules[name].arity, math.mininteger
  local calls = flips
      and {
        function(x) return x end,
        function(x, y) return fn(x ~ flip, y ~ flip) ~ flip end,
        function(x, y, z) return fn(x ~ flip, y ~ flip, z ~ flip) ~ flip end,
      }
    or { function(x) return fn(x) end, function(x, y) return fn(x, y) end, function(x, y, z) return fn(x, y, z) end }
  return elementwise.operation("cuda.math." .. name, calls[arity])
end

--- One of `cuda.math`'s functions, with at least one array.
---@param name string
---@param ... any
---@return cudalua.Array
function operators.apply_math(name, ...)
  local rule, title, list = math_rules[name], "cuda.math." .. name, table.pack(...)
  local device = operands.gather(title, list)
  local dtype = operands.common(list)
  local is_complex, is_whole = facts[dtype].kind == "complex", is_integer(dtype)
  if dtype == named.bool or is_complex and not rule.complex or rule.takes == "integers" and not is_whole then
    refuse_dtype(title, dtype)
  end
  if rule.takes == "floats" and is_whole then dtype = named.float64 end
  local flips = rule.takes == "numbers" and dtype == named.uint64
  local key = name .. tostring(flips)
  math_operations[key] = math_operations[key] or math_operation(name, flips)
  local keeps_dtype = not (rule.gives or rule.takes == "integers" or is_complex)
  return (run_as(math_operations[key], device, list, dtype, keeps_dtype and dtype or nil))
end

return operators
