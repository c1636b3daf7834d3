-- Matrix products: through the device's library, and through each built-in kernel.

local t, cuda, samples = require "support", require "cudalua", require "samples"
local kernels, matrices = t.private "cudalua.ops.product_kernels", t.private "cudalua.libraries.matrices"
local tests = {}

local function size_of(shape)
  local size = 1
  for _, extent in ipairs(shape) do
    size = size * extent
  end
  return size
end

-- Small whole floats, whose sums are exact in any order; and integers that wrap.
local function value(name)
  if name == "bool" then return math.random(8) == 1 end
  if name:find "complex" then return cuda.complex(math.random(-3, 3), math.random(-3, 3)) end
  return name:find "float" and math.random(-3, 3) or cuda[name](math.random(0))
end

local LAYOUTS = { "rows", "columns", "cropped", "reversed" }

-- A stack in one of those layouts. Its values repeat after a prime count of them, which keeps large ones quick.
local function stack(name, shape, layout)
  local count, rows, columns = table.unpack(shape)
  local whole = layout == "columns" and { count, columns, rows }
    or layout == "cropped" and { count, rows + 1, columns + 3 }
    or layout == "reversed" and { count, rows, 2 * columns }
    or shape
  local bytes = cuda.to_device(t.list(1009, function() return value(name) end), name):to_bytes()
  local size = size_of(whole)
  local array = cuda.from_bytes(bytes:rep(size // 1009 + 1), name):slice(1, size):reshape(whole)
  if layout == "columns" then return array:transpose(1, 3, 2) end
  if layout == "cropped" then return array:view({}, { 2 }, { 2, -3 }) end
  return layout == "reversed" and array:view({ -1, 1, -1 }, { -1, 1, -1 }, { -1, 1, -2 }) or array
end

local function sum_of_products(name, row, column)
  local sum = name:find "complex" and cuda.complex(0, 0) or 0
  for k, x in ipairs(row) do
    sum = sum + (name == "bool" and (x and column[k] and 1 or 0) or x * column[k])
  end
  if name == "bool" then return sum > 0 end
  return cuda[name](sum)
end

-- Compares with plain Lua: every result of a small product, and of a large one the last and a sample.
local function check(got, a, b, label)
  local name, results, x, y = a.dtype.name, samples.flat(got), a:to_host(), b:to_host():transpose(1, 3, 2)
  local rows, depth, columns = a.shape[2], a.shape[3], b.shape[3]
  t.equal(#results, math.max(#a, #b) * rows * columns)
  local tried = math.min(#results, 600, 20000 // depth + 2)
  for turn = 1, tried do
    local at = (tried == #results and turn or turn == 1 and #results or math.random(#results)) - 1
    local n, i, j = at // (rows * columns), at // columns % rows + 1, at % columns + 1
    local want = sum_of_products(name, x[n % #a + 1][i]:to_table(), y[n % #b + 1][j]:to_table())
    t.same(results[at + 1], want, nil, ("%s: result %d, %d, %d"):format(label, n + 1, i, j))
  end
end

-- Sizes are {count, rows, depth, columns}. Each layout of one operand meets two of the other's.
local function try(name, sizes, multiply, counts)
  local count, rows, depth, columns = table.unpack(sizes)
  for i = 1, 2 * #LAYOUTS do
    local left, right = LAYOUTS[(i - 1) % #LAYOUTS + 1], LAYOUTS[(i + (i - 1) // #LAYOUTS - 1) % #LAYOUTS + 1]
    local a = stack(name, { counts and counts[1] or count, rows, depth }, left)
    local b = stack(name, { counts and counts[2] or count, depth, columns }, right)
    check(multiply(a, b), a, b, ("%s %s, %s by %s"):format(name, table.concat(sizes, "x"), left, right))
  end
end

local function by_kernel(kind)
  return function(a, b)
    local out = cuda.full({ #a, a.shape[2], b.shape[3] }, value(a.dtype.name), a.dtype)
    kernels[kind](matrices.product(out, a, b))
    return out
  end
end

local is_thorough = t.effort > 1

tests["floats and complex values agree with plain Lua in every layout"] = function()
  math.randomseed(1)
  for _, name in ipairs { "float32", "float64", "complex64", "complex128" } do
    for _, sizes in ipairs { { 1, 9, 7, 5 }, { 3, 6, 11, 1 }, { 3, 1, 11, 6 }, { 2, 5, 1, 4 }, { 2, 1, 6, 1 } } do
      try(name, sizes, cuda.matmul)
    end
  end
  try("float32", { 2, 3, 40000, 2 }, cuda.matmul)
  try("float32", { 300, 3, 2, 3 }, cuda.matmul)
end

tests["a stack times one matrix, and one matrix times a stack"] = function()
  math.randomseed(2)
  for _, sizes in ipairs { { 4, 5, 6, 7 }, { 4, 5, 6, 1 }, { 4, 1, 6, 7 }, { 4, 1, 6, 1 }, { 300, 3, 3, 3 } } do
    try("float32", sizes, cuda.matmul, { sizes[1], 1 })
    try("float32", sizes, cuda.matmul, { 1, sizes[1] })
  end
  local a, b = cuda.range(1, 4):reshape { 2, 1, 1, 2 }, cuda.range(1, 6):reshape { 3, 2, 1 }
  t.same(cuda.matmul(a:astype "float32", b:astype "float32"):reshape(-1), { 5, 11, 17, 11, 25, 39 })
end

tests["a product does not read its result's memory, and keeps a NaN that is multiplied by zero"] = function()
  for _, name in ipairs { "float32", "float64", "complex64", "complex128" } do
    for _, columns in ipairs { 1, 8 } do
      local a, b = cuda.ones({ 8, 8 }, name), cuda.zeros({ 8, columns }, name)
      a[2][3] = t.NAN
      cuda.full({ 8, columns }, t.NAN, name):free()
      local product = cuda.matmul(a, b):to_table()
      t.same(product[1][1], cuda[name](0), nil, name)
      assert(product[2][1] ~= cuda[name](0), name)
    end
  end
end

tests["the CPU device's kernels agree with plain Lua"] = function()
  if t.on_gpu then t.skip "they are the CPU device's" end
  math.randomseed(3)
  local SIZES = { { 2, 131, 270, 137 }, { 2, 2, 300, 1100 }, { 1, 70, 300, 1 }, { 50, 5, 9, 3 }, { 2, 3, 4, 1100 } }
  for _, name in ipairs(is_thorough and t.DTYPES or { "int16", "complex64" }) do
    for _, sizes in ipairs(SIZES) do
      try(name, sizes, by_kernel "cpu")
    end
  end
  for _, name in ipairs(is_thorough and t.DTYPES or { "uint32" }) do
    for _, sizes in ipairs { { 1, 9, 30000, 8 }, { 1, 2, 70000, 17 }, { 1, 1, 1100000, 1 } } do
      try(name, sizes, by_kernel "cpu")
    end
  end
end

-- The CPU device runs these too, slowly.
tests["a GPU's kernels agree with plain Lua"] = function()
  math.randomseed(4)
  local is_quick = t.on_gpu and not t.under_sanitizer
  local sizes = { { 2, 37, 290, 41 }, { 2, 3, 70, 5 }, { 20, 3, 3, 3 }, { 1, 40, 300, 1 } }
  local names = is_quick and { "bool", "int8", "uint16", "int64", "float16", "complex128" } or { "int16", "complex64" }
  for _, name in ipairs(is_thorough and t.DTYPES or names) do
    for _, each in ipairs(sizes) do
      try(name, each, by_kernel "cuda")
    end
  end
  sizes = { { 1, 9, 1100, 10 }, { 1, 2, 9000, 1 } }
  if is_quick or is_thorough then
    table.move({ { 40, 130, 20, 150 }, { 140, 70, 5, 12 }, { 140, 20, 33, 40 }, { 1, 100, 20000, 90 } }, 1, 4, 3, sizes)
  end
  for _, name in ipairs((is_quick or is_thorough) and { "int8", "int64", "float32" } or { "uint32" }) do
    for _, each in ipairs(sizes) do
      try(name, each, by_kernel "cuda")
    end
  end
end

tests["the built-in kernels keep a long sum's digits"] = function()
  local depth = t.under_sanitizer and 10000 or 1000000
  local tenths = cuda.full({ 1, 20, depth }, 0.1, "float32")
  local want = cuda.float32(0.1) ^ 2 * depth
  local multiply = by_kernel(cuda.device().kind)
  t.same(multiply(tenths, tenths:transpose(1, 3, 2))[1][20][20], want, 1e-5)
end

tests["a graph keeps its products' arguments, and makes them again"] = function()
  local a, b, product = cuda.ones({ 3, 20, 20 }, "complex64"), cuda.ones({ 3, 20, 20 }, "complex64"), nil
  local graph <close> = cuda.graph(function() product = cuda.matmul(cuda.matmul(a, b), b[1][1]) end)
  local outer <close> = cuda.graph(function() graph:launch() end)
  for scale, each in ipairs { graph, outer } do
    collectgarbage()
    cuda.matmul(cuda.ones { 5, 5 }, cuda.ones { 5, 5 })
    a:fill(scale)
    each:launch()
    t.same(product[3][20], cuda.complex(400 * scale, 0))
  end
  b:free()
  t.refuses(function() graph:launch() end, "one of its arrays was freed")
end

tests["products on two streams follow the work on their operands"] = function()
  local first <close> = cuda.stream()
  local second <close> = cuda.stream()
  local a, results = cuda.ones({ 200, 200 }, "float32"), {}
  for turn = 1, 6 do
    local _ <close> = cuda.use(turn % 2 == 0 and first or second)
    a:fill(turn)
    results[turn] = cuda.matmul(cuda.matmul(a, a), a[1])
  end
  for turn, result in ipairs(results) do
    t.same(result[200], 200 * 200 * turn ^ 3)
  end
end

return tests
