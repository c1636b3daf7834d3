-- Chains that go on through reductions of rows. The CPU device imitates a GPU here.

local t, cuda = require "support", require "cudalua"
local core = t.private "cudalua.core"
local Machine = t.private "cudalua.engines.machine"
local tests = {}

core.imitate_gpu(cuda.device(), not t.on_gpu)

local ROWS, exp, sqrt = { -1, keepdims = true }, cuda.math.exp, cuda.math.sqrt

-- Gives a function's result, how many kernels it took, and how many of those had a sum.
-- Its formulas are compiled whole, or not at all.
local function run(way, fn, ...)
  local provide, arguments, result, kernels, sums = Machine.provide, { ... }, nil, 0, 0
  function Machine:provide(key, order)
    if way == "stepwise" and order.may_decline then return false end
    order.may_decline = false
    return provide(self, key, order)
  end
  cuda.synchronize()
  local ok, profile = pcall(cuda.profile, function() result = fn(table.unpack(arguments)) end)
  Machine.provide = provide
  for _, row in ipairs(assert(ok, profile) and profile) do
    kernels = kernels + ((row.kind == "kernel" or row.kind == "copy") and row.count or 0)
    sums = sums + (row.name:find "sum" and row.count or 0)
  end
  return result, kernels, sums
end

local function matrix(rows, length)
  return t.list(rows, function()
    return t.list(length, function() return math.random(-64, 64) / 16 end)
  end)
end

local function each_row(rows, fn)
  return t.list(#rows, function(i) return fn(rows[i], i) end)
end

local function total(row, fn)
  local sum = 0
  for _, x in ipairs(row) do
    sum = sum + (fn and fn(x) or x)
  end
  return sum
end

local function softmax(a)
  local powers = exp(a - a:max(ROWS))
  return powers / powers:sum(ROWS)
end

local function plain_softmax(row)
  local sum = total(row, math.exp)
  return t.list(#row, function(j) return math.exp(row[j]) / sum end)
end

-- Rows that one thread takes, part of a warp, and several warps; held in registers and not; with values left over.
local SHAPES = { { 300, 3 }, { 37, 70 }, { 5, 1027 }, { 2, 9004 } }

tests["a softmax is one kernel, with the bits of its steps"] = function()
  for _, shape in ipairs(SHAPES) do
    local values = matrix(shape[1], shape[2])
    local a = cuda.to_device(values, "float32")
    local stepwise, steps = run("stepwise", softmax, a)
    local fused, kernels = run("fused", softmax, a)
    t.equal({ steps, kernels }, { 5, 1 })
    t.same(fused * shape[2], each_row(values, function(row)
      return each_row(plain_softmax(row), function(x) return x * shape[2] end)
    end), 1e-5)
    assert(fused:to_bytes() == stepwise:to_bytes(), table.concat(shape, " x "))
  end
end

tests["many short rows that are not whole runs are stored by another engine"] = function()
  local a = cuda.to_device({ 1, 2, 5 }, "float32"):tile { 1 << 19, 1 }
  local shares, kernels = run("fused", function() return a / a:sum(ROWS) end)
  t.same(shares[1 << 19], { 0.125, 0.25, 0.625 })
  t.equal(kernels, 2)
end

tests["a row's sum has the same bits whichever engine folds it"] = function()
  local a = cuda.random.normal({ 6, 4, 1027 }, "float32")
  t.equal(a:transpose(2, 1, 3):sum(3):transpose():to_bytes(), a:sum(3):to_bytes())
end

tests["steps on each row's value join in, with other arrays of any rank"] = function()
  local values, gains, weights = matrix(6, 40), matrix(1, 40)[1], matrix(1, 6)[1]
  local function normalise(a, gain, weight)
    local centred = a - a:mean(ROWS)
    local spread = sqrt((centred * centred):mean(3) + weight * weight)
    return (centred / spread:unsqueeze(3) * gain):astype "float32"
  end
  local want = each_row(values, function(row, i)
    local mean = total(row) / #row
    local spread = math.sqrt(total(row, function(x) return (x - mean) ^ 2 end) / #row + weights[i] ^ 2)
    return t.list(#row, function(j) return (row[j] - mean) / spread * gains[j] end)
  end)
  local a, weight = cuda.to_device(values):reshape { 2, 3, 40 }, cuda.to_device(weights):reshape { 2, 3 }
  for _, way in ipairs { "stepwise", "fused" } do
    local result, kernels = run(way, normalise, a, cuda.to_device(gains), weight)
    t.same(result:reshape { 6, 40 }, want, 1e-6, way)
    t.equal(kernels, way == "fused" and 1 or 10)
  end
end

tests["a chain may end with one value for each row, in any dtype"] = function()
  local values = matrix(9, 21)
  local a, out = cuda.to_device(values, "float32"):view({}, { 2, -1 }), cuda.zeros({ 9, 2 }, "int16")
  local function encode() out:view({}, 2):assign(a:argmax(2) * 100 + (a - a:min(ROWS)):argmin(2)) end
  local _, kernels = run("fused", encode)
  local want = each_row(values, function(row)
    local greatest, least = 2, 2
    for j = 3, #row do
      greatest, least = row[j] > row[greatest] and j or greatest, row[j] < row[least] and j or least
    end
    return { 0, (greatest - 1) * 100 + least - 1 }
  end)
  t.same(out, want)
  t.equal(kernels, 1)
end

tests["rows are normalised in place, and their former sums stay"] = function()
  for _, length in ipairs { 70, 9002 } do
    local values = matrix(3, length)
    local a = cuda.to_device(values)
    local sums = run("fused", function()
      local kept = a:sum(ROWS)
      a:assign(a - kept)
      return kept
    end)
    t.same(sums, each_row(values, function(row) return { total(row) } end))
    t.same(a, each_row(values, function(row)
      local sum = total(row)
      return t.list(length, function(j) return row[j] - sum end)
    end))
  end
end

tests["a row's value may be stored over the row itself"] = function()
  local a = cuda.range(1, 12):reshape { 3, 4 }
  run("fused", function() a:view({}, 1):assign(a:sum(2)) end)
  t.same(a, { { 10, 2, 3, 4 }, { 26, 6, 7, 8 }, { 42, 10, 11, 12 } })
  run("fused", function() a:assign(a:max(ROWS)) end)
  t.same(a, { { 10, 10, 10, 10 }, { 26, 26, 26, 26 }, { 42, 42, 42, 42 } })
end

tests["a chain is cut where its rows would change"] = function()
  local a, wide = cuda.range(1, 4):reshape { 2, 2 }, cuda.range(1, 6):reshape { 2, 3 }
  local CUTS = {
    { function() return a - a:sum(2) end, { { -2, -5 }, { 0, -3 } } },
    { function() return wide - a:sum(ROWS) end, { { -2, -1, 0 }, { -3, -2, -1 } } },
    { function() return a:sum(2) + wide:sum(2) end, { 9, 22 } },
    { function() return a:sum(2):sum(1) end, { 10 } },
    { function() return (a - a:sum(ROWS)):sum(1) end, { -6, -4 } },
    { function() return (a - a:sum(ROWS)):reshape(4) + 1 end, { -1, 0, -3, -2 } },
    { function() return a.T + a:sum(ROWS) end, { { 4, 6 }, { 9, 11 } } },
    { function() return a:sum(2) + a:gt(1):sum(2) end, { 4, 9 } },
    { function() return wide:reshape { 3, 1, 2 } + a:sum(ROWS) end, each_row({ 1, 3, 5 }, function(x)
      return { { x + 3, x + 4 }, { x + 7, x + 8 } }
    end) },
  }
  for i, case in ipairs(CUTS) do
    t.same(run("stepwise", case[1]), case[2], nil, "case " .. i)
  end
  local out = cuda.zeros({ 2, 2 }, "int64")
  run("stepwise", function() out.T:assign(a - a:sum(ROWS)) end)
  t.same(out, { { -2, -4 }, { -1, -3 } })
end

tests["a division by a row's sum of zero is a fault"] = function()
  local a = cuda.to_device({ { 1, 2, 3, 4 }, { 1, -1, 2, -2 } }, "int64")
  t.same(run("fused", function() return (a:slice(1, 1) * 10) // a:slice(1, 1):sum(ROWS) end), { { 1, 2, 3, 4 } })
  t.refuses(function() return (a // a:sum(ROWS)):to_table() end, "division by zero")
end

tests["a part of a row that sums to zero is no fault"] = function()
  local a = cuda.to_device({ { 1, -1, 3, 4 } }, "int64")
  t.same(run("fused", function() return (a * 7) // a:sum(ROWS) end), { { 1, -1, 3, 4 } })
end

tests["many results of one sum do not each read its rows"] = function()
  local a = cuda.range(1, 4):reshape { 2, 2 }
  local multiples, _, sums = run("stepwise", function()
    local sum = a:sum(2)
    return t.list(20, function(i) return sum * i end)
  end)
  t.same(multiples[20], { 60, 140 })
  t.equal(sums, 2)

  local last
  last, _, sums = run("stepwise", function()
    local history = { a:sum(2) }
    for i = 2, 20 do
      history[i] = history[i - 1] * 2
    end
    return each_row(history, function(each) return each:to_table() end)[20]
  end)
  t.equal(last, { 3 << 19, 7 << 19 })
  t.equal(sums, 5)
end

tests["a row's value is used twice in one kernel, if the uses meet"] = function()
  local a = cuda.range(1, 4):reshape { 2, 2 }
  local result, kernels = run("fused", function()
    local greatest = a:max(ROWS)
    return greatest + (a - greatest):sum(ROWS)
  end)
  t.same(result, { { 1 }, { 3 } })
  t.equal(kernels, 1)
end

tests["a loop of reductions is cut after every fourth"] = function()
  local a = cuda.range(1, 4):reshape { 2, 2 }
  local result, kernels = run("fused", function()
    for _ = 1, 12 do
      a = a + a:sum(ROWS)
    end
    return a
  end)
  -- Each turn triples a row's sum.
  t.same(result, { { 1 + 3 * 265720, 2 + 3 * 265720 }, { 3 + 7 * 265720, 4 + 7 * 265720 } })
  t.equal(kernels, 3)
end

tests["a write does not have the rows summed again for each dormant result"] = function()
  local a = cuda.ones({ 2048, t.on_gpu and 4096 or 64 }, "float32")
  local history, _, sums = run("stepwise", function()
    local history = { a:sum(2) }
    for i = 2, 5 do
      history[i] = history[i - 1] * 2
    end
    a[1][1] = 0
    return history
  end)
  t.equal({ sums, history[2][1] }, { 1, 2 * a.shape[2] })
end

return tests
