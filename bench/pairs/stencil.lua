-- Averages each inner cell of a square with its four neighbours.

local cuda, common = require "cudalua", require "pairs.common"

local source = [[
__global__ void stencil(float *out, const float *u, int n) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y, i = y * n + x;
  if (x > 0 && x < n - 1 && y > 0 && y < n - 1) out[i] = 0.2f * (u[i] + u[i - 1] + u[i + 1] + u[i - n] + u[i + n]);
}]]

local function stencil(out, u, n)
  local x, y = cuda.grid(2)
  if x > 1 and x < n and y > 1 and y < n then
    out[y][x] = 0.2 * (u[y][x] + u[y][x - 1] + u[y][x + 1] + u[y - 1][x] + u[y + 1][x])
  end
end

local function prepare(is_small)
  local n = is_small and 50 or 16384
  local inputs = { common.floats { n, n }, n }
  return { launch = common.plane(n, n), outputs = common.zeros({ n, n }, "float32"), c = inputs, lua = inputs }
end

return {
  source = source,
  lua = stencil,
  options = { float = "float32" },
  prepare = prepare,
  compare = common.within { relative = 1e-6 },
  has_peer = true,
}
