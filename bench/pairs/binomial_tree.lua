-- Prices American puts by stepping back through a binomial tree. A block takes an option, and a thread takes a node.

local cuda, common = require "cudalua", require "pairs.common"

local source = [[
constexpr int STEPS = 255;
__global__ void binomial_tree(float *premiums, const float *prices, const float *strikes, const float *years,
                              float rate, float volatility) {
  __shared__ float levels[2][STEPS + 1];
  int option = blockIdx.x, node = threadIdx.x;
  float strike = strikes[option], dt = years[option] / STEPS, move = volatility * sqrtf(dt);
  float up = expf(move), down = 1 / up, growth = expf(rate * dt), chance = (growth - down) / (up - down);
  float rise = chance / growth, fall = (1 - chance) / growth;
  float price = prices[option] * expf(move * (2 * node - STEPS)), value = fmaxf(strike - price, 0);
  for (int step = STEPS; step > 0; step--) {
    float *level = levels[step % 2];
    level[node] = value;
    __syncthreads();
    if (node < step) {
      price *= up;
      value = fmaxf(rise * level[node + 1] + fall * value, strike - price);
    }
  }
  if (node == 0) premiums[option] = value;
}]]

local STEPS = 255

local function binomial_tree(premiums, prices, strikes, years, rate, volatility)
  local levels = cuda.shared_array({ 2, STEPS + 1 }, "float32")
  local option, node = cuda.blockIdx.x, cuda.threadIdx.x
  local strike, dt = strikes[option], years[option] / STEPS
  local move = volatility * math.sqrt(dt)
  local up, growth = math.exp(move), math.exp(rate * dt)
  local down = 1 / up
  local chance = (growth - down) / (up - down)
  local rise, fall = chance / growth, (1 - chance) / growth
  local price = prices[option] * math.exp(move * (2 * (node - 1) - STEPS))
  local value = math.max(strike - price, 0.0)
  for step = STEPS, 1, -1 do
    local level = levels[step % 2 + 1]
    level[node] = value
    cuda.syncthreads()
    if node <= step then
      price = price * up
      value = math.max(rise * level[node + 1] + fall * value, strike - price)
    end
  end
  if node == 1 then premiums[option] = value end
end

local function prepare(is_small)
  local n = is_small and 4 or 32768
  local inputs = { common.floats(n, 40, 60), common.floats(n, 40, 60), common.floats(n, 0.5, 3), 0.03, 0.3 }
  return { launch = { n, STEPS + 1 }, outputs = common.zeros(n, "float32"), c = inputs, lua = inputs }
end

return {
  source = source,
  lua = binomial_tree,
  options = { float = "float32" },
  prepare = prepare,
  compare = common.within { relative = 2e-4, absolute = 2e-3 },
}
