-- Sums each block's values and their squares, by a tree in two halves of dynamic shared memory.

local cuda, common = require "cudalua", require "pairs.common"

local source = [[
__global__ void reduction(float *totals, const float *values, int count) {
  extern __shared__ float shared[];
  int n = blockDim.x, t = threadIdx.x, i = blockIdx.x * n + t;
  float *sums = shared, *squares = shared + n, value = i < count ? values[i] : 0;
  sums[t] = value, squares[t] = value * value;
  __syncthreads();
  for (int half = n / 2; half > 0; half /= 2) {
    if (t < half) sums[t] += sums[t + half], squares[t] += squares[t + half];
    __syncthreads();
  }
  if (t == 0) totals[2 * blockIdx.x] = sums[0], totals[2 * blockIdx.x + 1] = squares[0];
}]]

local function reduction(totals, values)
  local shared = cuda.dynamic_shared_array "float32"
  local n, t, i = cuda.blockDim.x, cuda.threadIdx.x, cuda.grid(1)
  local sums, squares = shared:slice(1, n), shared:slice(n + 1, 2 * n)
  local value = i <= #values and values[i] or 0
  sums[t], squares[t] = value, value * value
  cuda.syncthreads()
  local half = n // 2
  while half > 0 do
    if t <= half then sums[t], squares[t] = sums[t] + sums[t + half], squares[t] + squares[t + half] end
    cuda.syncthreads()
    half = half // 2
  end
  if t == 1 then totals[cuda.blockIdx.x][1], totals[cuda.blockIdx.x][2] = sums[1], squares[1] end
end

local function prepare(is_small)
  local count, threads = is_small and 1000 or 1 << 26, 256
  local values, blocks = common.floats(count), common.blocks(count, threads)
  return {
    launch = { blocks, threads, shared = 2 * threads * cuda.float32.size },
    outputs = common.zeros({ blocks, 2 }, "float32"),
    c = { values, count },
    lua = { values },
  }
end

return {
  source = source,
  lua = reduction,
  options = { float = "float32" },
  prepare = prepare,
  compare = common.within { relative = 1e-5 },
}
