-- Prices European call options by the Black-Scholes formula, and again by Monte Carlo.
-- Usage: scripts/run examples/option_price.lua

local cuda = require "cudalua"

local spot, rate, volatility, years, paths = 100.0, 0.05, 0.2, 1.0, 1000000
local discount, spread = math.exp(-rate * years), volatility * math.sqrt(years)
local drift = (rate - volatility ^ 2 / 2) * years

local function normal_cdf(x) return cuda.math.erfc(-x / math.sqrt(2)) / 2 end

local black_scholes = cuda.vectorize(function(strike)
  local d = (math.log(spot / strike) + drift) / spread
  return spot * normal_cdf(d + spread) - strike * discount * normal_cdf(d)
end)

local strikes = cuda.linspace(80, 120, 5)
local exact = black_scholes(strikes)

cuda.random.seed(1)
local final = spot * cuda.math.exp(drift + spread * cuda.random.normal(paths))

print "strike   formula  Monte Carlo"
for i, strike in ipairs(strikes:to_table()) do
  local estimate = discount * cuda.math.max(final - strike, 0):mean()
  print(("%6.0f  %8.4f  %11.4f"):format(strike, exact[i], estimate))
end
