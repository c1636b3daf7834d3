-- Sums the pull of gravity on each body from all the others.

local cuda, common = require "cudalua", require "pairs.common"

local source = [[
__global__ void nbody(float *out, const float *bodies, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float x = bodies[4 * i], y = bodies[4 * i + 1], z = bodies[4 * i + 2], ax = 0, ay = 0, az = 0;
  for (int j = 0; j < n; j++) {
    float dx = bodies[4 * j] - x, dy = bodies[4 * j + 1] - y, dz = bodies[4 * j + 2] - z;
    float inverse = rsqrtf(dx * dx + dy * dy + dz * dz + 0.01f), pull = bodies[4 * j + 3] * inverse * inverse * inverse;
    ax += pull * dx, ay += pull * dy, az += pull * dz;
  }
  out[4 * i] = ax, out[4 * i + 1] = ay, out[4 * i + 2] = az;
}]]

local function nbody(out, bodies, n)
  local i = cuda.grid(1)
  if i > n then return end
  local x, y, z, ax, ay, az = bodies[i][1], bodies[i][2], bodies[i][3], 0, 0, 0
  for j = 1, n do
    local dx, dy, dz = bodies[j][1] - x, bodies[j][2] - y, bodies[j][3] - z
    local inverse = cuda.math.rsqrt(dx * dx + dy * dy + dz * dz + 0.01)
    local pull = bodies[j][4] * inverse * inverse * inverse
    ax, ay, az = ax + pull * dx, ay + pull * dy, az + pull * dz
  end
  out[i][1], out[i][2], out[i][3] = ax, ay, az
end

local function prepare(is_small)
  local n = is_small and 300 or 49152
  local inputs = { common.floats { n, 4 }, n }
  return { launch = common.line(n, 128), outputs = common.zeros({ n, 4 }, "float32"), c = inputs, lua = inputs }
end

return {
  source = source,
  lua = nbody,
  options = { float = "float32" },
  prepare = prepare,
  compare = common.within { relative = 1e-4, absolute = 0.05 },
}
