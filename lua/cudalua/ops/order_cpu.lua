--- The CPU device's scans and sorts, of contiguous arrays that are not empty. The sizes here are those of scan.cu,
--- sort_short.cu and sort.cu in kernels/cpu.

local core = require "cudalua.core"
local builtin = require "cudalua.toolchain.builtin"
local dtypes = require "cudalua.base.dtypes"

local named, null = dtypes.named, core.null
local ROW_TILE, COLUMN_TILE, STRIP = 1024, 256, 1024
local BUCKETS, MAP_BYTES, MAP, COUNT, PLACE, DEAL, SORT = 256, 32 + (1 << 16), 0, 1, 2, 3, 4
--- Rows beyond this length are dealt into buckets.
local LONGEST_CACHED = 1 << 17
--- Fewer elements than this do not repay waking another core.
local LEAST_SHARE = 1 << 15

local cpu = {}

--- A few blocks for each core, so that a slow one holds little up.
---@param array cudalua.Array
---@param jobs integer
---@return integer
local function blocks_for(array, jobs)
  local blocks = math.min(jobs, array.size // LEAST_SHARE)
  return blocks <= 1 and 1 or math.min(blocks, 4 * array.device.attributes.multiprocessor_count)
end

--- How much of the axis one job scans. Cutting it costs a second pass, and buys more jobs and more accurate sums.
---@param dtype cudalua.DType
---@param shape integer[]
---@param operation cudalua.ScanOperation
---@return integer
local function tile_for(dtype, shape, operation)
  local outer, count, inner = table.unpack(shape)
  local kind = dtypes.facts[dtype].kind
  local is_exact = kind == "signed" or kind == "unsigned"
  -- A tile's product of floats could overflow where the running one does not.
  local is_cut = operation == "sum"
  if is_exact then is_cut = outer * inner < 64 end
  local tile = inner == 1 and ROW_TILE or COLUMN_TILE
  return is_cut and count > 4 * ROW_TILE and tile or count
end

--- Scans the middle axis of {outer, count, inner}.
---@param out cudalua.Array
---@param input cudalua.Array
---@param shape integer[]
---@param operation cudalua.ScanOperation
function cpu.scan(out, input, shape, operation)
  local outer, count, inner = table.unpack(shape)
  local tile = tile_for(out.dtype, shape, operation)
  local tiles = (count + tile - 1) // tile
  local blocks = blocks_for(out, outer * tiles * ((inner + STRIP - 1) // STRIP))
  local name, types = string.format("scan_tiles<cudalua::running_%s, %%s, %%s>", operation), { out.dtype, input.dtype }
  local totals <close> = tiles > 1 and core.empty(out.device, outer * tiles * inner, out.dtype) or nil
  local function pass(to)
    builtin.loop("cpu/scan.cu", name, types, out.device, blocks, to, totals or null, input, outer, count, inner, tile)
  end
  if totals then
    pass(null)
    cpu.scan(totals, totals, { outer, tiles, inner }, operation)
  end
  pass(out)
end

--- Returns a function that launches a kernel of sort.cu, and the bytes in one of the items that it sorts.
---@param kernel string
---@param input cudalua.Array
---@param count integer in each row
---@param options cudalua.SortOptions
---@return fun(blocks: integer, ...: any)
---@return integer
local function radix_kernel(kernel, input, count, options)
  local index = options.gives_indices and (count <= 1 << 32 and named.uint32 or named.uint64) or nil
  local name, types = kernel .. (index and "<%s, %s>" or "<%s, cudalua::no_index>"), { input.dtype, index }
  local function launch(blocks, ...) builtin.loop("cpu/sort.cu", name, types, input.device, blocks, ...) end
  return launch, index and 2 * math.max(input.dtype.size, index.size) or input.dtype.size
end

---@param out cudalua.Array
---@param input cudalua.Array
---@param count integer in each row
---@param options cudalua.SortOptions
local function sort_long(out, input, count, options)
  local device, rows = input.device, input.size // count
  local launch, item_size = radix_kernel("sort_long", input, count, options)
  local parts = (blocks_for(input, input.size) + rows - 1) // rows
  local dealt <close> = core.empty(device, input.size * item_size, named.uint8)
  local spare <close> = item_size == out.dtype.size and out:view() or core.empty(device, dealt.size, named.uint8)
  local maps <close> = core.empty(device, rows * MAP_BYTES, named.uint8)
  local places <close> = core.empty(device, rows * parts * BUCKETS, named.int64)
  local blocks = { [MAP] = 1, [COUNT] = parts, [PLACE] = 1, [DEAL] = parts, [SORT] = BUCKETS }
  for step = MAP, SORT do
    launch(rows * blocks[step], out, input, dealt, spare, maps, places, rows, count, parts, step, options.descending)
  end
end

---@param out cudalua.Array
---@param input cudalua.Array
---@param count integer in each row
---@param options cudalua.SortOptions
function cpu.sort(out, input, count, options)
  if count > LONGEST_CACHED then return sort_long(out, input, count, options) end
  local device, dtype, rows = input.device, input.dtype, input.size // count
  local blocks = blocks_for(input, rows)
  -- The wider a network's lanes, the sooner radix passes overtake it.
  local lane_bytes = math.max(dtype.size, 4) * (options.gives_indices and 2 or 1)
  if count <= 4096 // lane_bytes then
    local name = string.format("sort_bundles<%%s, %s>", options.gives_indices)
    local descending = options.descending
    return builtin.loop("cpu/sort_short.cu", name, { dtype }, device, blocks, out, input, rows, count, descending)
  end
  local launch, item_size = radix_kernel("sort_rows", input, count, options)
  local scratch <close> = core.empty(device, blocks * 2 * count * item_size, named.uint8)
  launch(blocks, out, input, scratch, rows, count, options.descending)
end

return cpu
