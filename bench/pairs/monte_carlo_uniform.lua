-- Estimates pi in each thread from uniform float32 draws.

local cuda, common = require "cudalua", require "pairs.common"

local source = common.philox .. [[
__device__ int is_inside(float x, float y) { return x * x + y * y < 1; }
__global__ void monte_carlo_uniform(float *estimates, int points, unsigned seed, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  int hits = 0;
  for (int point = 0; point < points; point += 2) {
    uint4 bits = philox(make_uint4(point, 0, i, 0), make_uint2(seed, 0));
    hits += is_inside(uniform(bits.x), uniform(bits.y)) + is_inside(uniform(bits.z), uniform(bits.w));
  }
  estimates[i] = 4.0f * hits / points;
}]]

local function monte_carlo_uniform(estimates, points)
  local i = cuda.grid(1)
  if i > #estimates then return end
  local hits = 0
  for _ = 1, points do
    local x, y = cuda.random.uniform "float32", cuda.random.uniform "float32"
    if x * x + y * y < 1 then hits = hits + 1 end
  end
  estimates[i] = 4 * hits / points
end

local function prepare(is_small)
  local n, points = is_small and 8000 or 1 << 20, is_small and 32 or 256
  return { launch = common.line(n), outputs = common.zeros(n, "float32"), c = { points, 1, n }, lua = { points } }
end

return {
  source = source,
  lua = monte_carlo_uniform,
  options = { float = "float32" },
  prepare = prepare,
  compare = common.same_distribution,
}
