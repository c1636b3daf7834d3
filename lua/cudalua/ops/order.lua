--- Running sums and sorting.

local core = require "cudalua.core"
local builtin = require "cudalua.toolchain.builtin"
local check = require "cudalua.base.check"
local copy = require "cudalua.arrays.copy"
local dtypes = require "cudalua.base.dtypes"
local operands = require "cudalua.ops.operands"

local int64, null = dtypes.named.int64, core.null
--- As in kernels/scan.cu and kernels/sort.cu.
local THREADS, ROUNDS, COLUMN_TILE, LONGEST_SHORT_ROW = 256, 8, 64, 256

local order = {}

---@param out cudalua.Array
---@param input cudalua.Array
---@param rows integer
---@param count integer in each
local function scan_rows(out, input, rows, count)
  local size, device = out.dtype.size, out.device
  local round = THREADS * 16 // size
  local rounds = count <= 2 * round and 1 or ROUNDS
  local tiles = (count + rounds * round - 1) // (rounds * round)
  local words = 1 + rows * (tiles + tiles // THREADS) * size // 4
  local state <close> = tiles > 1 and core.empty(device, words, dtypes.named.uint64) or nil
  if state then core.fill(state) end
  local name = string.format("scan_rows<%%s, %%s, %d>", rounds)
  builtin.launch(
    "scan.cu",
    name,
    { out.dtype, input.dtype },
    device,
    THREADS * rows * tiles,
    out,
    input,
    count,
    state or null
  )
end

--- Scans the middle axis of a contiguous {outer, count, inner}.
---@param out cudalua.Array
---@param input cudalua.Array
---@param shape integer[]
local function scan(out, input, shape)
  local outer, count, inner = table.unpack(shape)
  if inner == 1 and count > COLUMN_TILE then return scan_rows(out, input, outer, count) end
  local tiles, types = { outer, (count + COLUMN_TILE - 1) // COLUMN_TILE, inner }, { out.dtype, input.dtype }
  local jobs = outer * tiles[2] * inner
  local function pass(to, totals)
    builtin.launch("scan.cu", "scan_columns<%s, %s>", types, out.device, jobs, to, totals, input, count, inner, jobs)
  end
  local totals <close> = tiles[2] > 1 and core.empty(out.device, jobs, out.dtype) or nil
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
  local items = count <= 4 * THREADS and 4 or dtype.size == 8 and 12 or indices and 16 or 32
  local blocks = input.size // count * ((count + THREADS * items - 1) // (THREADS * items))
  local counts <close> = core.empty(device, 256 * blocks, int64)
  local spare <close> = core.empty(device, input.size, dtype)
  local spare_indices <close> = indices and core.empty(device, input.size, int64)
  local function launch(name, ...) builtin.launch("sort.cu", name, { dtype }, device, THREADS * blocks, ...) end
  local move = string.format("move_digits<%%s, %d, %s>", items, indices ~= nil)
  local from = { input, null }
  for byte = 0, dtype.size - 1 do
    local to = (dtype.size - byte) % 2 == 1 and { values, indices or null } or { spare, spare_indices or null }
    launch(string.format("count_digits<%%s, %d>", items), counts, from[1], count, 8 * byte)
    scan_rows(counts, counts, 1, counts.size)
    launch(move, to[1], to[2], from[1], from[2], counts, count, 8 * byte)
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
  if dtypes.facts[dtypes.numeric(string.format("'%s'", name), dtype)].kind == "complex" then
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
