-- Prices European calls and puts by the Black-Scholes formula.

local cuda, common = require "cudalua", require "pairs.common"

local source = [[
__device__ float normal_below(float x) { return 0.5f * erfcf(-0.70710678f * x); }
__global__ void black_scholes(float *calls, float *puts, const float *prices, const float *strikes, const float *years,
                              float rate, float volatility, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float price = prices[i], strike = strikes[i], term = years[i], spread = volatility * sqrtf(term);
  float d1 = (logf(price / strike) + (rate + volatility * volatility / 2) * term) / spread;
  float discounted = strike * expf(-rate * term);
  float call = price * normal_below(d1) - discounted * normal_below(d1 - spread);
  calls[i] = call, puts[i] = call - price + discounted;
}]]

local function normal_below(x) return 0.5 * cuda.math.erfc(-0.70710678 * x) end

local function black_scholes(calls, puts, prices, strikes, years, rate, volatility)
  local i = cuda.grid(1)
  if i > #calls then return end
  local price, strike, term = prices[i], strikes[i], years[i]
  local spread = volatility * math.sqrt(term)
  local d1 = (math.log(price / strike) + (rate + volatility ^ 2 / 2) * term) / spread
  local discounted = strike * math.exp(-rate * term)
  local call = price * normal_below(d1) - discounted * normal_below(d1 - spread)
  calls[i], puts[i] = call, call - price + discounted
end

local function prepare(is_small)
  local n = is_small and 1000 or 1 << 25
  local prices, strikes, years = common.floats(n, 20, 80), common.floats(n, 10, 100), common.floats(n, 0.25, 10)
  return {
    launch = common.line(n),
    outputs = common.zeros(n, "float32", 2),
    c = { prices, strikes, years, 0.02, 0.3, n },
    lua = { prices, strikes, years, 0.02, 0.3 },
  }
end

return {
  source = source,
  lua = black_scholes,
  options = { float = "float32" },
  prepare = prepare,
  compare = common.within { relative = 1e-5, absolute = 2e-4 },
}
