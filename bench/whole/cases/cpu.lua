-- The CPU device, on 10^6 to 10^7 values.

local cuda, answers, inputs = require "cudalua", require "whole.answers", require "whole.inputs"

local noise, shuffled = inputs.noise, inputs.shuffled
local floats, doubles = noise("float32", 10000000), noise("float64", 4000000)
local matrix, square = noise("float64", { 2000, 2000 }), noise("float32", { 1000, 1000 })
local distinct = shuffled("float32", 1 << 23, 0, 2 ^ -23)
local keys = shuffled("float64", 1 << 20, -1e6, math.pi)

return {
  {
    name = "cpu operators",
    {
      "cpu a + b",
      inputs = { floats, floats },
      run = function(a, b) return a + b end,
      want = function(a, b, i) return a(i) + b(i) end,
    },
    {
      "cpu a * 2, int32",
      inputs = { noise("int32", 1000000, 0, 1000) },
      run = function(a) return a * 2 end,
      want = function(a, i) return a(i) * 2 end,
    },
    {
      "cpu a*b + c",
      inputs = { doubles, doubles, doubles },
      run = function(a, b, c) return a * b + c end,
      want = function(a, b, c, i) return a(i) * b(i) + c(i) end,
    },
    { "cpu exp(a)", inputs = { floats }, run = cuda.math.exp, want = function(a, i) return math.exp(a(i)) end },
    {
      "cpu a + row",
      inputs = { matrix, noise("float64", 2000) },
      run = function(a, row) return a + row end,
      want = function(a, row, i, j) return a(i, j) + row(j) end,
    },
    {
      "cpu uint8 to float32",
      inputs = { noise("uint8", 10000000, 0, 256) },
      run = function(a) return a:astype "float32" end,
      want = answers.element,
    },
    {
      "cpu transposed copy",
      inputs = { matrix },
      run = function(a) return a:transpose():copy() end,
      want = function(a, i, j) return a(j, i) end,
    },
  },
  {
    name = "cpu reductions",
    { "cpu sum", inputs = { floats }, run = function(a) return a:sum() end, want = answers.total },
    { "cpu max", inputs = { distinct }, run = function(a) return a:max() end, want = answers.greatest, tolerance = 0 },
    {
      "cpu argmax",
      inputs = { distinct },
      run = function(a) return a:argmax() end,
      gives_indices = true,
      lookup = answers.element,
      want = answers.greatest,
      tolerance = 0,
    },
    { "cpu sum of each column", inputs = { matrix }, run = function(a) return a:sum(1) end, want = answers.sum(1) },
    { "cpu mean of each row", inputs = { matrix }, run = function(a) return a:mean(2) end, want = answers.mean(2) },
    { "cpu cumsum", inputs = { doubles }, run = function(a) return a:cumsum() end, want = answers.running_sum },
  },
  {
    name = "cpu algorithms",
    { "cpu sorted", inputs = { keys }, run = function(a) return a:sorted() end, want = answers.nth_least },
    {
      "cpu sorted rows, int32",
      inputs = { noise("int32", { 4000, 256 }, 0, 1 << 30) },
      run = function(a) return a:sorted() end,
      want = answers.sorted_row,
    },
    {
      "cpu argsort",
      inputs = { keys },
      run = function(a) return a:argsort() end,
      gives_indices = true,
      lookup = answers.element,
      want = answers.nth_least,
    },
    {
      "cpu filter",
      inputs = { doubles },
      run = function(a) return a:filter(a:gt(0.5)) end,
      want = answers.above(0.5),
      size = answers.count_above(0.5),
    },
    {
      "cpu take",
      inputs = { noise("float64", 1 << 21), inputs.indices(1 << 21) },
      run = function(a, places) return a:take(places) end,
      want = function(a, places, i) return a(places(i)) end,
    },
    { "cpu matmul", inputs = { square, square }, run = cuda.matmul, want = answers.product },
    {
      "cpu matrix times vector",
      inputs = { matrix, noise("float64", 2000) },
      run = cuda.matmul,
      want = function(a, v, i)
        return answers.series(v.size, function(k) return a(i, k) * v(k) end)
      end,
    },
  },
}
