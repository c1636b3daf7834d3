-- Code from several fields, written after the tuning and from the user's documentation alone.

local cuda, answers, noise = require "cudalua", require "whole.answers", require("whole.inputs").noise

local abs, exp, log, log10, sqrt = cuda.math.abs, cuda.math.exp, cuda.math.log, cuda.math.log10, cuda.math.sqrt
local series = answers.series
local weights, photo = noise("float32", 11689512, -1, 1), noise("uint8", { 2160, 3840, 3 }, 0, 256)
local volume, labels = noise("float64", { 257, 257, 257 }), noise("int64", { 9, 513, 513 }, 0, 21)
local CLASSES, DRIFT, VOLATILITY, SOFTENING = 21, 0.0002, 0.0126, 0.01

-- The interior of a grid, moved by -1, 0 or 1 along each axis.
local function shifted(a, ...)
  local ranges = {}
  for axis, shift in ipairs { ... } do
    ranges[axis] = { 2 + shift, -2 + shift }
  end
  return a:view(table.unpack(ranges))
end

local function rms_norm(x, gain)
  local wide = x:astype "float32"
  local mean_square = (wide * wide):mean(3):reshape { #x, -1, 1 }
  return (wide / sqrt(mean_square + 1e-6)):astype(x.dtype) * gain
end

local function plain_rms_norm(x, gain, n, t, c)
  local mean_square = series(gain.size, function(k) return x(n, t, k) ^ 2 end) / gain.size
  return x(n, t, c) / math.sqrt(mean_square + 1e-6) * gain(c)
end

local function swiglu(x)
  local half = x.shape[2] // 2
  local gate, up = x:view({}, { 1, half }), x:view({}, { half + 1, -1 })
  return gate / (1 + exp(-gate)) * up
end

local function plain_swiglu(x, i, j) return x(i, j) / (1 + math.exp(-x(i, j))) * x(i, j + x.shape[2] // 2) end

-- A step so late that the bias corrections are 1.
local function adam(w, g, m, v)
  m:assign(0.9 * m + 0.1 * g)
  v:assign(0.999 * v + 0.001 * g * g)
  return w:assign(w - 0.01 * m / (sqrt(v) + 1e-8))
end

local function plain_adam(w, g, m, v, i)
  return w(i) - 0.01 * (0.9 * m(i) + 0.1 * g(i)) / (math.sqrt(0.999 * v(i) + 0.001 * g(i) ^ 2) + 1e-8)
end

local function log_sum_exp(a)
  local most = a:max(2)
  return most + log(exp(a - most:reshape { -1, 1 }):sum(2))
end

local function plain_channel_mean(a, c)
  local images, channels, pixels = a.shape[1], a.shape[2], a.shape[3] * a.shape[4]
  return series(images, function(n)
    local start = ((n - 1) * channels + c - 1) * pixels
    return a:sum_of_first(start + pixels) - a:sum_of_first(start)
  end) / (images * pixels)
end

local function gray(image)
  local rgb = image:astype "float32"
  return (0.299 * rgb:view({}, {}, 1) + 0.587 * rgb:view({}, {}, 2) + 0.114 * rgb:view({}, {}, 3)):astype "uint8"
end

-- `at` gives the neighbour so many rows down and columns across, as a view or as a number.
local function sobel_squared(at)
  local across = at(-1, 1) - at(-1, -1) + 2 * (at(0, 1) - at(0, -1)) + at(1, 1) - at(1, -1)
  local down = at(1, -1) - at(-1, -1) + 2 * (at(1, 0) - at(-1, 0)) + at(1, 1) - at(-1, 1)
  return across * across + down * down
end

local function sobel(a)
  return sqrt(sobel_squared(function(y, x) return shifted(a, y, x) end))
end

local function plain_sobel(a, i, j)
  return math.sqrt(sobel_squared(function(y, x) return a(i + 1 + y, j + 1 + x) end))
end

local function max_pool(a)
  local images, channels, height, width = table.unpack(a.shape)
  return a:reshape({ images, channels, height // 2, 2, width // 2, 2 }):max(6):max(4)
end

local function plain_max_pool(a, n, c, y, x)
  y, x = 2 * y, 2 * x
  return math.max(a(n, c, y - 1, x - 1), a(n, c, y - 1, x), a(n, c, y, x - 1), a(n, c, y, x))
end

local function diffused(at)
  local around = at(-1, 0, 0) + at(1, 0, 0) + at(0, -1, 0) + at(0, 1, 0) + at(0, 0, -1) + at(0, 0, 1)
  return at(0, 0, 0) + 0.1 * (around - 6 * at(0, 0, 0))
end

local function heat(u, new)
  return shifted(new, 0, 0, 0):assign(diffused(function(z, y, x) return shifted(u, z, y, x) end))
end

local function plain_heat(u, _, i, j, k)
  return diffused(function(z, y, x) return u(i + 1 + z, j + 1 + y, k + 1 + x) end)
end

local function gravity(p, mass)
  local towards = p - p:reshape { #p, 1, 3 }
  local pull = mass * ((towards * towards):sum(3) + SOFTENING) ^ -1.5
  return (towards * pull:reshape { #p, #p, 1 }):sum(2)
end

local function plain_gravity(p, mass, i, axis)
  return series(mass.size, function(j)
    local squared = series(3, function(k) return (p(j, k) - p(i, k)) ^ 2 end)
    return mass(j) * (p(j, axis) - p(i, axis)) / (squared + SOFTENING) ^ 1.5
  end)
end

local function neighbours(at)
  return at(-1, -1) + at(-1, 0) + at(-1, 1) + at(0, -1) + at(0, 1) + at(1, -1) + at(1, 0) + at(1, 1)
end

local function life(cells)
  local count = neighbours(function(y, x) return shifted(cells, y, x) end)
  return (count:eq(3) | count:eq(2) & shifted(cells, 0, 0):eq(1)):astype "uint8"
end

local function plain_life(cells, i, j)
  local count = neighbours(function(y, x) return cells(i + 1 + y, j + 1 + x) end)
  return (count == 3 or count == 2 and cells(i + 1, j + 1) == 1) and 1 or 0
end

local function plain_price(shocks, day, path)
  return 100 * math.exp(series(day, function(k) return DRIFT + VOLATILITY * shocks(k, path) end))
end

local function plain_portfolio_variance(w, c)
  return series(w.size, function(i)
    return series(w.size, function(j) return w(i) * c(i, j) * w(j) end)
  end)
end

local function covariance(x)
  local centred = x - x:mean(1)
  return cuda.matmul(centred:transpose(), centred) / (#x - 1)
end

local function plain_covariance(x, i, j)
  local count, sum_i, sum_j, products = x.shape[1], 0, 0, 0
  for row = 0, x.size - 1, x.shape[2] do
    local a, b = x:at(row + i - 1), x:at(row + j - 1)
    sum_i, sum_j, products = sum_i + a, sum_j + b, products + a * b
  end
  return (products - sum_i * sum_j / count) / (count - 1)
end

local function plain_median(a, column)
  local values = {}
  for row = 1, a.shape[1] do
    values[row] = a(row, column)
  end
  table.sort(values)
  return values[(#values + 1) // 2]
end

local function confusion(truth, guess)
  return cuda.bincount(truth * CLASSES + guess, 0, CLASSES * CLASSES - 1):reshape { CLASSES, CLASSES }
end

local function plain_confusion(truth, guess, i, j)
  local counts = truth:remember("pairs", function(counts)
    truth:visit(0, 1, truth.size, function(value, times, index)
      local pair = value * CLASSES + guess:at(index - 1)
      counts[pair] = (counts[pair] or 0) + times
    end)
  end)
  return counts[(i - 1) * CLASSES + j - 1] or 0
end

local function zero_crossings(stereo)
  local is_negative = stereo:view({}, 1):lt(0)
  return is_negative:slice(2):ne(is_negative:slice(1, -2)):sum()
end

local function plain_zero_crossings(stereo)
  local count = 0
  stereo:visit(0, 2, stereo.shape[1] - 1, function(value, times, index)
    if (value < 0) ~= (stereo(index + 1, 1) < 0) then count = count + times end
  end)
  return count
end

return {
  {
    name = "learning",
    {
      "RMS norm, bfloat16",
      inputs = { noise("bfloat16", { 12, 1377, 2560 }, -2, 2), noise("bfloat16", 2560, 0.5, 1.5) },
      run = rms_norm,
      want = plain_rms_norm,
    },
    {
      "SwiGLU of two halves, float16",
      inputs = { noise("float16", { 6001, 11008 }, -3, 3) },
      run = swiglu,
      want = plain_swiglu,
      scale = 0.1,
    },
    {
      "Adam step",
      inputs = { weights, weights, weights, noise("float32", 11689512, 0.1, 1) },
      run = adam,
      writes = true,
      want = plain_adam,
      scale = 0.01,
    },
    {
      "log-sum-exp of rows of 50,257",
      inputs = { noise("float32", { 1023, 50257 }, -8, 8) },
      run = log_sum_exp,
      want = function(a, i) return math.log(answers.line_sum(a, 2, i, math.exp)) end,
    },
    {
      "mean of each channel",
      inputs = { noise("float32", { 250, 96, 27, 27 }) },
      run = function(a) return a:reshape({ #a, a.shape[2], -1 }):mean(3):mean(1) end,
      want = plain_channel_mean,
    },
    {
      "small dense layer",
      inputs = { noise("float32", { 50, 784 }), noise("float32", { 784, 100 }, -0.1, 0.1), noise("float32", 100) },
      run = function(x, w, bias) return cuda.math.tanh(cuda.matmul(x, w) + bias) end,
      want = function(x, w, bias, i, j) return 1 - 2 / (math.exp(2 * (answers.product(x, w, i, j) + bias(j))) + 1) end,
      scale = 1,
    },
  },
  {
    name = "images",
    {
      "RGB to gray, uint8",
      inputs = { photo },
      run = gray,
      -- The cast drops the fraction, so the result is within a half of this.
      want = function(a, y, x) return 0.299 * a(y, x, 1) + 0.587 * a(y, x, 2) + 0.114 * a(y, x, 3) - 0.5 end,
      tolerance = 1e-6,
      scale = 501000,
    },
    {
      "mirror an image, uint8",
      inputs = { photo },
      run = function(a) return a:view({}, { -1, 1, -1 }):copy() end,
      want = function(a, y, x, c) return a(y, a.shape[2] + 1 - x, c) end,
    },
    { "Sobel edges", inputs = { noise("float32", { 3001, 4001 }) }, run = sobel, want = plain_sobel, scale = 1 },
    {
      "2 x 2 max pooling, float16",
      inputs = { noise("float16", { 300, 40, 54, 54 }, 1, 2) },
      run = max_pool,
      want = plain_max_pool,
    },
  },
  {
    name = "physics",
    { "heat step in 3-D, float64", inputs = { volume, volume }, run = heat, writes = true, want = plain_heat },
    {
      "gravity of 1,500 bodies, float64",
      inputs = { noise("float64", { 1500, 3 }, -1, 1), noise("float64", 1500) },
      run = gravity,
      want = plain_gravity,
      scale = 1,
    },
    { "Life on 500 x 700, uint8", inputs = { noise("uint8", { 502, 702 }, 0, 2) }, run = life, want = plain_life },
  },
  {
    name = "finance",
    {
      "price paths, float64",
      inputs = { noise("float64", { 252, 50000 }, -1.7, 1.7) },
      run = function(shocks) return 100 * exp((DRIFT + VOLATILITY * shocks):cumsum(1)) end,
      want = plain_price,
    },
    {
      "small portfolio variance, float64",
      inputs = { noise("float64", 60), noise("float64", { 60, 60 }) },
      run = function(w, c) return cuda.dot(w, cuda.dot(c, w)) end,
      want = plain_portfolio_variance,
    },
  },
  {
    name = "statistics",
    {
      "covariance of 37 columns, float64",
      inputs = { noise("float64", { 50021, 37 }) },
      run = covariance,
      want = plain_covariance,
      scale = 0.1,
    },
    {
      "median of columns of 101",
      inputs = { noise("float32", { 101, 60013 }) },
      run = function(a) return a:transpose():sorted():view({}, (#a + 1) // 2) end,
      want = plain_median,
      tolerance = 0,
    },
    { "confusion matrix, int64", inputs = { labels, labels }, run = confusion, want = plain_confusion },
  },
  {
    name = "signals",
    -- Noise has no imaginary part, but no side can know that.
    {
      "filtered spectra in dB, complex64",
      inputs = { noise("complex64", { 20671, 1025 }, 0.1, 4), noise("complex64", 1025, 0.1, 1) },
      run = function(spectra, response) return 20 * log10(abs(spectra * response)) end,
      want = function(spectra, response, i, j) return 20 * math.log(spectra(i, j) * response(j), 10) end,
      tolerance = 1e-4,
      scale = 1,
    },
    {
      "zero crossings of a channel, int16",
      inputs = { noise("int16", { 13230000, 2 }, -32768, 32768) },
      run = zero_crossings,
      want = plain_zero_crossings,
    },
  },
}
