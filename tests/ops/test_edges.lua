-- Whole-array operations on long, huge, overlapping and foreign data.

local t, cuda = require "support", require "cudalua"
local tests = {}

local on, MIN, MAX = cuda.to_device, math.mininteger, math.maxinteger

tests["long products keep their digits"] = function()
  local n = t.under_sanitizer and 100000 or 20000000
  local ones = cuda.ones(n, "float32")
  t.same(cuda.dot(ones, ones), n)
  local z = cuda.full(n, cuda.complex(1, 1), "complex64")
  t.same(cuda.dot(z, z), cuda.complex(0, 2 * n), 1e-7)
  local tenths = cuda.full({ 5, n // 20 }, 0.1, "float32")
  local want = cuda.float32(0.1) ^ 2 * (n // 20)
  t.same(cuda.matmul(tenths, tenths:transpose())[5][1], want, t.on_gpu and 1e-3 or 1e-5)
  t.same(cuda.matmul(tenths:slice(1, 2), tenths[1]), { want, want }, t.on_gpu and 1e-3 or 1e-5)
end

tests["long products of every dtype and layout agree with plain Lua"] = function()
  local depth = 2500
  local x = t.list(3, function(i)
    return t.list(depth, function(k) return (i * k) % 5 end)
  end)
  local want = t.list(3, function(i)
    return t.list(3, function(j)
      local sum = 0
      for k = 1, depth do
        sum = sum + x[i][k] * x[j][k]
      end
      return sum
    end)
  end)
  for _, dtype in ipairs { "int8", "uint16", "int64", "float64", "bool" } do
    local a, cast = on(x):astype(dtype), dtype == "bool" and function() return true end or cuda[dtype]
    t.same(cuda.matmul(a, a:transpose())[2], t.list(3, function(j) return cast(want[2][j]) end), nil, dtype)
    t.same(cuda.dot(a[1]:slice(-1, 1, -1), a[3]:slice(-1, 1, -1)), cast(want[1][3]), nil, dtype)
    t.same(cuda.matmul(a:reshape { 3, 1, depth }, a[1])[3], { cast(want[3][1]) }, nil, dtype)
  end
end

tests["a dot product can pass 2^31 elements"] = function()
  if not t.on_gpu or t.under_sanitizer then t.skip "it needs a GPU, with no sanitizer" end
  local n = (1 << 31) + 1000
  local a = cuda.ones(n, "uint8")
  t.same(cuda.dot(a, a), n % 256)
  a = cuda.full(n, 2.0 ^ -10, "float16")
  t.same(cuda.dot(a, a), 2048)
end

tests["a histogram of narrow floats has edges of their dtype"] = function()
  for _, dtype in ipairs(t.FLOATS) do
    t.same(cuda.histogram(on({ 0.7, 0.8, 0.9, 1.1, 0.6, 1.2, t.NAN }, dtype), 4, 0.7, 1.1):sum(), 4, nil, dtype)
    local edges = t.list(11, function(i) return 0.1 + (i - 1) * ((1.1 - 0.1) / 10) end)
    t.same(cuda.histogram(on(edges, dtype), 10, 0.1, 1.1), { 1, 1, 1, 1, 1, 1, 1, 1, 1, 2 }, nil, dtype)
  end
  t.same(cuda.histogram(on({ 1, 60000, math.huge }, "float16"), 2, 0, 1e6), { 2, 0 })
  t.same(cuda.histogram(on { true, false, true }, 2, 0, 1), { 1, 2 })
end

tests["a histogram of huge integers is exact"] = function()
  for _, start in ipairs { 1700000000000000000, MIN + 10, MAX - 20, (1 << 53) - 5 } do
    local values = on(t.list(14, function(i) return start + i - 3 end))
    t.same(cuda.histogram(values, 3, start, start + 10), { 4, 3, 4 }, nil, tostring(start))
    t.same(cuda.histogram(values, 4, start, start + 1), { 1, 0, 0, 1 })
  end
  t.same(cuda.histogram(on { MIN, -1, 0, MAX }, 2, MIN, MAX), { 2, 2 })
  t.same(cuda.histogram(on { 1 << 53, (1 << 53) + 1 }, 1, 0, 1 << 53), { 1 })
  t.same(cuda.histogram(on { (1 << 60) - 1, 1 << 60, (1 << 60) + 1 }, 1, 0.5, 2.0 ^ 60), { 2 })
  local unsigned = on({ 1, MAX, MIN, MIN + 1, -1 }):astype "uint64"
  t.same(cuda.histogram(unsigned, 2, 0, 2.0 ^ 64), { 2, 3 })
  t.same(cuda.histogram(unsigned, 1, 0, 2.0 ^ 63), { 3 })
  t.same(cuda.histogram(unsigned, 1, -5, MAX), { 2 })
  t.refuses(function() cuda.histogram(on { 1.0 }, 2, 1 << 60, (1 << 60) + 1) end, "limits that differ as floats")
end

tests["a scatter's indices and values may be its target"] = function()
  local n = 5000
  local order = on(t.list(n, function(i) return i % n + 1 end))
  cuda.atomic.store(order, order, order * 2)
  t.same(order, t.list(n, function(i) return 2 * i end))
  local own = on(t.list(n, function(i) return n + 1 - i end))
  cuda.atomic.add(own, own, own)
  t.same(own, t.list(n, function() return n + 1 end))
end

tests["any byte but zero in a mask is true"] = function()
  local bytes, mask = { 0, 2, 255, 0, 1, 128 }, cuda.empty(600, "bool")
  local fill =
    "__global__ void k(void *to, const unsigned char *from) { ((char *)to)[blockIdx.x] = from[blockIdx.x % 6]; }"
  cuda.kernel(fill)[{ 600, 1 }](mask, on(bytes, "uint8"))
  local function expected(item)
    return t.list(600, function(i) return item(bytes[(i - 1) % 6 + 1] ~= 0, i) end)
  end
  local ones = expected(function(is_set) return is_set and 1 or 0 end)
  t.same({ mask:sum(), mask:cumsum()[600], mask:argmax(), mask:slice(2, 3):all() }, { 400, 400, 2, true })
  t.same(cuda.range(1, 600):filter(mask):slice(1, 5), { 2, 3, 5, 6, 8 })
  t.same(mask:astype "int32", ones)
  t.same(mask * 1, ones)
  t.same(cuda.where(mask, 1, 0), ones)
  t.same(mask:map(function(x) return not x and 0 or 1 end), ones)
  t.same({ mask:eq(true):sum(), (~mask):sum(), (mask & mask:slice(-1, 1, -1)):sum() }, { 400, 200, 200 })
  t.same(mask:argsort():slice(201, 204), { 2, 3, 5, 6 })
  t.same(cuda.histogram(mask, 2, 0, 1), { 200, 400 })
  local out = cuda.zeros(600, "int8")
  cuda.parallel_for(600, function(i) out[i] = mask[i] == true and 1 or 0 end)
  t.same(out, ones)
end

tests["a function on elements or indices can have a local array"] = function()
  local function digit_sum(n)
    local digits, sum = cuda.local_array(4, "int32"), 0
    for i = 1, 4 do
      digits[i], n = n % 10, n // 10
    end
    for i = 1, 4 do
      sum = sum + digits[i]
    end
    return sum
  end
  local values, out = on { 1234, 9999 }, cuda.zeros(2, "int64")
  t.same(values:map(digit_sum), { 10, 36 })
  cuda.parallel_for(2, function(i) out[i] = digit_sum(values[i]) end)
  t.same(out, { 10, 36 })
  t.same(cuda.guvectorize(function(x, y) y[1] = digit_sum(x) end, "()->()")(values), { 10, 36 })
end

tests["a fault in a built-in operation names the line that called it"] = function()
  local a = on { 10, 20 }
  for line, call in pairs {
    [t.line()] = function() return (a:take { 3 }) end,
    [t.line()] = function() return (a // 0) end,
    [t.line()] = function() cuda.atomic.add(a, on { 5 }, 1) end,
  } do
    call()
    t.refuses(cuda.synchronize, "test_edges.lua:" .. line .. ": ")
    local graph <close> = cuda.graph(call)
    graph:launch()
    t.refuses(cuda.synchronize, "test_edges.lua:" .. line .. ": ")
  end
end

tests["printing shows a pending fault in place of values, and leaves it pending"] = function()
  local Point = cuda.struct("Point", { { "x", "int32" } })
  local points, taken = cuda.zeros(1, Point), on({ 10, 20 }):take { 0, 1 }
  for _, shown in ipairs { taken, taken, points[1] } do
    t.contains(tostring(shown), "not shown, since a fault is pending", "index 0 is out of range")
  end
  t.refuses(cuda.synchronize, "index 0 is out of range")
  t.equal(tostring(points[1]), "Point {x = 0}")
end

tests["advice fits the mistake"] = function()
  local a = cuda.zeros { 2, 3 }
  local message = t.refuses(function()
    t.launch(function(x) a[1][x * 2] = 1 end, 3.0)
  end, "use math.floor(x)")
  assert(not message:find "divide")
  t.refuses(function() return on { cuda.complex(1, 1) } % 2 end, "apply it to real values")
  t.refuses(function() a:save("x.png", { cmap = "heat" }) end, "did you mean 'colormap'")
  t.refuses(function()
    return cuda.guvectorize(function(row, total) total[2] = row[1] end, "(n)->()")(a)[1]
  end, "index 2 is out of range for axis 1 of 'total' (float64[1])")
  t.refuses(function()
    cuda.guvectorize(function(row, same) same[1] = row[1] > 0 end, "(n)->(n)")(a)
  end, "'same' (float64[:])")
end

return tests
