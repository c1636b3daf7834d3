-- Selecting, counting, drawing, sorting and products.

local cuda, answers, inputs = require "cudalua", require "whole.answers", require "whole.inputs"

local noise, shuffled = inputs.noise, inputs.shuffled
local long, floats = noise("float32", 1 << 25), shuffled("float32", 1 << 24, -0.5, 2 ^ -24)

local function sorted(a) return a:sorted() end

local plain_bincount = answers.count(function(value) return value + 1 end)
local plain_histogram = answers.count(function(value) return math.floor(value * 256) + 1 end)

local function plain_stack_product(a, b, n, i, j)
  return answers.series(b.shape[1], function(k) return a(n, i, k) * b(k, j) end)
end

local function plain_stacks_product(a, b, n, i, j)
  return answers.series(b.shape[2], function(k) return a(n, i, k) * b(n, k, j) end)
end

return {
  {
    name = "selecting",
    {
      "filter, half kept",
      inputs = { long },
      run = function(a) return a:filter(a:gt(0.5)) end,
      want = answers.above(0.5),
      size = answers.count_above(0.5),
      tolerance = 0,
    },
    {
      "filter, 1% kept, int64",
      inputs = { noise("int64", 1 << 24, 0, 10000) },
      run = function(a) return a:filter(a:gt(9899)) end,
      want = answers.above(9899),
      size = answers.count_above(9899),
    },
    {
      "take elements",
      inputs = { noise("float32", 1 << 24), inputs.indices(1 << 24) },
      run = function(a, places) return a:take(places) end,
      want = function(a, places, i) return a(places(i)) end,
    },
  },
  {
    name = "counting",
    {
      "histogram of 10^6",
      inputs = { noise("float32", 1000000) },
      run = function(a) return cuda.histogram(a, 256, 0, 1) end,
      want = plain_histogram,
    },
    {
      "bincount, 256 bins",
      inputs = { noise("int32", 1 << 25, 0, 256) },
      run = function(a) return cuda.bincount(a, 0, 255) end,
      want = plain_bincount,
    },
    {
      "bincount, skewed, 10,000 bins",
      inputs = { noise("int32", 1 << 24, 0, 10000, 8) },
      run = function(a) return cuda.bincount(a, 0, 9999) end,
      want = plain_bincount,
    },
  },
  -- The input gives only the size.
  {
    name = "draws",
    {
      "uniform draws",
      inputs = { long },
      run = function(a) return cuda.random.uniform(#a, "float32") end,
      draws = { low = 0, high = 1, mean = 0.5, deviation = 12 ^ -0.5 },
    },
    {
      "normal draws",
      inputs = { long },
      run = function(a) return cuda.random.normal(#a, "float32") end,
      draws = { low = -7, high = 7, mean = 0, deviation = 1 },
    },
    {
      "integer draws",
      inputs = { long },
      run = function(a) return cuda.random.integers(1, 1000, #a) end,
      draws = { low = 1, high = 1000, mean = 500.5, deviation = 288.7 },
    },
    {
      "integer draws, int32",
      inputs = { long },
      run = function(a) return cuda.random.integers(1, 6, #a, "int32") end,
      draws = { low = 1, high = 6, mean = 3.5, deviation = 1.708 },
    },
  },
  -- The steps of the 64-bit keys make every byte vary.
  {
    name = "sorting",
    { "sorted", inputs = { floats }, run = sorted, want = answers.nth_least, tolerance = 0 },
    {
      "sorted, int64",
      inputs = { shuffled("int64", 1 << 24, -(1 << 61), 403158107861) },
      run = sorted,
      want = answers.nth_least,
    },
    {
      "sorted, float64",
      inputs = { shuffled("float64", 1 << 24, -1e7, math.pi) },
      run = sorted,
      want = answers.nth_least,
    },
    {
      "argsort",
      inputs = { floats },
      run = function(a) return a:argsort() end,
      gives_indices = true,
      lookup = answers.element,
      want = answers.nth_least,
      tolerance = 0,
    },
    {
      "sorted rows of 256",
      inputs = { noise("float32", { 65536, 256 }) },
      run = sorted,
      want = answers.sorted_row,
      tolerance = 0,
    },
    {
      "sorted rows of 1,000, int32",
      inputs = { noise("int32", { 16000, 1000 }, -(1 << 30), 1 << 30) },
      run = sorted,
      want = answers.sorted_row,
    },
  },
  {
    name = "products",
    {
      "matmul",
      inputs = { noise("float32", { 2048, 2048 }), noise("float32", { 2048, 2048 }) },
      run = cuda.matmul,
      want = answers.product,
    },
    {
      "a stack times one matrix",
      inputs = { noise("float32", { 32768, 8, 64 }), noise("float32", { 64, 64 }) },
      run = cuda.matmul,
      want = plain_stack_product,
    },
    {
      "two stacks, float16",
      inputs = { noise("float16", { 1024, 128, 128 }), noise("float16", { 1024, 128, 128 }) },
      run = cuda.matmul,
      want = plain_stacks_product,
    },
    {
      "matmul, int32",
      inputs = { noise("int32", { 2048, 2048 }, -100, 100), noise("int32", { 2048, 2048 }, -100, 100) },
      run = cuda.matmul,
      want = answers.product,
    },
  },
}
