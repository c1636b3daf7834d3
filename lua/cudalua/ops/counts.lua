--- `bincount` and `histogram`. Each chooses one of the rules in kernels/bins.cuh.

local core = require "cudalua.core"
local builtin = require "cudalua.toolchain.builtin"
local check = require "cudalua.base.check"
local dtypes = require "cudalua.base.dtypes"
local operands = require "cudalua.ops.operands"

local named, min, max = dtypes.named, math.min, math.max

--- While the limits times the bins stay below this, float edges part the integers as the true ones do.
local EXACT_FLOATS = 1 << 52
--- A GPU block's threads, and the values that are worth one: while the device has room for it, and once it is full.
local GPU_THREADS, GPU_SHARE, GPU_LONG_SHARE = 1024, 4096, 1 << 16
--- Each page of bins costs a reading of the values. Past that many, a cache with at most these slots does better.
local MOST_PAGES, CACHE_SLOTS = 4, 8192
--- The values that are worth a block on the CPU, and the counts that keep two blocks' rows off one cache line.
local CPU_SHARE, CPU_PADDING = 1 << 15, 16

local counting = {}

--- For each kind of device, what fills in the counts of a vector that is not empty.
---@type table<string, fun(counts: cudalua.Array, values: cudalua.Array, rule: string, low: number, high: number)>
counting.methods = {}

--- A device makes its table anew each time, which takes a tenth as long as a short count.
---@type table<cudalua.Device, cudalua.DeviceAttributes>
local attributes_of = {}

--- Chooses one of the tallies of kernels/count.cu, for a block with that much shared memory.
---@param bins integer
---@param room integer in bytes
---@return string name
---@return integer pages
---@return integer slots
---@return integer bytes
local function tally_for(bins, room)
  local pages = (bins - 1) // (room // 4) + 1
  if pages <= MOST_PAGES then
    local slots = (bins - 1) // pages + 1
    return "paged_tally", pages, slots, 4 * slots
  end
  local slots = 8 * CACHE_SLOTS <= room and CACHE_SLOTS or CACHE_SLOTS // 2
  return "cached_tally", 1, slots, 8 * slots
end

--- The blocks fill the device once, or several times if each then still has far more values than counters.
function counting.methods.cuda(counts, values, rule, low, high)
  local device, bins = counts.device, #counts
  attributes_of[device] = attributes_of[device] or device.attributes
  local attributes = attributes_of[device]
  local room = attributes.max_shared_memory_per_block
  local tally, pages, slots, bytes = tally_for(bins, room)
  local resident = max(attributes.multiprocessor_count * (2 * bytes < room and 2 or 1) // pages, 1)
  local waves = max(#values // (resident * max(GPU_LONG_SHARE, 64 * slots)), 1)
  local blocks = min((#values + GPU_SHARE - 1) // GPU_SHARE, resident * waves)
  local name = string.format("count_values<cudalua::%s<%%s>, cudalua::%s>", rule, tally)
  local entry = builtin.entry("count.cu", name, { values.dtype }, device)
  core.fill(counts)
  core.launch(entry, { { blocks, pages }, GPU_THREADS, shared = bytes }, counts, bins, slots, values, low, high)
end

--- A block is worth its own row of counts only if it has more values than bins.
function counting.methods.cpu(counts, values, rule, low, high)
  local device, bins, name = counts.device, #counts, string.format("count_in_loop<cudalua::%s<%%s>>", rule)
  local blocks, types = #values // max(CPU_SHARE, 2 * bins), { values.dtype }
  if blocks < 2 then return builtin.loop("cpu/count.cu", name, types, device, 1, counts, 0, bins, values, low, high) end
  blocks = min(blocks, device.attributes.multiprocessor_count)
  local rows <close> = core.empty(device, { blocks, bins + CPU_PADDING }, named.int64)
  builtin.loop("cpu/count.cu", name, types, device, blocks, rows, bins + CPU_PADDING, bins, values, low, high)
  builtin.loop("cpu/count.cu", "add_counts<%s>", { named.int64 }, device, bins // CPU_SHARE + 1, counts, bins, rows)
end

---@param name string
---@param source any
---@param given any the weights, or nil
---@param position integer of that argument
---@return cudalua.Array values
---@return cudalua.Array? weights
local function flattened(name, source, given, position)
  local list = given == nil and table.pack(source) or table.pack(source, given)
  if given ~= nil and type(given) ~= "table" then check.argument(position, name, "array", given) end
  operands.gather(name, list)
  local array, weights = list[1], list[2]
  check.argument(1, name, "array", array)
  if weights then
    if dtypes.facts[weights.dtype].kind == "complex" then
      check.refuse(position, name, "array of real numbers", weights)
    elseif not operands.are_equal(weights.shape, array.shape) then
      check.fail("the weights for '%s' must have the values' shape, %s, got %s", name, array.shape, weights.shape)
    end
    return operands.reshaped(array, array.size), operands.reshaped(weights, array.size)
  end
  -- Order does not matter to a count, so a transposed array needs no copy.
  return array.ndim > 1 and core.try_reshape(array:transpose(), array.size) or operands.reshaped(array, array.size)
end

---@param values cudalua.Array
---@param weights? cudalua.Array
---@param bins integer
---@param rule string
---@param low number
---@param high number
---@return cudalua.Array
local function count(values, weights, bins, rule, low, high)
  local counts = core.empty(values.device, bins, weights and named.float64 or named.int64)
  if #values == 0 then
    core.fill(counts)
  elseif weights then
    require("cudalua.ops.weights").methods[values.device.kind](counts, values, weights, rule, low, high)
  else
    counting.methods[values.device.kind](counts, values, rule, low, high)
  end
  return counts
end

---@param source cudalua.Array|table
---@param first integer
---@param last integer
---@param given_weights? cudalua.Array|table
---@return cudalua.Array
function counting.bincount(source, first, last, given_weights)
  local values, weights = flattened("bincount", source, given_weights, 4)
  local low, high = check.to_integer(first), check.to_integer(last)
  -- An empty table is uploaded as float64.
  if values.size == 0 then values = core.empty(values.device, 0, named.int64) end
  if not operands.is_integer(values.dtype) then check.refuse(1, "bincount", "array of integers", values) end
  if not (low and high and low <= high and high - low + 1 > 0) then
    check.fail(
      "'bincount' counts from one integer up to another, got %s and %s",
      core.describe(first),
      core.describe(last)
    )
  end
  -- A kernel reads a large uint64 as a negative integer, which must not be counted as one.
  if values.dtype == named.uint64 and low < 0 then check.fail("'bincount' of uint64 values cannot start at %d", low) end
  ---@cast low integer
  ---@cast high integer
  return count(values, weights, high - low + 1, "unit_bins", low, high)
end

---@param source cudalua.Array|table
---@param bins integer
---@param low number
---@param high number
---@param given_weights? cudalua.Array|table
---@return cudalua.Array
function counting.histogram(source, bins, low, high, given_weights)
  local values, weights = flattened("histogram", source, given_weights, 5)
  local number = check.to_integer(bins)
  if dtypes.facts[values.dtype].kind == "complex" then check.refuse(1, "histogram", "array of real numbers", values) end
  if not number or number < 1 then check.refuse(2, "histogram", "count of bins", bins) end
  if not (math.type(low) and math.type(high) and low < high and high + 0.0 - low < math.huge) then
    check.fail("'histogram' needs a finite min below its max, got %s and %s", core.describe(low), core.describe(high))
  end
  ---@cast number integer
  local dtype, first, last = values.dtype, math.tointeger(low), math.tointeger(high)
  if
    operands.is_integer(dtype)
    and first
    and last
    and (first < -EXACT_FLOATS // number or last > EXACT_FLOATS // number)
  then
    return count(values, weights, number, "exact_bins", first, last)
  end
  local span = high + 0.0 - low
  if span == 0 then check.fail("'histogram' of floats needs limits that differ as floats, got %s and %s", low, high) end
  return count(values, weights, number, "float_bins", low + 0.0, high + 0.0)
end

return counting
