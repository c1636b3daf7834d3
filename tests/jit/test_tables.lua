local t, cuda = require "support", require "cudalua"
local tests = {}

-- Each function must give in a kernel what it gives in the interpreter, for 1 to 5.
local function agree(...)
  for _, fn in ipairs { ... } do
    local out, name = cuda.zeros(5, "float64"), "line_" .. debug.getinfo(fn, "S").linedefined
    cuda.jit(function(a) a[cuda.grid(1)] = fn(cuda.grid(1)) end, { name = name })[{ 1, 5 }](out)
    t.same(out, t.list(5, fn), 1e-12, name)
  end
end

tests["functions and strings compare, and numbers tell their type"] = function()
  local function one() return 1 end
  local same, other, small, large = one, function() return 1 end, "a", "b"
  agree(
    function(i) return (one == same and i or 0) + (one == other and 10 or 0) + (math.sin == math.cos and 100 or 0) end,
    function(i) return (small < large and i or 0) + (large <= small and 10 or 0) + (small <= small and 100 or 0) end,
    function(i) return (math.type(i) == "integer" and 1 or 0) + (math.type(i / 2) == "float" and 2 or 0) end
  )
end

tests["tables and closures that a kernel makes are told apart"] = function()
  local captured, flags = { v = 1 }, { [true] = 5 }
  local Never = { __eq = function() return false end }
  local function count(condition) return condition and 1 or 0 end
  agree(function(i)
    local a = { v = 1 }
    local b = a
    if i > 3 then b = { v = 1 } end
    return count(a == b) + 2 * count(a ~= captured) + 4 * count({} == {})
  end, function(i)
    local walkers, apart = { { x = 1 }, { x = 1 }, { x = 1 } }, 0
    for k = 1, #walkers do
      apart = apart * 2 + count(walkers[k] ~= walkers[i % 3 + 1])
    end
    return apart
  end, function(i)
    local first = {}
    local last = first
    for _ = 3, i do
      last = {}
    end
    return count(first == last)
  end, function(i)
    local a, b = setmetatable({}, Never), setmetatable({}, Never)
    return count((i > 2 and a or b) == a)
  end, function(i)
    local function make()
      return function() return i end
    end
    local f, g = make(), make()
    return count((i > 3 and f or g) == f) + 2 * count(f == count)
  end, function(i) return (i > 3 and flags or {})[true] or 0 end)
end

tests["every name for a table sees its changes"] = function()
  local Dice = {}
  Dice.__index = Dice
  function Dice:seed(state)
    self.state, self.rolls = state, 0
  end
  function Dice:roll()
    self.state, self.rolls = self.state * 48271 % 2147483647, self.rolls + 1
    return self.state % 6 + 1
  end
  local function halves(value, into)
    if value < 3 then return false end
    into.low, into.high = value // 2, value - value // 2
    return true
  end
  local function reverse(items)
    for k = 1, #items // 2 do
      items[k], items[#items + 1 - k] = items[#items + 1 - k], items[k]
    end
  end
  agree(function(i)
    local dice, total = setmetatable({}, Dice), 0
    dice:seed(i)
    for _ = 1, i do
      for _ = 1, dice:roll() do
        total = total + dice:roll()
      end
    end
    return total * 1000 + dice.rolls
  end, function(i)
    local parts = {}
    return halves(i, parts) and parts.low * 10 + parts.high or 0
  end, function(i)
    local body = { at = { x = 0, y = 1 } }
    local at, moved = body.at, function() body.at.x = body.at.x + i end
    for _ = 1, i do
      moved()
    end
    return at.x + at.y
  end, function(i)
    local items = { i, 2 * i, 3, 4, 5 }
    reverse(items)
    return items[1] * 1000 + items[4]
  end, function(i)
    local first, second = { v = 1 }, { v = 2 }
    first.other, second.other = second, first
    if i > 2 then first.other.other.v = 7 end
    return first.v * 10 + second.other.other.v
  end, function(i)
    local behind = {}
    setmetatable({}, { __newindex = behind }).v = i
    return behind.v
  end)
end

tests["a metamethod runs only where Lua would run it"] = function()
  agree(function(i)
    local lazy = setmetatable({}, { __index = function(self, key) self[key] = 7 end })
    if i > 3 then lazy.x = 5 end
    return (lazy.x or 0) * 10 + lazy.x
  end, function(i)
    return setmetatable({ x = i > 0 and 5 or nil }, { __index = function() error "missing" end }).x
  end, function(i)
    local calls = { count = 0 }
    local Counted = { __eq = function() calls.count = calls.count + 1 end }
    local a = setmetatable({}, Counted)
    local b = i > 3 and a or i > 1 and setmetatable({}, Counted) or nil
    return (a == b and 10 or 0) + calls.count
  end)
end

tests["a chosen record has a length and a __newindex is called"] = function()
  local lists, Doubling = { { 1, 2 }, { 3 }, {}, { 4, 5, 6 }, { 7 } }, {}
  function Doubling.__newindex(self, key, value) self.held[key] = 2 * value end
  local Sealed = { __newindex = function() end }
  agree(function(i) return #lists[i] end, function(i)
    local sometimes = setmetatable({ v = i > 3 and 1 or nil }, Sealed)
    sometimes.v = 7
    return sometimes.v or 0
  end)
  local out = cuda.zeros(2)
  t.launch(function() setmetatable({ held = out }, Doubling)[2] = 4 end)
  t.same(out, { 0, 8 })
end

local Vec = {}
Vec.__index = Vec
function Vec.new(x, y)
  local self = setmetatable({}, Vec)
  self.x, self.y = x, y
  return self
end
function Vec.__add(a, b) return Vec.new(a.x + b.x, a.y + b.y) end
function Vec.__unm(a) return Vec.new(-a.x, -a.y) end
function Vec.__eq(a, b) return a.x == b.x and a.y == b.y end
function Vec.__lt(a, b) return #a < #b end
function Vec.__len(a) return a.x * a.x + a.y * a.y end
function Vec.__concat(a, b) return a.x * b.x + a.y * b.y end
function Vec.__mul(a, b)
  if type(a) == "number" then return Vec.new(a * b.x, a * b.y) end
  if getmetatable(b) == Vec then return Vec.new(a.x * b.x, a.y * b.y) end
  return Vec.new(a.x * b, a.y * b)
end
function Vec:sum() return self.x + self.y end

tests["a class has methods and operators"] = function()
  local zero = Vec.new(0, 0)
  agree(
    function(i) return (2 * -Vec.new(i, 1) * Vec.new(2, 3) * 0.5):sum() + (Vec.new(i, 2) .. Vec.new(3, i)) end,
    function(i) return (Vec.new(i, 0) == Vec.new(2, 0) and 1 or 0) + (Vec.new(i, 0) > Vec.new(2, 2) and 2 or 0) end,
    function(i)
      local total = zero
      for k = 1, i do
        total = total + Vec.new(k, 0.5)
      end
      return total:sum()
    end
  )
end

tests["a class inherits, and can be called"] = function()
  local Box = setmetatable({ depth = 7 }, {
    __index = Vec,
    __call = function(class, x) return setmetatable({ x = x, y = 1 }, class) end,
  })
  Box.__index = Box
  function Box:volume() return self:sum() * self.depth end
  local boxes = { Box(1), setmetatable({ x = 2, y = 3, depth = 2 }, Box) }
  agree(function(i) return Box(i):volume() + boxes[i % 2 + 1]:volume() end)
end

tests["a table can be filled until it is shared"] = function()
  agree(function(i)
    local v, list = { x = 1 }, { 0, 0, 0 }
    setmetatable(v, Vec)
    v.y = i
    if i > 2 then v.z = 5 end
    for k = 1, 3 do
      list[k] = k * i * 0.5
    end
    list[#list + 1] = v:sum()
    return list[i % 4 + 1] + (v.z or 0)
  end, function(i)
    local m = { { 1, 2 }, { 3, i } }
    return m[i % 2 + 1][i // 2 % 2 + 1]
  end)
end

tests["a small list can be sorted in place"] = function()
  agree(function(i)
    local list = { 4, i, 3, 1 }
    list[4], list[i % 4 + 1] = list[i % 4 + 1], list[4]
    for pass = 1, #list do
      for k = 1, #list - pass do
        if list[k] > list[k + 1] then
          list[k], list[k + 1] = list[k + 1], list[k]
        end
      end
    end
    return list[2] * 10 + list[4]
  end)
end

tests["a captured list takes a variable index"] = function()
  local mixed, from_zero, flags = { 1, 2.5, 3 }, { [0] = 2, 3, 4 }, { true, false }
  local long = t.list(256, function(i) return i * i end)
  agree(
    function(i) return (mixed[i] or -1) + from_zero[i % 3] + (flags[i] and 10 or 0) end,
    function(i) return long[i * 51 + 1] + #long end
  )
end

tests["the best record of a list starts as nil, and keeps its identity"] = function()
  local records = { { w = 3 }, { w = 1.5, is_big = true }, { w = 4 } }
  agree(function(i)
    local best, total = nil, 0
    for _, r in ipairs(records) do
      if not best or math.abs(r.w - i) < math.abs(best.w - i) then best = r end
    end
    for _, r in ipairs(records) do
      if r ~= best then total = total + r.w * (r.is_big and 10 or 1) end
    end
    return total
  end)
end

local function total(list)
  local sum = 0
  for i, item in ipairs(list) do
    sum = sum + i * item
  end
  return sum
end

tests["ipairs stops at the first nil"] = function()
  local holed, ragged, empty = { 1, 2, nil, 4 }, { { 1, 2, 3 }, { 4 }, {}, { 5, 6 }, { 7 } }, {}
  agree(
    function() return total(holed) + total(empty) end,
    function(i) return total(ragged[i]) end,
    function(i) return total { 1, i > 2 and 2 or nil, 3 } end
  )
end

tests["a list inherits items"] = function()
  local base = { 5, 6, 7 }
  local none, one = setmetatable({}, { __index = base }), setmetatable({ 1 }, { __index = base })
  agree(function() return total(none) + 100 * total(one) end, function(i) return one[i] or 0 end)
end

tests["a table equals itself, whatever __eq says"] = function()
  local never = { __eq = function() return false end }
  local list = { setmetatable({}, never), setmetatable({}, never) }
  agree(function(i) return (list[i % 2 + 1] == list[1] and 1 or 0) + (list[2] == list[2] and 2 or 0) end)
end

tests["a captured chain can be walked"] = function()
  local chain = { v = 1, next = { v = 2, next = { v = 3 } } }
  agree(function(i)
    local sum, link = 0, chain
    while link do
      sum, link = sum + link.v * i, link.next
    end
    return sum
  end)
end

tests["an __index function computes fields"] = function()
  local doubling = { __index = function(self) return rawget(self, "v") * 2 end }
  local captured = setmetatable({ v = 2 }, doubling)
  local squares = setmetatable({}, { __index = function(_, k) return k * k end })
  agree(function(i) return captured.z + setmetatable({ v = i }, doubling).z + squares[i] end)
end

tests["closures and iterators are made inside a kernel"] = function()
  local function squares(n)
    return function(_, k)
      if k < n then return k + 1, k * k end
    end, nil, 0
  end
  local function twice(f, x) return f(f(x)) end
  agree(function(i)
    local sum = 0
    for k, square in squares(i) do
      sum = sum + twice(function(x) return x * k + square end, i)
    end
    return sum
  end, function(i) return math.max(table.unpack { i, 2, rawlen { 1, 2, 3 } }) end)
end

tests["closures of one code can wrap one another"] = function()
  local function octave(f)
    return function(x) return x + f(2 * x) / 2 end
  end
  agree(octave(octave(octave(octave(octave(octave(math.abs)))))))
end

tests["functions, tables and kernels are arguments and callees"] = function()
  local out, double = cuda.zeros(1, "float64"), cuda.jit(function(x) return 2 * x end)
  local kernel = cuda.jit(function(job, f) job.out[1] = f(job.at:sum()) + double(job.list[2]) end)
  for _, f in ipairs { math.sqrt, function(x) return -x end } do
    kernel[{ 1, 1 }]({ out = out, at = Vec.new(4, 5), list = { 1, 10 } }, f)
    t.same(out, { f(9) + 20 })
  end
  kernel[{ 1, 1 }]({ out = out, at = Vec.new(1, 2), list = { 1, 0.5 } }, double)
  t.same(out, { 7 })
end

tests["a variable that holds one of several tables can change it"] = function()
  agree(function(i)
    local p = i > 2 and { v = 1 } or { v = 2 }
    local q = p
    q.v = q.v + i
    return p.v
  end, function(i)
    local sum = Vec.new(0, 0)
    for k = 1, i do
      sum = sum + Vec.new(k, 1)
      sum.y = sum.y * 2
    end
    sum.x = sum.x + 1
    return sum.x * 100 + sum.y
  end, function(i)
    local last, current = { v = 0 }, { v = 1 }
    for _ = 1, i do
      local following = { v = last.v }
      following.v = following.v + current.v
      last, current = current, following
    end
    return last.v * 100 + current.v
  end)
end

return tests
