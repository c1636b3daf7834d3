-- Averages a share's price along one random path in each thread, from normal float32 draws.

local cuda, common = require "cudalua", require "pairs.common"

local source = common.philox .. [[
__device__ float2 box_muller(unsigned first, unsigned second) {
  float radius = sqrtf(-2 * logf(1 - uniform(first))), sine, cosine;
  sincospif(2 * uniform(second), &sine, &cosine);
  return make_float2(radius * cosine, radius * sine);
}
__global__ void monte_carlo_normal(float *averages, float drift, float volatility, int steps, unsigned seed, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float price = 100, sum = 0;
  for (int step = 0; step < steps; step += 4) {
    uint4 bits = philox(make_uint4(step, 0, i, 0), make_uint2(seed, 0));
    float2 first = box_muller(bits.x, bits.y), second = box_muller(bits.z, bits.w);
    float draws[4] = {first.x, first.y, second.x, second.y};
#pragma unroll
    for (int k = 0; k < 4; k++) {
      price *= 1 + drift + volatility * draws[k];
      sum += price;
    }
  }
  averages[i] = sum / steps;
}]]

local function monte_carlo_normal(averages, drift, volatility, steps)
  local i = cuda.grid(1)
  if i > #averages then return end
  local price, sum = 100.0, 0.0
  for _ = 1, steps do
    price = price * (1 + drift + volatility * cuda.random.normal "float32")
    sum = sum + price
  end
  averages[i] = sum / steps
end

local function prepare(is_small)
  local n, steps = is_small and 8000 or 1 << 20, is_small and 32 or 256
  local drift, volatility = 0.05 / steps, 0.2 / math.sqrt(steps)
  return {
    launch = common.line(n),
    outputs = common.zeros(n, "float32"),
    c = { drift, volatility, steps, 1, n },
    lua = { drift, volatility, steps },
  }
end

return {
  source = source,
  lua = monte_carlo_normal,
  options = { float = "float32" },
  prepare = prepare,
  compare = common.same_distribution,
}
