-- Statistics, ranking and searching on the CPU device.

local cases, inputs = require "whole.statistics", require "whole.inputs"

local noise, shuffled = inputs.noise, inputs.shuffled
local matrix, distinct = noise("float64", { 2000, 2000 }), shuffled("float64", 1 << 21, 1, 0.5)

return {
  {
    name = "cpu statistics",
    cases.std_of_rows("cpu std of each row", matrix),
    cases.mean_of_columns("cpu mean of each column, skipping NaN", matrix),
    cases.median("cpu median", distinct),
    cases.median_of_rows("cpu median of each row", noise("float32", { 200, 5001 })),
    cases.cumprod_of_rows("cpu cumprod of each row", noise("float64", { 2000, 2000 }, 0.99, 1.01)),
    cases.weighted("cpu bincount with weights", noise("int64", 4000000, 0, 1000), noise("float64", 4000000)),
    cases.top("cpu top 100", distinct, 100),
    cases.unique("cpu unique with counts", noise("int32", 2000000, 0, 100)),
    cases.search("cpu searchsorted", noise("float64", 100000), noise("float64", 200000, 0, 1000)),
  },
}
