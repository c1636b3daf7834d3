-- Turns each row of scores into probabilities. A warp takes a row, and finds its largest value and its sum by shuffles.

local cuda, common = require "cudalua", require "pairs.common"

local source = [[
template <class Combine> __device__ float across_warp(float value, Combine combine) {
#pragma unroll
  for (int bits = 16; bits > 0; bits /= 2) value = combine(value, __shfl_xor_sync(0xffffffff, value, bits));
  return value;
}
__global__ void softmax(float *out, const float *scores, int rows, int columns) {
  int lane = threadIdx.x, y = blockIdx.x * blockDim.y + threadIdx.y;
  if (y >= rows) return;
  const float *row = scores + y * columns;
  float largest = row[0], sum = 0;
  for (int x = lane; x < columns; x += 32) largest = fmaxf(largest, row[x]);
  largest = across_warp(largest, [](float a, float b) { return fmaxf(a, b); });
  for (int x = lane; x < columns; x += 32) sum += expf(row[x] - largest);
  float scale = 1 / across_warp(sum, [](float a, float b) { return a + b; });
  for (int x = lane; x < columns; x += 32) out[y * columns + x] = expf(row[x] - largest) * scale;
}]]

local function across_warp(value, combine)
  for power = 4, 0, -1 do
    value = combine(value, cuda.shfl_xor_sync(0xffffffff, value, 1 << power))
  end
  return value
end

local function softmax(out, scores)
  local lane, y = cuda.threadIdx.x, (cuda.blockIdx.x - 1) * cuda.blockDim.y + cuda.threadIdx.y
  if y > #scores then return end
  local row = scores[y]
  local largest, sum = row[1], 0.0
  for x = lane, #row, 32 do
    largest = math.max(largest, row[x])
  end
  largest = across_warp(largest, math.max)
  for x = lane, #row, 32 do
    sum = sum + math.exp(row[x] - largest)
  end
  local scale = 1 / across_warp(sum, function(a, b) return a + b end)
  for x = lane, #row, 32 do
    out[y][x] = math.exp(row[x] - largest) * scale
  end
end

local function prepare(is_small)
  local rows, columns, warps = is_small and 10 or 80000, is_small and 100 or 1000, 8
  local scores = common.floats({ rows, columns }, -5, 5)
  return {
    launch = { common.blocks(rows, warps), { 32, warps } },
    outputs = common.zeros(scores.shape, "float32"),
    c = { scores, rows, columns },
    lua = { scores },
  }
end

return {
  source = source,
  lua = softmax,
  options = { float = "float32" },
  prepare = prepare,
  compare = common.within { relative = 1e-5 },
}
