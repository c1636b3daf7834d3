local t, cuda = require "support", require "cudalua"
local tests = {}

local function matrix() return cuda.range(1, 12):reshape { 3, 4 } end

tests["an array describes itself"] = function()
  local m = matrix()
  local column = m:view({}, 2)
  t.equal(
    { m.shape, m.strides, m.ndim, m.size, m.nbytes, #m, m.is_contiguous },
    { { 3, 4 }, { 4, 1 }, 2, 12, 96, 3, true }
  )
  t.equal({ column.strides, column.is_contiguous, column.ptr - m.ptr, m.unknown }, { { 4 }, false, 8 })
  assert(m.device == cuda.device())
end

tests["indexing reads and writes elements"] = function()
  local m, sum = matrix(), 0
  m[2][3.0] = 70
  for _, row in ipairs(m) do
    for _, value in ipairs(row) do
      sum = sum + value
    end
  end
  t.equal({ sum, m[0], m[4], m[1][5] }, { 78 + 63 })
  t.refuses(function() m[1][5] = 0 end, "index 5 is out of range for axis 1 of int64[4]")
  t.refuses(function() m[1] = { 1, 2, 3, 4 } end, "cannot assign to a row", ":assign")
  t.refuses(function() return m[1.5] end, "index is an integer, got 1.5", "//")
  t.refuses(function() return m[{ 1, 2 }] end, "a[i][j]")
  t.refuses(function() m.shape = 1 end, "cannot assign to field 'shape'")
  t.refuses(function() m.copy() end, "array expected, got nil", "colon")
  t.refuses(function() m.slice(1) end, "array expected, got 1", "colon")
end

tests["slice counts and clamps as string.sub does"] = function()
  local text = "\1\2\3\4\5"
  local array = cuda.from_bytes(text, "uint8")
  for first = -7, 7 do
    for last = -7, 7 do
      t.equal(array:slice(first, last):to_bytes(), text:sub(first, last))
      t.equal(array:slice(last, first, -1):to_bytes(), text:sub(first, last):reverse())
    end
  end
  t.same({ array:slice(2):to_table(), array:slice(1, -1, 2):to_table() }, { { 2, 3, 4, 5 }, { 1, 3, 5 } })
  t.same(array:slice(math.maxinteger, math.mininteger, math.mininteger), { 5 })
  t.refuses(function() array:slice(1, 2, 0) end, "step in 'slice' is zero")
  t.refuses(function() array:slice(1.5) end, "first index in 'slice' must be an integer")
  t.refuses(function() array:slice() end, "bad argument #1 to 'slice'")
  t.refuses(function() array:slice(1, 2, 3, 4) end, "at most 3 arguments")
end

tests["view takes a range or an index for each axis"] = function()
  local m = matrix()
  t.same(m:view({ 2, -1 }, { 4, 1, -2 }), { { 8, 6 }, { 12, 10 } })
  t.same(m:view(2), { 5, 6, 7, 8 })
  t.refuses(function() m:view({}, 5) end, "index 5 is out of range for axis 2 of int64[3,4]")
  t.refuses(function() m:view(1, 1) end, "at least one axis")
  t.refuses(function() m:view({}, {}, {}) end, "at most 2 arguments")
  t.refuses(function() m:view { step = 2 } end, "key 'step'")
  t.refuses(function() m:view "all" end, "bad argument #1 to 'view'", "{} takes all of an axis")
end

tests["reshape and transpose share memory"] = function()
  local m = matrix()
  m:reshape({ 2, -1, 2 }):transpose(3, 1, 2)[2][2][1] = 0
  t.same(m[2], { 5, 6, 7, 0 })
  t.equal(m:reshape({ 2, 3, 2 }):transpose({ 2, 3, 1 }).shape, { 3, 2, 2 })
  t.same(m:view({}, { 1, 4, 2 }):reshape(6), { 1, 3, 5, 7, 9, 11 })
  t.same(m:transpose():reshape { 2, 2, 1, 3 }[2][1], { { 3, 7, 11 } })
  t.refuses(function() m:transpose():reshape(12) end, ":copy()")
  t.refuses(function() m:reshape { 5, -1 } end, "cannot reshape {3, 4}, which has 12 elements, to {5, -1}")
  t.refuses(function() m:reshape { -1, -1 } end, "cannot reshape")
  t.refuses(function() m:reshape(2, 6) end, "takes one shape")
  t.equal(m:reshape({ 1, 3, 4 }):transpose(-1, 1, -2).shape, { 4, 1, 3 })
  for _, axes in ipairs { { 1, 1 }, { 2, -1 }, { -3, 1 }, { math.mininteger, 1 } } do
    t.refuses(function() m:transpose(axes) end, "each axis from 1 to 2 once")
  end
end

tests["assign takes tables, other devices, other dtypes and overlap"] = function()
  local m = matrix()
  assert(m:slice(2, 3):assign(m:slice(1, 2)))
  t.same(m:view({}, 1), { 1, 1, 5 })
  m:view({}, 4):assign(cuda.to_device({ 1.5, 2.5, 3.5 }):to_host())
  m:view({}, { 1, 2 }):assign { -1, -2 }
  m:view({}, 3):fill(1 << 40)
  t.same(m[3], { -1, -2, 1 << 40, 3 })
  local host = cuda.zeros({ 4, 3 }, "float32"):to_host()
  t.same(host:transpose():assign(m)[3], { -1, -2, 1 << 40, 3 })
  local square = cuda.range(0, 9999):reshape { 100, 100 }
  t.equal(square:assign(square:transpose())[1][100], 9900)
  t.refuses(function() m:assign { 1, 2, 3 } end, "cannot assign shape {3} to an array of shape {3, 4}")
  t.refuses(function() m:assign(0) end, ":fill")
end

tests["a copy is contiguous and separate"] = function()
  local m = matrix()
  local turned, moved = m:transpose():copy(), m:slice(-1, 1, -1):to "cpu"
  m:fill(0)
  assert(turned.is_contiguous and moved.is_contiguous and moved.device == cuda.device "cpu")
  t.same({ turned[4]:to_table(), moved:to(cuda.device())[1]:to_table() }, { { 4, 8, 12 }, { 9, 10, 11, 12 } })
end

tests["arrays and reports print usefully"] = function()
  local place = " on " .. tostring(cuda.device())
  t.equal(tostring(cuda.to_device({ 0.1, 2 }, "float32")), "float32[2]" .. place .. " {0.1, 2.0}")
  t.equal(tostring(matrix():view({ 1, 2 }, { 1, 2 })), "int64[2,2]" .. place .. "\n{{1, 2},\n {5, 6}}")
  t.equal(tostring(cuda.range(1, 1000)), "int64[1000]" .. place .. " {1, 2, 3, ..., 998, 999, 1000}")
  t.contains(tostring(cuda.full(1, -1, "uint64")), "18446744073709551615")
  t.contains(tostring(cuda.full(1, cuda.complex(0.1, 1), "complex64")), "0.1+1.0i")
  assert(#tostring(cuda.zeros({ 6, 6, 6, 6, 6, 6, 6, 6 }, "uint8")) < 10000)
  t.equal({ tostring(matrix().shape), tostring(matrix()[1]:to_table()) }, { "{3, 4}", "{1, 2, 3, 4}" })
  for _, value in ipairs {
    cuda,
    cuda.devices(),
    cuda.device().attributes,
    cuda.device():memory(),
    cuda.null,
    cuda.range(1, 999):to_table(),
  } do
    assert(not tostring(value):find "0x" and #tostring(value) < 400, tostring(value))
  end
end

return tests
