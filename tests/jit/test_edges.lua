-- Values at which a compiler, or a GPU's math library, is tempted to differ from Lua.

local t, cuda = require "support", require "cudalua"
local tests = {}

local MIN, MAX, INF, NAN, complex = math.mininteger, math.maxinteger, math.huge, t.NAN, cuda.complex

local function agrees(fn, inputs, dtype, label)
  t.same(cuda.to_device(inputs, dtype):map(fn), t.list(#inputs, function(i) return fn(inputs[i]) end), nil, label)
end

local MAGNITUDES = {
  function(x) return math.abs(x) end,
  function(x) return x < 0 and -x or x end,
  function(x) return x >= 0 and x or 0 - x end,
  function(x) return x > -1 and x or x * -1 end,
  function(x) return x <= 0 and ~x + 1 or x end,
  function(x) return math.max(x, -x) end,
  function(x) return -math.min(x, ~x + 1) end,
  function(x) return math.max(x - 5, 5 - x) end,
  function(x) return (x ~ -(x >> 63)) + (x >> 63) end,
  function(x) return (x ~ 0 - (x >> 63)) - (0 - (x >> 63)) end,
  function(x) return (x ~ x // (1 << 32) // (1 << 31)) - x // (1 << 32) // (1 << 31) end,
}

tests["the least integer stays negative, however its magnitude is taken"] = function()
  for i, magnitude in ipairs(MAGNITUDES) do
    agrees(function(a)
      local b, c = 2, 34
      for k = a & 7, 0, -2 do
        c = c + k + (magnitude(a) < 0 and 100 or 0)
        a, b = math.max(3, a) % (magnitude(-a) | 1), a
      end
      return a ~ b ~ c
    end, { MIN, MIN + 5, MIN + 1, MAX, -7, 0 }, "int64", "magnitude " .. i)
    agrees(function(a) return cuda.int32(magnitude(a)) < 0 and a // 3 or a % 5 end, { -(1 << 31), -7, 0, 9 }, "int32")
  end
end

tests["NVRTC is given no absolute value of an integer that may be the least"] = function()
  t.need_nvrtc()
  for i, magnitude in ipairs(MAGNITUDES) do
    assert(not cuda.compile(magnitude, { signature = "int64(int64)" }):find "abs%.s64", i)
    assert(not cuda.compile(magnitude, { signature = "int32(int32)" }):find "abs%.s32", i)
  end
end

tests["a choice between zeros keeps the sign that Lua does"] = function()
  for _, choose in ipairs {
    function(x) return math.min(0.0, x) end,
    function(x) return math.max(-0.0, x) end,
    function(x) return x < 0 and x or 0.0 end,
    function(x) return x >= -0.0 and x or -0.0 end,
    function(x) return x <= 0.0 and x or 0.0 end,
  } do
    for _, dtype in ipairs { "float32", "float64" } do
      agrees(function(x) return 1 / choose(x) end, { 0.0, -0.0, NAN, 2.0, -2.0 }, dtype)
    end
  end
end

tests["a loop that never ends runs on"] = function()
  for _, loop in ipairs {
    "while i > #a do i = i - step end",
    "repeat i = i - step until i <= #a",
    "::again:: if i > #a then i = i - step goto again end",
    "while step == 0 do end",
    "local s = 0 while i > #a do i = i - step for k = 1, 40 do s = s + k end end",
    "for x = 1.0, i, 1e-30 + step do end",
  } do
    local script = ([[local a, stream = cuda.zeros(4), cuda.current_stream()
      local kernel = cuda.jit(function(i, step) %s if i >= 1 and i <= #a then a[i] = 1 end end)
      kernel[{ 1, 1 }](9, 3); cuda.synchronize(); kernel[{ 1, 1 }](9, 0)
      local start = cuda.clock()
      while cuda.clock() < start + 0.2 do end
      io.write(tostring(stream:is_done())):flush(); require("system").exit_now(0)]]):format(loop)
    t.equal(t.run(script, { TEST_WRAPPER = false }), "false", loop)
  end
end

tests["zero can be shifted far"] = function()
  agrees(function(x) return (x & 0) << (x & 31) + 20 | 1 end, { 0, 15, 31 })
end

-- Pairs whose power is a float of so many digits, and that power.
local function exact_powers(digits, widest)
  local bases, exponents, powers = {}, {}, {}
  local function add(base, exponent, power)
    bases[#bases + 1], exponents[#exponents + 1], powers[#powers + 1] = base + 0.0, exponent + 0.0, power + 0.0
  end
  for base = 2, 200 do
    local power, exponent = base, 1
    while power < 1 << digits do
      add(base, exponent, power)
      add(-base / 8, exponent, power / (-8.0) ^ exponent)
      if exponent * 3 < widest // 4 then add(base * base, exponent / 2, power) end
      power, exponent = power * base, exponent + 1
    end
  end
  for exponent = 1 - widest, widest - 1 do
    add(2, exponent, 2.0 ^ exponent)
    add(16, exponent / 4, 2.0 ^ exponent)
  end
  return bases, exponents, powers
end

tests["a power that is a float is exact"] = function()
  for dtype, format in pairs { float64 = { 53, 1023 }, float32 = { 24, 127 } } do
    local bases, exponents, powers = exact_powers(table.unpack(format))
    local x, y = cuda.to_device(bases, dtype), cuda.to_device(exponents, dtype)
    t.same(x ^ y, powers, nil, dtype)
    t.same(cuda.math.pow(x, y), powers, nil, dtype)
  end
  agrees(function(n) return 10 ^ n end, t.list(45, function(i) return i - 23 end))
  agrees(function(n) return 2 ^ n end, { -1075, -1074, -1050, 1023, 1024, 5000, -5000 })
  for _, y in ipairs { 0.0, -1.0, 3.0, 0.5, -0.5, 1100.0, INF, NAN } do
    agrees(function(x) return x ^ y end, { 0.0, -0.0, 1.0, -1.0, -4.0, 2.0 ^ -1074, INF, -INF, NAN }, nil, "^ " .. y)
  end
  t.same(cuda.to_device { 0.3, 7.7, 1.0001 } ^ 37, { 0.3 ^ 37, 7.7 ^ 37, 1.0001 ^ 37 }, 3e-16)
end

tests["a logarithm that is a whole number is exact"] = function()
  for dtype, most in pairs { float64 = { 1023, 22 }, float32 = { 126, 10 } } do
    local twos, tens = cuda.range(-most[1], most[1]):astype(dtype), cuda.range(0, most[2]):astype(dtype)
    t.same(cuda.math.log2(2 ^ twos), twos:to_table())
    t.same(cuda.math.exp2(twos), (2 ^ twos):to_table())
    t.same((2 ^ twos):map(function(x) return math.log(x, 2) end), twos:to_table())
    t.same((10 ^ tens):map(function(x) return math.log(x, 10) end), tens:to_table())
    t.same(cuda.math.exp10(tens), t.list(#tens, function(i) return 10.0 ^ (i - 1) end))
  end
  -- The host divides two logarithms, which is exact for these.
  agrees(function(x) return math.log(x, 3) end, { 3, 9, 27, 81, 729 })
  agrees(function(x) return math.log(x, 4) end, { 2, 4, 8, 16, 0.25 })
end

tests["a negative exponent is negative beside uint64 too"] = function()
  t.same(cuda.to_device({ 4, 2 }, "uint64") ^ -2, { 0.0625, 0.25 })
end

tests["math.modf takes any float"] = function()
  local inputs = { INF, -INF, NAN, 1e30, -2.0 ^ 63, 2.0 ^ 63, 2.5, -0.5, 2.0 ^ 53 }
  agrees(function(x) return (math.modf(x)) end, inputs)
  agrees(function(x) return 1 / math.modf(x) end, inputs)
  agrees(function(x) return 2 - math.abs(-math.modf(x / 4)) * 2 + 0.0 end, inputs)
  agrees(function(x) return math.modf(x) > 2 or math.modf(x) == math.modf(x + 0.25) end, inputs)
  agrees(function(x)
    local whole, fraction = math.modf(x)
    return whole + fraction
  end, inputs)
  local list = cuda.to_device { 10, 20 }
  local function item(x) return list[math.modf(x)] end
  t.same(cuda.to_device({ 2.5 }):map(item), { 20 })
  t.refuses(function() return cuda.to_device({ 1e30 }):map(item)[1] end, "math.modf gave 1e+30, which has no integer")
end

-- From C's Annex G, and closed forms. Each row is an argument's parts, and then the result's.
local PI, ROOT_HALF = math.pi, math.sqrt(0.5)
local SPECIAL = {
  exp = {
    { 1001, 0, INF, 0 },
    { INF, 0, INF, 0 },
    { NAN, 0, NAN, 0 },
    { -INF, INF, 0, 0 },
    { -INF, NAN, 0, 0 },
    { INF, NAN, INF, NAN },
    { INF, 2, -INF, INF },
    { 1, INF, NAN, NAN },
  },
  sqrt = {
    { 0, INF, INF, INF },
    { NAN, -INF, INF, -INF },
    { -INF, 1, 0, INF },
    { INF, -1, INF, 0 },
    { INF, NAN, INF, NAN },
    { -4, -0.0, 0, -2 },
    { 0, 0, 0, 0 },
  },
  log = {
    { 0, 0, -INF, 0 },
    { -0.0, 0, -INF, PI },
    { -INF, INF, INF, 3 * PI / 4 },
    { NAN, INF, INF, NAN },
    { 1, NAN, NAN, NAN },
  },
}

tests["complex functions have C's special values"] = function()
  for name, rows in pairs(SPECIAL) do
    local given = t.list(#rows, function(i) return complex(rows[i][1], rows[i][2]) end)
    local wanted = t.list(#rows, function(i) return complex(rows[i][3], rows[i][4]) end)
    t.same(t.list(#rows, function(i) return cuda.math[name](given[i]) end), wanted, 1e-15, name)
    for _, dtype in ipairs { "complex64", "complex128" } do
      t.same(cuda.math[name](cuda.to_device(given, dtype)), wanted, 1e-7, name .. " of " .. dtype)
    end
  end
end

tests["complex functions neither overflow nor underflow early"] = function()
  for dtype, limits in pairs {
    complex64 = { 2.0 ^ 127 * 1.5, 2.0 ^ -149, 89, 1e-6 },
    complex128 = { 1.5e308, 5e-324, 710, 1e-14 },
  } do
    local huge, tiny, power, tolerance = table.unpack(limits)
    local function ratio(name, real, imag, want)
      local got = cuda.math[name](cuda.to_device({ complex(real, imag) }, dtype))[1]
      t.same({ got.real / want.real, got.imag / want.imag }, { 1, 1 }, tolerance, name .. " of " .. dtype)
    end
    for _, size in ipairs { huge, tiny } do
      ratio("log", size, size, complex(math.log(size) + math.log(2) / 2, PI / 4))
      local root = math.sqrt(size) * 2 ^ 0.25
      ratio("sqrt", size, size, complex(root * math.cos(PI / 8), root * math.sin(PI / 8)))
    end
    local part = math.exp(power / 2) * ROOT_HALF * math.exp(power / 2)
    ratio("exp", power, PI / 4, complex(part, part))
    ratio("log", 1, 2.0 ^ -30, complex(2.0 ^ -61, 2.0 ^ -30))
  end
end

-- NVRTC, which is given these on either device, dies of such a loop if it can see the parity.
tests["a loop may end on the parity of a growing sum"] = function()
  for _, parity in ipairs { "s % 2", "s & 1", "1 & ~s", "math.fmod(s, 2)", "s << 63" } do
    local source = "return function(n) local s = 1 for k = 1, n do s = s + k if %s == 0 then break end end return s end"
    local fn = load(source:format(parity))()
    t.same(cuda.range(0, 5):map(fn), t.list(6, function(i) return fn(i - 1) end))
  end
end

return tests
