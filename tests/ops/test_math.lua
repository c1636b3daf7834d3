-- The functions of cuda.math that take floats apart, and those that the C library lacks.

local t, cuda = require "support", require "cudalua"
local tests = {}

local m, INF, NAN, PI, MIN = cuda.math, math.huge, t.NAN, math.pi, math.mininteger

-- Each row is the arguments, and then the result. The host and an array must both give it.
local function expect(name, dtypes, rows, tolerance)
  local columns, count = {}, #dtypes
  for k = 1, count do
    columns[k] = cuda.to_device(t.list(#rows, function(i) return rows[i][k] end), dtypes[k])
  end
  local got = m[name](table.unpack(columns))
  for i, row in ipairs(rows) do
    local want, label = row[count + 1], ("%s of %s %s"):format(name, dtypes[1], row[1])
    local is_narrow = columns[1].dtype.size < 8 and math.type(columns[1][1]) == "float"
    for _, value in ipairs { got[i], not is_narrow and m[name](table.unpack(row, 1, count)) or nil } do
      t.same(value, want, tolerance, label)
      if want == 0 then t.same(1 / value, 1 / want, nil, label .. ", the sign of zero") end
    end
  end
  return got.dtype.name
end

tests["sign and arg"] = function()
  t.equal(expect("sign", { "float32" }, { { -2.5, -1 }, { INF, 1 }, { -0.0, 0 }, { NAN, NAN } }), "float32")
  t.equal(expect("sign", { "int8" }, { { -128, -1 }, { 0, 0 }, { 7, 1 } }), "int8")
  t.same(m.sign(cuda.to_device({ -1, 0, 5 }, "uint64")), { 1, 0, 1 })
  t.equal({ math.type(m.sign(MIN)), math.type(m.sign(-2.0)) }, { "integer", "float" })
  t.equal(expect("arg", { "float64" }, { { 2, 0 }, { -2, PI }, { -0.0, PI }, { NAN, NAN } }, 1e-15), "float64")
end

tests["frexp and ldexp"] = function()
  local given = { 12, -0.75, 0, 2.0 ^ -149, INF, NAN }
  local fractions, exponents = { 0.75, -0.75, 0, 0.5, INF, NAN }, { 4, 0, 0, -148, 0, 0 }
  for i, x in ipairs(given) do
    t.same({ m.frexp(x) }, { fractions[i], exponents[i] })
  end
  for _, dtype in ipairs { "float32", "float64" } do
    local fraction, exponent = m.frexp(cuda.to_device(given, dtype))
    t.same({ fraction:to_table(), exponent:to_table() }, { fractions, exponents })
    t.equal({ fraction.dtype.name, exponent.dtype.name }, { dtype, "int32" })
    t.same(m.ldexp(fraction, exponent), given)
  end
  local rows =
    { { 3, 2, 12 }, { 0.5, 1024, 2.0 ^ 1023 }, { 1.5, -1074, 1e-323 }, { 1, 1 << 40, INF }, { -1, MIN, -0.0 } }
  expect("ldexp", { "float64", "int64" }, rows)
  t.equal(expect("ldexp", { "float16", "uint64" }, { { 3, 2, 12 }, { 1, -1, INF } }), "float16")
  t.same({ m.ldexp(cuda.range(1, 2), 1000)[2], m.ldexp(3, cuda.range(1, 2))[2] }, { 2.0 ^ 1001, 12 })
end

tests["nextafter steps in the dtype's own precision"] = function()
  for dtype, format in pairs {
    float16 = { 10, -24, 15 },
    bfloat16 = { 7, -133, 127 },
    float32 = { 23, -149, 127 },
    float64 = { 52, -1074, 1023 },
  } do
    local step, least = 2.0 ^ -format[1], 2.0 ^ format[2]
    local rows = {
      { 1, 2, 1 + step },
      { 1, 0, 1 - step / 2 },
      { -1, -INF, -1 - step },
      { 0, -1, -least },
      { -least, 1, -0.0 },
      { 0, -0.0, -0.0 },
      { INF, 0, (2 - step) * 2.0 ^ format[3] },
      { 1, NAN, NAN },
    }
    t.equal(expect("nextafter", { dtype, dtype }, rows), dtype)
  end
end

tests["sinpi and cospi are exact at whole and half turns"] = function()
  expect("sinpi", { "float64" }, { { 1, 0 }, { -1, -0.0 }, { -2, -0.0 }, { 1e300, 0 }, { 2.5, 1 }, { INF, NAN } })
  expect("cospi", { "float32" }, { { 0.5, 0 }, { -1.5, 0 }, { 3, -1 }, { 2.0 ^ 100, 1 }, { -INF, NAN } })
  t.same({ m.sinpi(1e9 + 0.25), m.cospi(1 / 3), m.sinpi(1e-300) * 1e300 }, { math.sqrt(0.5), 0.5, PI }, 1e-15)
end

tests["erfinv inverts erf, to the ends of its range"] = function()
  expect("erfinv", { "float32" }, { { -0.0, -0.0 }, { 1, INF }, { -1, -INF }, { 1.5, NAN }, { NAN, NAN } })
  local given = { 1e-300, 1e-9 }
  for k = 1, 53 do
    table.insert(given, k / 54)
    table.insert(given, 1 - 2.0 ^ -k)
  end
  local array = m.erfinv(cuda.to_device(given)):to_table()
  for i, y in ipairs(given) do
    local x = m.erfinv(y)
    t.same(y < 0.5 and m.erf(x) / y or m.erfc(x) / (1 - y), 1, 1e-15 * math.max(1, x * x), "erfinv of " .. y)
    t.same({ array[i] / x, m.erfinv(-y) / x }, { 1, -1 }, 4e-15)
  end
end

tests["reverse_bits"] = function()
  local rows = { { 1, MIN }, { MIN, 1 }, { -1, -1 }, { 0x0123456789abcdef, 0xf7b3d591e6a2c480 } }
  t.equal(expect("reverse_bits", { "int64" }, rows), "int64")
  t.equal(expect("reverse_bits", { "uint8" }, { { 6, 3 << 61 } }), "uint64")
end

tests["in a kernel, constants give what variables do"] = function()
  local out = cuda.zeros { 2, 8 }
  local function fill(row, x, n)
    local narrow = cuda.float32(x)
    row[1], row[2] = m.frexp(x)
    row[3], row[4], row[5] = m.nextafter(narrow, 9), m.nextafter(x, 9), m.ldexp(narrow, 100 * n)
    row[6], row[7], row[8] = m.ldexp(n, n), m.sign(-n) * m.sign(x), m.reverse_bits(n) >> 60
  end
  t.launch(function(x, n)
    fill(out[1], x, n)
    fill(out[2], 1.5, 2)
  end, 1.5, 2)
  local want = { 0.75, 1, 1.5 + 2 ^ -23, 1.5 + 2 ^ -52, INF, 8, -1, 4 }
  t.same(out, { want, want })
end

tests["mistakes are refused"] = function()
  t.refuses(function() m.ldexp(1, 0.5) end, "bad argument #2 to 'cuda.math.ldexp' (integer expected, got 0.5)")
  t.refuses(function() m.ldexp(cuda.ones(1), cuda.ones(1)) end, "#2", "integer or array of them expected")
  t.refuses(function() m.reverse_bits(cuda.ones(1)) end, "cuda.math.reverse_bits is not defined on float64")
  t.refuses(function()
    t.launch(function(x) m.ldexp(x, x) end, 0.5)
  end, "argument #2 to cuda.math.ldexp must be an integer")
end

tests["a list may come before the array among the operands"] = function()
  local v = cuda.range(1, 2)
  t.same(cuda.math.max({ 3, 0 }, v), { 3, 2 })
  t.same(cuda.math.clamp({ 5, -5 }, 0, v), { 1, 0 })
  t.same(cuda.math.ldexp(1.5, v), { 3, 6 })
end

return tests
