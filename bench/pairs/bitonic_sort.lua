-- Sorts each row of keys by a bitonic network in shared memory. A thread orders one pair at each step.

local cuda, common = require "cudalua", require "pairs.common"

local source = [[
constexpr int COUNT = 512, HALF = COUNT / 2;
__global__ void bitonic_sort(int *sorted, const int *keys) {
  __shared__ int held[COUNT];
  int t = threadIdx.x, start = blockIdx.x * COUNT;
  held[t] = keys[start + t], held[t + HALF] = keys[start + t + HALF];
  __syncthreads();
  for (int size = 2; size <= COUNT; size *= 2) {
    bool is_rising = (t & size / 2) == 0;
    for (int stride = size / 2; stride > 0; stride /= 2) {
      int i = 2 * t - (t & (stride - 1)), a = held[i], b = held[i + stride];
      if ((a > b) == is_rising) held[i] = b, held[i + stride] = a;
      __syncthreads();
    }
  }
  sorted[start + t] = held[t], sorted[start + t + HALF] = held[t + HALF];
}]]

local COUNT = 512
local HALF = COUNT // 2

local function bitonic_sort(sorted, keys)
  local held = cuda.shared_array(COUNT, "int32")
  local t, row = cuda.threadIdx.x, cuda.blockIdx.x
  held[t], held[t + HALF] = keys[row][t], keys[row][t + HALF]
  cuda.syncthreads()
  local size = 2
  while size <= COUNT do
    local stride = size // 2
    local is_rising = (t - 1) & stride == 0
    while stride > 0 do
      local i = 2 * t - 1 - ((t - 1) & (stride - 1))
      local a, b = held[i], held[i + stride]
      if (a > b) == is_rising then held[i], held[i + stride] = b, a end
      cuda.syncthreads()
      stride = stride // 2
    end
    size = size * 2
  end
  sorted[row][t], sorted[row][t + HALF] = held[t], held[t + HALF]
end

local function prepare(is_small)
  local rows = is_small and 3 or 65536
  local inputs = { common.integers({ rows, COUNT }, 0, 1000000000) }
  return { launch = { rows, HALF }, outputs = common.zeros({ rows, COUNT }, "int32"), c = inputs, lua = inputs }
end

return { source = source, lua = bitonic_sort, prepare = prepare, compare = common.exact }
