-- The first half of a step that removes speckle from an ultrasound image: each pixel's four slopes and its diffusivity.

local cuda, common = require "cudalua", require "pairs.common"

local source = [[
__global__ void srad(float *diffusivity, float *north, float *south, float *west, float *east, const float *image,
                     float speckle, int height, int width) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= width || y >= height) return;
  int i = y * width + x;
  float here = image[i];
  float n = image[max(y - 1, 0) * width + x] - here, s = image[min(y + 1, height - 1) * width + x] - here;
  float w = image[y * width + max(x - 1, 0)] - here, e = image[y * width + min(x + 1, width - 1)] - here;
  float gradient = (n * n + s * s + w * w + e * e) / (here * here), laplacian = (n + s + w + e) / here;
  float mean = 1 + 0.25f * laplacian;
  float variation = (0.5f * gradient - laplacian * laplacian / 16) / (mean * mean);
  float c = 1 / (1 + (variation - speckle) / (speckle * (1 + speckle)));
  diffusivity[i] = fminf(fmaxf(c, 0.0f), 1.0f);
  north[i] = n, south[i] = s, west[i] = w, east[i] = e;
}]]

local function srad(diffusivity, north, south, west, east, image, speckle)
  local x, y = cuda.grid(2)
  local height, width = image.shape[1], image.shape[2]
  if x > width or y > height then return end
  local here = image[y][x]
  local n, s = image[math.max(y - 1, 1)][x] - here, image[math.min(y + 1, height)][x] - here
  local w, e = image[y][math.max(x - 1, 1)] - here, image[y][math.min(x + 1, width)] - here
  local gradient, laplacian = (n ^ 2 + s ^ 2 + w ^ 2 + e ^ 2) / here ^ 2, (n + s + w + e) / here
  local mean = 1 + 0.25 * laplacian
  local variation = (0.5 * gradient - laplacian ^ 2 / 16) / mean ^ 2
  local c = 1 / (1 + (variation - speckle) / (speckle * (1 + speckle)))
  diffusivity[y][x] = cuda.math.clamp(c, 0.0, 1.0)
  north[y][x], south[y][x], west[y][x], east[y][x] = n, s, w, e
end

local function prepare(is_small)
  local height, width = is_small and 20 or 6000, is_small and 50 or 6400
  local image = common.floats({ height, width }, 1, 2.7)
  return {
    launch = common.plane(height, width),
    outputs = common.zeros(image.shape, "float32", 5),
    c = { image, 0.07, height, width },
    lua = { image, 0.07 },
  }
end

return {
  source = source,
  lua = srad,
  options = { float = "float32" },
  prepare = prepare,
  compare = common.within { relative = 2e-5 },
}
