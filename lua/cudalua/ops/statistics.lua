--- `var`, `std`, `median` and `quantile`.

local core = require "cudalua.core"
local axis_sets = require "cudalua.ops.axis_sets"
local check = require "cudalua.base.check"
local copy = require "cudalua.arrays.copy"
local dtypes = require "cudalua.base.dtypes"
local operands = require "cudalua.ops.operands"
local operators = require "cudalua.ops.operators"
local order = require "cudalua.ops.order"
local reduce = require "cudalua.ops.reduce"
local skipping = require "cudalua.ops.skipping"

local named, where, over, on_arrays = dtypes.named, operators.where, reduce.over, operators.math
local ALL, KEPT, NAN = axis_sets.ALL, axis_sets.KEPT, 0 / 0

local SPREAD_OPTIONS = {
  ddof = function(value)
    if math.type(value) and value >= 0 and value < math.huge then return value + 0.0 end
    return nil, "a finite number that is not negative", value
  end,
}

local statistics = {}

---@param array cudalua.Array
---@param dtype cudalua.DType
---@return cudalua.Array
local function as(array, dtype) return array.dtype == dtype and array or copy.astype(array, dtype) end

--- In floats of at least 32 bits.
---@param array cudalua.Array
---@return cudalua.Array
local function widened(array)
  return as(array, operands.may_be_nan(array.dtype) and operands.summing(array.dtype) or named.float64)
end

--- The first of each result's values.
---@param array cudalua.Array
---@param set integer
---@return cudalua.Array
local function leaders(array, set)
  local ranges = {}
  for axis = 1, array.ndim do
    ranges[axis] = axis_sets.has(set, axis) and { 1, 1 } or {}
  end
  return array:view(table.unpack(ranges))
end

--- Each value's squared distance from its mean. The values are first measured from one of their own, so the mean's
--- rounding is small beside their spread, however far from zero they lie.
---@param array cudalua.Array
---@param set integer
---@param skips_nan boolean
---@return cudalua.Array
local function squared_distances(array, set, skips_nan)
  local origin = array.size > 0 and leaders(array, set) or 0
  if skips_nan and array.size > 0 then origin = where(on_arrays.isfinite(origin), origin, 0) end
  local shifted = widened(array) - origin
  local distances = shifted - (skips_nan and skipping or over).mean(shifted, set | KEPT)
  if dtypes.facts[array.dtype].kind == "complex" then distances = on_arrays.abs(distances) end
  return skips_nan and where(array:eq(array), distances ^ 2, 0) or distances ^ 2
end

---@param name string
---@param array cudalua.Array
---@param given any
---@return any variance a Lua number, or an array of at least 32 bits
local function variance(name, array, given)
  check.receiver(name, "array", array)
  dtypes.numeric(string.format("'%s'", name), array.dtype)
  local set, options = axis_sets.read(name, array.ndim, given, SPREAD_OPTIONS)
  local skips_nan, ddof = options.skip_nan == true and operands.may_be_nan(array.dtype), options.ddof or 0.0
  local total = over.sum(squared_distances(array, set or ALL, skips_nan), set)
  if not skips_nan then
    local _, count = axis_sets.reduced(array.shape, set or ALL)
    return total / math.max(count - ddof, 0.0)
  end
  local freedom = skipping.count(array, set) - ddof
  if not set then return freedom > 0 and total / freedom or NAN end
  return as(where(freedom:gt(0), total / freedom, NAN), total.dtype)
end

---@param array cudalua.Array
---@param given any
---@return any
function statistics.var(array, given)
  local result = variance("var", array, given)
  if math.type(result) then return result end
  return operands.narrowed(result, array)
end

---@param array cudalua.Array
---@param given any
---@return any
function statistics.std(array, given)
  local result = variance("std", array, given)
  if math.type(result) then return math.sqrt(result) end
  return operands.narrowed(on_arrays.sqrt(result), array)
end

--- A matrix with each result's values in a row, in order.
---@param name string
---@param array cudalua.Array
---@param set integer
---@param count integer
---@return cudalua.Array
local function sorted_rows(name, array, set, count)
  local places = {}
  for _, is_reduced in ipairs { false, true } do
    for axis = 1, array.ndim do
      if axis_sets.has(set, axis) == is_reduced then table.insert(places, axis) end
    end
  end
  local rows, _ <close> = order.as_rows(array:transpose(places), count)
  return order.sort(name, rows, { gives_indices = false, descending = false })
end

--- What lies a share of the way from `low` to `high`. The share is a number or an array, above 0 and below 1.
---@alias cudalua.Blend fun(low: cudalua.Array, high: cudalua.Array, share: any): cudalua.Array

---@type cudalua.Blend
local function midpoint(low, high) return (low + high) / 2 end

--- It starts from the nearer end, so that it never passes either.
---@type cudalua.Blend
local function interpolated(low, high, share)
  local gap = high - low
  if math.type(share) then return share < 0.5 and low + gap * share or high - gap * (1 - share) end
  return where(share:lt(0.5), low + gap * share, high - gap * (1 - share))
end

---@param rows cudalua.Array
---@param q number
---@param blend cudalua.Blend
---@return cudalua.Array
local function quantile_of_rows(rows, q, blend)
  local count = rows.shape[2]
  local place = q * (count - 1)
  local before = math.floor(place)
  local result = widened(rows:view({}, before + 1))
  if place > before then result = blend(result, widened(rows:view({}, before + 2)), place - before) end
  if not operands.may_be_nan(rows.dtype) then return result end
  local last = rows:view({}, count)
  return where(last:eq(last), result, NAN)
end

--- The NaNs are at the end of each row, so a row's place depends on how many it has.
---@param rows cudalua.Array
---@param q number
---@param blend cudalua.Blend
---@return cudalua.Array
local function quantile_of_numbers(rows, q, blend)
  local place = q * 1.0 * on_arrays.max(rows:eq(rows):sum { 2, keepdims = true } - 1, 0)
  local before = on_arrays.floor(place)
  local low = widened(rows:take_along(as(before, named.int64) + 1))
  local high = widened(rows:take_along(as(on_arrays.ceil(place), named.int64) + 1))
  return where(place:eq(before), low, blend(low, high, as(place - before, low.dtype)))
end

---@param name string
---@param array cudalua.Array
---@param q number
---@param given any
---@param blend cudalua.Blend
---@return any
local function quantile(name, array, q, given, blend)
  order.check(name, array)
  local set, options = axis_sets.read(name, array.ndim, given)
  local shape, count = axis_sets.reduced(array.shape, set or ALL)
  local is_float = operands.may_be_nan(array.dtype)
  local dtype = is_float and array.dtype or named.float64
  if array.size == 0 then return set and copy.fill(core.empty(array.device, shape, dtype), NAN) or NAN end
  local rows <close> = sorted_rows(name, array, set or ALL, count)
  local result = (options.skip_nan and is_float and quantile_of_numbers or quantile_of_rows)(rows, q, blend)
  if not set then return result:reshape(1)[1] end
  local out = core.empty(array.device, shape, dtype)
  out:reshape(result.shape):assign(result)
  return out
end

---@param array cudalua.Array
---@param given any
---@return any
function statistics.median(array, given)
  check.receiver("median", "array", array)
  return quantile("median", array, 0.5, given, midpoint)
end

---@param array cudalua.Array
---@param q number
---@param given any
---@return any
function statistics.quantile(array, q, given)
  check.receiver("quantile", "array", array)
  if not (math.type(q) and q >= 0 and q <= 1) then check.refuse(1, "quantile", "number from 0 to 1", q) end
  return quantile("quantile", array, q, given, interpolated)
end

return statistics
