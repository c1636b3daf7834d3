-- Each algorithm of sorting and scanning, at the lengths where one gives way to the next. The CPU device can also run
-- a GPU's, slowly, so there those are tried too, on fewer dtypes.

local t, cuda, samples = require "support", require "cudalua", require "samples"
local order, gpu = t.private "cudalua.ops.order", t.private "cudalua.ops.order_gpu"
local tests = {}

local ALL = "bool int8 uint8 int16 uint16 int32 uint32 int64 uint64 float16 bfloat16 float32 float64"

local function by_device(array, options) return order.sort("sorted", array, options) end

local function by_gpu_kernels(array, options)
  local out = cuda.zeros(array.shape, options.gives_indices and "int64" or array.dtype)
  gpu.sort(out, array:copy(), array.shape[array.ndim], options)
  return out
end

local function precedes(name, a, b, descending)
  if a ~= a or b ~= b then return a == a end
  if descending then return samples.less(name, b, a) end
  return samples.less(name, a, b)
end

local function is_identical(a, b)
  if math.type(a) == "float" then return string.pack("d", a) == string.pack("d", b) end
  return a == b
end

-- Indices whose (value, index) pairs rise strictly are the one stable order.
local function check_sort(sort, array, descending)
  local name, count, given = tostring(array.dtype), array.shape[array.ndim], samples.flat(array)
  local indices = samples.flat(sort(array, { gives_indices = true, descending = descending }))
  local values = samples.flat(sort(array, { gives_indices = false, descending = descending }))
  for i, index in ipairs(indices) do
    local base = (i - 1) // count * count
    local value, last = given[base + index], values[i - 1]
    local is_right = index >= 1 and index <= count and is_identical(values[i], value)
    if is_right and i > base + 1 and not precedes(name, last, value, descending) then
      is_right = not precedes(name, value, last, descending) and indices[i - 1] < index
    end
    if not is_right then error(("%s, rows of %d, descending %s: wrong at %d"):format(name, count, descending, i)) end
  end
  t.equal(#indices, array.size)
end

-- Ties and special values, among others that use every bit or differ only in their last few.
local function mixed(name, shape)
  local function draw()
    local kind = math.random(3)
    if kind == 1 or name == "bool" then return samples.value(name, true) end
    if not name:find "float" then return cuda[name](math.random(0) >> (kind == 2 and 0 or 50)) end
    if math.random(50) == 1 then return -t.NAN end
    if kind == 2 then return (math.random() - 0.5) * 2.0 ^ math.random(-20, 14) end
    return 1 + math.random(999) * 2.0 ^ -t.pick { 23, 52 }
  end
  return cuda.to_device(t.list(shape[1] * shape[2], draw), name):reshape(shape)
end

local SORTS = {
  { 70, 1 }, { 2100, 2 }, { 35, 3 }, { 33, 17 }, { 17, 256 }, { 3, 257 }, { 2, 513 }, { 2, 1024 }, { 2, 1025 },
  { 1, 4096 }, { 3, 4097 },
}

tests["rows of every length sort stably in both directions"] = function()
  math.randomseed(1)
  for name in (t.on_gpu and ALL or "int8 float64"):gmatch "%S+" do
    for _, shape in ipairs(SORTS) do
      local array = mixed(name, shape)
      check_sort(by_device, array, false)
      check_sort(by_device, array, true)
    end
  end
end

tests["many short rows sort"] = function()
  math.randomseed(7)
  for _, count in ipairs { 2, 7, 16, 100, 1000 } do
    local rows = 600000 // count
    local few = mixed("float64", { 3, count })
    local many = cuda.zeros({ rows // 3, 3, count }, "float64")
    many:assign(few)
    check_sort(by_device, few, false)
    t.equal(many:argsort():eq(few:argsort()):all(), true)
  end
end

tests["long rows sort stably in both directions"] = function()
  math.randomseed(2)
  for name in (t.on_gpu and "int8 float16 float32 int64 float64" or "int8 float64"):gmatch "%S+" do
    local shape = t.on_gpu and { 2, 550001 } or { name == "int8" and 1 or 2, 131101 }
    check_sort(by_device, mixed(name, shape), name == "int8" or name == "float64")
  end
end

tests["rows of few different values sort, however late a new one comes"] = function()
  math.randomseed(6)
  local count, special = 9001, { -0.0, 0.0, t.NAN, -t.NAN, 2.5 }
  local rows = {
    function() return t.pick(special) end,
    function(i) return i == count - 300 and -1 or math.random(2) end,
    function(i) return i > count - 500 and math.random() or 0.5 end,
    function() return math.random(-100, 100) end,
  }
  local array = cuda.to_device(t.list(#rows, function(row) return t.list(count, rows[row]) end), "float64")
  check_sort(by_device, array, false)
  check_sort(by_device, array, true)
end

tests["rows that are constant, ordered or alike in some bytes sort"] = function()
  for _, count in ipairs { 5000, 140000 } do
    local rising, array = cuda.range(1, count):astype "float64", cuda.zeros({ 4, count }, "float64")
    array[2]:assign(rising)
    array[3]:assign(-rising)
    array[4]:assign(rising % 2 * 2.0 ^ -44 + 1)
    local indices, half = array:argsort(), count // 2
    t.equal(indices:slice(1, 2):eq(rising):all(), true)
    t.equal(indices[3]:eq(rising:slice(-1, 1, -1)):all(), true)
    t.equal(indices[4]:slice(1, half):eq(rising:slice(2, -1, 2)):all(), true)
    t.equal(indices[4]:slice(half + 1):eq(rising:slice(1, -1, 2)):all(), true)
    t.equal(array:sorted()[3]:eq(rising - (count + 1)):all(), true)
  end
end

tests["a GPU's sorts give the same order on the CPU device"] = function()
  if t.on_gpu then t.skip "the other tests run them here" end
  math.randomseed(3)
  local cases = { int8 = { { 300, 15 }, { 1, 4097 } }, float64 = { { 2, 1000 }, { 3, 1500 }, { 1, 4100 } } }
  for name, shapes in pairs(cases) do
    for _, shape in ipairs(shapes) do
      check_sort(by_gpu_kernels, mixed(name, shape), name == "float64")
    end
  end
  -- One row needs no pass and the other one, as their other bytes agree.
  local alike = t.list(2 * 4100, function(i) return i <= 4100 and 1 or 1 + math.random(0, 255) * 2.0 ^ -44 end)
  check_sort(by_gpu_kernels, cuda.to_device(alike, "float64"):reshape { 2, 4100 }, false)
end

local JOIN = { sum = function(a, b) return a + b end, product = function(a, b) return a * b end }

-- Every order of joining these is exact: integers wrap, and the other factors have size 1.
local FACTORS = {
  int8 = { 1, -1, 3, 5 },
  float32 = { 1, -1 },
  complex128 = { cuda.complex(0, 1), cuda.complex(-1, 0) },
}

local function check_scan(scan, name, shape, operation)
  local outer, count, inner = table.unpack(shape)
  local want = t.list(outer * count * inner, function() return t.pick(FACTORS[name]) end)
  local array = cuda.to_device(want, name):reshape(shape)
  for i = 1, #want do
    if (i - 1) // inner % count > 0 then want[i] = JOIN[operation](want[i - inner], want[i]) end
  end
  for i, value in ipairs(samples.flat(scan(array, operation))) do
    if value ~= want[i] then
      t.same(value, want[i], nil, ("%s {%s}, at %d"):format(name, table.concat(shape, ", "), i))
    end
  end
end

local SCANS = {
  { 500, 9, 1 }, { 70, 65, 1 }, { 5, 1000, 1 }, { 3, 2048, 1 }, { 2, 4096, 1 }, { 2, 9000, 1 }, { 2, 4200, 3 },
  { 2, 3, 1030 },
}

tests["sums and products run along every shape"] = function()
  math.randomseed(4)
  local function scan(array, operation) return order.scan("scan", array, 2, operation) end
  for _, name in ipairs { "int8", "float32", t.on_gpu and "complex128" or nil } do
    for _, shape in ipairs { { 1, 70001, 1 }, { 2, 2, 33000 }, table.unpack(SCANS) } do
      check_scan(scan, name, shape, "sum")
      check_scan(scan, name, shape, "product")
    end
  end
end

tests["a GPU's scans give the same results on the CPU device"] = function()
  if t.on_gpu then t.skip "the other tests run them here" end
  math.randomseed(5)
  local function scan(array, operation)
    local out = cuda.zeros(array.shape, "int64")
    gpu.scan(out, array, array.shape, operation)
    return out
  end
  for _, shape in ipairs(SCANS) do
    check_scan(scan, "int8", shape, "sum")
  end
  local count = 257 * 4096 + 5
  t.equal(scan(cuda.ones({ 1, count, 1 }, "int8"), "sum"):reshape(-1):eq(cuda.range(1, count)):all(), true)
end

tests["a long float32 sum does not drift"] = function()
  local count, tenth = 1 << 22, cuda.float32(0.1)
  t.same(cuda.full(count, 0.1, "float32"):cumsum()[count] / (count * tenth), 1, 1e-4)
end

return tests
