--- Scans and sorting. The algorithms are each device's own, in order_gpu.lua and order_cpu.lua.

local core = require "cudalua.core"
local axes = require "cudalua.base.axes"
local boolean = require("cudalua.base.options").boolean
local check = require "cudalua.base.check"
local copy = require "cudalua.arrays.copy"
local dtypes = require "cudalua.base.dtypes"
local operands = require "cudalua.ops.operands"

local ALGORITHMS = { cuda = require "cudalua.ops.order_gpu", cpu = require "cudalua.ops.order_cpu" }
local SORT_OPTIONS = { descending = boolean }

local order = {}

--- As kernels/running.cuh names them, after "running_".
---@alias cudalua.ScanOperation "sum"|"product"

---@class cudalua.SortOptions
---@field gives_indices boolean rather than values
---@field descending boolean equal elements still keep their order, and NaN is still last

---@param name string the method's
---@param array cudalua.Array
---@param axis? integer
---@param operation cudalua.ScanOperation
---@return cudalua.Array
function order.scan(name, array, axis, operation)
  check.receiver(name, "array", array)
  local shape = operands.fold(name, array, axis == nil and array.ndim or axis)
  local dtype = operands.summing(dtypes.numeric(string.format("'%s'", name), array.dtype))
  local input <close> = copy.packed(array)
  local out = core.empty(array.device, array.shape, dtype)
  if out.size > 0 then ALGORITHMS[out.device.kind].scan(out, input, shape, operation) end
  return operands.narrowed(out, array)
end

--- Refuses an array whose values have no order.
---@param name string the function's
---@param array cudalua.Array
function order.check(name, array)
  local dtype = dtypes.numeric(string.format("'%s'", name), array.dtype)
  if dtypes.facts[dtype].kind == "complex" then
    check.fail("%s values have no order, so they cannot be sorted", dtype)
  end
end

--- A view in which an axis has changed places with the last.
---@param array cudalua.Array
---@param axis integer
---@return cudalua.Array
function order.swapped(array, axis)
  local places = {}
  for i = 1, array.ndim do
    places[i] = i
  end
  places[axis], places[#places] = #places, axis
  return array:transpose(places)
end

--- An array that is not empty, as a matrix with rows of that length. The caller closes the copy, if that took one.
---@param array cudalua.Array
---@param count integer
---@return cudalua.Array rows
---@return cudalua.Array? dense
function order.as_rows(array, count)
  local view = core.try_reshape(array, { -1, count })
  if view then return view end
  local dense = copy.copy(array)
  return dense:reshape { -1, count }, dense
end

--- Sorts along the last axis.
---@param name string the method's
---@param array cudalua.Array
---@param options cudalua.SortOptions
---@return cudalua.Array
function order.sort(name, array, options)
  order.check(name, array)
  local input <close> = copy.packed(array)
  local out = core.empty(array.device, array.shape, options.gives_indices and dtypes.named.int64 or array.dtype)
  if out.size > 0 then ALGORITHMS[out.device.kind].sort(out, input, array.shape[array.ndim], options) end
  return out
end

---@param array cudalua.Array
---@param axis? integer
---@return cudalua.Array
function order.cumsum(array, axis) return order.scan("cumsum", array, axis, "sum") end

---@param array cudalua.Array
---@param axis? integer
---@return cudalua.Array
function order.cumprod(array, axis) return order.scan("cumprod", array, axis, "product") end

for name, gives_indices in pairs { sorted = false, argsort = true } do
  order[name] = function(array, given)
    check.receiver(name, "array", array)
    local axis, read = axes.at_most_one(name, array.ndim, given, SORT_OPTIONS)
    local options = { gives_indices = gives_indices, descending = read.descending == true }
    if not axis or axis == array.ndim then return order.sort(name, array, options) end
    local swapped <close> = order.sort(name, order.swapped(array, axis), options)
    return copy.copy(order.swapped(swapped, axis))
  end
end

return order
