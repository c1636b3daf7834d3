-- Adds two scaled products of a dense matrix and a vector. A warp takes a row of both matrices.

local cuda, common = require "cudalua", require "pairs.common"

local source = [[
__global__ void gesummv(float *y, const float *a, const float *b, const float *x, float alpha, float beta, int n) {
  int lane = threadIdx.x, row = blockIdx.x * blockDim.y + threadIdx.y;
  if (row >= n) return;
  float ax = 0, bx = 0;
  for (int j = lane; j < n; j += 32) {
    ax += a[row * n + j] * x[j];
    bx += b[row * n + j] * x[j];
  }
  float sum = alpha * ax + beta * bx;
  for (int distance = 16; distance > 0; distance /= 2) sum += __shfl_down_sync(0xffffffff, sum, distance);
  if (lane == 0) y[row] = sum;
}]]

local function gesummv(y, a, b, x, alpha, beta)
  local lane, row = cuda.threadIdx.x, (cuda.blockIdx.x - 1) * cuda.blockDim.y + cuda.threadIdx.y
  if row > #y then return end
  local ax, bx = 0.0, 0.0
  for j = lane, #x, 32 do
    ax = ax + a[row][j] * x[j]
    bx = bx + b[row][j] * x[j]
  end
  local sum = cuda.warp_reduce(alpha * ax + beta * bx, function(p, q) return p + q end)
  if lane == 1 then y[row] = sum end
end

local function prepare(is_small)
  local n, warps = is_small and 70 or 12000, 8
  local a, b, x = common.floats { n, n }, common.floats { n, n }, common.floats(n)
  return {
    launch = { common.blocks(n, warps), { 32, warps } },
    outputs = common.zeros(n, "float32"),
    c = { a, b, x, 1.5, 1.2, n },
    lua = { a, b, x, 1.5, 1.2 },
  }
end

return {
  source = source,
  lua = gesummv,
  options = { float = "float32" },
  prepare = prepare,
  compare = common.within { relative = 1e-5 },
}
