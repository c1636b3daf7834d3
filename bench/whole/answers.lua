-- Answers in plain Lua that several cases share. Those of an axis are for a matrix of noise, and return a `want`.

local answers = {}

-- Visits the line along `axis` that gives element `index` of a reduction.
local function visit_line(a, axis, index, visit)
  local rows, columns = a.shape[1], a.shape[2]
  if axis == 1 then return a:visit(index - 1, columns, rows, visit) end
  return a:visit((index - 1) * columns, 1, columns, visit)
end

local function greatest(a, axis, index)
  local most, where = -math.huge, nil
  visit_line(a, axis, index, function(value, _, place)
    if value > most then
      most, where = value, place
    end
  end)
  return most, where
end

-- The sum of a line, or of a function of each of its values.
function answers.line_sum(a, axis, index, fn)
  local sum = 0
  visit_line(a, axis, index, function(value, times) sum = sum + (fn and fn(value) or value) * times end)
  return sum
end

function answers.sum(axis)
  return function(a, index) return answers.line_sum(a, axis, index) end
end

function answers.mean(axis)
  return function(a, index) return answers.line_sum(a, axis, index) / a.shape[axis] end
end

function answers.max(axis)
  return function(a, index) return (greatest(a, axis, index)) end
end

function answers.argmax(axis)
  return function(a, index) return select(2, greatest(a, axis, index)) end
end

function answers.total(a) return a:sum_of_first(a.size) end

function answers.running_sum(a, index) return a:sum_of_first(index) end

function answers.element(a, ...) return a(...) end

-- The nth least of shuffled values, and the greatest.
function answers.nth_least(a, nth) return a.low + (nth - 1) * a.step end
function answers.greatest(a) return answers.nth_least(a, a.size) end

function answers.sorted_row(a, row, column)
  local values = {}
  visit_line(a, 2, row, function(value, _, place) values[place] = value end)
  table.sort(values)
  return values[column]
end

-- How many elements fall in a bin, where bin_of(value) gives an element's.
function answers.count(bin_of)
  return function(a, bin)
    local counts = a:remember(bin_of, function(counts)
      a:visit(0, 1, a.size, function(value, times) counts[bin_of(value)] = (counts[bin_of(value)] or 0) + times end)
    end)
    return counts[bin] or 0
  end
end

-- The elements above a limit, and their number.
function answers.above(limit)
  return function(a, nth) return a:nth_above(limit, nth) end
end

function answers.count_above(limit)
  local count = answers.count(function(value) return value > limit end)
  return function(a) return count(a, true) end
end

-- The sum of term(k) for k from 1 to `count`.
function answers.series(count, term)
  local sum = 0
  for k = 1, count do
    sum = sum + term(k)
  end
  return sum
end

function answers.product(a, b, row, column)
  return answers.series(a.shape[2], function(k) return a(row, k) * b(k, column) end)
end

return answers
