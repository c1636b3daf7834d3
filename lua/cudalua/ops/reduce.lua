--- Folds arrays in passes, and gives them their named reductions.

local core = require "cudalua.core"
local axes = require "cudalua.base.axes"
local axis_sets = require "cudalua.ops.axis_sets"
local check = require "cudalua.base.check"
local copy = require "cudalua.arrays.copy"
local dtypes = require "cudalua.base.dtypes"
local formulas = require "cudalua.engines.formulas"
local operands = require "cudalua.ops.operands"
local steps = require "cudalua.engines.steps"

local named, facts = dtypes.named, dtypes.facts
local FIRST_AXIS, ALL_AXES = axis_sets.FIRST, axis_sets.ALL

local reduce = {}

--- A reduction of one dtype on one device.
---@class cudalua.Reduction
---@field name string
---@field device cudalua.Device
---@field first cudalua.Machine folds the input, in chunks if it is long
---@field later cudalua.Machine folds those chunks' items
---@field item cudalua.DType or another of its size
---@field result cudalua.DType
---@field identity any the result for no values; nil makes that an error
---@field slots cudalua.Array[] idle places for a single result, which the host reads with no copy

--- For an array that is not empty.
---@param self cudalua.Reduction
---@param array cudalua.Array
---@param set integer of axes
---@param output cudalua.Array|cudalua.DType
---@param ... any a guard's results, if the function is the user's
---@return cudalua.Array
local function fold(self, array, set, output, ...)
  local result, items, population = core.fold(self.first, array, set, output, self.item, nil, ...)
  while items do
    local folded <close> = items
    items = select(2, core.fold(self.later, folded, FIRST_AXIS, result, self.item, population, ...))
  end
  return result
end

--- For an array that is empty. The result may be too.
---@param self cudalua.Reduction
---@param array cudalua.Array
---@param set integer of axes
---@return cudalua.Array
local function of_nothing(self, array, set)
  local rest, count = axis_sets.reduced(array.shape, set)
  if count > 0 then return core.empty(self.device, rest, self.result) end
  if self.identity == nil then
    check.fail("'%s' of no values has no result: the shape is %s", self.name, array.shape)
  end
  return copy.fill(core.empty(self.device, rest, self.result), self.result(self.identity))
end

---@param self cudalua.Reduction
---@param array cudalua.Array
---@param set integer of axes
---@param ... any as for `fold`
---@return cudalua.Array
function reduce.to_array(self, array, set, ...)
  if array.size == 0 then return of_nothing(self, array, set) end
  return fold(self, array, set, self.result, ...)
end

--- A slot is taken, in one step, while it is in use, since a finalizer or another coroutine may reduce too.
---@param self cudalua.Reduction
---@param array cudalua.Array
---@param ... any as for `fold`
---@return any
function reduce.to_value(self, array, ...)
  if array.size == 0 then return of_nothing(self, array, ALL_AXES)[1] end
  local slot = table.remove(self.slots) or core.slot(self.device, self.result)
  local value = fold(self, array, ALL_AXES, slot, ...)[1]
  table.insert(self.slots, slot)
  return value
end

--- What a named reduction does with one dtype.
---@class cudalua.Fold
---@field template string in kernels/folds.cuh
---@field folded cudalua.DType what its values are converted to
---@field result cudalua.DType
---@field identity any
---@field item? cudalua.DType has the size of its items, if they are not just values

---@param dtype cudalua.DType
---@return boolean
local function is_half(dtype) return facts[dtype].kind == "float" and dtype.size == 2 end

--- An array of results is narrowed to 16 bits again, but a Lua value is not.
---@param template string
---@param folded cudalua.DType
---@param identity number
---@param input cudalua.DType
---@param gives_value boolean
---@return cudalua.Fold
local function summing(template, folded, identity, input, gives_value)
  local result = is_half(input) and not gives_value and input or folded
  return { template = template, folded = folded, result = result, identity = identity }
end

---@param name string
---@param dtype cudalua.DType
---@return cudalua.DType
local function ordered(name, dtype)
  if facts[dtype].kind == "complex" then check.fail("%s values have no order, so they have no %s", dtype, name) end
  return is_half(dtype) and named.float32 or dtype == named.bool and named.uint8 or dtype
end

---@type table<string, fun(dtype: cudalua.DType, gives_value: boolean): cudalua.Fold>
local FOLDS = {}

function FOLDS.sum(dtype, gives_value) return summing("sum", operands.summing(dtype), 0, dtype, gives_value) end
function FOLDS.prod(dtype, gives_value) return summing("product", operands.summing(dtype), 1, dtype, gives_value) end
function FOLDS.any() return { template = "some", folded = named.uint8, result = named.bool, identity = false } end
function FOLDS.all() return { template = "every", folded = named.uint8, result = named.bool, identity = true } end

--- For a Lua value, the total is divided in Lua.
function FOLDS.mean(dtype, gives_value)
  local folded = operands.is_integer(operands.summing(dtype)) and named.float64 or operands.summing(dtype)
  if gives_value then return summing("sum", folded, 0, dtype, true) end
  local nan = facts[dtype].kind == "complex" and core.complex(0 / 0, 0 / 0) or 0 / 0
  return summing("mean", folded, nan --[[@as number]], dtype, false)
end

--- The same for the reductions that have a fold of their own to skip NaNs with.
---@type table<string, fun(dtype: cudalua.DType): cudalua.Fold>
local FOLDS_OF_NUMBERS = {}

for folds, suffix in pairs { [FOLDS] = "", [FOLDS_OF_NUMBERS] = "_number" } do
  for name, template in pairs { min = "minimum" .. suffix, max = "maximum" .. suffix } do
    folds[name] = function(dtype) return { template = template, folded = ordered(name, dtype), result = dtype } end
    folds["arg" .. name] = function(dtype)
      local folded = ordered(name, dtype)
      return { template = "place_of_" .. template, folded = folded, result = named.int64, item = named.complex128 }
    end
  end
end

---@generic K, V
---@param make fun(key: K): V
---@return table<K, V>
local function memo(make)
  return setmetatable({}, {
    __index = function(known, key)
      known[key] = make(key)
      return known[key]
    end,
  })
end

---@param name string
---@param device cudalua.Device
---@param plan cudalua.Fold
---@return cudalua.Reduction
local function named_reduction(name, device, plan)
  local c_type =
    string.format("cudalua::%s<%s, %s>", plan.template, facts[plan.folded].c_element, facts[plan.result].c_element)
  local first = formulas.fold_machine(name, c_type)
  first.keeps_order, first.step = plan.item ~= nil, steps.add_fold(name, c_type)
  return {
    name = name,
    device = device,
    first = first,
    later = plan.item and formulas.fold_machine(name, c_type, c_type .. "::item") or first,
    item = plan.item or plan.folded,
    result = plan.result,
    identity = plan.identity,
    slots = {},
  }
end

--- By device, and then by dtype.
---@param name string
---@param plan fun(dtype: cudalua.DType, gives_value: boolean): cudalua.Fold
---@param gives_value boolean
---@return table<cudalua.Device, table<cudalua.DType, cudalua.Reduction>>
local function reductions(name, plan, gives_value)
  return memo(function(device)
    return memo(function(dtype)
      return named_reduction(name, device, plan(dtypes.numeric(string.format("'%s'", name), dtype), gives_value))
    end)
  end)
end

--- With no set of axes, it gives a Lua value.
---@alias cudalua.ReductionOver fun(array: cudalua.Array, set?: integer): any

--- The named reductions, for axes that have been read; and those of them that have a fold that skips NaNs.
---@type table<string, cudalua.ReductionOver>, table<string, cudalua.ReductionOver>
reduce.over, reduce.numbers_over = {}, {}

for name, plan in pairs(FOLDS_OF_NUMBERS) do
  local known = reductions(name, plan, false)
  reduce.numbers_over[name] = function(array, set)
    local self = known[array.device][array.dtype]
    return set and reduce.to_array(self, array, set) or reduce.to_value(self, array)
  end
end

---@param name string
---@param array cudalua.Array
---@param given table of axes and options
---@return any
local function by_table(name, array, given)
  local set, options = axis_sets.read(name, array.ndim, given)
  if given[2] and (name == "argmin" or name == "argmax") then
    axes.at_most_one(name, array.ndim, given, axis_sets.OPTIONS)
  end
  if options.skip_nan and operands.may_be_nan(array.dtype) then
    return require("cudalua.ops.skipping")[name](array, set)
  end
  return reduce.over[name](array, set)
end

for name, plan in pairs(FOLDS) do
  local for_values, for_arrays = reductions(name, plan, true), reductions(name, plan, false)
  reduce[name] = function(array, given)
    if not operands.is_array(array) then check.receiver(name, "array", array) end
    if given == nil then
      local value = reduce.to_value(for_values[array.device][array.dtype], array)
      return name == "mean" and value / array.size or value
    end
    if type(given) == "table" then return by_table(name, array, given) end
    local self = for_arrays[array.device][array.dtype]
    return reduce.to_array(self, array, FIRST_AXIS << axes.one(name, array.ndim, given) - 1)
  end
  reduce.over[name] = function(array, set)
    if not set then return reduce[name](array) end
    return reduce.to_array(for_arrays[array.device][array.dtype], array, set)
  end
end

return reduce
