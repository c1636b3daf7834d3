local t, cuda, samples = require "support", require "cudalua", require "samples"
local tests = {}

local SHAPES = { { 0 }, { 1 }, { 1023 }, { 1025 }, { 4097 }, { 3, 0 }, { 17, 33 }, { 2, 3, 5 }, { 2, 1, 3, 2 } }

local function pairwise(symbol, name, result, expected, tolerance)
  local apply = load("local a, b = ...; return a " .. symbol .. " b")
  local shape = t.pick(SHAPES)
  local a, left = samples.array(name, shape, true)
  local b, right = samples.array(name, shape, true)
  if name:find "int" and symbol:find "^[/%%]" then
    b = cuda.where(b:eq(0), 3, b)
    right = samples.flat(b)
  end
  local got = apply(a, b)
  t.equal({ got.dtype.name, got.shape }, { result, shape })
  t.same(
    samples.flat(got),
    t.list(#left, function(i) return cuda[result]((expected or apply)(left[i], right[i])) end),
    tolerance,
    name .. " " .. symbol
  )
end

tests["operators mean what they mean in Lua"] = function()
  math.randomseed(1)
  for symbol in ("+ - * // % & | ~ << >>"):gmatch "%S+" do
    for _, name in ipairs { "int8", "uint32", "int64" } do
      pairwise(symbol, name, name)
    end
  end
  for symbol in ("+ - * / // % ^"):gmatch "%S+" do
    for name, tolerance in pairs { float16 = 2e-3, float32 = 1e-6, float64 = 1e-14 } do
      pairwise(symbol, name, name, nil, tolerance)
    end
  end
  for symbol in ("+ - * /"):gmatch "%S+" do
    pairwise(symbol, "complex64", "complex64", nil, 1e-6)
  end
  pairwise("/", "int16", "float64")
  pairwise("^", "uint8", "float64", nil, 1e-14)
  pairwise("+", "bfloat16", "bfloat16")
  pairwise("*", "uint64", "uint64")
  pairwise("&", "bool", "bool", function(a, b) return a and b end)
  pairwise("+", "bool", "bool", function(a, b) return a or b end)
  t.same(
    { (-cuda.to_device({ 1 }, "uint8"))[1], (~cuda.to_device { true })[1], (~cuda.to_device { 5 })[1] },
    { 255, false, -6 }
  )
end

tests["uint64 is unsigned"] = function()
  local huge = cuda.to_device({ -1, -2, 7 }, "uint64") -- 2^64 - 1 is 18446744073709551615
  t.same(
    { (huge // 10):to_table(), (huge % 10):to_table(), (huge // -2):to_table() },
    { { 1844674407370955161, 1844674407370955161, 0 }, { 5, 4, 7 }, { 1, 1, 0 } }
  )
  t.same(
    { huge:gt(9):to_table(), huge:eq(cuda.to_device { -1, 0, 7 }):to_table() },
    { { true, true, false }, { false, false, true } }
  )
  local flags = cuda.to_device { true, false, true }
  for _, above in ipairs { huge:gt(true), huge:ge(flags), flags:lt(huge) } do
    t.same(above, { true, true, true })
  end
  t.same({ (huge / 2)[1], cuda.math.min(huge, 9)[1] }, { 2 ^ 63, 9 })
end

tests["an operator that is repeated sees the new operands"] = function()
  for count = 1030, 0, -515 do
    local a = cuda.range(1, count + 1, 1, "float32"):slice(2)
    t.same(a - cuda.ones(count, "float32"), t.list(count, math.abs))
    t.same(a - cuda.ones(count, "int8"), t.list(count, math.abs))
  end
  local huge = cuda.full(1, -1, "uint64")
  t.equal((huge / huge:max())[1], 1)
end

tests["results have NumPy 2's dtypes"] = function()
  local promote = t.private("cudalua.ops.operands").promote
  for a, b, result in
    ([[int8 uint8 int16  int32 uint32 int64  int64 uint64 float64  uint8 int64 int64  bool int8 int8
    int8 float16 float16  int16 float16 float32  int32 float32 float64  float16 bfloat16 float32
    float16 float64 float64  float64 complex64 complex128  int16 complex64 complex64
    int64 complex64 complex128]]):gmatch "(%S+) (%S+) (%S+)"
  do
    t.equal({ promote(cuda[a], cuda[b]).name, promote(cuda[b], cuda[a]).name }, { result, result })
  end
  local bytes, floats = cuda.full(1, 200, "uint8"), cuda.ones(1, "float32")
  for _, case in ipairs {
    { bytes + 100, "uint8", 44 },
    { bytes * 0.5, "float64", 100 },
    { 2 - floats, "float32", 1 },
    { bytes + { 1 }, "int64", 201 },
    { bytes:gt(0) + 1, "int64", 2 },
    { cuda.complex(0, 1) * floats, "complex64", cuda.complex(0, 1) },
  } do
    t.same({ case[1].dtype.name, case[1][1] }, { case[2], case[3] })
  end
  t.refuses(function() return bytes + 300 end, "300 does not fit in uint8")
  t.refuses(function() return floats & 1 end, "operator & is not defined on float32 arrays")
  t.refuses(function() return floats < floats end, "a:lt(b)")
  t.refuses(function() return floats + "1" end, "array, table or number expected, got '1'")
  t.refuses(function() return cuda.ones { 2, 3 } + cuda.ones(2) end, "shapes {2, 3} and {2} do not broadcast")
  t.refuses(function() return (bytes // 0)[1] end, "division by zero")
  if t.on_gpu then t.refuses(function() return floats + floats:to_host() end, "are on cuda:0 and on cpu") end
end

tests["comparisons, where and cuda.math broadcast"] = function()
  math.randomseed(2)
  for name, symbol in pairs { eq = "==", ne = "~=", lt = "<", le = "<=", gt = ">", ge = ">=" } do
    for _, dtype in ipairs { "int16", "float32" } do
      local column, left = samples.array(dtype, { 9, 1 }, true)
      local row, right = samples.array(dtype, { 11 }, true)
      local holds = load("local a, b = ...; return a " .. symbol .. " b")
      t.same(
        column[name](column, row),
        t.list(9, function(i)
          return t.list(11, function(j) return holds(left[i], right[j]) end)
        end)
      )
    end
  end
  local x = cuda.to_device({ -1, 0.25, t.NAN }, "float32")
  t.same(cuda.where(x:gt(0), x, { { 7 }, { 8 } }), { { 7, 0.25, 7 }, { 8, 0.25, 8 } })
  t.same({
    cuda.math.sqrt(x):to_table(),
    cuda.math.isnan(x):to_table(),
    cuda.math.clamp(x, 0, 1):to_table(),
    cuda.math.hypot(3, cuda.range(4, 4))[1],
    cuda.math.popcount(cuda.range(7, 7))[1],
    cuda.math.abs(cuda.full(1, cuda.complex(3, 4)))[1],
  }, { { t.NAN, 0.5, t.NAN }, { false, false, true }, { 0, 0.25, t.NAN }, 5, 3, 5 }, 1e-15)
  t.refuses(function() cuda.where(x, 1, 2) end, "array of booleans expected")
  t.refuses(function() cuda.math.clz(x) end, "cuda.math.clz is not defined on float32")
end

tests["vectorize fuses a function, and follows its captures"] = function()
  local gain = 2
  local f = cuda.vectorize(function(a, b) return a * gain + b, a > b end)
  local sums, signs = f(cuda.to_device({ 1, 5 }, "int8"), 3)
  t.same(
    { sums.dtype.name, sums:to_table(), signs:to_table(), f(1, 0.5) },
    { "int64", { 5, 13 }, { false, true }, 2.5, true }
  )
  gain = 10
  t.same(
    { (f({ 1 }, 1))[1], cuda.range(1, 2):map(function(x) return (f(x, 0)) / 4 end, { dtype = "uint8" }):to_table() },
    { 11, { 2, 5 } }
  )
  t.refuses(function() f(1) end, "takes 2 arguments, got 1")
  t.refuses(function()
    sums:map(function(_) end)
  end, "returns 0 values")
  t.refuses(function()
    sums:map(function(_) return {} end)
  end, "must return numbers or booleans, got a table")
  t.refuses(function()
    sums:map(function(_) return (cuda.grid(1)) end)
  end, "cuda.grid cannot be used in a function that runs on elements")
  t.refuses(function() cuda.vectorize(f, { dtyp = "int8" }) end, "did you mean 'dtype'")
  if t.on_gpu then
    t.refuses(function() cuda.vectorize(f, { target = "cpu" })(sums, 1) end, "target", "are on cuda:0")
  end
  t.contains(
    t.run_faked("cuda.vectorize(function(x) return x end, {target = 'cuda'})", { FAKE_GPUS = "0" }),
    "there is no device 'cuda'"
  )
  t.equal(tostring(f), "vectorized function of 2 arguments")
  f:free()
  t.refuses(function() f(1, 2) end, "was freed")
end

tests["into writes in place, whatever overlaps"] = function()
  local add, m = cuda.vectorize(function(a, b) return a + b end), cuda.range(0, 9999):reshape { 100, 100 }
  assert(add:into(m, m, m:transpose()) == m)
  t.same({ m:sum(), m[1][100], m[100][1] }, { 99990000, 9999, 9999 })
  local line = cuda.range(1, 5000)
  add:into(line:slice(2), line:slice(1, -2), line:slice(1, 1))
  add:into(line:slice(-1, 1, -1), line, 0)
  t.same(line, t.list(5000, function(i) return 5001 - i end))
  t.refuses(function() add:into(line, line, 0.5) end, "the result must be an integer")
  t.refuses(function() add:into(line:slice(2), line, 1) end, "{5000} does not broadcast to the output's, {4999}")
  t.refuses(function() add:into(line, 1) end, "takes the outputs and then 2 arguments")
  t.refuses(function() add:into(line, m, 1, 1) end, "different shapes")
end

tests["transposed copies are right on both sides of a tile"] = function()
  for _, shape in ipairs { { 1, 31, 33 }, { 3, 64, 17 }, { 2, 15, 40 } } do
    local a = cuda.range(1, shape[1] * shape[2] * shape[3]):reshape(shape):transpose(1, 3, 2)
    t.same(
      a:astype "float32",
      t.list(shape[1], function(n)
        return t.list(shape[3], function(y)
          return t.list(shape[2], function(x) return ((n - 1) * shape[2] + x - 1) * shape[3] + y end)
        end)
      end)
    )
  end
end

tests["parallel_for visits each index once, and new closures share its code"] = function()
  local a, compiles = cuda.zeros({ 2, 3, 1, 70 }, "int32"), t.private("cudalua.kernels.specialisations").compiles
  local before = compiles()
  for step = 1, 20 do
    cuda.parallel_for(a.shape, function(i, j, k, l) a[i][j][k][l] = a[i][j][k][l] + step * i + j * l end)
  end
  cuda.parallel_for({ 0, 5 }, function() error "never" end)
  t.same({ a[1][1][1][1], a[2][3][1][70], compiles() - before }, { 230, 420 + 4200, 3 })
  t.refuses(function() cuda.parallel_for(-1, print) end, "a shape is an integer")
  t.refuses(function()
    cuda.parallel_for({ 1 << 40, 1 << 40 }, function() end)
  end, "too many indices")
  t.refuses(function()
    cuda.parallel_for(1, function() cuda.syncthreads() end)
  end, "cannot be used in cuda.parallel_for")
end

tests["guvectorize runs on core blocks"] = function()
  local apply = cuda.guvectorize(function(m, v, scale, out, total)
    for i = 1, #m do
      for j = 1, #v do
        out[i] = out[i] + m[i][j] * v[j] * scale
      end
    end
    total[1] = #m
  end, "(m,n), (n), () -> (m), ()")
  local m = cuda.to_device({ { 1, 2 }, { 3, 4 }, { 5, 6 } }, "float32")
  local out, totals = apply(m, cuda.to_device({ { 1, 0 }, { 1, 1 } }, "int8"), 2)
  t.same(
    { out.dtype.name, out:to_table(), totals:to_table(), (select(2, apply(m, m[1], 1))) },
    { "float32", { { 2, 6, 10 }, { 6, 14, 22 } }, { 3, 3 }, 3 }
  )
  apply:into(out:fill(0), totals, m, m:slice(1, 2), { 1, -1 })
  t.same(out, { { 5, 11, 17 }, { -11, -25, -39 } })
  t.refuses(function() apply(m, cuda.ones(3), 1) end, "core dimension 'n'", "{3, 2} and {3}")
  t.refuses(function() apply(m[1], m[1], 1) end, "argument #1 needs the axes (m,n)")
  t.refuses(function() apply(m) end, "takes 3 arguments, got 1")
  t.refuses(function() apply:into(out, m) end, "takes 2 outputs and then 3 arguments")
  t.refuses(function() apply:into(m, totals, m, m[1], 1) end, "output #1 has shape {3, 2}, where {3} is needed")
  local function writes(a, _) a[1] = 0 end
  t.refuses(function() cuda.guvectorize(writes, "(n)->()")(m) end, "cannot write to", "read-only")
  t.refuses(function() cuda.guvectorize(writes, "(n)->(k)") end, "'k', which no input has")
  t.refuses(function() cuda.guvectorize(writes, "(n),(n)->()") end, "function has 2 parameters")
  for _, layout in ipairs { "(n)", "(n,)->()", "n->()", 5 } do
    t.refuses(function() cuda.guvectorize(writes, layout) end, "is malformed")
  end
end

tests["messages count in the singular"] = function()
  local a, same = cuda.ones(2), cuda.vectorize(function(x) return x end)
  local first = cuda.guvectorize(function(x, out) out[1] = x[1] end, "(n)->()")
  t.refuses(function() same(a, a) end, "takes 1 argument, got 2")
  t.refuses(function() same:into(a, a, a) end, "returns 1 value, where 2 are expected")
  t.refuses(function() first(a, a) end, "takes 1 argument, got 2")
  t.refuses(function() first:into(a) end, "takes 1 output and then 1 argument")
  t.refuses(function()
    cuda.reduce(function(x, y) return x, y end)(a)
  end, "returns 2 values, where 1 is expected")
end

tests["a function has a limit on its arrays"] = function()
  local names = table.concat(t.list(100, function(i) return "x" .. i end), ", ")
  local results = load("return function(x) return x" .. string.rep(", x", 199) .. " end")()
  local many = load(("local results = ...; return function(%s) return results(x1) end"):format(names))(results)
  local inputs = t.list(100, function() return cuda.ones(1) end)
  t.refuses(function() cuda.vectorize(many)(table.unpack(inputs)) end, "at most 255", "300")
end

tests["an integer operator with a Lua number agrees with Lua"] = function()
  local values = { -2147483648, -2147483647, -8, -7, -1, 0, 6, 7, 1000003, 2147483646, 2147483647 }
  local a = cuda.to_device(values, "int32")
  local function wrapped(x) return (x + (1 << 31)) % (1 << 32) - (1 << 31) end
  local operators = {
    function(x, y) return x // y end,
    function(x, y) return x % y end,
    function(x, y) return x >> y end,
    function(x, y) return x << y end,
  }
  for _, operator in ipairs(operators) do
    for _, y in ipairs { 1, 2, 7, 31, 32, 49, 2147483647, -1, -7 } do
      t.same(operator(a, y), t.list(#values, function(i) return wrapped(operator(values[i], y)) end), nil, tostring(y))
    end
  end
  local bytes = cuda.to_device({ 0, 44, 255 }, "uint8")
  t.same({ bytes:lt(44):sum(), bytes:lt(300):sum(), bytes:lt(44):sum(), bytes:gt(-1):sum() }, { 1, 3, 1, 3 })
end

return tests
