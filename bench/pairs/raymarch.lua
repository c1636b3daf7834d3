-- Marches rays to a floor with endless rows of balls and rings. A ray that grazes one may hit or miss by a rounding.

local cuda, common = require "cudalua", require "pairs.common"

local source = [[
__device__ float tile(float x, float period) { return x - period * floorf(x / period) - period / 2; }
__device__ float scene(float x, float y, float z) {
  x = tile(x, 3), z = tile(z, 3);
  float ball = sqrtf(x * x + y * y + z * z) - 0.6f, out = sqrtf(x * x + z * z) - 1;
  float ring = sqrtf(out * out + y * y) - 0.1f;
  return fminf(fminf(ball, ring), y + 1);
}
__global__ void raymarch(float *depths, int height, int width) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= width || y >= height) return;
  float u = (x + 0.5f - 0.5f * width) / height, v = 0.2f - (y + 0.5f) / height;
  float dz = rsqrtf(u * u + v * v + 1), dx = u * dz, dy = v * dz, depth = 0;
  for (int step = 0; step < 96; step++) {
    float gap = scene(0.3f + depth * dx, 2 + depth * dy, depth * dz);
    if (gap < 0.001f || depth > 50) break;
    depth += gap;
  }
  depths[y * width + x] = depth;
}]]

local function tile(x, period) return x % period - period / 2 end

local function scene(x, y, z)
  x, z = tile(x, 3), tile(z, 3)
  local ball = math.sqrt(x ^ 2 + y ^ 2 + z ^ 2) - 0.6
  local ring = math.sqrt((math.sqrt(x ^ 2 + z ^ 2) - 1) ^ 2 + y ^ 2) - 0.1
  return math.min(ball, ring, y + 1)
end

local function raymarch(depths)
  local x, y = cuda.grid(2)
  local height, width = depths.shape[1], depths.shape[2]
  if x > width or y > height then return end
  local u, v = (x - 0.5 - 0.5 * width) / height, 0.2 - (y - 0.5) / height
  local dz = cuda.math.rsqrt(u ^ 2 + v ^ 2 + 1)
  local dx, dy, depth = u * dz, v * dz, 0.0
  for _ = 1, 96 do
    local gap = scene(0.3 + depth * dx, 2 + depth * dy, depth * dz)
    if gap < 0.001 or depth > 50 then break end
    depth = depth + gap
  end
  depths[y][x] = depth
end

local function prepare(is_small)
  local height, width = is_small and 54 or 2160, is_small and 96 or 3840
  return {
    launch = common.plane(height, width),
    outputs = common.zeros({ height, width }, "float32"),
    c = { height, width },
    lua = {},
  }
end

return {
  source = source,
  lua = raymarch,
  options = { float = "float32" },
  prepare = prepare,
  compare = common.within { relative = 1e-3, outliers = 1e-3 },
}
