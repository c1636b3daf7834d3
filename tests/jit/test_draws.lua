-- cuda.random.uniform and cuda.random.normal in kernels. They are compared with the thread's own bits, which
-- math.random(0) gives.

local t, cuda = require "support", require "cudalua"
local tests = {}

local uniform, normal = cuda.random.uniform, cuda.random.normal

local function drawn(count, dtype, draw)
  local out = cuda.zeros(count, dtype)
  cuda.random.seed(5)
  t.launch(function()
    for i = 1, #out do
      out[i] = draw()
    end
  end)
  return out:to_table()
end

-- As many fractions as fit are cut from each two words, from the top. A double's take a word each.
local function fractions(digits)
  local list, words = {}, drawn(16, "int64", function() return math.random(0) end)
  for i = 1, #words, digits > 32 and 1 or 2 do
    for used = 0, digits > 32 and 0 or 128 - digits, digits do
      local top = words[i] << used | (words[i + 1] or 0) >> 64 - used
      table.insert(list, (top >> 64 - digits) / 2 ^ digits)
    end
  end
  return list
end

tests["a uniform draw spends only its dtype's digits"] = function()
  for dtype, digits in pairs { float16 = 11, bfloat16 = 8, float32 = 24, float64 = 53 } do
    local want = fractions(digits)
    t.same(drawn(#want, dtype, function() return uniform(dtype) end), want, nil, dtype)
  end
  t.same(drawn(16, "float64", function() return uniform() end), fractions(53))
end

-- Box and Muller's pairs.
local function normals(digits)
  local units, list = fractions(digits), {}
  for i = 1, #units, 2 do
    local radius, angle = math.sqrt(-2 * math.log(1 - units[i])), 2 * math.pi * units[i + 1]
    list[i], list[i + 1] = radius * math.cos(angle), radius * math.sin(angle)
  end
  return list
end

tests["normal draws use both halves of a pair"] = function()
  t.same(drawn(16, "float64", function() return normal(cuda.float64) end), normals(53), 1e-14)
  t.same(drawn(40, "float64", function() return normal "float32" end), normals(24), 2e-6)
  local halves = drawn(40, "float64", function() return normal "float16" end)
  t.same(halves, normals(24), 1e-3)
  t.same(halves, t.list(40, function(i) return cuda.float16(halves[i]) end))
end

tests["with no dtype, a normal draw takes a pair to itself"] = function()
  local pairs_of = normals(53)
  t.same(
    drawn(4, "float64", function() return normal() end),
    t.list(4, function(i) return pairs_of[2 * i - 1] end),
    1e-14
  )
end

tests["a draw has its dtype's width, whatever that of Lua floats"] = function()
  local draw = cuda.vectorize(function(_) return uniform "float32", normal "float64" end, { float = "float32" })
  local narrow, wide = draw(cuda.zeros(1))
  t.equal({ narrow.dtype.name, wide.dtype.name }, { "float32", "float64" })
end

tests["mistakes are refused"] = function()
  local function refused(fn, ...)
    t.refuses(function() t.launch(fn) end, ...)
  end
  refused(function() uniform "int32" end, "cuda.random.uniform makes floats, not int32")
  refused(function() normal(10, "float32") end, "in a kernel, cuda.random.normal draws one number")
  refused(function() uniform(true) end, "dtype expected")
end

return tests
