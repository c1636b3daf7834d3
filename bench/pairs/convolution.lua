-- Filters an image with a square of weights whose size is known only at run time. The edge pixels repeat.

local cuda, common = require "cudalua", require "pairs.common"

local source = [[
__global__ void convolution(float *out, const float *image, const float *weights, int height, int width, int size) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y, radius = size / 2;
  if (x >= width || y >= height) return;
  float sum = 0;
  for (int dy = -radius; dy <= radius; dy++) {
    int row = min(max(y + dy, 0), height - 1);
    for (int dx = -radius; dx <= radius; dx++) {
      int column = min(max(x + dx, 0), width - 1);
      sum += image[row * width + column] * weights[(dy + radius) * size + dx + radius];
    }
  }
  out[y * width + x] = sum;
}]]

local function clamp(value, low, high) return math.min(math.max(value, low), high) end

local function convolution(out, image, weights)
  local x, y = cuda.grid(2)
  local height, width, radius = image.shape[1], image.shape[2], #weights // 2
  if x > width or y > height then return end
  local sum = 0.0
  for dy = -radius, radius do
    local row = clamp(y + dy, 1, height)
    for dx = -radius, radius do
      sum = sum + image[row][clamp(x + dx, 1, width)] * weights[dy + radius + 1][dx + radius + 1]
    end
  end
  out[y][x] = sum
end

local function prepare(is_small)
  local height, width, size = is_small and 30 or 3000, is_small and 50 or 4096, 9
  local image, weights = common.floats { height, width }, common.floats { size, size }
  return {
    launch = common.plane(height, width),
    outputs = common.zeros({ height, width }, "float32"),
    c = { image, weights, height, width, size },
    lua = { image, weights },
  }
end

return {
  source = source,
  lua = convolution,
  options = { float = "float32" },
  prepare = prepare,
  compare = common.within { relative = 1e-5 },
}
