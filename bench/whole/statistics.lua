-- Makes the cases that cases/statistics.lua and cases/cpu_statistics.lua share. Each takes a name, and its inputs.

local cuda, answers = require "cudalua", require "whole.answers"

local cases = {}

function cases.var(name, input)
  local function want(a)
    local mean, sum = answers.total(a) / a.size, 0
    a:visit(0, 1, a.size, function(value, times) sum = sum + (value - mean) ^ 2 * times end)
    return sum / a.size
  end
  return { name, inputs = { input }, run = function(a) return a:var() end, want = want }
end

function cases.std_of_rows(name, input)
  local function want(a, row)
    local mean = answers.mean(2)(a, row)
    return math.sqrt(answers.line_sum(a, 2, row, function(value) return (value - mean) ^ 2 end) / a.shape[2])
  end
  return { name, inputs = { input }, run = function(a) return a:std(2) end, want = want }
end

function cases.mean_of_columns(name, input)
  local function run(a) return a:mean { 1, skip_nan = true } end
  return { name, inputs = { input }, run = run, want = answers.mean(1) }
end

-- For shuffled values.
function cases.median(name, input)
  local function want(a) return answers.nth_least(a, (a.size + 1) / 2) end
  return { name, inputs = { input }, run = function(a) return a:median() end, want = want }
end

-- PyTorch's median is the lower of two middle values, so the rows are cut to an odd length.
function cases.median_of_rows(name, input)
  local function run(a) return a:view({}, { 1, a.shape[2] - 1 | 1 }):median(2) end
  local function want(a, row)
    local values = {}
    for column = 1, a.shape[2] - 1 | 1 do
      values[column] = a(row, column)
    end
    table.sort(values)
    return values[#values // 2 + 1]
  end
  return { name, inputs = { input }, run = run, want = want }
end

function cases.cumprod_of_rows(name, input)
  local function want(a, row, count)
    return math.exp(answers.series(count, function(column) return math.log(a(row, column)) end))
  end
  return { name, inputs = { input }, run = function(a) return a:cumprod() end, want = want }
end

-- For values below 1000.
function cases.weighted(name, values, weights)
  local function want(a, w, bin)
    local sums = a:remember("weights", function(sums)
      a:visit(0, 1, a.size, function(value, times, i) sums[value + 1] = (sums[value + 1] or 0.0) + w(i) * times end)
    end)
    return sums[bin] or 0
  end
  local function run(a, w) return cuda.bincount(a, 0, 999, w) end
  return { name, inputs = { values, weights }, run = run, want = want, tolerance = 1e-4 }
end

-- For shuffled values.
function cases.top(name, input, k)
  local function want(a, nth) return answers.nth_least(a, a.size + 1 - nth) end
  return { name, inputs = { input }, run = function(a) return (a:top_k(k)) end, want = want, tolerance = 2e-7 }
end

-- For values that include every integer from 0 to the greatest.
function cases.unique(name, input)
  local function run(a) return select(2, a:unique { counts = true }) end
  return { name, inputs = { input }, run = run, want = answers.count(function(value) return value + 1 end) }
end

-- The vector is the running sum of the first input, made once. Its rounding may move a place by a little.
function cases.search(name, steps, values)
  local sums = setmetatable({}, { __mode = "k" })
  local function run(a, sought)
    sums[a] = sums[a] or (a:astype "float64":cumsum() * (2000 / a.size)):astype(a.dtype)
    return cuda.searchsorted(sums[a], sought)
  end
  local function want(a, sought, i)
    local low, high = 1, a.size + 1
    while low < high do
      local middle = (low + high) // 2
      if a:sum_of_first(middle) * (2000 / a.size) < sought(i) then
        low = middle + 1
      else
        high = middle
      end
    end
    return low + 0.0
  end
  local inputs = { steps, values }
  return { name, inputs = inputs, run = run, want = want, gives_indices = true, tolerance = 1e-5, scale = 1e5 }
end

return cases
