-- Values whose type depends on the path, and numbers that are integers on some paths only.

local t, cuda, oracle = require "support", require "cudalua", require "oracle"
local mix, bit, digest = oracle.mix, oracle.bit, oracle.digest_text
local tests = {}

local function anything(i)
  if i == 1 then return false end
  if i == 2 then return 20 end
  if i == 3 then return 2.5 end
  if i == 4 then return "four" end
  if i == 5 then return { 1, 2, i } end
  if i == 6 then
    return function(x) return x * i end
  end
  if i == 7 then return true end
end

local function weigh(value)
  local kind = type(value)
  if kind == "number" then return math.floor(value * 2) end
  if kind == "string" or kind == "table" then return #value end
  if kind == "function" then return value(7) end
  return value and -1 or value == nil and -2 or -3
end

tests["a variable, a field or a result has different types on different paths"] = function()
  local Square, Circle = { area = function(self) return self.size ^ 2 end }, { area = function() return 3 end }
  Square.__index, Circle.__index = Square, Circle
  oracle.agree {
    function(i) return mix(weigh(anything(i)), digest(type(anything(i) or nil))) end,
    function(i)
      local list, sum = {}, 0
      for k = 1, 7 do
        list[k] = { value = anything((k + i) % 8 + 1) }
      end
      for _, item in ipairs(list) do
        sum = mix(sum, weigh(item.value))
      end
      return sum
    end,
    function(i)
      local value = anything(i)
      return bit(value == 20.0) + 2 * bit(value == "four") + 4 * bit(value == false) + 8 * bit(value == anything(i))
    end,
    function(i)
      local state = false
      for _ = 1, i do
        state = not state and 1 or state == 1 and "two" or state == "two" and { i } or false
      end
      return weigh(state)
    end,
    function(i) return math.floor(setmetatable({ size = i }, i % 2 == 0 and Square or Circle):area()) end,
    function(i) return digest((i > 4 and "many" or i) .. "!") end,
  }
end

-- Tells 2 from 2.0, and keeps all of an integer's bits.
local function exactly(x) return math.type(x) == "integer" and math.tointeger(x) * 2 or math.floor(x * 16) * 2 + 1 end

tests["an integer that meets a float stays an exact integer on its own path"] = function()
  oracle.agree {
    function(i) return exactly(i > 4 and i / 2 or (1 << 60) + i) end,
    function(i) return exactly((i > 4 and i / 2 or (1 << 60) + i) + 1) end,
    function(i) return mix(exactly(math.min(i, 4.0)), exactly(math.max(4.0, i))) end,
    function(i) return mix(exactly(math.abs(i > 4 and -i or -0.5)), exactly(-(i > 4 and i or 0.5) * 3 // 2 % 5)) end,
    function(i)
      local least = math.huge
      for k = 1, i do
        least = math.min(least, (k + i) * 0x9e3779b97f4a7c15)
      end
      return least
    end,
    function(i)
      local sum = 0
      for k = 3, i do
        sum = sum + k / 4
      end
      return exactly(sum)
    end,
    function(i)
      local sum = 0
      for k = i % 2 == 0 and 1 or 1.0, i + 0.5 do
        sum = mix(sum, exactly(k))
      end
      return sum
    end,
    function(i)
      local x = i > 6 and 0.5 or (1 << 53) + i - 2
      return bit(x == 2 ^ 53) + 2 * bit(x > 2 ^ 53) + 4 * bit(x <= (1 << 53) + 2)
    end,
    function(i)
      local list, sum = {}, 0
      for k = 1, i do
        list[k] = k % 2 == 0 and k / 2 or (1 << 55) + k
      end
      for _, item in ipairs(list) do
        sum = mix(sum, exactly(item))
      end
      return sum
    end,
    function(i)
      local list, captured = { 10, 20, 30, 40 }, { 5, 6 }
      list[i * 1.0] = 1
      return mix(list[2.0] + (list[i / 2] or -1), captured[i / 4] or -1)
    end,
  }
end

tests["a mixed number is a float where an integer would wrap or divide by zero"] = function()
  local out = cuda.zeros(3)
  t.launch(function(a, large, zero)
    local x = zero > 0 and 0.5 or large
    a[1], a[2], a[3] = x * 4, x // zero, x + x
  end, out, 1 << 62, 0)
  t.same(out, { 2 ^ 64, math.huge, 2 ^ 63 })
  local result = cuda.range(1, 3):map(function(i) return i > 2 and 0.5 or i end)
  t.equal({ result.dtype, result:to_table() }, { cuda.float64, { 1, 2, 0.5 } })
end

tests["an array takes a float that is whole by construction"] = function()
  local out = cuda.zeros(4, "int32")
  local launch = cuda.jit(function(a, x, i)
    a[x // 2] = x // 1
    a[cuda.math.round(x) - 4] = 7
    a[i > 0 and i or x] = i < 4 and i or x
  end)[{ 1, 1 }]
  launch(out, 5.25, 3)
  t.same(out, { 7, 5, 3, 0 })
  for _, case in ipairs { { 5.25, 0, "5.25" }, { 5.25, 4, "5.25" }, { t.NAN, 1, "nan" }, { 10.0, 1, "index 5" } } do
    launch(out, case[1], case[2])
    t.refuses(cuda.synchronize, case[3])
  end
end

tests["using a value as a type that it does not have is a fault"] = function()
  oracle.faults {
    { function(one) return anything(one) + 1 end, "attempt to apply '+'", "boolean" },
    { function(one) return #anything(one + 1) end, "attempt to get the length of" },
    { function(one) return anything(one + 1)[1] end, "attempt to index" },
    { function(one) return anything(one + 3)(1) + 1 end, "attempt to call" },
    { function(one) return bit(anything(one + 3) < 1) end, "string" },
    { function(one) return anything(one + 7) + 1 end, "nil" },
  }
end

tests["a value that carries its type is noted"] = function()
  local line = t.line()
  local function kernel(a, n)
    local value = n > 0 and "text" or n
    a[1] = value == "text" and 1 or value
  end
  local noted = oracle.noted_line("at run time", kernel, cuda.zeros(1), 1)
  assert(noted == line + 2 or noted == line + 3, "the note is at line " .. tostring(noted))
  t.equal(oracle.noted_line("at run time", function(a, n) a[1] = n > 0 and 2 or n end, cuda.zeros(1), 1), nil)
end

return tests
