--- The named reductions with `skip_nan`, for arrays of floats or complex values. Each takes a set of axes, or gives a
--- Lua value without one.

local axis_sets = require "cudalua.ops.axis_sets"
local check = require "cudalua.base.check"
local elementwise = require "cudalua.ops.elementwise"
local functors = require "cudalua.engines.functors"
local operands = require "cudalua.ops.operands"
local operators = require "cudalua.ops.operators"
local reduce = require "cudalua.ops.reduce"

local over, where = reduce.over, operators.where

local skipping = { min = reduce.numbers_over.min, max = reduce.numbers_over.max }

for name, identity in pairs { sum = 0, prod = 1, any = 0, all = 1 } do
  skipping[name] = function(array, set) return over[name](where(array:eq(array), array, identity), set) end
end

--- How many values are not NaN.
---@param array cudalua.Array
---@param set? integer
---@return any
function skipping.count(array, set) return over.sum(array:eq(array), set) end

---@param array cudalua.Array
---@param set? integer
---@return any
function skipping.mean(array, set)
  local wide = operands.summing(array.dtype)
  local total = skipping.sum(wide == array.dtype and array or array:astype(wide), set)
  local mean = total / skipping.count(array, set)
  return set and mean:astype(array.dtype) or mean
end

--- Replaces the results that had no values but NaNs.
---@param results cudalua.Array
---@param array cudalua.Array
---@param set? integer
---@param value any
---@return cudalua.Array
function skipping.or_else(results, array, set, value)
  return where(over.any(array:eq(array), set or axis_sets.ALL), results, value)
end

--- This runs on the device, so that an array of places needs no wait.
local function found(place)
  if place == 0 then error "a row has only NaNs, so 'skip_nan' leaves it no index" end
  return place
end

for _, name in ipairs { "argmin", "argmax" } do
  local operation = functors.operation(name, found, {})
  skipping[name] = function(array, set)
    local places = reduce.numbers_over[name](array, set)
    if set then return elementwise.run(operation, array.device, table.pack(places), {}) end
    if places == 0 then check.fail("'%s' with 'skip_nan' has no result: every value is NaN", name) end
    return places
  end
end

return skipping
