--- Scans and sorting. The algorithms are each device's own, in order_gpu.lua and order_cpu.lua.

local core = require "cudalua.core"
local check = require "cudalua.base.check"
local copy = require "cudalua.arrays.copy"
local dtypes = require "cudalua.base.dtypes"
local operands = require "cudalua.ops.operands"

local ALGORITHMS = { cuda = require "cudalua.ops.order_gpu", cpu = require "cudalua.ops.order_cpu" }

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

--- Sorts along the last axis.
---@param name string the method's
---@param array cudalua.Array
---@param options cudalua.SortOptions
---@return cudalua.Array
function order.sort(name, array, options)
  check.receiver(name, "array", array)
  local dtype = dtypes.numeric(string.format("'%s'", name), array.dtype)
  if dtypes.facts[dtype].kind == "complex" then
    check.fail("%s values have no order, so they cannot be sorted", dtype)
  end
  local input <close> = copy.packed(array)
  local out = core.empty(array.device, array.shape, options.gives_indices and dtypes.named.int64 or dtype)
  if out.size > 0 then ALGORITHMS[out.device.kind].sort(out, input, array.shape[array.ndim], options) end
  return out
end

---@param array cudalua.Array
---@param axis? integer
---@return cudalua.Array
function order.cumsum(array, axis) return order.scan("cumsum", array, axis, "sum") end

---@param array cudalua.Array
---@return cudalua.Array
function order.sorted(array) return order.sort("sorted", array, { gives_indices = false, descending = false }) end

---@param array cudalua.Array
---@return cudalua.Array
function order.argsort(array) return order.sort("argsort", array, { gives_indices = true, descending = false }) end

return order
