-- Reductions of whole arrays, along each axis and of views, and running sums.

local answers, inputs = require "whole.answers", require "whole.inputs"

local noise = inputs.noise
local long, matrix = noise("float32", 1 << 25), noise("float32", { 8192, 4096 })
local narrow, wide = noise("float32", { 1 << 23, 4 }), noise("float32", { 4, 1 << 23 })
local shuffled = inputs.shuffled("float32", 1 << 24, 0, 2 ^ -24)

local function along(name, input, method, axis)
  return {
    name,
    inputs = { input },
    run = function(a) return a[method](a, axis) end,
    want = answers[method](axis),
    gives_indices = method == "argmax",
    tolerance = method == "max" and 0 or nil,
  }
end

local function crop(a) return a:view({ 6, -6 }, { 6, -6 }) end

local function plain_row_of_crop(a, i)
  local start = (i + 4) * a.shape[2]
  return a:sum_of_first(start + a.shape[2] - 5) - a:sum_of_first(start + 5)
end

local function plain_crop(a)
  return answers.series(a.shape[1] - 10, function(i) return plain_row_of_crop(a, i) end)
end

return {
  {
    name = "reductions",
    { "sum", inputs = { long }, run = function(a) return a:sum() end, want = answers.total },
    { "max", inputs = { shuffled }, run = function(a) return a:max() end, want = answers.greatest, tolerance = 0 },
    {
      "argmax",
      inputs = { shuffled },
      run = function(a) return a:argmax() end,
      gives_indices = true,
      lookup = answers.element,
      want = answers.greatest,
      tolerance = 0,
    },
    along("sum of each column", matrix, "sum", 1),
    along("sum of each row", matrix, "sum", 2),
    along("max of each column, int32", noise("int32", { 8192, 4096 }, 0, 1 << 23), "max", 1),
    along("max of each row", matrix, "max", 2),
    along("argmax of each column", matrix, "argmax", 1),
    along("argmax of each row", matrix, "argmax", 2),
    along("mean of each column, float64", noise("float64", { 4096, 4096 }), "mean", 1),
    along("mean of each row, float16", noise("float16", { 8192, 8192 }), "mean", 2),
    along("sum of 4 long columns", narrow, "sum", 1),
    along("max of rows of 4", narrow, "max", 2),
    along("mean of columns of 4", wide, "mean", 1),
    along("sum of 4 long rows", wide, "sum", 2),
  },
  {
    name = "view sums",
    { "sum, transposed", inputs = { matrix }, run = function(a) return a:transpose():sum() end, want = answers.total },
    {
      "sum of each row, transposed",
      inputs = { matrix },
      run = function(a) return a:transpose():sum(2) end,
      want = answers.sum(1),
    },
    { "sum, cropped", inputs = { matrix }, run = function(a) return crop(a):sum() end, want = plain_crop },
    {
      "sum of each row, cropped",
      inputs = { matrix },
      run = function(a) return crop(a):sum(2) end,
      want = plain_row_of_crop,
    },
    along("sum of rows of 100", noise("float32", { 320000, 100 }), "sum", 2),
    along("sum of rows of 16", noise("float32", { 1 << 21, 16 }), "sum", 2),
  },
  {
    name = "running sums",
    { "cumsum", inputs = { long }, run = function(a) return a:cumsum() end, want = answers.running_sum },
    {
      "cumsum of each row, int64",
      inputs = { noise("int64", { 4096, 4096 }, 0, 1000) },
      run = function(a) return a:cumsum(2) end,
      want = function(a, i, j)
        return answers.series(j, function(k) return a(i, k) end)
      end,
    },
  },
}
