-- Chains of operations, updates in place, and arrays so small that the time is the host's.

local cuda, answers, noise = require "cudalua", require "whole.answers", require("whole.inputs").noise

local exp, log, sqrt, erf = cuda.math.exp, cuda.math.log, cuda.math.sqrt, cuda.math.erf
local long, matrix = noise("float32", 1 << 25), noise("float32", { 8192, 4096 })
local short, square = noise("float32", 1024), noise("float32", { 32, 32 })
local RATE, VOLATILITY = 0.02, 0.3

local function column(values) return values:reshape { -1, 1 } end

local function call_price(spot, strike, years)
  local spread = VOLATILITY * sqrt(years)
  local d1 = (log(spot / strike) + (RATE + VOLATILITY ^ 2 / 2) * years) / spread
  local function normal(x) return 0.5 * (1 + erf(x * 0.5 ^ 0.5)) end
  return spot * normal(d1) - strike * exp(-RATE * years) * normal(d1 - spread)
end

-- Lua has no erf, so this integrates the density.
local function plain_normal(x)
  local step = x / 1000
  local sum = answers.series(1000, function(k) return math.exp(-((k - 0.5) * step) ^ 2 / 2) end)
  return 0.5 + sum * step / math.sqrt(2 * math.pi)
end

local function plain_call_price(spot, strike, years, i)
  local discounted, spread = strike(i) * math.exp(-RATE * years(i)), VOLATILITY * math.sqrt(years(i))
  local middle = math.log(spot(i) / discounted) / spread
  return spot(i) * plain_normal(middle + spread / 2) - discounted * plain_normal(middle - spread / 2)
end

local function jacobi(u, new)
  local above, below = u:view({ 1, -3 }, { 2, -2 }), u:view({ 3, -1 }, { 2, -2 })
  local left, right = u:view({ 2, -2 }, { 1, -3 }), u:view({ 2, -2 }, { 3, -1 })
  return new:view({ 2, -2 }, { 2, -2 }):assign(0.25 * (above + below + left + right))
end

local function softmax(a)
  local powers = exp(a - column(a:max(2)))
  return powers / column(powers:sum(2))
end

local function plain_softmax(a, i, j) return math.exp(a(i, j)) / answers.line_sum(a, 2, i, math.exp) end

local function normalise(a)
  local centred = a - column(a:mean(2))
  return centred / sqrt(column((centred * centred):mean(2)) + 1e-5)
end

local function plain_normalise(a, i, j)
  local mean = answers.mean(2)(a, i)
  local variance = answers.line_sum(a, 2, i, function(x) return (x - mean) ^ 2 end) / a.shape[2]
  return (a(i, j) - mean) / math.sqrt(variance + 1e-5)
end

local function log_sum_exp(a)
  local greatest = a:max(2)
  return log(exp(a - column(greatest)):sum(2)) + greatest
end

local function plain_log_sum_exp(a, i) return math.log(answers.line_sum(a, 2, i, math.exp)) end

local function softmax_of(name, dtype, shape)
  return { name, inputs = { noise(dtype, shape, -4, 4) }, run = softmax, want = plain_softmax }
end

local function distances(p, q)
  local difference = p:reshape { #p, 1, -1 } - q
  return sqrt((difference * difference):sum(3))
end

local function plain_distance(p, q, i, j)
  return math.sqrt(answers.series(p.shape[2], function(k) return (p(i, k) - q(j, k)) ^ 2 end))
end

local function two_products(a, b, c, d) return a * b + c * d end
local function plain_two_products(a, b, c, d, i) return a(i) * b(i) + c(i) * d(i) end

return {
  {
    name = "chains",
    is_compiled = true,
    { "a*b + c*d", inputs = { long, long, long, long }, run = two_products, want = plain_two_products },
    {
      "Black-Scholes",
      inputs = {
        noise("float32", 1 << 25, 20, 30),
        noise("float32", 1 << 25, 15, 20),
        noise("float32", 1 << 25, 0.5, 2),
      },
      run = call_price,
      want = plain_call_price,
    },
    {
      "Jacobi step",
      inputs = { matrix, matrix },
      run = jacobi,
      writes = true,
      want = function(u, _, i, j) return (u(i, j + 1) + u(i + 2, j + 1) + u(i + 1, j) + u(i + 1, j + 2)) / 4 end,
    },
    { "row softmax", inputs = { noise("float32", { 32768, 1024 }, -4, 4) }, run = softmax, want = plain_softmax },
    { "row normalising", inputs = { matrix }, run = normalise, want = plain_normalise, scale = 1 },
    {
      "pairwise distances",
      inputs = { noise("float32", { 2048, 16 }), noise("float32", { 2048, 16 }) },
      run = distances,
      want = plain_distance,
    },
  },
  {
    name = "other rows",
    softmax_of("softmax, rows of 10", "float32", { 1 << 21, 10 }),
    softmax_of("softmax, rows of 1,001", "float32", { 32768, 1001 }),
    softmax_of("softmax, rows of 30,000", "float32", { 1024, 30000 }),
    softmax_of("softmax, float64", "float64", { 16384, 1000 }),
    { "log-sum-exp", inputs = { matrix }, run = log_sum_exp, want = plain_log_sum_exp },
  },
  {
    name = "in place",
    {
      "a:assign(a + b)",
      inputs = { long, long },
      run = function(a, b) return a:assign(a + b) end,
      writes = true,
      want = function(a, b, i) return a(i) + b(i) end,
    },
    {
      "u:assign(u + dt * v), float64",
      inputs = { noise("float64", { 4096, 4096 }), noise("float64", { 4096, 4096 }) },
      run = function(u, v) return u:assign(u + 0.01 * v) end,
      writes = true,
      want = function(u, v, i, j) return u(i, j) + 0.01 * v(i, j) end,
    },
  },
  {
    name = "small",
    {
      "small a + b",
      inputs = { short, short },
      run = function(a, b) return a + b end,
      want = function(a, b, i) return a(i) + b(i) end,
    },
    {
      "small a * 2",
      inputs = { short },
      run = function(a) return a * 2 end,
      want = function(a, i) return a(i) * 2 end,
    },
    { "small exp(a)", inputs = { short }, run = exp, want = function(a, i) return math.exp(a(i)) end },
    {
      "small a + row",
      inputs = { square, noise("float32", 32) },
      run = function(a, row) return a + row end,
      want = function(a, row, i, j) return a(i, j) + row(j) end,
    },
    { "small a*b + c*d", inputs = { short, short, short, short }, run = two_products, want = plain_two_products },
    { "small softmax", inputs = { square }, run = softmax, want = plain_softmax },
    { "small sum, read back", inputs = { short }, run = function(a) return a:sum() end, want = answers.total },
  },
}
