--- The one table of what operators, comparisons, `cuda.where` and `cuda.math` do to whole arrays.

local dtypes = require "cudalua.base.dtypes"
local math_rules = require "cudalua.base.math_rules"
local public_names = require "cudalua.base.public_names"

local named, ult = dtypes.named, math.ult

--- The operands are first promoted to one dtype, which is what the fields below refer to.
---@class cudalua.Rule
---@field name string for messages
---@field arity integer
---@field takes table<string, true> the kinds of dtype that it is defined on
---@field fn function on single values
---@field result fun(dtype: cudalua.DType): cudalua.DType
---@field on? table<string, function> what replaces `fn` for some dtypes, by their names
---@field in_floats? boolean integers and booleans become float64 first
---@field bit_patterns? integer up to this operand, a negative Lua integer beside a uint64 array is its bit pattern
---@field has_mask? boolean the first operand is of booleans, and is not promoted
---@field has_exponent? boolean the second operand is of integers, and is not promoted
---@field second? cudalua.Rule what gives a second result
---@field by_signs? table<boolean, table<boolean, function>> a comparison of integers, by whether each is a uint64
---@field for_value? fun(dtype: cudalua.DType, second: number): cudalua.Shortcut? for a Lua number as the second
--- operand. It may ask only whether that is 0, or 2, or negative, or below 32
---@field divides? boolean it can fault only if its second operand is zero
---@field is_slow? boolean it takes far longer than loading its operands does

--- What replaces a rule's function, and gives the same results sooner.
---@class cudalua.Shortcut
---@field fn function it may leave the second operand out
---@field on_cpu? function

---@param words string
---@return table<string, true>
local function set_of(words)
  local set = {}
  for word in string.gmatch(words, "%S+") do
    set[word] = true
  end
  return set
end

local INTEGERS = set_of "signed unsigned"
local BITS = set_of "bool signed unsigned"
local REALS = set_of "signed unsigned float"
local ORDERED = set_of "bool signed unsigned float"
local NUMBERS = set_of "signed unsigned float complex"
local ALL = set_of "bool signed unsigned float complex"

---@param dtype cudalua.DType
---@return cudalua.DType
local function same(dtype) return dtype end

---@return cudalua.DType
local function boolean() return named.bool end

---@return cudalua.DType
local function count() return named.int64 end

---@param dtype cudalua.DType
---@return cudalua.DType
local function real_part(dtype)
  return dtype == named.complex64 and named.float32 or dtype == named.complex128 and named.float64 or dtype
end

--- By the name of the metamethod, the method or the function.
---@type table<string, cudalua.Rule>
local rules = {}

-- Operators. Kernels read a uint64 from 2^63 up as a negative integer, so that dtype needs functions of its own.

---@param event string
---@param symbol string
---@param takes table<string, true>
---@param fn function
---@param rule? table its other fields
local function operator(event, symbol, takes, fn, rule)
  rule = rule or {}
  rule.name, rule.arity = "operator " .. symbol, debug.getinfo(fn, "u").nparams
  rule.takes, rule.fn, rule.result = takes, fn, same
  rules[event] = rule
end

local function unsigned_idiv(a, b)
  if b < 0 then return ult(a, b) and 0 or 1 end
  local quotient = (a >> 1) // b << 1
  return ult(a - quotient * b, b) and quotient or quotient + 1
end

local function unsigned_mod(a, b) return a - unsigned_idiv(a, b) * b end

local floor, max = public_names.intrinsic "cuda.math.floor", math.max

--- A CPU divides integers one at a time. Up to 32 bits, this quotient is at least 1 / 2b from being whole, which is far
--- more than its rounding.
local function float_idiv(a, b) return floor((a + 0.5) * (1 / b)) end

local function float_mod(a, b) return a - float_idiv(a, b) * b end

---@param unsigned function for uint64
---@param by_positive function
---@param in_floats function
---@return table
local function division(unsigned, by_positive, in_floats)
  local function for_value(dtype, second)
    if not INTEGERS[dtypes.facts[dtype].kind] or dtype == named.uint64 or second <= 0 then return nil end
    return { fn = by_positive, on_cpu = dtype.size <= 4 and in_floats or nil }
  end
  return { on = { uint64 = unsigned }, for_value = for_value, divides = true, is_slow = true }
end

local function positive_idiv(a, b) return a // max(b, 1) end
local function positive_mod(a, b) return a % max(b, 1) end

---@param short function for counts below 32
---@return table
local function shift(short)
  return { for_value = function(_, second) return second >= 0 and second < 32 and { fn = short } or nil end }
end

local function square(a) return a * a end

---@param dtype cudalua.DType
---@param second number
---@return cudalua.Shortcut?
local function power_for_value(dtype, second)
  return second == 2 and dtypes.facts[dtype].kind == "float" and { fn = square } or nil
end

operator("__add", "+", ALL, function(a, b) return a + b end)
operator("__sub", "-", NUMBERS, function(a, b) return a - b end)
operator("__mul", "*", ALL, function(a, b) return a * b end)
operator("__div", "/", ALL, function(a, b) return a / b end, { in_floats = true, bit_patterns = 2 })
operator("__pow", "^", ALL, function(a, b) return a ^ b end, {
  in_floats = true,
  bit_patterns = 1,
  is_slow = true,
  for_value = power_for_value,
})
operator("__idiv", "//", REALS, function(a, b) return a // b end, division(unsigned_idiv, positive_idiv, float_idiv))
operator("__mod", "%", REALS, function(a, b) return a % b end, division(unsigned_mod, positive_mod, float_mod))
operator("__band", "&", BITS, function(a, b) return a & b end)
operator("__bor", "|", BITS, function(a, b) return a | b end)
operator("__bxor", "~", BITS, function(a, b) return a ~ b end)
operator("__shl", "<<", INTEGERS, function(a, b) return a << b end, shift(function(a, b) return a << (b & 31) end))
operator("__shr", ">>", INTEGERS, function(a, b) return a >> b end, shift(function(a, b) return a >> (b & 31) end))
operator("__unm", "-", NUMBERS, function(a) return -a end)
operator("__bnot", "~", BITS, function(a) return ~a end, { on = { bool = function(a) return a ~ 1 end } })

-- Comparisons.

--- The sign of a - b, for 64-bit integers of which one or both are unsigned.
local function order(a, b, a_is_unsigned, b_is_unsigned)
  local a_is_huge, b_is_huge = a_is_unsigned and a < 0, b_is_unsigned and b < 0
  if a_is_huge ~= b_is_huge then return a_is_huge and 1 or -1 end
  return a < b and -1 or a > b and 1 or 0
end

---@param name string
---@param takes table<string, true>
---@param compare function
local function comparison(name, takes, compare)
  local function with_signs(first, second)
    return function(a, b) return compare(order(a, b, first, second), 0) end
  end
  rules[name] = {
    name = name,
    arity = 2,
    takes = takes,
    fn = compare,
    result = boolean,
    on = { uint64 = with_signs(true, true) },
    by_signs = {
      [false] = { [false] = compare, [true] = with_signs(false, true) },
      [true] = { [false] = with_signs(true, false), [true] = with_signs(true, true) },
    },
  }
end

comparison("eq", ALL, function(a, b) return a == b end)
comparison("ne", ALL, function(a, b) return a ~= b end)
comparison("lt", ORDERED, function(a, b) return a < b end)
comparison("le", ORDERED, function(a, b) return a <= b end)
comparison("gt", ORDERED, function(a, b) return a > b end)
comparison("ge", ORDERED, function(a, b) return a >= b end)

local function choose(mask, a, b)
  if mask then return a end
  return b
end

rules.where = { name = "where", arity = 3, takes = ALL, fn = choose, result = same, has_mask = true }

-- The functions of cuda.math.

---@param fn function an intrinsic
---@return function[] by arity
local function callers_of(fn)
  return { function(x) return fn(x) end, function(x, y) return fn(x, y) end, function(x, y, z) return fn(x, y, z) end }
end

--- For uint64, the sign bit is flipped around a function that orders its operands. Those of one operand change none.
---@param fn function an intrinsic
---@return function[] by arity
local function unsigned_callers_of(fn)
  local flip = math.mininteger
  return {
    function(x) return x end,
    function(x, y) return fn(x ~ flip, y ~ flip) ~ flip end,
    function(x, y, z) return fn(x ~ flip, y ~ flip, z ~ flip) ~ flip end,
  }
end

local QUICK = set_of [[sqrt rsqrt floor ceil trunc round rint nearbyint fabs fmin fmax fdim copysign fma isnan isinf
  isfinite signbit]]

for short_name, scalar in pairs(math_rules) do
  local name = "cuda.math." .. short_name
  local intrinsic = public_names.intrinsic(name)
  local rule = { name = name, arity = scalar.arity, fn = callers_of(intrinsic)[scalar.arity] }
  if scalar.takes == "integers" then
    rule.takes, rule.result = INTEGERS, count
  else
    rule.takes, rule.result = scalar.complex and NUMBERS or REALS, scalar.gives == "boolean" and boolean or same
  end
  rule.in_floats = scalar.takes == "floats" or scalar.takes == "scaling"
  rule.is_slow = rule.in_floats and not QUICK[short_name]
  if scalar.takes == "numbers" then rule.on = { uint64 = unsigned_callers_of(intrinsic)[scalar.arity] } end
  rules[short_name] = rule
end
rules.abs.result, rules.arg.result = real_part, real_part

local bitcast, copysign, frexp, ldexp =
  public_names.intrinsic "cuda.bitcast",
  public_names.intrinsic "cuda.math.copysign",
  public_names.intrinsic "cuda.math.frexp",
  public_names.intrinsic "cuda.math.ldexp"
local int32 = named.int32

function rules.sign.on.uint64(x) return x == 0 and 0 or 1 end
function rules.reverse_bits.result(dtype)
  local is_unsigned = dtypes.facts[dtype].kind == "unsigned"
  return is_unsigned and named.uint64 or named.int64
end

function rules.frexp.fn(x) return (frexp(x)) end
rules.frexp.second = {
  name = rules.frexp.name,
  arity = 1,
  takes = REALS,
  in_floats = true,
  fn = function(x) return select(2, frexp(x)) end,
  result = function() return int32 end,
}

-- The exponent arrives as a float32, which holds exactly all that matter, whatever the width and sign of its dtype.
function rules.ldexp.fn(x, exponent) return ldexp(x, int32(exponent)) end
rules.ldexp.has_exponent = true

--- Kernels compute on 16-bit floats as float32s, whose neighbours are nearer.
---@param dtype cudalua.DType
---@return function
local function half_nextafter(dtype)
  return function(x, toward)
    if x ~= x or toward ~= toward then return x + toward end
    if x == toward then return toward end
    if x == 0 then return copysign(bitcast(1, "uint16", dtype), toward) end
    local step = (x < toward) == (x > 0) and 1 or -1
    return bitcast(bitcast(x, dtype, "uint16") + step, "uint16", dtype)
  end
end
rules.nextafter.on = { float16 = half_nextafter(named.float16), bfloat16 = half_nextafter(named.bfloat16) }

return rules
