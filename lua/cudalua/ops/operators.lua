--- Applies the rules of ops/rules.lua to whole arrays: operators, comparisons, `cuda.where` and `cuda.math`.

local core = require "cudalua.core"
local check = require "cudalua.base.check"
local dtypes = require "cudalua.base.dtypes"
local elementwise = require "cudalua.ops.elementwise"
local functors = require "cudalua.ops.functors"
local operands = require "cudalua.ops.operands"
local rules = require "cudalua.ops.rules"

local named, facts, is_array, is_integer = dtypes.named, dtypes.facts, operands.is_array, operands.is_integer

local operators = {}

---@type table<function, cudalua.Operation>
local operations = {}

---@param rule cudalua.Rule
---@param fn function one of the rule's
---@return cudalua.Operation
local function operation_of(rule, fn)
  operations[fn] = operations[fn] or functors.operation(rule.name, fn)
  return operations[fn]
end

---@param name string
---@param dtype cudalua.DType
local function refuse_dtype(name, dtype)
  local advice = facts[dtype].kind ~= "complex" and "convert with :astype"
    or "apply it to real values, such as cuda.math.abs(a), or the parts that a:map can take"
  check.fail("%s is not defined on %s arrays\n  %s", name, dtype, advice)
end

--- The dtype that the operands are promoted to, if the rule is defined on it.
---@param rule cudalua.Rule
---@param list table
---@return cudalua.DType
local function promote(rule, list)
  if rule.has_mask then
    if operands.common { list[1] } ~= named.bool then check.refuse(1, rule.name, "array of booleans", list[1]) end
    list = { table.unpack(list, 2, list.n) }
  elseif rule.has_exponent then
    if not is_integer(operands.common { list[2] }) then
      check.refuse(2, rule.name, "integer or array of them", list[2])
    end
    list = { list[1] }
  end
  local dtype = operands.common(list)
  if not rule.takes[facts[dtype].kind] then refuse_dtype(rule.name, dtype) end
  return dtype
end

--- Converts the Lua values among the operands. Returns the dtype that each array is to be read as.
---@param rule cudalua.Rule
---@param list table
---@param common cudalua.DType
---@return table<integer, cudalua.DType>
local function convert(rule, list, common)
  local read_as = {}
  for i = rule.has_mask and 2 or 1, list.n do
    local dtype = rule.has_exponent and i == 2 and named.float32 or common
    local value = list[i]
    if is_array(value) then
      read_as[i] = dtype
    elseif math.type(value) == "integer" and not core.fits(dtype, value) then
      check.fail(
        "%d does not fit in %s, which is the array's dtype\n  widen the array with :astype first",
        value,
        dtype
      )
    else
      list[i] = dtype(value)
    end
  end
  return read_as
end

--- Integers compare exactly, whatever their dtypes, so they are not promoted.
---@param rule cudalua.Rule
---@param device cudalua.Device
---@param a cudalua.Array
---@param b cudalua.Array|integer
---@return cudalua.Array
local function compare_integers(rule, device, a, b)
  local a_is_unsigned = a.dtype == named.uint64
  local b_is_unsigned = (is_array(b) and b or a).dtype == named.uint64
  if not (a_is_unsigned or b_is_unsigned) then
    return elementwise.run(operation_of(rule, rule.fn), device, table.pack(a, b), {})
  end
  local list = table.pack(a, b, a_is_unsigned, b_is_unsigned)
  return elementwise.run(operation_of(rule, rule.mixed_signs), device, list, {})
end

---@param rule cudalua.Rule
---@param list table the operands, with their count in `n`
---@return cudalua.Array
---@return cudalua.ElementwiseRequest?
local function apply(rule, list)
  local device = operands.gather(rule.name, list)
  local dtype = promote(rule, list)
  if rule.mixed_signs and is_integer(list[1].dtype) and is_integer(operands.common { list[2] }) then
    return (compare_integers(rule, device, list[1], list[2]))
  end
  for i = 1, dtype == named.uint64 and rule.bit_patterns or 0 do
    if math.type(list[i]) == "integer" and list[i] < 0 then list[i] = list[i] + 2.0 ^ 64 end
  end
  if rule.in_floats and (is_integer(dtype) or dtype == named.bool) then dtype = named.float64 end
  local fn = rule.on and rule.on[dtype.name] or rule.fn
  -- Lua has no arithmetic on booleans, so they are read as 0 and 1, unless they are only chosen between.
  local working = dtype == named.bool and not rule.has_mask and named.int8 or dtype
  local request = { read_as = convert(rule, list, working), dtype = rule.result(dtype) }
  return elementwise.run(operation_of(rule, fn), device, list, request), request
end

--- Two contiguous arrays of one shape skip the search, once their dtypes have been seen together.
---@param rule cudalua.Rule
---@return fun(a: any, b: any): cudalua.Array
local function binary_operator(rule)
  local shortcuts = {}
  return function(a, b)
    local device, key, count = core.dense_pair(a, b)
    local shortcut = device and shortcuts[device] and shortcuts[device][key]
    if shortcut then return shortcut(device, count, a, b) end
    local result, request = apply(rule, table.pack(a, b))
    if device and request then
      shortcuts[device] = shortcuts[device] or {}
      shortcuts[device][key] = elementwise.shortcut(request)
    end
    return result
  end
end

for key, rule in pairs(rules) do
  local is_metamethod = string.find(key, "^__")
  if is_metamethod and rule.arity == 2 then
    operators[key] = binary_operator(rule)
  elseif is_metamethod then
    operators[key] = function(a) return (apply(rule, table.pack(a))) end
  elseif rule.mixed_signs then
    operators[key] = function(a, b)
      check.receiver(key, "array", a)
      return (apply(rule, table.pack(a, b)))
    end
  end
end

function operators.__lt()
  check.fail(
    "arrays cannot be compared with < or <=\n"
      .. "  use a:lt(b), a:le(b), a:gt(b) or a:ge(b), which give arrays of booleans"
  )
end
operators.__le = operators.__lt

---@param mask cudalua.Array|table|boolean
---@param a any
---@param b any
---@return cudalua.Array
function operators.where(mask, a, b) return (apply(rules.where, table.pack(mask, a, b))) end

--- One of `cuda.math`'s functions, with at least one array.
---@param name string
---@param ... any
---@return cudalua.Array
---@return cudalua.Array? second
function operators.apply_math(name, ...)
  local rule = rules[name]
  local result = apply(rule, table.pack(...))
  if not rule.second then return result end
  return result, (apply(rule.second, table.pack(...)))
end

return operators
