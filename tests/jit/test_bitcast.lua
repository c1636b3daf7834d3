local t, cuda = require "support", require "cudalua"
local tests = {}

local bitcast, z = cuda.bitcast, cuda.complex

-- A value, its dtype, the other dtype, and the result, from the definitions of the formats.
local ROWS = {
  { 1.0, "float32", "uint32", 0x3f800000 },
  { -2, "float32", "int32", -0x40000000 },
  { 0.1, "float32", "uint32", 0x3dcccccd },
  { 1e39, "float32", "uint32", 0x7f800000 },
  { -0.0, "float64", "uint64", math.mininteger },
  { 1, "int64", "float64", 5e-324 },
  { 0xffffffff, "int32", "uint32", 0xffffffff },
  { 200, "uint8", "int8", -56 },
  { 1 + 2 ^ -11 + 2 ^ -40, "float16", "uint16", 0x3c01 },
  { -1, "bfloat16", "int16", 0xbf80 - 0x10000 },
  { 1, "float16", "bfloat16", 2 ^ -7 },
  { z(1, -2), "complex64", "uint64", 0xc00000003f800000 },
  { 1, "complex64", "int64", 0x3f800000 },
  { 2, "float64", "complex64", z(0, 2) },
  { z(0.1, 3), "complex128", "complex128", z(0.1, 3) },
  { true, "bool", "uint8", 1 },
  { 256, "uint8", "bool", false },
  { -2, "int8", "bool", true },
}

tests["the host, variables and constants give the same bits"] = function()
  local given, outputs, lines = {}, {}, {}
  for i, row in ipairs(ROWS) do
    t.same(bitcast(table.unpack(row, 1, 3)), row[4], nil, "row " .. i)
    given[i], outputs[i] = row[1], cuda.zeros(2, row[3])
    lines[i] = ("o[#][1], o[#][2] = bitcast(x[#], %q, %q), bitcast(given[#], cuda.%s, cuda.%s)")
      :format(row[2], row[3], row[2], row[3])
      :gsub("#", i)
  end
  local source = "local cuda, bitcast, given = ... return function(o, x) " .. table.concat(lines, "\n") .. " end"
  t.launch(load(source)(cuda, bitcast, given), outputs, table.move(given, 1, #given, 1, {}))
  for i, row in ipairs(ROWS) do
    t.same(outputs[i], { row[4], row[4] }, nil, "row " .. i)
  end
end

tests["every pattern survives a round trip, NaNs included"] = function()
  for dtype, spread in pairs { float16 = 0, bfloat16 = 0, float32 = 16, float64 = 48 } do
    local integer = cuda["uint" .. 16 + spread]
    local function there_and_back(bits)
      local value = bitcast(bits, integer, dtype)
      return value, bitcast(value, dtype, integer)
    end
    local list = t.list(1 << 16, function(i) return i - 1 << spread | (spread > 0 and i & 1 or 0) end)
    local patterns = cuda.to_device(list, integer)
    local want = cuda.from_bytes(patterns:to_bytes(), dtype):to_table()
    local floats, back = cuda.vectorize(there_and_back)(patterns)
    t.same(floats, want)
    t.same(back, list)
    for i = 1, #list, 5 do
      t.same({ there_and_back(list[i]) }, { want[i], list[i] })
    end
  end
  local out = cuda.zeros(1, "uint32")
  t.launch(function() out[1] = bitcast(bitcast(0x7f800001, "uint32", "float32"), "float32", "uint32") end)
  t.same(out[1], 0x7f800001)
end

tests["mistakes are refused"] = function()
  local Pair = cuda.struct("Pair", { { "a", "int16" }, { "b", "int16" } })
  for _, row in ipairs {
    { 1, "float32", "int64", "dtypes of one size, but float32 has 32 bits and int64 has 64" },
    { 1, "int32", Pair, "not defined on Pair, which is a struct" },
    { 1, "flaot32", "int32", "unknown dtype 'flaot32'" },
    { 1.5, "int32", "float32", "integer" },
    { true, "float32", "int32", "number expected" },
    { z(1), "float64", "int64", "number expected" },
    { 1, "bool", "int8", "boolean expected" },
    { "1", "complex64", "int64", "number or complex value expected" },
  } do
    local value, from, to, message = table.unpack(row)
    local function call() bitcast(value, from, to) end
    t.refuses(call, message)
    t.refuses(function() t.launch(call) end, message)
  end
  t.refuses(function() bitcast(cuda.ones(1), "float64", "int64") end, "the function given to :map")
end

return tests
