-- The whole-array work that arrays.lua and scaling.lua measure, on `rows` x 16384 random values. Each case has its
-- name, what to run, and a check of the result.

local cuda = require "cudalua"

local SIDE = 16384
local fused = cuda.vectorize(function(x, y, z) return math.sqrt(x * x + y * y) * 2 + z end)
local add_up = cuda.reduce(function(x, y) return x + y end)

local function near(got, want) return math.abs(got - want) <= 0.03 * want end

return function(rows)
  local function uniform() return cuda.random.uniform({ rows, SIDE }, "float32") end
  local a, b, c, size = uniform(), uniform(), uniform(), rows * SIDE
  local bytes, flat, part =
    cuda.random.integers(0, 255, size, "int32"), a:reshape(-1), a:slice(1, rows // 4):reshape(-1)
  local function is_sorted(r) return r:slice(2):ge(r:slice(1, -2)):all() and near(r:sum(), size / 8) end
  local function is_fused(r)
    return near(r[rows - 1][9], math.sqrt(a[rows - 1][9] ^ 2 + b[rows - 1][9] ^ 2) * 2 + c[rows - 1][9])
  end
  return {
    { "copy", function() return a:copy() end, function(r) return r[rows][SIDE] == a[rows][SIDE] end },
    { "a + b", function() return a + b end, function(r) return near(r:mean(), 1) end },
    { "fused formula", function() return fused(a, b, c) end, is_fused },
    { "sum", function() return a:sum() end, function(r) return near(r, size / 2) end },
    { "sum along rows", function() return a:sum(2) end, function(r) return near(r[9], SIDE / 2) end },
    { "sum along columns", function() return a:sum(1) end, function(r) return near(r[9], rows / 2) end },
    { "reduce", function() return add_up(a) end, function(r) return near(r, size / 2) end },
    { "transposed copy", function() return a:transpose():copy() end, function(r) return r[3][77] == a[77][3] end },
    { "bincount", function() return cuda.bincount(bytes, 0, 255) end, function(r) return r:sum() == size end },
    { "cumsum", function() return flat:cumsum() end, function(r) return near(r[size], size / 2) end },
    { "uniform draws", uniform, function(r) return near(r:mean(), 0.5) end },
    { "sorted", function() return part:sorted() end, is_sorted },
  }
end
