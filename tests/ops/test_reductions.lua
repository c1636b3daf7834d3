local t, cuda, samples, numpy = require "support", require "cudalua", require "samples", require "numpy"
local tests = {}

-- On both sides of a team, a chunk and a second pass.
local SHAPES =
  { { 1 }, { 5 }, { 257 }, { 8191 }, { 8192 }, { 8193 }, { 33, 31 }, { 257, 3 }, { 2, 300, 33 }, { 3, 1, 2, 4 } }
-- Wide enough for a thread to take several columns.
SHAPES[#SHAPES + 1] = { 258, 132 }

local function number(value) return value == true and 1 or value or 0 end

local function best(sign)
  return function(name, values)
    local at = 1
    for i, value in ipairs(values) do
      local kept = values[at]
      if
        kept == kept
        and (
          value ~= value
          or sign > 0 and samples.less(name, kept, value)
          or sign < 0 and samples.less(name, value, kept)
        )
      then
        at = i
      end
    end
    return values[at], at
  end
end

local function folding(start, step)
  return function(name, values)
    local result = start
    for _, value in ipairs(values) do
      result = step(result, name:find "complex" and value or number(value), #values)
    end
    return result
  end
end

-- For each reduction: plain Lua's answer, the dtypes to try, and whether with NaNs and extremes.
local ORDERED, OTHER_ORDERED = "bool uint64 float32", "int8 float16 float32"
local REDUCTIONS = {
  sum = { folding(0, function(sum, x) return sum + x end), "bool int8 uint64 float32 float64 complex128", true },
  prod = { folding(1, function(product, x) return product * (x | 0) end), "int32" },
  mean = { folding(0, function(sum, x, count) return sum + x / count end), "uint8 float32" },
  any = { folding(false, function(found, x) return found or x ~= 0 end), "bool float32", true },
  all = { folding(true, function(every, x) return every and x ~= 0 end), "int16" },
  min = { best(-1), ORDERED, true },
  max = { best(1), OTHER_ORDERED, true },
  argmin = { function(...) return select(2, best(-1)(...)) end, OTHER_ORDERED, true },
  argmax = { function(...) return select(2, best(1)(...)) end, ORDERED, true },
}

for method, case in pairs(REDUCTIONS) do
  tests[method .. " agrees with plain Lua"] = function()
    math.randomseed(#method)
    for name in case[2]:gmatch "%S+" do
      for _, shape in ipairs(SHAPES) do
        local array, values = samples.array(name, shape, case[3] and math.random(2) == 1)
        local label, tolerance =
          ("%s of %s"):format(method, tostring(array):match "%S+"), method == "mean" and 1e-5 or nil
        t.same(array[method](array), (case[1](name, values)), tolerance, label)
        for axis = 1, #shape do
          local lanes = samples.lanes(values, shape, axis)
          t.same(
            samples.flat(array[method](array, axis)),
            t.list(#lanes, function(i) return (case[1](name, lanes[i])) end),
            tolerance,
            label
          )
        end
      end
    end
  end
end

tests["sums are wide, accurate and repeatable"] = function()
  local noise = cuda.random.uniform(300000, "float32")
  t.same({
    cuda.full(4, 1 << 30, "int32"):sum(),
    cuda.full(1000000, 100, "float32"):sum(),
    cuda.ones(5000, "float16"):sum(),
  }, { 1 << 32, 1e8, 5000 }, 1e-6)
  t.equal(noise:sum(), noise:sum())
  t.equal(
    { cuda.ones({ 2, 2 }, "uint8"):sum(1).dtype.name, cuda.ones({ 2, 2 }, "float16"):mean(1).dtype.name },
    { "uint64", "float16" }
  )
end

tests["empty arrays and mistakes"] = function()
  local none = cuda.zeros { 0, 2 }
  t.same(
    { none:sum(), none:prod(), none:mean(), none:any(), none:all(), none:sum(1):to_table(), none:max(2):to_table() },
    { 0, 1, t.NAN, false, true, { 0, 0 }, {} }
  )
  t.refuses(function() none:min() end, "'min' of no values", "{0, 2}")
  t.refuses(function() none:sum(0) end, "axis for 'sum' must be from 1 to 2, got 0")
  t.refuses(function() cuda.zeros(1, "complex64"):argmax() end, "have no order")
end

tests["reduce applies init once"] = function()
  local function gcd(a, b)
    while b ~= 0 do
      a, b = b, a % b
    end
    return a
  end
  local total = cuda.reduce(function(a, b) return a + b end, { init = 0.5 })
  t.same({
    cuda.reduce(gcd)(cuda.range(12, 120000, 18, "int32")),
    total(cuda.ones(20000, "int8")),
    total {},
    total({ { 1, 2 }, { 3, 4 } }, 1):to_table(),
  }, { 6, 20000.5, 0.5, { 4.5, 6.5 } })
  t.refuses(function() cuda.reduce(gcd)(cuda.zeros(0, "int8")) end, "of no values")
  t.refuses(function()
    cuda.reduce(function(a) return a end)
  end, "two parameters")
  t.refuses(function() cuda.reduce(gcd, { init = "0" }) end, "option 'init'")
  t.refuses(function() total:into() end, "has no 'into'")
end

tests["an array of more than 2^31 elements fills, maps, sums and scans"] = function()
  if not t.on_gpu or t.under_sanitizer then t.skip "it needs a GPU, with no sanitizer" end
  if cuda.device():memory().free < 24 << 30 then t.skip "it needs 24 GiB of GPU memory" end
  local count = (1 << 31) + 12345
  local ones <close> = cuda.full(count, 1, "uint8")
  ones[count] = 5
  local threes <close> = ones * 3
  local sums <close> = threes:cumsum()
  cuda.parallel_for(count, function(i) ones[i] = i >> 31 end)
  t.same(
    { threes:sum(), threes:argmax(), sums[count], sums[1 << 31], ones:sum() },
    { 3 * count + 12, count, 3 * count + 12, 3 << 31, 12346 }
  )
end

tests["a negative axis counts from the last"] = function()
  local a = cuda.range(1.0, 24):reshape { 2, 3, 4 }
  numpy.agrees(a:sum(-2), "a.sum(-2)", { a = a })
  t.refuses(function() a:sum(-4) end, "must be from 1 to 3, got -4", "back from -1, the last")
end

return tests
