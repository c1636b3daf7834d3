--- `bincount` and `histogram`, which are Lua kernels.

local core = require "cudalua.core"
local check = require "cudalua.base.check"
local copy = require "cudalua.arrays.copy"
local dtypes = require "cudalua.base.dtypes"
local Dispatcher = require "cudalua.kernels.dispatcher"
local intrinsic = require("cudalua.base.public_names").intrinsic
local operands = require "cudalua.ops.operands"

local named, add = dtypes.named, intrinsic "cuda.atomic.add"
local grid, gridsize = intrinsic "cuda.grid", intrinsic "cuda.gridsize"
local threadIdx, blockDim = intrinsic "cuda.threadIdx", intrinsic "cuda.blockDim"
local shared_array, syncthreads = intrinsic "cuda.shared_array", intrinsic "cuda.syncthreads"
local float64, int64, min, max, ult = named.float64, named.int64, math.min, math.max, math.ult

--- Histograms with no more bins than this are counted in shared memory. Each thread takes about ITEMS values.
local PRIVATE_BINS, ITEMS = 4096, 256
--- While the limits times the bins stay below this, float edges part the integers as the true ones do.
local EXACT_FLOATS = 1 << 52

local counting = {}

local COUNT = Dispatcher.new("histogram", { fma = false })

local function count_globally(counts, values, bin_of, limits)
  local function tally(value)
    local bin = bin_of(value, limits, #counts)
    if bin then add(counts, bin, 1) end
  end
  -- Four loads are in flight at once, which an atomic between them would prevent.
  local quarter = #values // 4
  for i = grid(1), quarter, gridsize(1) do
    local a, b, c, d = values[i], values[i + quarter], values[i + 2 * quarter], values[i + 3 * quarter]
    tally(a)
    tally(b)
    tally(c)
    tally(d)
  end
  for i = 4 * quarter + grid(1), #values, gridsize(1) do
    tally(values[i])
  end
end

local function count_privately(counts, values, bin_of, limits)
  local own = shared_array(PRIVATE_BINS, "uint32"):slice(1, #counts)
  for bin = threadIdx.x, #own, blockDim.x do
    own[bin] = 0
  end
  syncthreads()
  count_globally(own, values, bin_of, limits)
  syncthreads()
  for bin = threadIdx.x, #own, blockDim.x do
    if own[bin] > 0 then add(counts, bin, own[bin]) end
  end
end

-- Each of the next four gives a value's bin, or nothing.

local function integer_bin(value, limits)
  if value >= limits.low and value <= limits.high then return value - limits.low + 1 end
end

--- As NumPy does, a guess is corrected against the edges themselves, which have the precision of the values.
local function float_bin(value, limits, bins)
  local low, step, edge = limits.low, limits.step, limits.edge_type
  if not (value >= edge(low) and value <= edge(limits.high) and value - value == 0) then return end
  local bin = max(min(int64((float64(value) - low) * limits.scale), bins - 1), 0)
  while value < edge(low + bin * step) do
    bin = bin - 1
  end
  while bin < bins - 1 and value >= edge(low + (bin + 1) * step) do
    bin = bin + 1
  end
  return bin + 1
end

--- A kernel reads a uint64 from 2^63 up as a negative integer. Floats that large are multiples of 2048.
local function unsigned_bin(value, limits, bins)
  if value >= 0 then return float_bin(value, limits, bins) end
  local rounded_down = float64(value >> 11) * 2048
  if rounded_down < limits.high or value & 2047 == 0 then return float_bin(rounded_down, limits, bins) end
end

--- For integers between limits that floats would round. The span is `whole` times the bins, and `rest` more.
local function exact_bin(value, limits, bins)
  if value < limits.first or value > limits.high then return end
  local offset = value - limits.low
  local function edge(bin) return bin * limits.whole + (bin * limits.rest + bins - 1) // bins end
  local bin = min(int64((float64(offset >> 1) * 2 + (offset & 1)) * limits.scale), bins - 1)
  while ult(offset, edge(bin)) do
    bin = bin - 1
  end
  while bin < bins - 1 and not ult(offset, edge(bin + 1)) do
    bin = bin + 1
  end
  return bin + 1
end

---@param name string
---@param source any
---@return cudalua.Array flat
local function flattened(name, source)
  local list = table.pack(source)
  operands.gather(name, list)
  check.argument(1, name, "array", list[1])
  return operands.reshaped(list[1], list[1].size)
end

---@param values cudalua.Array
---@param bins integer
---@param bin_of function
---@param limits table
---@return cudalua.Array
local function count(values, bins, bin_of, limits)
  local counts = copy.fill(core.empty(values.device, bins, named.int64), 0)
  local fn = bins <= PRIVATE_BINS and count_privately or count_globally
  COUNT:cover(values.device, (#values + ITEMS - 1) // ITEMS, fn, counts, values, bin_of, limits)
  return counts
end

---@param source cudalua.Array|table
---@param first integer
---@param last integer
---@return cudalua.Array
function counting.bincount(source, first, last)
  local values, low, high = flattened("bincount", source), check.to_integer(first), check.to_integer(last)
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
  return count(values, high - low + 1, integer_bin, { low = low, high = high })
end

--- The span may need all 64 bits, as an unsigned integer.
---@param low integer
---@param high integer
---@param bins integer
---@param is_unsigned boolean
---@return table
local function exact_limits(low, high, bins, is_unsigned)
  local half, odd = high - low >> 1, high - low & 1
  local rest = 2 * (half % bins) + odd
  return {
    low = low,
    high = high,
    first = is_unsigned and max(low, 0) or low,
    whole = 2 * (half // bins) + rest // bins,
    rest = rest % bins,
    scale = bins / (2.0 * half + odd),
  }
end

---@param source cudalua.Array|table
---@param bins integer
---@param low number
---@param high number
---@return cudalua.Array
function counting.histogram(source, bins, low, high)
  local values, number = flattened("histogram", source), check.to_integer(bins)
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
    return count(values, number, exact_bin, exact_limits(first, last, number, dtype == named.uint64))
  end
  local span = high + 0.0 - low
  if span == 0 then check.fail("'histogram' of floats needs limits that differ as floats, got %s and %s", low, high) end
  local limits = { low = low + 0.0, high = high + 0.0, step = span / number, scale = number / span }
  limits.edge_type = dtypes.facts[dtype].kind == "float" and dtype or float64
  values = dtype == named.bool and copy.astype(values, named.uint8) or values
  return count(values, number, dtype == named.uint64 and unsigned_bin or float_bin, limits)
end

return counting
