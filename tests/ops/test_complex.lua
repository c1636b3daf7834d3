local t, cuda = require "support", require "cudalua"
local tests = {}

local m, z, INF, NAN, PI = cuda.math, cuda.complex, math.huge, t.NAN, math.pi

-- What Python's cmath gives at these points.
local POINTS = { z(0.5, 0.25), z(-3, -2) }
local ORDINARY = {
  sin = { z(0.494485780933195, 0.22168816414957482), z(-0.5309210862485197, 3.59056458998578) },
  cos = { z(0.9051501505596068, -0.12110879604381165), z(-3.7245455049153224, -0.5118225699873846) },
  tan = { z(0.504500702698564, 0.31242069250258875), z(0.009884375038322495, -0.965385879022133) },
  asin = { z(0.5016088532755008, 0.28139605624529274), z(-0.9646585044076028, -1.9686379257930964) },
  acos = { z(1.069187473519396, -0.28139605624529274), z(2.5354548312024994, 1.9686379257930964) },
  atan = { z(0.4842544903299662, 0.20058661813123432), z(-1.3389725222944935, -0.14694666622552977) },
  sinh = { z(0.504895714387995, 0.2789791283502615), z(4.168906959966565, -9.15449914691143) },
  cosh = { z(1.0925708047319176, 0.12892104172809826), z(-4.189625690968807, 9.109227893755337) },
  tanh = { z(0.4854872810241353, 0.19805544995134958), z(-1.00323862735361, 0.003764025641504249) },
  asinh = { z(0.4926756834207706, 0.2243284526346675), z(-1.9833870299165355, -0.5706527843210994) },
  acosh = { z(0.28139605624529274, 1.069187473519396), z(1.9686379257930964, -2.5354548312024994) },
  atanh = { z(0.5003700000525311, 0.3143981432077165), z(-0.22907268296853878, -1.4099210495965755) },
  log10 = { z(-0.25257498915995297, 0.20135959813668655), z(0.5569716761534184, -1.1090100677763872) },
  log2 = { z(-0.8390359525563189, 0.6689021062254881), z(1.850219859070546, -3.6840517016593193) },
}

-- From C's Annex G. Each row is an argument's parts and then the result's; a fifth marks a sign that C leaves open.
local SPECIAL = {
  sinh = { { 0, 0, 0, 0 }, { 0, INF, 0, NAN, "any" }, { 1, INF, NAN, NAN }, { INF, 0, INF, 0 }, { INF, 2, -INF, INF } },
  cosh = {
    { 0, 0, 1, 0 },
    { 0, NAN, NAN, 0, "any" },
    { -INF, 0, INF, -0.0 },
    { INF, NAN, INF, NAN },
    { -INF, 2, -INF, -INF },
  },
  tanh = {
    { -0.0, 0, -0.0, 0 },
    { 1, INF, NAN, NAN },
    { INF, 2, 1, -0.0 },
    { -INF, NAN, -1, 0, "any" },
    { NAN, 0, NAN, 0 },
  },
  asinh = {
    { -0.0, 0, -0.0, 0 },
    { 1, INF, INF, PI / 2 },
    { -INF, 1, -INF, 0 },
    { INF, INF, INF, PI / 4 },
    { NAN, 0, NAN, 0 },
  },
  acosh = {
    { -0.0, 0, 0, PI / 2 },
    { -INF, 1, INF, PI },
    { -INF, INF, INF, 3 * PI / 4 },
    { NAN, INF, INF, NAN },
    { -1, 0, 0, PI },
  },
  atanh = {
    { 0, NAN, 0, NAN },
    { 1, 0, INF, 0 },
    { -1, INF, -0.0, PI / 2 },
    { INF, NAN, 0, NAN },
    { NAN, INF, 0, PI / 2, "any" },
  },
  acos = {
    { 0, 0, PI / 2, -0.0 },
    { 0, NAN, PI / 2, NAN },
    { -INF, 1, PI, -INF },
    { INF, INF, PI / 4, -INF },
    { 1, NAN, NAN, NAN },
  },
  asin = { { INF, 1, PI / 2, INF }, { 0, NAN, 0, NAN }, { 1.25, 0, PI / 2, math.log(2) } },
  atan = { { 0, 1, 0, INF }, { -INF, 1, -PI / 2, 0 }, { -0.0, 3, -PI / 2, math.log(2) / 2 } },
  sin = { { 0, INF, 0, INF }, { 2, INF, INF, -INF } },
  cos = { { 0, INF, INF, -0.0 }, { INF, 0, NAN, 0, "any" } },
  tan = { { 2, INF, -0.0, 1 }, { 0, NAN, 0, NAN } },
  log2 = { { 0, 0, -INF, 0 }, { 8, 0, 3, 0 }, { NAN, INF, INF, NAN } },
  log10 = { { -0.0, 0, -INF, PI / math.log(10) }, { 1000, 0, 3, 0 } },
}

local function expect_row(got, row, conjugate, tolerance, label)
  for part, value in ipairs { got.real, got.imag * conjugate } do
    local want = row[2 + part]
    t.same(value, want, tolerance, label)
    if want == 0 and not row[5] then t.same(1 / value, 1 / want, nil, label .. ", the sign of zero") end
  end
end

-- Each function takes a conjugate to the conjugate, which doubles the rows and crosses each branch cut.
local function expect_function(name, apply, tolerance)
  local given, rows = { table.unpack(POINTS) }, SPECIAL[name]
  for _, row in ipairs(rows) do
    table.insert(given, z(row[1], row[2]))
    table.insert(given, z(row[1], -1.0 * row[2]))
  end
  local got = apply(given)
  t.same({ got[1], got[2] }, ORDINARY[name], tolerance, name)
  for i, row in ipairs(rows) do
    expect_row(got[2 * i + 1], row, 1, tolerance, ("%s of %s"):format(name, given[2 * i + 1]))
    expect_row(got[2 * i + 2], row, -1, tolerance, ("%s of %s"):format(name, given[2 * i + 2]))
  end
end

tests["complex functions have C's values on the host"] = function()
  for name in pairs(ORDINARY) do
    expect_function(name, function(given)
      return t.list(#given, function(i) return m[name](given[i]) end)
    end, 2e-15)
  end
  t.same({ m.log10(z(1000, 0)), m.log2(z(0, 8)).real }, { z(3, 0), 3 })
end

tests["and in kernels, at both widths"] = function()
  local names = t.private("cudalua.base.check").sorted_keys(ORDINARY)
  local lines = t.list(#names, function(i) return ("if n == %d then return m.%s(x) end"):format(i, names[i]) end)
  local chosen =
    cuda.vectorize(load("local m = ... return function(n, x) " .. table.concat(lines, " ") .. " return x end")(m))
  for dtype, tolerance in pairs { complex64 = 2e-6, complex128 = 4e-15 } do
    for n, name in ipairs(names) do
      expect_function(name, function(given) return chosen(n, cuda.to_device(given, dtype)):to_table() end, tolerance)
    end
  end
end

tests["they neither overflow early nor lose a small part"] = function()
  for dtype, limits in pairs { complex64 = { 3e38, 89.5, 2e-6 }, complex128 = { 1.5e308, 710.75, 1e-14 } } do
    local huge, power, tolerance = table.unpack(limits)
    local function ratios(name, rows)
      local got = m[name](cuda.to_device(t.list(#rows, function(i) return rows[i][1] end), dtype))
      assert(got.dtype == cuda[dtype])
      for i, row in ipairs(rows) do
        t.same({ got[i].real / row[2].real, got[i].imag / row[2].imag }, { 1, 1 }, tolerance, name .. " of " .. dtype)
      end
    end
    local half = math.exp(power / 2)
    ratios("cosh", { { z(-power, 0.75), z(half / 2 * math.cos(0.75) * half, -half / 2 * math.sin(0.75) * half) } })
    ratios("asin", {
      { z(huge, huge), z(PI / 4, math.log(huge) + 1.5 * math.log(2)) },
      { z(0.5, 1e-20), z(PI / 6, 1e-20 / math.sqrt(0.75)) },
    })
  end
  t.same(m.atanh(z(1, 1e-200)), z((math.log(2) + 200 * math.log(10)) / 2, PI / 4), 1e-15)
  t.same(m.atanh(z(1e200, 1e200)).real * 1e200, 0.5, 1e-15)
  t.same(m.tanh(z(100, PI / 4)).imag / math.exp(-200), 2, 1e-15)
end

tests["powers"] = function()
  -- The inexact results are Python's.
  local rows = {
    { z(1, 2), z(2), z(-3, 4) },
    { z(1, 1), z(9), z(16, 16) },
    { z(1, 1), z(-4), z(-0.25, 0) },
    { z(4), z(0.5), z(2) },
    { z(NAN, 1), z(0), z(1) },
    { z(0), z(1.5, 1), z(0) },
    { z(0), z(-1), z(INF, 0) },
    { z(INF), z(3), z(INF, 0) },
    { z(-4, -0.0), z(0.5), z(0, -2), true },
    { z(0, 1), z(0, 1), z(math.exp(-PI / 2)), true },
    { z(2), z(1, 1), z(2 * math.cos(math.log(2)), 2 * math.sin(math.log(2))), true },
    { z(1, 2), z(0.5, -1.5), z(6.248604836334073, -4.784858580631062), true },
    { z(-3, 0.5), z(2.5), z(6.472661141266435, 14.776090222033028), true },
  }
  local function column(k)
    return t.list(#rows, function(i) return rows[i][k] end)
  end
  local narrow, wide =
    cuda.to_device(column(1), "complex64") ^ cuda.to_device(column(2), "complex64"),
    m.pow(cuda.to_device(column(1)), column(2))
  assert(narrow.dtype == cuda.complex64)
  for i, row in ipairs(rows) do
    local base, exponent, want, is_inexact = table.unpack(row)
    t.same({ base ^ exponent, m.pow(base, exponent), wide[i] }, { want, want, want }, is_inexact and 1e-14, "row " .. i)
    t.same(narrow[i], want, is_inexact and 1e-5, "narrow row " .. i)
  end
  t.same({ 2 ^ z(3), z(0, 2) ^ 3, m.pow(2, z(-1)) }, { z(8), z(0, -8), z(0.5) })
  t.same(z(0, 1) ^ cuda.range(1, 3), { z(0, 1), z(-1), z(0, -1) })
  local out = cuda.zeros(3, "complex128")
  t.launch(function(x)
    out[1], out[2], out[3] = x ^ 2 + 1, 2 ^ (x - z(0, 2)), m.pow(x, 3)
  end, z(1, 2))
  t.same(out, { z(-2, 4), z(2), z(-11, -2) })
end

tests["tests, signs and angles of complex values"] = function()
  local given = { z(3, -4), z(0), z(INF, NAN), z(1, -INF), z(NAN, 0), z(-1, -0.0) }
  local array = cuda.to_device(given, "complex64")
  for name, want in pairs {
    isnan = { false, false, true, false, true, false },
    isinf = { false, false, true, true, false, false },
    isfinite = { true, true, false, false, false, true },
    sign = { z(0.6, -0.8), z(0), z(1), z(0, -1), z(NAN, NAN), z(-1) },
    arg = { math.atan(-4, 3), 0, NAN, -PI / 2, NAN, -PI },
  } do
    t.same(t.list(#given, function(i) return m[name](given[i]) end), want, 1e-15, name)
    local got = m[name](array)
    t.same(got, want, 5e-7, name)
    t.equal(got.dtype.name, name == "sign" and "complex64" or name == "arg" and "float32" or "bool")
  end
  t.same(m.sign(z(1.5e308, -1.5e308)), z(math.sqrt(0.5), -math.sqrt(0.5)), 1e-15)
end

tests["mistakes are refused"] = function()
  t.refuses(function() m.erf(z(1)) end, "bad argument #1 to 'cuda.math.erf' (number expected")
  t.refuses(function() m.pow(z(1), "2") end, "bad argument #2 to 'cuda.math.pow'")
  t.refuses(function() return z(1) ^ {} end, "arithmetic on a complex value and a table")
  t.refuses(function()
    t.launch(function(x) m.pow(x, true) end, z(1))
  end, "bad argument #2 to cuda.math.pow (number or complex value expected, got a boolean)")
end

return tests
