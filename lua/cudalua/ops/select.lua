--- `take`, `filter`, `bincount` and `histogram`, which are Lua kernels.

local core = require "cudalua.core"
local check = require "cudalua.check"
local copy = require "cudalua.arrays.copy"
local cuda = require "cudalua.init"
local dtypes = require "cudalua.dtypes"
local launch = require "cudalua.jit.launch"
local operands = require "cudalua.ops.operands"
local order = require "cudalua.ops.order"

local named, grid, gridsize, syncthreads = dtypes.named, cuda.grid, cuda.gridsize, cuda.syncthreads
local threadIdx, blockDim, shared_array, add, floor =
  cuda.threadIdx, cuda.blockDim, cuda.shared_array, cuda.atomic.add, math.floor

--- Histograms with no more bins than this are counted in shared memory. Each thread takes about ITEMS values.
local PRIVATE_BINS, ITEMS = 4096, 256

local selection = {}

local TAKE, FILTER, COUNT =
  launch.recipe("take", {}), launch.recipe("filter", {}), launch.recipe("histogram", { fma = false })

local function take_rows(out, array, indices, width)
  local n = grid(1) - 1
  local row, column = n // width + 1, n % width + 1
  if row > #indices then return end
  local index = indices[row]
  if index < 1 or index > #array then
    error(("index %d is out of range: 'take' has %d rows to choose from"):format(index, #array))
  end
  if column <= out.shape[2] then out[row][column] = array[index][column] end
end

local function filter_rows(out, array, mask, places, width)
  local n = grid(1) - 1
  local row, column = n // width + 1, n % width + 1
  if n < array.size and mask[row] then out[places[row]][column] = array[row][column] end
end

--- Returns an array of that many rows like the array's, and the two of them as matrices.
---@param array cudalua.Array
---@param leading integer[] the result's first extents
---@param rows integer their product
---@return cudalua.Array out
---@return cudalua.Array out_rows
---@return cudalua.Array array_rows
local function as_rows(array, leading, rows)
  local width = operands.fold("take", array, 1)[3]
  local out = core.empty(array.device, table.move(array.shape, 2, array.ndim, #leading + 1, leading), array.dtype)
  return out, out:reshape { rows, width }, operands.reshaped(array, { #array, width })
end

---@param array cudalua.Array
---@param given cudalua.Array|table
---@return cudalua.Array
function selection.take(array, given)
  check.receiver("take", "array", array)
  local list = table.pack(array, given)
  local device, indices = operands.gather("take", list, nil, true), list[2]
  if not (operands.is_array(indices) and (operands.is_integer(indices.dtype) or indices.size == 0)) then
    check.refuse(1, "take", "array of integers", indices)
  end
  local out, to, from = as_rows(array, indices.shape, indices.size)
  -- Rows with no elements still get a thread, which checks the index.
  local width = math.max(to.shape[2], 1)
  if indices.size > 0 then
    launch.cover(TAKE, device, indices.size * width, take_rows, to, from, operands.reshaped(indices, -1), width)
  end
  return out
end

---@param array cudalua.Array
---@param given cudalua.Array|table
---@return cudalua.Array
function selection.filter(array, given)
  check.receiver("filter", "array", array)
  local list = table.pack(array, given)
  local device, mask = operands.gather("filter", list, nil, true), list[2]
  if not (operands.is_array(mask) and (mask.dtype == named.bool or mask.size == 0)) then
    check.refuse(1, "filter", "array of booleans", mask)
  end
  if mask.ndim > 1 or #mask ~= #array then
    check.fail("a mask of shape %s cannot filter the rows of shape %s", mask.shape, array.shape)
  end
  local places <close> = order.cumsum(mask)
  local rows = places[#places] or 0
  local out, to, from = as_rows(array, { rows }, rows)
  if out.size > 0 then launch.cover(FILTER, device, array.size, filter_rows, to, from, mask, places, to.shape[2]) end
  return out
end

local function count_globally(counts, values, bin_of, low, high)
  local function tally(value)
    local bin = bin_of(value, low, high, #counts)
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

local function count_privately(counts, values, bin_of, low, high)
  local own = shared_array(PRIVATE_BINS, "uint32"):slice(1, #counts)
  for bin = threadIdx.x, #own, blockDim.x do
    own[bin] = 0
  end
  syncthreads()
  count_globally(own, values, bin_of, low, high)
  syncthreads()
  for bin = threadIdx.x, #own, blockDim.x do
    if own[bin] > 0 then add(counts, bin, own[bin]) end
  end
end

local function integer_bin(value, first, last)
  if value >= first and value <= last then return value - first + 1 end
end

local float64 = named.float64

--- As NumPy does, the guess is corrected against the edges themselves.
local function float_bin(given, low, high, bins)
  local value, step = float64(given), (high - low) / bins
  if not (value >= low and value <= high) then return end
  local bin = floor((value - low) / (high - low) * bins)
  if bin >= bins then bin = bins - 1 end
  if value < low + bin * step then return bin end
  return bin < bins - 1 and value >= low + (bin + 1) * step and bin + 2 or bin + 1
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
---@param ... any the function that bins a value, and its bounds
---@return cudalua.Array
local function count(values, bins, ...)
  local counts = copy.fill(core.empty(values.device, bins, named.int64), 0)
  local fn = bins <= PRIVATE_BINS and count_privately or count_globally
  launch.cover(COUNT, values.device, (#values + ITEMS - 1) // ITEMS, fn, counts, values, ...)
  return counts
end

---@param source cudalua.Array|table
---@param first integer
---@param last integer
---@return cudalua.Array
function selection.bincount(source, first, last)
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
  return count(values, high - low + 1, integer_bin, low, high)
end

---@param source cudalua.Array|table
---@param bins integer
---@param low number
---@param high number
---@return cudalua.Array
function selection.histogram(source, bins, low, high)
  local values, number = flattened("histogram", source), check.to_integer(bins)
  if dtypes.facts[values.dtype].kind == "complex" then check.refuse(1, "histogram", "array of real numbers", values) end
  if not number or number < 1 then check.refuse(2, "histogram", "count of bins", bins) end
  if not (math.type(low) and math.type(high) and low < high and high + 0.0 - low < math.huge) then
    check.fail("'histogram' needs a finite min below its max, got %s and %s", core.describe(low), core.describe(high))
  end
  values = values.dtype == named.uint64 and copy.astype(values, float64) or values
  return count(values, number --[[@as integer]], float_bin, low + 0.0, high + 0.0)
end

return selection
