-- Writes random Lua programs over every operator, loop form, goto, and/or, multiple results and varargs.
-- Each variable keeps one type, since a kernel would join integers and floats where Lua keeps them apart.

local random = math.random

local INTEGERS = {
  "0",
  "1",
  "2",
  "3",
  "-1",
  "-2",
  "5",
  "7",
  "8",
  "31",
  "32",
  "63",
  "64",
  "-64",
  "127",
  "128",
  "-128",
  "255",
  "1000",
  "65536",
  "1073741823",
  "2147483647",
  "2147483648",
  "4294967295",
  "-2147483648",
  "9007199254740993",
  "math.maxinteger",
  "math.mininteger",
}
local FLOATS =
  { "0.0", "-0.0", "1.0", "0.5", "-1.5", "2.0", "3.25", "0.1", "1e10", "1e300", "2^53", "2^63", "math.huge" }

local function any(list) return list[random(#list)] end

-- In a template, I, F, N and B stand for an integer, a float, either, and a condition. D is a divisor. The letters i, f
-- and b are variables of those types, and x is one integer variable throughout its template.
local TEMPLATES = {
  I = {
    "I + I",
    "I - I",
    "I * I",
    "I + 1",
    "I - 1",
    "I // D",
    "I % D",
    "I & I",
    "I | I",
    "I ~ I",
    "~ I",
    "- I",
    "I << I",
    "I >> I",
    "I << 3",
    "I >> 2",
    "I & 7",
    "I % 5",
    "I & 0xffffffff",
    "( I * 0x9e3779b1 + I ) & 0xffffffff",
    "( x << 7 | ( x & 0xffffffff) >> 25) & 0xffffffff",
    "( I & 0xffffffff) >> ( I & 31)",
    "( I << ( I & 31)) % 4294967296",
    "( I & 0xffffffff) // ( I & 0xffffffff | 1)",
    "( I & 0xffffffff) - 2147483648",
    "B and I or I",
    "math.abs( I )",
    "math.abs( - I )",
    "x < 0 and - x or x",
    "math.max( x , - x )",
    "x * -1",
    "~ x + 1",
    "x + 1 > x and 1 or 0",
    "x * 2 // 2",
    "x << 1 >> 1",
    "I % (math.abs( I ) | 1)",
    "I // (math.abs( I ) | 1)",
    "math.abs( I ) >> 1",
    "math.abs( I ) // 4",
    "math.min( I , I )",
    "math.max( I , I , I )",
    "math.fmod( I , D )",
    "math.tointeger( F ) or I",
    "floor( F % 1000 )",
    "floor( F )",
    "at( I )",
    "data[ I % 9 + 1]",
    "data[ I & 7 | 1]",
    "data[math.min( I , 9)]",
    "# data - I",
    "(swap( I , I ))",
    "maybe( I ) or I",
    "count(some( I ))",
    "count( I , some( I ))",
    "count(select( I & 3 | 1, I , some( I )))",
    "select( I & 1 | 2, I , I , I )",
    "select(-1, I , some( I ))",
    "total( I , I , I )",
    "total(select(( I & 3) + 1, I , I ))",
    "nested( I , 3)",
    "cuda.int8( I )",
    "cuda.uint32( I )",
    "cuda.int32( F )",
    "({ I , I , I })[ I % 3 + 1] or 0",
    "list[ I % 6] or I",
    "(math.tointeger( F ) or 1) + 0.0 | I",
  },
  F = {
    "F + N",
    "N - F",
    "F * N",
    "N / N",
    "F // N",
    "N % F",
    "N ^ 2",
    "- F",
    "F - 0",
    "I + 0.0",
    "B and F or F",
    "math.abs( F )",
    "math.sqrt( N )",
    "math.min( F , F )",
    "math.max( F , F )",
    "math.fmod( F , N )",
    "select2(math.modf( F % 1e6))",
  },
  B = {
    "N < N",
    "N <= N",
    "N > N",
    "N >= N",
    "N == N",
    "N ~= N",
    "I < I",
    "I <= I",
    "I > 3",
    "I < 0",
    "math.abs( I ) >= 0",
    "I - I > 0",
    "I == 1",
    "I ~= 0",
    "F >= 1.0",
    "not B",
    "B and B",
    "B or B",
    "B == B",
    "math.ult( I , I )",
    "maybe( I ) == nil",
    "maybe( I ) == I",
    "not maybe( I )",
  },
  D = { "I | 1", "I | 1", "3", "-4", "8", "(I & 15) + 1", "I" },
}

local STATEMENTS = {
  "i = I",
  "i = I",
  "i = i + 1",
  "f = F",
  "f = F",
  "b = B",
  "i , i = swap( I , I )",
  "i , f = I , F",
  "i = pick(swap( I , I ))",
  "if B then S end",
  "if x < 0 then x = - x end",
  "for $ = I & 7, 0, -2 do i = i + $ x , i = I , x end",
  "for $ = 1, I & 3 do x = math.abs( x ) i = i ~ I S end",
  "if B then S else S end",
  "if B then S elseif B then S else S end",
  "if B then return I , I , F , B end",
  "for $ = I , I do FUEL S end",
  "for $ = 1, I & 7 do S end",
  "for $ = I , I , D do FUEL S end",
  "for $ = I & 7, 1, -1 do S end",
  "for $ = I , F % 50 do FUEL S end",
  "for g = F , N , F do FUEL f = f + g S end",
  "for $ = 1, #data do i = i + data[$] S end",
  "for $ = 1, I & 15 do i = i ~ data[$] end",
  "for $ = 2, #data do i = data[$ - 1] - data[#data + 1 - $] end",
  "for $, v in ipairs(data) do i = i + v S if B then break end end",
  "for $ in upto, I & 3, 0 do S end",
  "while B do FUEL S end",
  "repeat FUEL local $ = I S until B",
  "do local $ = 0 while $ < I & 7 do $ = $ + 1 S end end",
  "for $ = 1, 4 do if B then goto @ end do S end ::@:: end",
  "do ::@:: S fuel = fuel - 1 if fuel > 0 and B then goto @ end end",
  "do goto @b ::@a:: S ::@b:: fuel = fuel - 1 if fuel > 0 and B then goto @a end end",
  "do local $ = I if $ >= 1 and $ < #data then i = data[$ + 1] end end",
  "do local $ = I if $ > 0 and $ <= 10 then i = data[$] end end",
  "do local best for $ = 1, I & 3 do local v = I if not best or v < best then best = v end end i = best or I end",
  "do local p = {u = I , y = F } if B then p.u = I S end i , f = p.u, p.y end",
  "do local p, q = {u = I }, {u = I } local r = p if B then r = q S end b = r == p i = r.u end",
  "do local r = home for _ = 1, I & 3 do if B then r = {u = I } end end b = r ~= home i = r.u end",
  "do local $ = I local function plus(v) return v + $ end i = plus( I ) end",
}

local Writer = {}
Writer.__index = Writer

function Writer:variable(kind) return kind .. random(3) end

-- One of the first so many templates. An integral program has no floats, and little that faults, so that its edge
-- values travel far.
function Writer:choose(templates, count)
  local template = templates[random(count)]
  local is_plain = not (template:find "%f[%w][Ff]%f[%W]" or template:find "data" or template:find "cuda%.")
  return (is_plain or not self.is_integral) and template or self:choose(templates, count)
end

function Writer:expression(kind, depth)
  if kind == "N" then kind = self.is_integral and "I" or any { "I", "F" } end
  if depth > 0 and random(4) > 1 or kind == "D" then
    return "(" .. self:expand(self:choose(TEMPLATES[kind], #TEMPLATES[kind]), depth - 1, 0) .. ")"
  end
  if random(3) == 1 then
    return "(" .. any(kind == "I" and INTEGERS or kind == "F" and FLOATS or { "true", "false" }) .. ")"
  end
  return kind == "I" and random(2) == 1 and any(self.readable) or self:variable(kind:lower())
end

function Writer:statements(nesting)
  local parts = {}
  for i = 1, random(nesting > 2 and 6 or 2) + (nesting > 2 and 2 or 0) do
    parts[i] =
      self:expand(self:choose(STATEMENTS, nesting > 0 and #STATEMENTS or 9), self.is_integral and 2 or 3, nesting - 1)
  end
  return table.concat(parts, ";\n") .. ";"
end

-- `$` is a new integer variable, which the template's statements may read, and `@` is a new label.
function Writer:expand(template, depth, nesting)
  self.count = self.count + 1
  local name, same = "k" .. self.count, self:variable "i"
  return (
    template:gsub("%$", name):gsub("@", "label" .. self.count):gsub("[%w_]+", function(word)
      if word == "FUEL" then return "fuel = fuel - 1 if fuel <= 0 then break end" end
      if word == "x" then return same end
      if word == "i" or word == "f" or word == "b" then return self:variable(word) end
      if word ~= "S" then return (TEMPLATES[word] or word == "N") and self:expression(word, depth) end
      self.readable[#self.readable + 1] = template:find "%$" and name or "thread"
      return self:statements(nesting), table.remove(self.readable)
    end)
  )
end

local programs = {}

programs.HELPERS = [[
local cuda, list = ...
local function floor(x) assert(x >= -2 ^ 63 and x < 2 ^ 63) return math.floor(x) end
local function swap(a, b) return b, a end
local function pick(a, b) return a - b end
local function select2(_, b) return b end
local function maybe(a) if a & 3 ~= 0 then return a end end
local function some(a) if a & 1 == 0 then return a, 1 elseif a & 2 == 0 then return -a end end
local function count(...) return select("#", ...) end
local function total(...) local sum = 0 for k = 1, count(...) do sum = 3 * sum + select(k, ...) end return sum end
local function nested(a, depth) return depth == 0 and a or nested(a * 5 + depth, depth - 1) ~ a end
local function upto(limit, i) if i < limit then return i + 1 end end
]]

-- A function of (data, thread, tiny, word, i1, i2, f1, f2) that returns two integers, a float and a boolean.
function programs.write(is_integral)
  local self = setmetatable({ count = 0, is_integral = is_integral, readable = { "thread", "tiny", "word" } }, Writer)
  return ([[function(data, thread, tiny, word, i1, i2, f1, f2)
local function at(k) return k >= 1 and k <= #data and data[k] or -1 end
local home = {u = word}
local fuel, i3, f3, b1, b2, b3 = 40, tiny, 0.5, i1 < i2, true, f1 < f2
%s
return i1, i2 ~ i3, f1 + f2 * f3, b1 == b2 or b3
end]]):format(self:statements(3))
end

return programs
