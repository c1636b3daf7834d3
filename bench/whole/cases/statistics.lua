-- Statistics, ranking and searching.

local cuda, answers, inputs = require "cudalua", require "whole.answers", require "whole.inputs"
local cases = require "whole.statistics"

local noise, shuffled = inputs.noise, inputs.shuffled
local long, matrix = noise("float32", 1 << 25), noise("float32", { 8192, 4096 })
local distinct = shuffled("float32", 1 << 24, 1, 2 ^ -23)

return {
  {
    name = "spreads",
    cases.var("var", long),
    cases.std_of_rows("std of each row", matrix),
    cases.mean_of_columns("mean of each column, skipping NaN", matrix),
    cases.median("median", shuffled("float32", 1 << 23, 1, 2 ^ -23)),
    cases.median_of_rows("median of each row", noise("float32", { 256, 50001 })),
    cases.cumprod_of_rows("cumprod of each row", noise("float64", { 4096, 4096 }, 0.99, 1.01)),
    {
      "allclose",
      inputs = { long, long },
      run = function(a, b) return cuda.allclose(a, b, { atol = 1 }) and 1 or 0 end,
      want = function() return 1 end,
    },
    cases.weighted("bincount with weights", noise("int32", 1 << 24, 0, 1000), noise("float32", 1 << 24)),
  },
  {
    name = "ranking",
    cases.top("top 100", distinct, 100),
    {
      "top 10 of each row",
      inputs = { matrix },
      run = function(a) return (a:top_k(10)) end,
      want = function(a, row, nth) return answers.sorted_row(a, row, a.shape[2] + 1 - nth) end,
    },
    cases.unique("unique with counts", noise("int32", 1 << 24, 0, 100)),
    cases.search("searchsorted", noise("float32", 1 << 20), noise("float32", 1 << 23, 0, 1000)),
  },
}
