-- Squares a matrix in 16 x 16 shared tiles, with one element for each thread.

local cuda, common = require "cudalua", require "pairs.common"

local source = [[
__global__ void product(float *c, const float *a, int n) {
  __shared__ float left[16][16], right[16][16];
  int tx = threadIdx.x, ty = threadIdx.y, x = blockIdx.x * 16 + tx, y = blockIdx.y * 16 + ty;
  float sum = 0;
  for (int base = 0; base < n; base += 16) {
    left[ty][tx] = a[y * n + base + tx], right[ty][tx] = a[(base + ty) * n + x];
    __syncthreads();
    for (int k = 0; k < 16; k++) sum += left[ty][k] * right[k][tx];
    __syncthreads();
  }
  c[y * n + x] = sum;
}]]

local function product(out, a, n)
  local left, right = cuda.shared_array({ 16, 16 }, "float32"), cuda.shared_array({ 16, 16 }, "float32")
  local tx, ty, sum, x, y = cuda.threadIdx.x, cuda.threadIdx.y, 0, cuda.grid(2)
  for base = 0, n - 1, 16 do
    left[ty][tx], right[ty][tx] = a[y][base + tx], a[base + ty][x]
    cuda.syncthreads()
    for k = 1, 16 do
      sum = sum + left[ty][k] * right[k][tx]
    end
    cuda.syncthreads()
  end
  out[y][x] = sum
end

local function prepare(is_small)
  local n = is_small and 48 or 4096
  local inputs = { common.floats { n, n }, n }
  return {
    launch = { { n // 16, n // 16 }, { 16, 16 } },
    outputs = common.zeros({ n, n }, "float32"),
    c = inputs,
    lua = inputs,
  }
end

return {
  source = source,
  lua = product,
  options = { float = "float32" },
  prepare = prepare,
  compare = common.within { relative = 2e-5 },
  has_peer = true,
}
