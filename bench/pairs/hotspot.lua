-- Steps the temperature of a chip by a seven-point stencil. Each thread climbs through the layers; edges are insulated.

local cuda, common = require "cudalua", require "pairs.common"

local source = [[
constexpr float ALONG = 0.1f, UPWARD = 0.15f, LOSS = 0.01f;
__global__ void hotspot(float *out, const float *heat, const float *power, float ambient, int depth, int height,
                        int width) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= width || y >= height) return;
  int west = x > 0 ? -1 : 0, east = x < width - 1 ? 1 : 0;
  int north = y > 0 ? -width : 0, south = y < height - 1 ? width : 0;
  int layer = height * width, i = y * width + x;
  float here = heat[i], below = here;
  for (int z = 0; z < depth; z++, i += layer) {
    float above = z < depth - 1 ? heat[i + layer] : here;
    float around = heat[i + west] + heat[i + east] + heat[i + north] + heat[i + south];
    float flow = ALONG * (around - 4 * here) + UPWARD * (below + above - 2 * here);
    out[i] = here + flow + LOSS * (ambient - here) + power[i];
    below = here, here = above;
  }
}]]

local ALONG, UPWARD, LOSS = 0.1, 0.15, 0.01

local function hotspot(out, heat, power, ambient)
  local x, y = cuda.grid(2)
  local depth, height, width = heat.shape[1], heat.shape[2], heat.shape[3]
  if x > width or y > height then return end
  local west, east = math.max(x - 1, 1), math.min(x + 1, width)
  local north, south = math.max(y - 1, 1), math.min(y + 1, height)
  local here = heat[1][y][x]
  local below = here
  for z = 1, depth do
    local layer = heat[z]
    local above = z < depth and heat[z + 1][y][x] or here
    local around = layer[y][west] + layer[y][east] + layer[north][x] + layer[south][x]
    local flow = ALONG * (around - 4 * here) + UPWARD * (below + above - 2 * here)
    out[z][y][x] = here + flow + LOSS * (ambient - here) + power[z][y][x]
    below, here = here, above
  end
end

local function prepare(is_small)
  local depth, height, width = is_small and 5 or 64, is_small and 20 or 1024, is_small and 50 or 1024
  local shape = { depth, height, width }
  local heat, power = common.floats(shape, 320, 340), common.floats(shape)
  return {
    launch = common.plane(height, width),
    outputs = common.zeros(shape, "float32"),
    c = { heat, power, 300.0, depth, height, width },
    lua = { heat, power, 300.0 },
  }
end

return {
  source = source,
  lua = hotspot,
  options = { float = "float32" },
  prepare = prepare,
  compare = common.within { relative = 2e-6 },
}
