local t, cuda = require "support", require "cudalua"
local tests = {}

tests["to_device infers the dtype and the shape"] = function()
  for name, values in pairs {
    bool = { true },
    int64 = { { 1, 2 } },
    float64 = { { 1, 2 }, { 3, 4.5 } },
    complex128 = { 1, 2.5, cuda.complex(0, 1) },
  } do
    t.equal(cuda.to_device(values).dtype.name, name)
  end
  t.same(cuda.to_device { { 1, 2 }, { 3, 4.5 } }, { { 1, 2 }, { 3, 4.5 } })
  t.equal({ cuda.to_device({}).shape, cuda.to_device({ {}, {} }).shape }, { { 0 }, { 2, 0 } })
  t.same(cuda.to_device(table.pack(1, 2)), { 1, 2 })
  t.same(cuda.to_device(cuda.range(1, 3):to_host(), "float32"), { 1, 2, 3 })
end

tests["to_device names the position of a mistake"] = function()
  t.refuses(
    function() cuda.to_device { { 1, 2 }, { 3 } } end,
    "ragged",
    "a list of 1 at [2]",
    "a list of 2 is expected"
  )
  t.refuses(function() cuda.to_device { { 1 }, 2 } end, "ragged", "2 at [2]")
  t.refuses(function() cuda.to_device { { 1, 2 }, { 3, "x" } } end, "'x' at [2][2] is not a number")
  t.refuses(function() cuda.to_device { 1, { 2 } } end, "a table at [2]")
  t.refuses(function() cuda.to_device { 1, true } end, "mixes booleans and numbers", "true at [2]")
  t.refuses(function() cuda.to_device { 1, nil, 3 } end, "nil at [2]")
  t.refuses(function() cuda.to_device { { x = 1 } } end, "at [1] is not a list", "key 'x'")
  local from_zero = t.list(100, math.abs)
  from_zero[0] = 0
  t.refuses(function() cuda.to_device(from_zero) end, "key 0")
  local cycle = {}
  cycle[1] = cycle
  t.refuses(function() cuda.to_device(cycle) end, "nested more than 8 deep")
  t.refuses(function() cuda.to_device(5) end, "bad argument #1 to 'to_device' (table or array expected, got 5)")
end

tests["zeros, ones and full fill every dtype"] = function()
  for _, name in ipairs(t.DTYPES) do
    local dtype = cuda[name]
    t.same(cuda.zeros(3, name), t.list(3, function() return dtype(0) end))
    t.same(cuda.ones({ 1, 3 }, dtype)[1], t.list(3, function() return dtype(1) end))
    t.same(cuda.zeros_like(cuda.full(2, dtype(7), name)), { dtype(0), dtype(0) })
  end
  t.equal(
    { cuda.full(1, 1).dtype.name, cuda.full(1, 1.0).dtype.name, cuda.empty(1).dtype.name },
    { "int64", "float64", "float64" }
  )
  t.equal(tostring(cuda.empty_like(cuda.zeros(2):to_host()).device), "cpu")
  t.refuses(function() cuda.full(2, "x") end, "bad argument #2 to 'full'")
  t.refuses(function() cuda.zeros_like {} end, "bad argument #1 to 'zeros_like' (array expected, got a table)")
end

tests["shapes are checked"] = function()
  t.equal(cuda.empty({ 1, 2, 1, 2, 1, 2, 1, 2.0 }).size, 16)
  t.refuses(function() cuda.zeros(-1) end, "none negative; got -1")
  t.refuses(function() cuda.zeros { 2, 1.5 } end, "got 1.5")
  t.refuses(function() cuda.zeros {} end, "1 to 8 axes", "has 0")
  t.refuses(function() cuda.zeros(t.list(9, math.abs)) end, "has 9")
  t.refuses(function() cuda.zeros(2, 3) end, "put a shape's extents in a list")
  t.refuses(function() cuda.zeros { 1 << 40, 1 << 40 } end, "overflows")
  t.refuses(function() cuda.zeros(2, "int32", true) end, "too many arguments to 'zeros'")
end

tests["range gives the values of a for loop"] = function()
  local big, small = math.maxinteger, math.mininteger
  for _, case in ipairs {
    { 1, 5 },
    { 5, 1 },
    { 10, 1, -3 },
    { 1, 3.9 },
    { -1, -3.5, -1 },
    { 0, 1, 0.1 },
    { 1.0, 3 },
    { 1, 0, -0.25 },
    { big - 2, big },
    { small, big, big },
    { big, small, small },
    { 1, -math.huge },
    { 0.5, 0 },
  } do
    local want = {}
    for value = case[1], case[2], case[3] or 1 do
      want[#want + 1] = value
    end
    local got = cuda.range(table.unpack(case))
    t.same(got, want)
    if want[1] then t.equal(math.type(got[1]), math.type(want[1])) end
  end
  t.refuses(function() cuda.range(1, 5, 0) end, "step of 'range' is zero")
  t.refuses(function() cuda.range(1, math.huge) end, "too many values")
  t.refuses(function() cuda.range(0.5, cuda.device("cpu"):memory().total / 2) end, "too many values")
  t.refuses(function() cuda.range(2.0 ^ 60, 2.0 ^ 60 + 1024) end, "too many values")
  t.refuses(function() cuda.range(1) end, "bad argument #2 to 'range'")
  t.refuses(function() cuda.range(250, 260, 1, "uint8") end, "256 does not fit in uint8")
end

tests["linspace includes both ends"] = function()
  t.same(cuda.linspace(0, 1, 5), { 0, 0.25, 0.5, 0.75, 1 })
  t.equal(cuda.linspace(0.1, 0.7, 4)[4], 0.7)
  t.same({ cuda.linspace(2, 3, 1):to_table(), cuda.linspace(2, 3, 0):to_table() }, { { 2 }, {} })
  t.refuses(function() cuda.linspace(0, 1, -1) end, "bad argument #3 to 'linspace'")
end

tests["bytes go in and out"] = function()
  local bytes = string.pack("=i2i2i2i2", 1, -2, 3, -4)
  t.same(cuda.from_bytes(bytes, "int16", { 2, -1 }), { { 1, -2 }, { 3, -4 } })
  t.equal(cuda.from_bytes(bytes, "int16", { 2, 2 }):transpose():to_bytes(), string.pack("=i2i2i2i2", 1, 3, -2, -4))
  t.equal(cuda.from_bytes("\0\7", "bool"):to_bytes(), "\0\1")
  t.refuses(function() cuda.from_bytes("abc", "int16") end, "3 bytes are not a whole number of int16")
  t.refuses(function() cuda.from_bytes(bytes, "int16", 3) end, "4 elements", "{3}")
  t.refuses(function() cuda.from_bytes({}, "int16") end, "string expected")
end

tests["any operation on an empty array succeeds"] = function()
  local empty = cuda.zeros({ 0, 3 }, "int32")
  t.equal({ #empty, empty.size, empty.ptr, empty:transpose():astype("float32"):to_bytes() }, { 0, 0, 0, "" })
  t.same(empty:fill(1):assign(empty):reshape({ 3, 0 }):copy():to_host(), { {}, {}, {} })
  t.contains(tostring(empty), "int32[0,3]", "{}")
end

tests["no value of a table is dropped in silence"] = function()
  for length = 1, 40 do
    local fields = t.list(length + 1, function(i) return ("[%d] = 1"):format(i - 1) end)
    local from_zero = load("return {" .. table.concat(fields, ", ") .. "}")()
    t.refuses(function() cuda.to_device(from_zero) end, "it has the key 0")
  end
  t.refuses(function() cuda.to_device(table.pack(1, 2, nil)) end, "from 1 to 2", "the key 'n'")
  local proxy = setmetatable({}, { __len = function() return 2 end, __index = { 1, 2 } })
  t.refuses(function() cuda.to_device { proxy } end, "at [1] has a __len metamethod")
end

tests["whole numbers print exactly in the narrow float dtypes"] = function()
  t.contains(tostring(cuda.to_device({ 2 ^ 24, 0.1, -0.0, 1e30 }, "float32")), "{16777216.0, 0.1, -0.0, 1e+30}")
  t.contains(tostring(cuda.to_device({ 65504 }, "float16")), "{65504.0}")
  t.contains(tostring(cuda.to_device({ 1024 }, "bfloat16")), "{1024.0}")
end

return tests
