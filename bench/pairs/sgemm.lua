-- Multiplies matrices in 128 x 128 tiles, with 8 x 8 elements in each thread's registers.

local cuda, common = require "cudalua", require "pairs.common"

local source = [[
constexpr int TILE = 128, DEPTH = 8, PART = 8, SIDE = TILE / PART;
__global__ void sgemm(float *c, const float *a, const float *b, int n, int inner) {
  __shared__ float left[DEPTH][TILE], right[DEPTH][TILE];
  int tx = threadIdx.x, ty = threadIdx.y, id = ty * SIDE + tx, top = blockIdx.y * TILE, start = blockIdx.x * TILE;
  float sums[PART][PART] = {}, column[PART], row[PART];
  for (int base = 0; base < inner; base += DEPTH) {
#pragma unroll
    for (int pass = 0; pass < TILE * DEPTH; pass += SIDE * SIDE) {
      int at = pass + id;
      left[at % DEPTH][at / DEPTH] = a[(top + at / DEPTH) * inner + base + at % DEPTH];
      right[at / TILE][at % TILE] = b[(base + at / TILE) * n + start + at % TILE];
    }
    __syncthreads();
#pragma unroll
    for (int k = 0; k < DEPTH; k++) {
#pragma unroll
      for (int i = 0; i < PART; i++) column[i] = left[k][ty * PART + i], row[i] = right[k][tx * PART + i];
#pragma unroll
      for (int i = 0; i < PART; i++)
#pragma unroll
        for (int j = 0; j < PART; j++) sums[i][j] += column[i] * row[j];
    }
    __syncthreads();
  }
#pragma unroll
  for (int i = 0; i < PART; i++)
#pragma unroll
    for (int j = 0; j < PART; j++) c[(top + ty * PART + i) * n + start + tx * PART + j] = sums[i][j];
}]]

local TILE, DEPTH, PART = 128, 8, 8
local SIDE = TILE // PART

local function sgemm(c, a, b)
  local left, right = cuda.shared_array({ DEPTH, TILE }, "float32"), cuda.shared_array({ DEPTH, TILE }, "float32")
  local tx, ty = cuda.threadIdx.x - 1, cuda.threadIdx.y - 1
  local id, top, start = ty * SIDE + tx, (cuda.blockIdx.y - 1) * TILE, (cuda.blockIdx.x - 1) * TILE
  local sums = cuda.local_array({ PART, PART }, "float32")
  local column, row = cuda.local_array(PART, "float32"), cuda.local_array(PART, "float32")
  sums:fill(0)
  for base = 0, #b - 1, DEPTH do
    for pass = 0, TILE * DEPTH - 1, SIDE * SIDE do
      local at = pass + id
      left[at % DEPTH + 1][at // DEPTH + 1] = a[top + at // DEPTH + 1][base + at % DEPTH + 1]
      right[at // TILE + 1][at % TILE + 1] = b[base + at // TILE + 1][start + at % TILE + 1]
    end
    cuda.syncthreads()
    for k = 1, DEPTH do
      for i = 1, PART do
        column[i], row[i] = left[k][ty * PART + i], right[k][tx * PART + i]
      end
      for i = 1, PART do
        for j = 1, PART do
          sums[i][j] = sums[i][j] + column[i] * row[j]
        end
      end
    end
    cuda.syncthreads()
  end
  for i = 1, PART do
    for j = 1, PART do
      c[top + ty * PART + i][start + tx * PART + j] = sums[i][j]
    end
  end
end

local function prepare(is_small)
  local n, inner = is_small and 256 or 4096, is_small and 24 or 1024
  local a, b = common.floats { n, inner }, common.floats { inner, n }
  return {
    launch = { { n // TILE, n // TILE }, { SIDE, SIDE } },
    outputs = common.zeros({ n, n }, "float32"),
    c = { a, b, n, inner },
    lua = { a, b },
  }
end

return {
  source = source,
  lua = sgemm,
  options = { float = "float32" },
  prepare = prepare,
  compare = common.within { relative = 2e-5 },
}
