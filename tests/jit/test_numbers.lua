local t, cuda = require "support", require "cudalua"
local tests = {}

local function single(x) return (string.unpack("f", string.pack("f", x))) end

-- Runs a function of two values for every pair, on the device and on the host.
local function agrees(fn, values, dtype, result, tolerance)
  local out = cuda.zeros({ #values, #values, select("#", fn(values[1], values[1])) }, result)
  cuda
    .jit(function(x)
      local j, i = cuda.grid(2)
      for k, value in ipairs { fn(x[i], x[j]) } do
        out[i][j][k] = value
      end
    end, { fma = false })
    [{ 1, { #values, #values } }](cuda.to_device(values, dtype))
  t.same(
    out,
    t.list(#values, function(i)
      return t.list(#values, function(j) return { fn(values[i], values[j]) } end)
    end),
    tolerance
  )
end

tests["division floors, and a variable widens from an integer"] = function()
  local out = cuda.zeros(4)
  cuda
    .jit(function(a, b, c)
      local x = 1
      if a < 0 then x = 1.5 end
      out[1], out[2], out[3], out[4] = a // 2, -a // b, c % 3, x
    end)
    [{ 1, 1 }](-7, -2, -5)
  t.same(out, { -4, -4, 1, 1.5 })
end

tests["Lua's math functions"] = function()
  agrees(
    function(x, y)
      return math.sin(x),
        math.cos(x),
        math.tan(x),
        math.asin(x / 9),
        math.acos(x / 9),
        math.atan(x),
        math.atan(x, y),
        math.exp(x),
        math.log(x),
        math.log(x, y),
        x ^ y,
        math.deg(x),
        math.rad(x),
        math.ceil(x),
        math.floor(x),
        math.modf(x)
    end,
    { 0.25, 2.0, -3.5, 8.0, 10.0 },
    "float64",
    "float64",
    1e-14
  )
end

tests["cuda.math gives the same on the host and in kernels"] = function()
  local m = cuda.math
  t.same({
    m.erf(1),
    m.hypot(3, 4),
    m.fma(2, 3, 4),
    m.floor(-0.5),
    m.round(2.5),
    m.rint(2.5),
    m.clamp(7, 1, 5),
    m.popcount(-1),
    m.clz(1),
    m.ctz(8),
    m.min(1, t.NAN),
  }, { 0.8427007929497149, 5, 10, -1, 3, 2, 5, 64, 63, 3, t.NAN }, 1e-15)
  for takes, values in pairs {
    floats = { 0.5, -0.75, 2.0, 0.0, t.NAN, math.huge },
    numbers = { 1.5, -2.0, t.NAN },
    integers = { 0, 1, -8, 1 << 40 },
  } do
    local calls = {}
    for name, rule in pairs(t.private "cudalua.base.math_rules") do
      local call = ("m.%s(%s)"):format(name, ("x, y, x"):sub(1, 3 * rule.arity - 2))
      calls[#calls + 1] = rule.takes == takes and call .. (rule.gives and " and 1 or 0" or "") or nil
    end
    agrees(
      load("local m = ...; return function(x, y) return " .. table.concat(calls, ", ") .. " end")(m),
      values,
      nil,
      "float64",
      1e-13
    )
  end
  t.refuses(function() m.erf(1, 2) end, "cuda.math.erf takes 1 argument, got 2")
  t.refuses(function() m.popcount(1.5) end, "integer expected, got 1.5")
end

tests["complex values compute as on the host"] = function()
  local m, z = cuda.math, cuda.complex
  t.same(
    { m.sqrt(z(-4, 0)), m.exp(z(0, math.pi)), m.log(z(0, 1)), m.abs(z(3, 4)) },
    { z(0, 2), z(-1, 0), z(0, math.pi / 2), 5 },
    1e-15
  )
  agrees(function(a, b)
    local sum = 0
    for _ = 1, 2 do
      sum = sum + a
    end
    return a + b, a - 1, 2.5 * b, a * b, a / b, -a, sum, m.conj(a), m.sqrt(a), m.exp(b), z(m.abs(a), a == b and 1 or 0)
  end, { z(3, 4), z(-1, 0.5), z(0.25, -2) }, "complex128", "complex128", 1e-14)
end

tests["infinities are literals, also in a list"] = function()
  local bounds, out = { -math.huge, 0.5, math.huge }, cuda.zeros(3, "float32")
  cuda.jit(function() out[cuda.grid(1)] = math.min(bounds[cuda.grid(1)], math.huge) end)[{ 1, 3 }]()
  t.same(out, bounds)
end

tests["casts are the same in kernels"] = function()
  local function casts(x)
    return cuda.int8(x),
      cuda.uint8(x),
      cuda.int32(x),
      cuda.uint32(x),
      cuda.int64(x) // 2048,
      cuda.uint64(x) >> 11,
      cuda.float64(cuda.float16(x)),
      cuda.float64(cuda.bfloat16(x)),
      cuda.float32(x),
      cuda.bool(x) and 1 or 0,
      cuda.complex64(x).real
  end
  agrees(casts, { 0.0, -1.9, 257.5, 1e10, -1e30, 2.0 ^ 63, t.NAN, 2049.0 }, "float64", "float64")
  agrees(casts, { 0, -1, 257, 1 << 33, math.mininteger }, "int64", "float64")
end

tests["every dtype loads and stores, and narrow integers wrap"] = function()
  local copy = cuda.jit(function(to, from) to[2] = from[1] end)
  for _, name in ipairs(t.DTYPES) do
    local from, to = cuda.full(1, cuda[name](-3), name), cuda.zeros(2, name)
    copy[{ 1, 1 }](to, from)
    t.same(to, { cuda[name](0), cuda[name](-3) })
  end
  local bytes = cuda.zeros(2, "uint8")
  copy[{ 1, 1 }](bytes, cuda.full(1, 257))
  t.equal(bytes[2], 1)
end

tests["float32 stays float32 until a float64 widens it"] = function()
  local out, third = cuda.zeros(7), single(1 / 3)
  cuda
    .jit(function(x, wide, scale, big)
      out[1], out[2], out[3], out[4] = x[1] * 0.1, x[1] * scale, x[1] * wide[1], cuda.float64(x[1]) * 0.1
      out[5], out[6], out[7] = x[1] == 1 / 3 and 1 or 0, x[2] < big and 1 or 0, scale * 3
    end)
    [{ 1, 1 }](cuda.to_device({ 1 / 3, 1 << 24 }, "float32"), cuda.full(1, 0.1), 0.1, (1 << 24) + 1)
  t.same(out, { single(third * single(0.1)), single(third * single(0.1)), third * 0.1, third * 0.1, 1, 1, 0.1 * 3 })
  cuda.jit(function(a, b) out[1] = a / b end, { float = "float32" })[{ 1, 1 }](1, 3)
  t.equal(out[1], third)
end

tests["float32 code has no double arithmetic, and small indices are 32-bit"] = function()
  t.need_nvrtc()
  local kernel = cuda.jit(function(x, scale)
    for i = 1, #x do
      x[i] = math.sqrt(x[i] * 0.5) * scale + i
    end
  end, t.AS_GENERATED)
  local source = kernel:inspect(cuda.zeros(4, "float32"), 0.5).source
  local ptx =
    t.private("cudalua.toolchain.program").generated(source, {}):build({ kind = "cuda", output = "ptx" }, {}).code
  assert(
    ptx:find "%.f32" and not ptx:find "%.f64" and not source:find "fault%(" and not source:find "long long",
    source
  )
end

tests["slices, views and properties of arrays"] = function()
  local m, out = cuda.range(1, 12):reshape { 3, 4 }, cuda.zeros({ 15, 15, 4, 3 }, "int64")
  local function probe(a, first, last, step)
    local part, sum = a:slice(first, last, step), 0
    for i, row in ipairs(part) do
      sum = sum + i * row[2]
    end
    return #part, sum, part.size + part.ndim + (a.dtype == cuda.int64 and #a:slice(first) or -1)
  end
  local steps = { 1, 2, -1, math.mininteger }
  cuda
    .jit(function(a)
      local k, j, i = cuda.grid(3)
      local r = out[i][j][k]
      r[1], r[2], r[3] = probe(a, i - 8, j - 8, steps[k])
    end)
    [{ 1, { 4, 15, 15 } }](m:transpose())
  local host = m:to_host():transpose()
  t.same(
    out,
    t.list(15, function(i)
      return t.list(15, function(j)
        return t.list(4, function(k) return { probe(host, i - 8, j - 8, steps[k]) } end)
      end)
    end)
  )
end

tests["a clamped integer equals its limit"] = function()
  local function compare(x, n)
    local clamped = math.max(math.min(x, n), 0)
    if x > 2 then
      x = 2
    elseif x < 0 then
      x = 0
    end
    return (clamped == n and 1 or 0) + (x == 2 and 2 or 0) + (math.max(x - 1, n, 0) == n and 4 or 0) + 8 * clamped
  end
  local xs, ns = t.list(49, function(i) return i % 7 - 2 end), t.list(49, function(i) return i // 7 - 2 end)
  local got = cuda.vectorize(compare)(cuda.to_device(xs, "int32"), cuda.to_device(ns, "int32"))
  t.same(got, t.list(49, function(i) return compare(xs[i], ns[i]) end))
end

tests["a clamped integer equals its limit after a stay in a local array"] = function()
  local function compare(x, n)
    local held = cuda.local_array(1, "int32")
    held[1] = math.max(math.min(x, n), 0)
    return (held[1] == n and 1 or 0) + 2 * held[1]
  end
  local got =
    cuda.vectorize(compare)(cuda.to_device({ -1, 1, 3, 5, 2 }, "int32"), cuda.to_device({ 3, 3, 3, 3, -1 }, "int32"))
  t.same(got, { 0, 2, 7, 7, 0 })
end

return tests
