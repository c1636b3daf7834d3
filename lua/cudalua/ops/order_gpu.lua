--- A GPU's scans and sorts, of contiguous arrays that are not empty. The sizes here are those of kernels/scan.cu,
--- mend.cu, sort_short.cu and sort.cu.

local core = require "cudalua.core"
local builtin = require "cudalua.toolchain.builtin"
local dtypes = require "cudalua.base.dtypes"
local operands = require "cudalua.ops.operands"

local named, null = dtypes.named, core.null
local THREADS, DIGITS = 256, 256
--- Up to this size, a sort's threads take few elements each. That fills more of a GPU, and compiles sooner.
local SMALL_SIZE = 1 << 19
--- The slots that a thread of the sorting network keeps.
local SHORT_RUN, LONG_RUN = 4, 16
--- A thread scans about this many elements of a short row.
local ROW_SHARE = 32
--- Columns are cut into tiles, unless there are enough of them to fill a GPU.
local COLUMN_TILE, MANY_COLUMNS = 64, 1 << 16
--- The running products that a thread checks.
local CHECKS = 4

local gpu = {}

---@param size integer
---@param part integer
---@return integer
local function parts_of(size, part) return (size + part - 1) // part end

---@param size integer
---@return integer shift the least for which 1 << shift reaches the size
local function shift_for(size)
  local shift = 0
  while 1 << shift < size do
    shift = shift + 1
  end
  return shift
end

---@param kernel string
---@param operation cudalua.ScanOperation
---@param out cudalua.Array
---@param input cudalua.Array
---@param threads integer
---@param ... any
local function launch_scan(kernel, operation, out, input, threads, ...)
  local name = string.format("%s<cudalua::running_%s, %%s, %%s>", kernel, operation)
  builtin.launch("scan.cu", name, { out.dtype, input.dtype }, out.device, threads, ...)
end

---@param out cudalua.Array
---@param input cudalua.Array
---@param count integer in each row
---@param operation cudalua.ScanOperation
local function scan_rows(out, input, count, operation)
  local size, rows = out.dtype.size, out.size // count
  local short_tile = THREADS * (size == 16 and 8 or 16)
  if 2 * count <= short_tile then
    local blocks = parts_of(rows, short_tile // count)
    local lanes = math.min(1 << shift_for(parts_of(count, ROW_SHARE)), 32)
    return launch_scan("scan_short", operation, out, input, THREADS * blocks, out, input, rows, count, lanes)
  end
  local tiles = parts_of(count, THREADS * 128 // size)
  local words = 1 + rows * (tiles + tiles // THREADS) * size // 4
  local state <close> = tiles > 1 and core.empty(out.device, words, named.uint64) or nil
  if state then core.fill(state) end
  launch_scan("scan_rows", operation, out, input, THREADS * rows * tiles, out, input, count, state or null)
end

---@param shape integer[]
---@return integer
local function column_tile(shape) return shape[1] * shape[3] >= MANY_COLUMNS and shape[2] or COLUMN_TILE end

---@param out cudalua.Array
---@param input cudalua.Array
---@param shape integer[]
---@param operation cudalua.ScanOperation
local function scan(out, input, shape, operation)
  local outer, count, inner = table.unpack(shape)
  if inner == 1 then return scan_rows(out, input, count, operation) end
  local tile = column_tile(shape)
  local tiles = parts_of(count, tile)
  local jobs = outer * tiles * inner
  local totals <close> = tiles > 1 and core.empty(out.device, jobs, out.dtype) or nil
  local function pass(to)
    launch_scan("scan_columns", operation, out, input, jobs, to, totals or null, input, count, inner, tile, jobs)
  end
  if totals then
    pass(null)
    scan(totals, totals, { outer, tiles, inner }, operation)
  end
  pass(out)
end

--- See kernels/mend.cu.
---@param out cudalua.Array
---@param input cudalua.Array
---@param shape integer[]
local function mend_products(out, input, shape)
  local outer, count, inner = table.unpack(shape)
  local device, types = out.device, { out.dtype, input.dtype }
  local marks <close> = core.empty(device, outer * inner, named.uint8)
  core.fill(marks)
  local function launch(kernel, threads, size)
    builtin.launch("mend.cu", kernel .. "<%s, %s>", types, device, threads, out, input, marks, size, count, inner)
  end
  launch("check_products", parts_of(out.size, CHECKS), out.size)
  launch("redo_products", 32 * #marks, #marks)
end

--- Scans the middle axis of {outer, count, inner}.
---@param out cudalua.Array
---@param input cudalua.Array
---@param shape integer[]
---@param operation cudalua.ScanOperation
function gpu.scan(out, input, shape, operation)
  scan(out, input, shape, operation)
  if operation == "sum" or not operands.may_be_nan(out.dtype) then return end
  local one_thread_takes = shape[3] == 1 and ROW_SHARE or column_tile(shape)
  if shape[2] > one_thread_takes then mend_products(out, input, shape) end
end

--- How many elements each thread of a radix pass takes: as many as shared memory and registers allow.
---@param input cudalua.Array
---@param index? cudalua.DType
---@return integer
local function items_for(input, index)
  if input.size <= SMALL_SIZE then return 8 end
  if not index then return input.dtype.size == 8 and 20 or 32 end
  return 144 // (math.max(input.dtype.size, 4) + index.size)
end

--- Returns the state that the radix passes share, with each row's digits counted.
---@param input cudalua.Array
---@param count integer in each row
---@param tiles integer in all
---@param descending boolean
---@return cudalua.Array
local function count_digits(input, count, tiles, descending)
  local device, dtype, rows = input.device, input.dtype, input.size // count
  local state = core.empty(device, rows * (1 + dtype.size * (1 + DIGITS)) + tiles * DIGITS, named.uint64)
  local share = 2048 * math.min(parts_of(input.size, 1 << 20), 16)
  local threads = THREADS * rows * parts_of(count, share)
  core.fill(state)
  builtin.launch("sort.cu", "count_digits<%s>", { dtype }, device, threads, state, input, count, share, descending)
  return state
end

---@param out cudalua.Array
---@param input cudalua.Array
---@param count integer in each row
---@param options cudalua.SortOptions
local function radix_sort(out, input, count, options)
  local device, dtype = input.device, input.dtype
  local index = options.gives_indices and (count <= 1 << 32 and named.uint32 or named.uint64) or nil
  local items = items_for(input, index)
  local tiles = input.size // count * parts_of(count, THREADS * items)
  local state <close> = count_digits(input, count, tiles, options.descending)
  -- The last pass writes to `out`, the one before it to the odd arrays, and the one before that to the even ones.
  local function spare(of, passes) return of and dtype.size >= passes and core.empty(device, input.size, of) or nil end
  local odd <close> = spare(dtype, 2)
  local odd_origins <close> = spare(index, 2)
  local even <close> = spare(index and dtype, 3)
  local even_origins <close> = spare(index, 3)
  local name = string.format("move_digits<%%s, %s, %d>", index and "%s" or "cudalua::no_index", items)
  local values, indices = index and (even or null) or out, index and out or null
  local function pass(...)
    builtin.launch("sort.cu", name, { dtype, index }, device, THREADS * tiles, values, odd or null, ...)
  end
  for byte = 0, dtype.size - 1 do
    pass(even_origins or null, odd_origins or null, indices, input, state, count, byte, options.descending)
  end
end

---@param out cudalua.Array
---@param input cudalua.Array
---@param count integer in each row
---@param options cudalua.SortOptions
local function network_sort(out, input, count, options)
  local rows, shift = input.size // count, shift_for(count)
  local run = count <= THREADS * SHORT_RUN and input.size <= SMALL_SIZE and SHORT_RUN or LONG_RUN
  local name, threads = string.format("sort_short<%%s, %d>", run), THREADS * parts_of(rows, THREADS * run >> shift)
  local function launch(...) builtin.launch("sort_short.cu", name, { input.dtype }, out.device, threads, ...) end
  local values, indices = options.gives_indices and null or out, options.gives_indices and out or null
  launch(values, indices, input, rows, count, shift, options.descending)
end

---@param out cudalua.Array
---@param input cudalua.Array
---@param count integer in each row
---@param options cudalua.SortOptions
function gpu.sort(out, input, count, options)
  local sort = count <= THREADS * LONG_RUN and network_sort or radix_sort
  sort(out, input, count, options)
end

return gpu
