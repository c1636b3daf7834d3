--- `top_k` and `unique`.
---
--- A long row is not sorted for its best k. It is cut into groups, and a reduction finds each group's best value. The
--- best k elements all lie in the best k groups, so only those are sorted: about the square root of k times the row's
--- length, as are the groups' values.

local core = require "cudalua.core"
local axes = require "cudalua.base.axes"
local boolean = require("cudalua.base.options").boolean
local check = require "cudalua.base.check"
local copy = require "cudalua.arrays.copy"
local dtypes = require "cudalua.base.dtypes"
local masks = require "cudalua.ops.masks"
local operands = require "cudalua.ops.operands"
local options = require "cudalua.base.options"
local order = require "cudalua.ops.order"

local named = dtypes.named
local TOP_OPTIONS, UNIQUE_OPTIONS = { smallest = boolean }, { counts = boolean }
--- Groups pay for a row that has so many elements for each that is wanted, in an array of at least this size.
local LEAST_RATIO, LEAST_SIZE = 32, { cuda = 1 << 20, cpu = 1 << 13 }

local ranking = {}

--- Each row's columns, best first.
---@param rows cudalua.Array
---@param smallest boolean
---@return cudalua.Array
local function ranked_columns(rows, smallest)
  return order.sort("top_k", rows, { gives_indices = true, descending = not smallest })
end

--- The columns that could hold each row's best k. They rise, so that ties still go to the first.
---@param rows cudalua.Array
---@param k integer
---@param smallest boolean
---@return cudalua.Array
local function candidate_columns(rows, k, smallest)
  local device, count, width = rows.device, rows.shape[2], 8
  while 2 * width * width * k < count do
    width = 2 * width
  end
  local groups, left_over = count // width, count % width
  local grouped = rows:view({}, { 1, groups * width }):reshape { #rows, groups, width }
  local bests <close> = grouped[smallest and "min" or "max"](grouped, { 3, skip_nan = true })
  local ranked <close> = ranked_columns(bests, smallest)
  local chosen = ranked:view({}, { 1, k }):sorted()
  local offsets = copy.fill(core.empty(device, width, named.int64), 1):cumsum()
  local columns = core.empty(device, { #rows, k * width + left_over }, named.int64)
  local of_chosen = columns:view({}, { 1, k * width }):reshape { #rows, k, width }
  of_chosen:assign(chosen:reshape { #rows, k, 1 } * width + (offsets - width))
  if left_over > 0 then columns:view({}, { k * width + 1 }):assign(offsets:slice(1, left_over) + groups * width) end
  return columns
end

--- At least k of each row's columns, best first.
---@param rows cudalua.Array a matrix that is not empty
---@param k integer from 1
---@param smallest boolean
---@return cudalua.Array
local function top_columns(rows, k, smallest)
  if rows.shape[2] < LEAST_RATIO * k or rows.size < LEAST_SIZE[rows.device.kind] then
    return ranked_columns(rows, smallest)
  end
  local columns <close> = candidate_columns(rows, k, smallest)
  local candidates <close> = rows:take_along(columns)
  local ranked <close> = ranked_columns(candidates, smallest)
  return columns:take_along(ranked:view({}, { 1, k }))
end

---@param array cudalua.Array
---@param wanted integer
---@param given any
---@return cudalua.Array values
---@return cudalua.Array indices
function ranking.top_k(array, wanted, given)
  check.receiver("top_k", "array", array)
  order.check("top_k", array)
  local chosen, read = axes.at_most_one("top_k", array.ndim, given, TOP_OPTIONS)
  local axis, k, shape = chosen or array.ndim, check.to_integer(wanted), array.shape
  local count = shape[axis]
  if not (k and k >= 0 and k <= count) then
    check.refuse(1, "top_k", string.format("integer from 0 to %d", count), wanted)
  end
  ---@cast k integer
  shape[axis] = k
  local indices = core.empty(array.device, shape, named.int64)
  if indices.size == 0 then return core.empty(array.device, shape, array.dtype), indices end
  local rows, _ <close> = order.as_rows(order.swapped(array, axis), count)
  local columns <close> = top_columns(rows, k, read.smallest == true)
  local lines = order.swapped(indices, axis)
  lines:assign(columns:view({}, { 1, k }):reshape(lines.shape))
  return array:take_along(indices, axis), indices
end

--- Whether each value of a sorted vector differs from the one before. NaNs count as one value.
---@param sorted cudalua.Array
---@return cudalua.Array
local function starts_of_runs(sorted)
  local starts, earlier = core.empty(sorted.device, #sorted, named.bool), sorted:slice(1, -2)
  local differs = sorted:slice(2):ne(earlier)
  starts:slice(2):assign(operands.may_be_nan(sorted.dtype) and differs & earlier:eq(earlier) or differs)
  starts:slice(1, 1):fill(true)
  return starts
end

---@param array cudalua.Array
---@param given? table
---@return cudalua.Array values
---@return cudalua.Array? counts
function ranking.unique(array, given)
  check.receiver("unique", "array", array)
  local read = options.read(given, UNIQUE_OPTIONS) --[[@as table]]
  local sorted <close> =
    order.sort("unique", operands.reshaped(array, array.size), { gives_indices = false, descending = false })
  local starts <close> = starts_of_runs(sorted)
  if not read.counts then return masks.elements(starts, sorted) end
  local firsts <close> = masks.indices(starts)
  local counts = core.empty(array.device, #firsts, named.int64)
  counts:slice(1, -2):assign(firsts:diff())
  counts:slice(-1):assign(#sorted + 1 - firsts:slice(-1))
  return sorted:take(firsts), counts
end

return ranking
