-- Takes the median of the 5 x 5 pixels around each, by sorting the lower half of them. Pixels at the edges repeat.

local cuda, common = require "cudalua", require "pairs.common"

local source = [[
constexpr int RADIUS = 2, SIDE = 2 * RADIUS + 1, COUNT = SIDE * SIDE, MIDDLE = COUNT / 2;
__global__ void median_filter(int *out, const int *image, int height, int width) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= width || y >= height) return;
  int window[COUNT], filled = 0;
#pragma unroll
  for (int dy = -RADIUS; dy <= RADIUS; dy++) {
    const int *row = image + min(max(y + dy, 0), height - 1) * width;
#pragma unroll
    for (int dx = -RADIUS; dx <= RADIUS; dx++) window[filled++] = row[min(max(x + dx, 0), width - 1)];
  }
#pragma unroll
  for (int i = 0; i <= MIDDLE; i++)
#pragma unroll
    for (int j = i + 1; j < COUNT; j++) {
      int a = window[i], b = window[j];
      window[i] = min(a, b), window[j] = max(a, b);
    }
  out[y * width + x] = window[MIDDLE];
}]]

local RADIUS = 2
local SIDE = 2 * RADIUS + 1
local COUNT = SIDE * SIDE
local MIDDLE = COUNT // 2 + 1

local function median_filter(out, image)
  local x, y = cuda.grid(2)
  local height, width = image.shape[1], image.shape[2]
  if x > width or y > height then return end
  local window, filled = cuda.local_array(COUNT, "int32"), 0
  for dy = -RADIUS, RADIUS do
    local row = image[cuda.math.clamp(y + dy, 1, height)]
    for dx = -RADIUS, RADIUS do
      filled = filled + 1
      window[filled] = row[cuda.math.clamp(x + dx, 1, width)]
    end
  end
  for i = 1, MIDDLE do
    for j = i + 1, COUNT do
      local a, b = window[i], window[j]
      window[i], window[j] = math.min(a, b), math.max(a, b)
    end
  end
  out[y][x] = window[MIDDLE]
end

local function prepare(is_small)
  local height, width = is_small and 20 or 4000, is_small and 50 or 6000
  local image = common.integers({ height, width }, 0, 65535)
  return {
    launch = common.plane(height, width),
    outputs = common.zeros(image.shape, "int32"),
    c = { image, height, width },
    lua = { image },
  }
end

return { source = source, lua = median_filter, prepare = prepare, compare = common.exact }
