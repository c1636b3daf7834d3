-- Transposes a matrix through padded 32 x 32 shared tiles, with four elements for each thread.

local cuda, common = require "cudalua", require "pairs.common"

local source = [[
constexpr int TILE = 32, ROWS = 8;
__global__ void transpose(float *out, const float *in, int height, int width) {
  __shared__ float tile[TILE][TILE + 1];
  int tx = threadIdx.x, ty = threadIdx.y, left = blockIdx.x * TILE, top = blockIdx.y * TILE;
#pragma unroll
  for (int j = 0; j < TILE; j += ROWS) {
    int x = left + tx, y = top + ty + j;
    if (x < width && y < height) tile[ty + j][tx] = in[y * width + x];
  }
  __syncthreads();
#pragma unroll
  for (int j = 0; j < TILE; j += ROWS) {
    int x = left + ty + j, y = top + tx;
    if (x < width && y < height) out[x * height + y] = tile[tx][ty + j];
  }
}]]

local TILE, ROWS = 32, 8

local function transpose(out, input)
  local tile = cuda.shared_array({ TILE, TILE + 1 }, "float32")
  local height, width = input.shape[1], input.shape[2]
  local tx, ty = cuda.threadIdx.x, cuda.threadIdx.y
  local left, top = (cuda.blockIdx.x - 1) * TILE, (cuda.blockIdx.y - 1) * TILE
  for j = 0, TILE - 1, ROWS do
    local x, y = left + tx, top + ty + j
    if x <= width and y <= height then tile[ty + j][tx] = input[y][x] end
  end
  cuda.syncthreads()
  for j = 0, TILE - 1, ROWS do
    local x, y = left + ty + j, top + tx
    if x <= width and y <= height then out[x][y] = tile[tx][ty + j] end
  end
end

local function prepare(is_small)
  local height, width = is_small and 50 or 10000, is_small and 70 or 12000
  local input = common.floats { height, width }
  return {
    launch = { { common.blocks(width, TILE), common.blocks(height, TILE) }, { TILE, ROWS } },
    outputs = common.zeros({ width, height }, "float32"),
    c = { input, height, width },
    lua = { input },
  }
end

return {
  source = source,
  lua = transpose,
  options = { float = "float32" },
  prepare = prepare,
  compare = common.within {},
}
