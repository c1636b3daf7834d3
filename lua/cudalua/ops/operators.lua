--- Applies the rules of ops/rules.lua to whole arrays: operators, comparisons, `cuda.where` and `cuda.math`.
---
--- src/bind/apply.c does so by itself once it has a recipe for the operands' dtypes. This writes the recipes, and
--- explains what is wrong when it refuses.

local core = require "cudalua.core"
local check = require "cudalua.base.check"
local dtypes = require "cudalua.base.dtypes"
local operands = require "cudalua.ops.operands"
local rules = require "cudalua.ops.rules"
local steps = require "cudalua.engines.steps"

local named, facts, is_array, is_integer = dtypes.named, dtypes.facts, operands.is_array, operands.is_integer

--- The functions of `cuda.math`, for at least one array.
---@type table<string, function>
local array_math = {}

---@type table<string, any>
local operators = { math = array_math }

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

--- The dtype that each operand is read as.
---@param rule cudalua.Rule
---@param list table
---@param common cudalua.DType
---@return cudalua.DType[]
local function operand_dtypes(rule, list, common)
  local takes = {}
  for i = 1, list.n do
    local value = list[i]
    takes[i] = rule.has_mask and i == 1 and named.bool or rule.has_exponent and i == 2 and named.float32 or common
    if math.type(value) == "integer" and not core.fits(takes[i], value) then
      local problem = "%d does not fit in %s, which is the array's dtype\n  widen the array with :astype first"
      check.fail(problem, value, takes[i])
    end
  end
  return takes
end

--- Integers compare exactly, whatever their dtypes, so they are not promoted.
---@param rule cudalua.Rule
---@param a cudalua.Array
---@param b cudalua.Array|integer
---@return cudalua.Step
local function integer_comparison(rule, a, b)
  local first, second = a.dtype, is_array(b) and b.dtype or core.fits(a.dtype, b) and a.dtype or named.int64
  local fn = rule.by_signs[first == named.uint64][second == named.uint64]
  return steps.of(rule.name, fn, { first, second }, named.bool)
end

---@param rule cudalua.Rule
---@param list table
---@param dtype cudalua.DType what the operands are promoted to
---@return cudalua.Step
---@return boolean is_slow
local function step_for(rule, list, dtype)
  if rule.by_signs and is_integer(list[1].dtype) and is_integer(operands.common { list[2] }) then
    return integer_comparison(rule, list[1], list[2]), false
  end
  if rule.in_floats and (is_integer(dtype) or dtype == named.bool) then dtype = named.float64 end
  -- Lua has no arithmetic on booleans, so they are read as 0 and 1, unless they are only chosen between.
  local takes = operand_dtypes(rule, list, dtype == named.bool and not rule.has_mask and named.int8 or dtype)
  local shortcut = rule.for_value and math.type(list[2]) and rule.for_value(dtype, list[2])
  if shortcut then
    takes = { table.unpack(takes, 1, debug.getinfo(shortcut.fn, "u").nparams) }
    return steps.of(rule.name, shortcut.fn, takes, dtype, shortcut.on_cpu), false
  end
  local fn = rule.on and rule.on[dtype.name] or rule.fn
  return steps.of(rule.name, fn, takes, rule.result(dtype)), rule.is_slow == true
end

--- Refuses shapes that do not broadcast.
---@param list table
local function check_shapes(list)
  local shape = {}
  for i = 1, list.n do
    if is_array(list[i]) then shape = operands.broadcast(shape, list[i].shape) end
  end
end

--- Refuses the operands, or else readies them and keeps a recipe that fits them.
---@param rule cudalua.Rule
---@param recipes table<integer, userdata>
---@param list table the operands, with their count in `n`
local function write_recipe(rule, recipes, list)
  operands.gather(rule.name, list)
  local dtype = promote(rule, list)
  for i = 1, dtype == named.uint64 and rule.bit_patterns or 0 do
    if math.type(list[i]) == "integer" and list[i] < 0 then list[i] = list[i] + 2.0 ^ 64 end
  end
  local step, is_slow = step_for(rule, list, dtype)
  check_shapes(list)
  local is_safe_divisor = rule.divides and not is_array(list[2]) and list[2] ~= 0
  local may_fault = step.translation.needs.caller == true and not is_safe_divisor
  recipes[core.recipe_key(table.unpack(list, 1, list.n))] =
    core.recipe(step.number, step.translation.results[1], is_slow, may_fault, table.unpack(step.takes))
end

--- The function that applies a rule.
---@param rule cudalua.Rule
---@return fun(...: any): cudalua.Array
local function applier(rule)
  local recipes = {}
  ---@type function
  local apply
  apply = core.operator(recipes, rule.arity, function(...)
    local list = table.pack(...)
    write_recipe(rule, recipes, list)
    return apply(table.unpack(list, 1, list.n))
  end)
  return apply
end

for key, rule in pairs(rules) do
  local apply = applier(rule)
  if string.find(key, "^__") then
    -- Arrays now call it directly, in place of the function that loaded this module.
    operators[key], core.classes.array.metatable[key] = apply, apply
  elseif rule.by_signs then
    operators[key] = function(a, b)
      if not is_array(a) then check.receiver(key, "array", a) end
      return apply(a, b)
    end
  elseif rule.second then
    local apply_second = applier(rule.second)
    array_math[key] = function(a) return apply(a), apply_second(a) end
  elseif not rule.has_mask then
    array_math[key] = apply
  end
end

function operators.__lt()
  check.fail(
    "arrays cannot be compared with < or <=\n"
      .. "  use a:lt(b), a:le(b), a:gt(b) or a:ge(b), which give arrays of booleans"
  )
end
operators.__le = operators.__lt

local choose = applier(rules.where)

---@param value any
---@return boolean
local function is_single(value) return dtypes.natural(value) ~= nil end

---@param mask cudalua.Array|table|boolean
---@param a any
---@param b any
---@return any
function operators.where(mask, a, b)
  if type(mask) == "boolean" and is_single(a) and is_single(b) then return choose({ mask }, a, b)[1] end
  return choose(mask, a, b)
end

return operators
