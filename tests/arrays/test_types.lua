local t, cuda = require "support", require "cudalua"
local tests = {}

tests["a dtype has a name and a size, and equals only itself"] = function()
  local sizes = { bool = 1, bfloat16 = 2 }
  for _, name in ipairs(t.DTYPES) do
    t.equal(
      { cuda[name].name, tostring(cuda[name]), cuda[name].size },
      { name, name, sizes[name] or name:match "%d+" // 8 }
    )
    assert(cuda.empty(1, name).dtype == cuda[name] and cuda[name] ~= name)
  end
  t.refuses(function() cuda.zeros(1, { dtype = "int8" }) end, "a dtype is expected, got a table", "by itself")
  t.refuses(function() cuda.random.normal(3, 3) end, "unknown dtype 3", "put a shape's extents in a list")
  t.refuses(function() cuda.zeros(1, "flaot32") end, "unknown dtype 'flaot32'", "did you mean 'float32'", "complex128")
  t.refuses(function() cuda.float32.size = 1 end, "cannot assign to field 'size' of a dtype")
end

tests["casts wrap integers and saturate floats"] = function()
  t.equal(
    { cuda.uint8(257), cuda.int8(200), cuda.uint32(-1), cuda.int16(1 << 15) },
    { 1, -56, 4294967295, -32768 }
  )
  t.equal({ cuda.int32(-1.9), cuda.int32(1e10), cuda.uint8(-3.5), cuda.int64(t.NAN) }, { -1, 2147483647, 0, 0 })
  t.equal(
    { cuda.int64(2 ^ 63), cuda.int64(-math.huge), cuda.uint64(2 ^ 63), cuda.uint64(1e30) },
    { math.maxinteger, math.mininteger, math.mininteger, -1 }
  )
  t.equal(
    { cuda.bool(0), cuda.bool(0.5), cuda.float64(true), cuda.float64(cuda.complex(2, 3)) },
    { false, true, 1.0, 2.0 }
  )
  t.equal(cuda.float32(0.1), (string.unpack("f", string.pack("f", 0.1))))
  t.refuses(function() cuda.int32 "7" end, "bad argument #1 to 'int32'", "'7'")
  t.refuses(function() cuda.int32(cuda.zeros(1)) end, ":astype")
  t.refuses(function() cuda.int32(1, 2) end, "'int32' takes one argument, got 2")
end

tests["16-bit floats round to nearest even"] = function()
  -- From IEEE 754's binary16: the largest value, the least subnormal, and ties.
  local cases = {
    { 65504, 65504 },
    { 65519.9, 65504 },
    { 65520, math.huge },
    { 2 ^ -24, 2 ^ -24 },
    { 2 ^ -25, 0 },
    { 1.5 * 2 ^ -25, 2 ^ -24 },
    { 2049, 2048 },
    { 2051, 2052 },
    { 2049.000001, 2050 },
    { -1 / 3, -1365 / 4096 },
    { t.NAN, t.NAN },
  }
  for _, case in ipairs(cases) do
    t.same(cuda.float16(case[1]), case[2])
  end
  t.same(
    { cuda.bfloat16(257), cuda.bfloat16(259), cuda.bfloat16(1e39), cuda.bfloat16(2 ^ -133) },
    { 256, 260, math.huge, 2 ^ -133 }
  )
  local patterns = cuda.from_bytes(cuda.range(0, 0x7c00, 1, "uint16"):to_bytes(), "float16")
  t.same(
    patterns:astype "float64",
    t.list(0x7c01, function(i)
      local exponent, fraction = (i - 1) >> 10, (i - 1) & 1023
      return exponent == 31 and math.huge
        or exponent == 0 and fraction * 2 ^ -24
        or (1024 + fraction) * 2.0 ^ (exponent - 25)
    end)
  )
  t.equal(patterns:astype("float32"):astype("float16"):to_bytes(), patterns:to_bytes())
end

tests["astype converts as calling the dtype does"] = function()
  local floats =
    { 0, -0.0, 1, -1, 1.9, -1.9, 127.5, 300, -129, 65520, 2049, 2 ^ 31, -2 ^ 31 - 1, 2 ^ 63, 1e30, -math.huge, t.NAN }
  local integers =
    { 0, 1, -1, 255, 256, -129, 2049, (1 << 24) + 1, 1 << 31, math.maxinteger, math.mininteger }
  for _, source in ipairs {
    cuda.to_device(floats, "float64"),
    cuda.to_device(floats, "float32"),
    cuda.to_device(floats, "float16"),
    cuda.to_device(integers),
    cuda.to_device { true, false },
    cuda.to_device({ cuda.complex(0, 1), cuda.complex(-2.5, 0) }, "complex64"),
  } do
    local values = source:to_table()
    for _, name in ipairs(t.DTYPES) do
      t.same(
        source:astype(name),
        t.list(#values, function(i) return cuda[name](values[i]) end),
        nil,
        tostring(source.dtype) .. " to " .. name
      )
    end
  end
  t.same(cuda.to_device({ -1 }, "uint64"):astype "float64", { 2 ^ 64 })
end

tests["values from Lua are checked"] = function()
  local bytes = cuda.zeros(2, "uint8")
  t.refuses(function() bytes[1] = 1.5 end, "1.5 does not fit in uint8", "cuda.uint8(x)")
  t.refuses(function() bytes:fill(300) end, "300 does not fit in uint8")
  t.refuses(function() bytes:assign { 1, -1 } end, "-1 at [2] does not fit in uint8")
  t.refuses(function() bytes[1] = true end, "true does not fit in uint8")
  t.refuses(function() bytes[1] = "1" end, "'1' is not a number")
  t.refuses(function() cuda.full(1, 1, "bool") end, "1 does not fit in bool")
  t.refuses(function() cuda.full(1, 2 ^ 63, "int64") end, "does not fit in int64")
  t.refuses(function() cuda.full(1, cuda.complex(1, 1), "float64") end, "a complex does not fit in float64")
  t.same(bytes, { 0, 0 })
  bytes[2] = 255.0
  t.same(bytes, { 0, 255 })
  t.same(cuda.to_device({ -1, 2 ^ 63 }, "uint64"), { -1, math.mininteger })
end

tests["complex values do arithmetic"] = function()
  local z, w = cuda.complex(3, 4), cuda.complex(1, -2)
  assert(z + w == cuda.complex(4, 2) and z - 1 == cuda.complex(2, 4) and z * w == cuda.complex(11, -2))
  assert(z / w == cuda.complex(-1, 2) and -z == cuda.complex(-3, -4) and 2 * z == z + z and z ~= w and z ~= 3)
  t.same(cuda.complex(1e300, 1e300) / cuda.complex(2e300, 1e300), cuda.complex(0.6, 0.2), 1e-15)
  t.equal({ tostring(z), tostring(w), math.type(z.real) }, { "3.0+4.0i", "1.0-2.0i", "float" })
  t.refuses(function() return z + {} end, "arithmetic on a complex value and a table")
  t.refuses(function() cuda.complex "1" end, "bad argument #1 to 'complex'")
  t.refuses(function() cuda.complex(1, {}) end, "bad argument #2 to 'complex'")
  t.refuses(function() cuda.complex(1, 2, 3) end, "takes two arguments")
end

return tests
