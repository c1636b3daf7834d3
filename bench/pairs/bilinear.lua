-- Turns and enlarges an image by bilinear sampling. The tolerance covers the rounding of coordinates in the thousands.

local cuda, common = require "cudalua", require "pairs.common"

local source = [[
__device__ float mix(float a, float b, float share) { return a + share * (b - a); }
__device__ float sample(const float *image, int n, float u, float v) {
  u = fminf(fmaxf(u, 0.0f), n - 1.0f), v = fminf(fmaxf(v, 0.0f), n - 1.0f);
  int x0 = (int)floorf(u), y0 = (int)floorf(v), x1 = min(x0 + 1, n - 1), y1 = min(y0 + 1, n - 1);
  float upper = mix(image[y0 * n + x0], image[y0 * n + x1], u - x0);
  float lower = mix(image[y1 * n + x0], image[y1 * n + x1], u - x0);
  return mix(upper, lower, v - y0);
}
__global__ void bilinear(float *out, const float *image, float cosine, float sine, int side, int n) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= side || y >= side) return;
  float dx = x - 0.5f * (side - 1), dy = y - 0.5f * (side - 1), middle = 0.5f * (n - 1);
  out[y * side + x] = sample(image, n, middle + cosine * dx - sine * dy, middle + sine * dx + cosine * dy);
}]]

local function mix(a, b, share) return a + share * (b - a) end

local function sample(image, u, v)
  local n = #image
  u, v = cuda.math.clamp(u, 1, n), cuda.math.clamp(v, 1, n)
  local x0, y0 = math.floor(u), math.floor(v)
  local x1, y1 = math.min(x0 + 1, n), math.min(y0 + 1, n)
  local upper = mix(image[y0][x0], image[y0][x1], u - x0)
  local lower = mix(image[y1][x0], image[y1][x1], u - x0)
  return mix(upper, lower, v - y0)
end

local function bilinear(out, image, cosine, sine)
  local x, y = cuda.grid(2)
  local side = #out
  if x > side or y > side then return end
  local dx, dy, middle = x - (side + 1) / 2, y - (side + 1) / 2, (#image + 1) / 2
  out[y][x] = sample(image, middle + cosine * dx - sine * dy, middle + sine * dx + cosine * dy)
end

local function prepare(is_small)
  local side, n = is_small and 50 or 10000, is_small and 20 or 4000
  local image, cosine, sine = common.floats { n, n }, n / side * math.cos(0.3), n / side * math.sin(0.3)
  return {
    launch = common.plane(side, side),
    outputs = common.zeros({ side, side }, "float32"),
    c = { image, cosine, sine, side, n },
    lua = { image, cosine, sine },
  }
end

return {
  source = source,
  lua = bilinear,
  options = { float = "float32" },
  prepare = prepare,
  compare = common.within { absolute = 2e-3 },
}
