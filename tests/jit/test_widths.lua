-- Arithmetic that is done in fewer bits, or by a quicker way, gives Lua's results.

local t, cuda, oracle = require "support", require "cudalua", require "oracle"
local tests = {}

local MIN32, MAX32, WORD = -(1 << 31), (1 << 31) - 1, 0xffffffff
local EDGES = {
  int32 = { 0, 1, -1, 2, -2, 3, 7, -7, 46341, MAX32, MAX32 - 1, MIN32, MIN32 + 1 },
  uint32 = { 0, 1, 2, 3, 7, 31, 32, 65536, MAX32, MAX32 + 1, WORD - 1, WORD },
  int64 = { 0, 1, -1, 3, -7, MIN32, MAX32 + 1, WORD, WORD + 1, math.maxinteger, math.mininteger, math.mininteger + 1 },
}

-- Runs a function that fills a row on every pair of edge values, in a kernel and in the interpreter.
local function agree_on_pairs(fill, width, left, right)
  local xs, ys, want = {}, {}, {}
  for _, x in ipairs(EDGES[left]) do
    for _, y in ipairs(EDGES[right]) do
      xs[#xs + 1], ys[#ys + 1], want[#want + 1] = x, y, {}
      fill(want[#want], x, y)
    end
  end
  local out, x, y = cuda.zeros({ #xs, width }, "int64"), cuda.to_device(xs, left), cuda.to_device(ys, right)
  cuda.parallel_for(#xs, function(i) fill(out[i], x[i], y[i]) end)
  t.same(out, want, nil, left .. " and " .. right)
end

local function mixed_operations(row, x, y)
  local divisor, count = y == 0 and 5 or y, y & 31
  row[1], row[2], row[3], row[4] = x // divisor, x % divisor, x // 8, x % 4294967296
  row[5], row[6], row[7] = x // 7, x % 7, x // (count + 1) + x % (count + 1)
  row[8], row[9] = (x << count | x >> (32 - count)) & WORD, (x * y + ~x - (y << 3)) & WORD
  row[10], row[11], row[12] = (-x & WORD) >> 1, (x < 0 and -x or x) // 3, math.abs(x) > MAX32 and 1 or 0
  row[13], row[14] = (x & WORD) < y and 1 or 0, cuda.int32(x * 3 ~ y) // 2
  row[15], row[16] = (x > y and x + y or x - y) & 0xffff, ((x & WORD) + (y & WORD)) >> 32
end

tests["operations on every width of integer"] = function()
  local dtypes = { "int32 int32", "uint32 uint32", "uint32 int32", "int32 uint32", "int64 int32", "int64 int64" }
  for _, pair in ipairs(dtypes) do
    agree_on_pairs(mixed_operations, 16, pair:match "(%S+) (%S+)")
  end
end

local function rotate(x, by) return (x << by | x >> (32 - by)) & WORD end

-- Each variable is handed on through all the others before it comes back.
local function stir(seed)
  local a, b, c, d, e, f, g, h = seed & WORD, 1, 2, 3, 4, 5, 6, 7
  for round = 1, seed + 40 do
    a, b, c, d, e, f, g, h = (rotate(h, 7) * 0x9e3779b1 + (e & f | ~e & g) + round) & WORD, a, b, c, d, e, f, g
  end
  return a ~ h
end

tests["a hash that is masked to 32 bits has no wider variable"] = function()
  oracle.agree { stir }
  local source = cuda.jit(function(out, seed) out[1] = stir(seed) end):inspect(cuda.zeros(1, "uint32"), 3).source
  t.equal(source:match "long long v%d+;", nil)
end

tests["the high bits stay wherever one use needs them"] = function()
  oracle.agree {
    function(i)
      local hash, total = i, 0
      for k = 1, 20 do
        local product = hash * 0x01000193 + k
        hash, total = product & WORD, total + (product >> 40)
      end
      return hash + total
    end,
    function(i)
      local running = i
      for _ = 1, 30 do
        running = running * 31 + (running & 0xff)
      end
      return i % 2 == 0 and running & WORD or running
    end,
  }
end

tests["an argument's range may change from launch to launch"] = function()
  local function compute(x) return x // 3 + (x >> 1) + (x * x & WORD) end
  local out = cuda.zeros(1, "int64")
  for _, order in ipairs { { 5, WORD, -5, 5 }, { 5, -5, WORD, 1 << 32 }, { WORD, 1 << 30, math.mininteger } } do
    local kernel = cuda.jit(function(x) out[1] = compute(x) end, { name = "from " .. order[2] })
    for _, x in ipairs(order) do
      kernel[{ 1, 1 }](x)
      t.equal(out[1], compute(x))
    end
  end
end

tests["float remainders are exact"] = function()
  math.randomseed(17)
  for dtype, widest in pairs { float32 = 120, float64 = 1000 } do
    local round, xs, ys = cuda[dtype], {}, {}
    local specials =
      { 0.0, -0.0, 1.0, -3.0, 0.1, 0.75, math.huge, -math.huge, t.NAN, 2.0 ^ widest, 2.0 ^ -(widest + 20) }
    for i = 1, 6000 do
      local y = i % 10 == 0 and t.pick(specials) or (math.random() - 0.5) * 2.0 ^ math.random(-widest, widest - 60)
      local factor =
        t.pick { math.random(-9, 9), math.random(-9, 9) / 4, (math.random() - 0.5) * 2.0 ^ math.random(-3, 56) }
      ys[i] = round(y)
      xs[i] = round(i % 7 == 0 and t.pick(specials) or ys[i] * factor)
    end
    local x, y = cuda.to_device(xs, dtype), cuda.to_device(ys, dtype)
    local truncated, floored, inverse = cuda.vectorize(
      function(a, b) return math.fmod(a, b), a % b, 1 / (a % b) > 0 end
    )(x, y)
    t.same(truncated, t.list(#xs, function(i) return math.fmod(xs[i], ys[i]) end), nil, dtype)
    t.same(floored, t.list(#xs, function(i) return round(xs[i] % ys[i]) end), nil, dtype)
    t.same(inverse, t.list(#xs, function(i) return 1 / (xs[i] % ys[i]) > 0 end), nil, dtype)
  end
end

tests["an integer and a float are compared with no rounding"] = function()
  local function relations(i, x)
    return oracle.bit(i < x)
      + 2 * oracle.bit(i <= x)
      + 4 * oracle.bit(i == x)
      + 8 * oracle.bit(x < i)
      + 16 * oracle.bit(x <= i)
  end
  local cases = { { "int32", "float32", 24, 31 }, { "int64", "float32", 24, 63 }, { "int64", "float64", 53, 63 } }
  for _, case in ipairs(cases) do
    local integers, floats, edge, most = {}, {}, 1 << case[3], (1 << case[4]) - 1
    for _, i in ipairs { 0, edge - 1, edge, edge + 1, edge + 3, -edge - 1, -edge - 3, most, -most, ~most } do
      for _, x in ipairs { i + 0.0, i + 2.0, i - 2.0, 0.5, -0.0, math.huge, t.NAN } do
        integers[#integers + 1], floats[#floats + 1] = i, cuda[case[2]](x)
      end
    end
    local got = cuda.vectorize(relations)(cuda.to_device(integers, case[1]), cuda.to_device(floats, case[2]))
    t.same(got, t.list(#floats, function(k) return relations(integers[k], floats[k]) end), nil, case[2])
  end
end

tests["a rounded float that comes back has no negative zero"] = function()
  local function inverse(x) return 1 / (math.ceil(x) + -0.0) end
  t.same(cuda.vectorize(inverse)(cuda.to_device { -0.5, -0.0, -1.5 }), { math.huge, math.huge, -1.0 })
end

tests["a short power is the same as a constant and as an argument"] = function()
  local xs = { 0.3, 1.7, 2.0, 9.0, 1e-3, -1.1, 0.0, -0.0, 1e200, 1e-200, -math.huge, t.NAN }
  local function powers(x) return x ^ 3, x ^ 6, x ^ -12, x ^ 1.5, x ^ -0.5 end
  local x = cuda.to_device(xs)
  local constant = { cuda.vectorize(powers)(x) }
  for k, exponent in ipairs { 3, 6, -12, 1.5, -0.5 } do
    t.same(constant[k], (x ^ cuda.full(#xs, exponent + 0.0)):to_table())
    t.same(constant[k], t.list(#xs, function(i) return xs[i] ^ exponent end), 2e-15)
  end
end

local function share_out(bins, x, y)
  local column, row = math.floor(x) + 1, math.ceil(y) - 2
  bins[1][1] = bins[1][1] + 1
  bins[row][column % 4 + 1] = column + bins[row][column]
end

tests["a rounded float as an index gives Lua's element"] = function()
  local bins, want = cuda.zeros({ 3, 4 }, "int64"), t.list(3, function() return { 0, 0, 0, 0 } end)
  for _, at in ipairs { { 0, 3 }, { 3.99, 2.01 }, { -0.0, 4.5 }, { 1.5, 5 }, { 2.5, 4.5 } } do
    share_out(want, at[1] + 0.0, at[2] + 0.0)
    t.launch(share_out, bins, at[1] + 0.0, at[2] + 0.0)
  end
  t.same(bins, want)
end

tests["a large rounded float as an index gives the first fault, after the stores before it"] = function()
  for _, case in ipairs {
    { 2.0 ^ 32, 3.0, 1, "index 4294967297 is out of range for axis 2" },
    { -2.0 ^ 31 - 5, 3.0, 1, "index -2147483652 is out of range for axis 2" },
    { 2.0 ^ 30, 3.0, 1, "index 1073741825 is out of range for axis 2" },
    { 2.0 ^ 40, 9.0, 1, "index 7 is out of range for axis 1" },
    { 1.0, 2.0 ^ 32 + 3, 1, "index 4294967297 is out of range for axis 1" },
    { 2.0 ^ 40, t.NAN, 0, "math.ceil of", "no integer representation" },
    { 1e30, t.NAN, 0, "math.floor of 1e+30 has no integer representation" },
  } do
    local bins = cuda.zeros({ 3, 4 }, "int64")
    t.launch(share_out, bins, case[1], case[2])
    t.refuses(cuda.synchronize, table.unpack(case, 4))
    t.equal(bins:sum(), case[3])
  end
end

tests["the extremes of sums that pass 32 bits"] = function()
  agree_on_pairs(function(row, x, y)
    row[1], row[2], row[3] = math.min(x + 1, y + 1), math.max(x - 3, y - 3), math.max(x + 2, 2 + y, x + 1)
  end, 3, "int32", "int32")
end

tests["a counter that indexes survives a recursive call"] = function()
  local function weigh(a, depth)
    local sum = 0
    for i = 1, #a do
      sum = sum + (depth > 0 and weigh(a, depth - 1) or 1) * a[i] + i
    end
    return sum
  end
  local out, list = cuda.zeros(1, "int64"), { 3, 5, 7 }
  t.launch(function(to, a, depth) to[1] = weigh(a, depth) end, out, cuda.to_device(list), 3)
  t.equal(out[1], weigh(list, 3))
end

return tests
