--- Running sums and sorting.

local core = require "cudalua.core"
local builtin = require "cudalua.builtin"
local check = require "cudalua.check"
local copy = require "cudalua.arrays.copy"
local dtypes = require "cudalua.dtypes"
local operands = require "cudalua.ops.operands"

local int64, null = dtypes.named.int64, core.null
--- As in kernels/scan.cu and kernels/sort.cu.
local ROW_TILE, COLUMN_TILE, SORT_TILE, LONGEST_SHORT_ROW = 2048, 64, 2048, 256

local order = {}

--- Scans the middle axis of a contiguous {outer, count, inner}.
---@param out cudalua.Array
---@param input cudalua.Array
---@param shape integer[]
local function scan(out, input, shape)
  local outer, count, inner = table.unpack(shape)
  local by_rows = inner == 1 and count > COLUMN_TILE
  local tile, types, device = by_rows and ROW_TILE or COLUMN_TILE, { out.dtype, input.dtype }, out.device
  local tiles = { outer, (count + tile - 1) // tile, inner }
  local jobs = outer * tiles[2] * inner
  local function pass(to, totals)
    if by_rows then
      builtin.launch("scan.cu", "scan_rows<%s, %s>", types, device, 256 * jobs, to, totals, input, count)
    else
      builtin.launch("scan.cu", "scan_columns<%s, %s>", types, device, jobs, to, totals, input, count, inner, jobs)
    end
  end
  local totals <close> = tiles[2] > 1 and core.empty(device, jobs, out.dtype) or nil
  if totals then
    pass(null, totals)
    scan(totals, totals, tiles)
  end
  pass(out, totals or null)
end

---@param array cudalua.Array
---@param axis? integer
---@return cudalua.Array
function order.cumsum(array, axis)
  check.receiver("cumsum", "array", array)
  local shape = operands.fold("cumsum", array, axis == nil and array.ndim or axis)
  local input <close> = copy.packed(array)
  local out = core.empty(array.device, array.shape, operands.summing(dtypes.numeric("'cumsum'", array.dtype)))
  if out.size > 0 then scan(out, input, shape) end
  return operands.narrowed(out, array)
end

--- Sorts by each byte in turn, between two pairs of arrays. The last pass writes to the first pair.
---@param input cudalua.Array
---@param values cudalua.Array
---@param indices? cudalua.Array
local function radix_sort(input, values, indices)
  local device, dtype, count = input.device, input.dtype, input.shape[input.ndim]
  local rows, tiles = input.size // count, (count + SORT_TILE - 1) // SORT_TILE
  local counts <close> = core.empty(device, rows * 256 * tiles, int64)
  local spare <close> = core.empty(device, input.size, dtype)
  local spare_indices <close> = indices and core.empty(device, input.size, int64)
  local from = { input, null }
  for byte = 0, dtype.size - 1 do
    local to = (dtype.size - byte) % 2 == 1 and { values, indices or null } or { spare, spare_indices or null }
    local function pass(out)
      builtin.launch(
        "sort.cu",
        "sort_digit<%s>",
        { dtype },
        device,
        32 * rows * tiles,
        out,
        to[2],
        from[1],
        from[2],
        counts,
        count,
        rows,
        8 * byte
      )
    end
    pass(null)
    scan(counts, counts, { 1, counts.size, 1 })
    pass(to[1])
    from = to
  end
end

---@param name string
---@param array cudalua.Array
---@param keeps_indices boolean
---@return cudalua.Array
local function sort(name, array, keeps_indices)
  check.receiver(name, "array", array)
  local device, dtype, count = array.device, array.dtype, array.shape[array.ndim]
  if dtypes.facts[dtypes.numeric(("'%s'"):format(name), dtype)].kind == "complex" then
    check.fail("%s values have no order, so they cannot be sorted", dtype)
  end
  local input <close> = copy.packed(array)
  local values, indices =
    core.empty(device, array.shape, dtype), keeps_indices and core.empty(device, array.shape, int64) or nil
  if count > LONGEST_SHORT_ROW and input.size > 0 then
    radix_sort(input, values, indices)
  elseif input.size > 0 then
    builtin.launch(
      "sort.cu",
      "sort_short<%s>",
      { dtype },
      device,
      input.size,
      values,
      indices or null,
      input,
      count,
      input.size
    )
  end
  return indices or values
end

---@param array cudalua.Array
---@return cudalua.Array
function order.sorted(array) return sort("sorted", array, false) end

---@param array cudalua.Array
---@return cudalua.Array
function order.argsort(array) return sort("argsort", array, true) end

return order
