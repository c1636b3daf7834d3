--- Chooses and launches a built-in kernel for a matrix product that is not empty; see kernels/products.cuh.

local core = require "cudalua.core"
local builtin = require "cudalua.toolchain.builtin"
local copy = require "cudalua.arrays.copy"
local dtypes = require "cudalua.base.dtypes"
local operands = require "cudalua.ops.operands"

local kernels = {}

--- How many parts of a size it takes to cover an amount.
---@param amount integer
---@param size integer
---@return integer
local function parts(amount, size) return (amount + size - 1) // size end

--- Integers of any sign wrap alike as unsigned ones. Booleans are counted, and their count must not wrap.
---@param product cudalua.Product
---@return cudalua.DType
local function accumulator(product)
  local sum = operands.summing(product.dtype)
  if not operands.is_integer(sum) then return sum end
  local is_wide = product.dtype.size == 8 or product.dtype == dtypes.named.bool and product.depth >= 1 << 32
  return is_wide and dtypes.named.uint64 or dtypes.named.uint32
end

--- Has `launch` make the product in pieces of `length` terms, and adds those up.
---@param product cudalua.Product
---@param length integer
---@param launch fun(pieces: cudalua.Array, types: cudalua.DType[])
local function in_pieces(product, length, launch)
  local sum = accumulator(product)
  local shape = { parts(product.depth, length), product.count, product.rows, product.columns }
  local pieces <close> = shape[1] == 1 and product.out:reshape(shape) or core.empty(product.device, shape, sum)
  launch(pieces, { product.dtype, sum, pieces.dtype })
  if shape[1] == 1 then return end
  local total <close> = require("cudalua.ops.reduce").sum(pieces, 1)
  copy.assign(product.out, total)
end

--- How much of the depth a piece takes, so that `jobs` become about `wanted`. It is a multiple of `least`.
--- The count of cores plays no part, so that it does not change how a sum is rounded.
---@param depth integer
---@param jobs integer
---@param wanted integer
---@param least integer
---@return integer
local function piece_length(depth, jobs, wanted, least)
  return parts(parts(depth, math.max(wanted // jobs, 1)), least) * least
end

--- A GPU

--- The threads, and the tiles, that fill a large GPU. Sums of up to SHORT_SUM terms are not worth a second launch.
local GPU_THREADS, GPU_TILES, SHORT_SUM = 1 << 18, 128, 1024
--- A block of `tiled_products` is a square of threads with this side. It gains nothing on THIN rows or columns.
local SIDE, THIN = 16, 4

--- Does the larger operand's memory run along the depth?
---@param product cudalua.Product
---@return boolean
local function runs_deep(product)
  local is_wide = product.columns > product.rows
  local _, down, along = table.unpack((is_wide and product.y or product.x).strides)
  if is_wide then return math.abs(down) <= math.abs(along) end
  return math.abs(along) <= math.abs(down)
end

---@param product cudalua.Product
local function thin_on_gpu(product)
  local depth, results, lane_bits = product.depth, product.rows * product.columns, 0
  local is_shared = results < 32 or runs_deep(product)
  -- Up to a warp shares a result, while each thread has at least eight terms.
  while is_shared and lane_bits < 5 and 16 << lane_bits <= depth do
    lane_bits = lane_bits + 1
  end
  local length = piece_length(depth, product.count * results << lane_bits, GPU_THREADS, 64 << lane_bits)
  if depth <= SHORT_SUM // 4 << lane_bits then length = depth end
  in_pieces(product, length, function(pieces, types)
    local name, threads = "thin_products<%s, %s, %s>", pieces.size << lane_bits
    builtin.launch("matmul.cu", name, types, product.device, threads, pieces, product.x, product.y, length, lane_bits)
  end)
end

--- The fewest results for each thread along one side, up to `most`, with which a tile covers the extent.
---@param extent integer
---@param most integer
---@return integer
local function fitted(extent, most)
  while most > 1 and extent <= SIDE * most // 2 do
    most = most // 2
  end
  return most
end

--- How many results a thread takes down and across, and the tiles that makes. More are faster, while there are
--- registers for the sums, and work for the whole GPU.
---@param product cudalua.Product
---@return integer down, integer across, integer tiles
local function choose_tile(product)
  local most = accumulator(product) == dtypes.named.uint32 and 8 or 4
  while true do
    local down, across = fitted(product.rows, most), fitted(product.columns, most)
    local tiles = product.count * parts(product.rows, SIDE * down) * parts(product.columns, SIDE * across)
    local pieces = most < 8 and parts(product.depth, SHORT_SUM) or 1
    if most == 2 or tiles * pieces >= GPU_TILES then return down, across, tiles end
    most = most // 2
  end
end

---@param product cudalua.Product
function kernels.cuda(product)
  local rows, depth, columns = product.rows, product.depth, product.columns
  local is_tiny = rows * columns <= 64 and depth <= 64
  if is_tiny or math.min(rows, columns) <= THIN then return thin_on_gpu(product) end
  local down, across, tiles = choose_tile(product)
  local is_whole = depth <= SHORT_SUM or tiles >= GPU_TILES
  local length = is_whole and depth or piece_length(depth, tiles, 4 * GPU_TILES, SHORT_SUM // 4)
  local name = string.format("tiled_products<%%s, %%s, %%s, %d, %d>", down, across)
  in_pieces(product, length, function(pieces, types)
    local threads = SIDE * SIDE * tiles * #pieces
    builtin.launch("matmul.cu", name, types, product.device, threads, pieces, product.x, product.y, length)
  end)
end

--- The CPU device

--- Enough jobs for many cores, the terms that are worth a block, and the least depth that is worth a piece.
local CPU_JOBS, TERMS_PER_BLOCK, LEAST_PIECE = 64, 1 << 17, 2048
--- The sizes that each kernel of kernels/cpu/matmul.cu is compiled for.
local TILE_HEIGHT, TILE_WIDTH, ROW_WIDTH = 128, 128, 1024
local SMALL_WIDTH, SMALL_DEPTH, SMALL_HEIGHT = 16, 32, 1024

--- Launches a kernel whose work is in jobs, of `results` each.
---@param product cudalua.Product
---@param name string
---@param jobs integer for one piece
---@param results integer
---@param is_turned? boolean the kernel is given the transposed product
local function loop(product, name, jobs, results, is_turned)
  local x, y, depth = product.x, product.y, product.depth
  if is_turned then
    x, y = y:transpose(1, 3, 2), x:transpose(1, 3, 2)
  end
  local length = piece_length(depth, jobs, CPU_JOBS, math.max(parts(8 * TERMS_PER_BLOCK, results), LEAST_PIECE))
  local share = parts(TERMS_PER_BLOCK, results * math.min(length, depth))
  in_pieces(product, length, function(pieces, types)
    local target, blocks = is_turned and pieces:transpose(1, 2, 4, 3) or pieces, parts(jobs * #pieces, share)
    builtin.loop("cpu/matmul.cu", name, types, product.device, blocks, target, x, y, length, share)
  end)
end

---@param product cudalua.Product
local function small_on_cpu(product)
  local height, width = product.rows, product.columns
  local is_turned = width > SMALL_WIDTH
  if is_turned then
    height, width = width, height
  end
  local name = string.format("small_products<%%s, %%s, %%s, %d, %d, %d>", width, SMALL_DEPTH, SMALL_HEIGHT)
  loop(product, name, product.count * parts(height, SMALL_HEIGHT), math.min(height, SMALL_HEIGHT) * width, is_turned)
end

---@param product cudalua.Product
local function blocked_on_cpu(product)
  local width = dtypes.facts[product.dtype].kind == "complex" and TILE_WIDTH // 2 or TILE_WIDTH
  local name = string.format("blocked_products<%%s, %%s, %%s, %d, %d>", TILE_HEIGHT, width)
  local tiles = product.count * parts(product.rows, TILE_HEIGHT) * parts(product.columns, width)
  loop(product, name, tiles, math.min(product.rows, TILE_HEIGHT) * math.min(product.columns, width))
end

---@param product cudalua.Product
function kernels.cpu(product)
  local few, many = math.min(product.rows, product.columns), math.max(product.rows, product.columns)
  if few <= SMALL_WIDTH and product.depth <= SMALL_DEPTH then return small_on_cpu(product) end
  local is_tall = product.rows > product.columns
  if few <= 2 and many > 4 and (is_tall and product.x.strides[2] or product.y.strides[3]) == 1 then
    local name = string.format("row_products<%%s, %%s, %%s, %d>", ROW_WIDTH)
    return loop(product, name, product.count * few * parts(many, ROW_WIDTH), math.min(many, ROW_WIDTH), is_tall)
  end
  if few == 1 or many <= 2 then return loop(product, "dot_products<%s, %s, %s>", product.out.size, 1) end
  blocked_on_cpu(product)
end

return kernels
