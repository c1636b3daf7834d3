-- Tables that live in a thread's heap: what they hold, and when their bytes are given back.

local t, cuda, oracle = require "support", require "cudalua", require "oracle"
local mix, digest, bit = oracle.mix, oracle.digest_list, oracle.bit
local tests = {}

local function squares(count)
  local list = {}
  for k = 1, count do
    list[#list + 1] = k * k
  end
  return list
end

tests["lists and maps grow by any key, and lose keys"] = function()
  oracle.agree {
    function(i) return digest(squares(i * 5 - 5)) end,
    function(i)
      local list = {}
      for k = i * 3, 1, -1 do
        list[k] = k + i
      end
      return digest(list)
    end,
    function(i)
      local list, count = squares(9), 0
      list[i] = nil
      for _ in ipairs(list) do
        count = count + 1
      end
      local seen = mix(count, (list[i] or -1) + list[9] + (list[0] or 7) + (list[10] or 70))
      list[i] = 5
      return mix(seen, digest(list))
    end,
    function(i)
      local map, first, second = {}, {}, {}
      map[-i], map[i << 40], map[math.mininteger], map[i + 0.5], map[1 / 0] = 1, 2, 3, 4, 5
      map[i > 4], map["key" .. i], map[first], map[second], map[i - i] = 6, 7, 8, 9, 10
      local found = { map[-3] or 0, map[3 << 40] or 0, map[math.mininteger], map[3.5] or 0, map[math.huge] }
      local more = { map[true] or 0, map[false] or 0, map.key3 or 0, map[i > 2 and first or second], map[{}] or 0 }
      return mix(mix(digest(found), digest(more)), map[-0.0] + (map[i > 9 and i or nil] or 0) + (map[0 / 0] or 0))
    end,
    function(i)
      local map, sum = {}, 0
      for k = 1, 6 * i do
        map[k * 37 % 101], map[k / 4] = k, -k
      end
      for key, value in pairs(map) do
        sum = sum + math.floor(key * 4) * value + 1000 * bit(math.type(key) == "integer")
      end
      return sum
    end,
    function(i)
      local map, visits, left = squares(i), 0, 0
      for k = 1, 20 do
        map[k * 100] = k
      end
      for key, value in pairs(map) do
        visits, map[key] = visits + 1, value % 3 == 0 and value * 2 or nil
      end
      for _, value in next, map do
        left = left + value
      end
      for key in pairs(map) do
        map[key] = nil
      end
      return mix(mix(visits, left), bit(next(map) == nil))
    end,
    function(i)
      local queue, first, last, sum = {}, 1, 0, 0
      for k = 1, 40 do
        last, queue[last + 1] = last + 1, k * i
        if k % 3 > 0 then
          sum, queue[first], first = mix(sum, queue[first]), nil, first + 1
        end
      end
      return sum
    end,
    function(i)
      local Counts = { __index = function(_, key) return -key end }
      Counts.__newindex = function(self, key, value) rawset(self, key, value * 2) end
      local counts = setmetatable({}, Counts)
      for k = 1, i * 2 do
        counts[k % 5 + 1] = counts[k % 5 + 1] + k
      end
      return mix(mix(counts[2], counts[5]), (rawget(counts, i) or 0) + rawlen(squares(i)))
    end,
    function(i)
      local head, sum = nil, 0
      for k = 1, i do
        head = { at = { x = k }, next = head }
      end
      local alias = head.next or head
      alias.at.x = 100
      while head do
        sum, head = mix(sum, head.at.x + bit(head == alias)), head.next
      end
      return sum
    end,
    function(i)
      local v, w, rows = { x = 1 }, { x = 2 }, { { x = 1 }, { x = 2 } }
      local either = i > 4 and v or w
      either.x, rows[i % 2 + 1].x = 30, 40
      w.x = w.x + 1
      return digest { v.x, w.x, either.x, rows[1].x, rows[2].x }
    end,
  }
end

tests["the table library gives the interpreter's results, and its order for ties"] = function()
  oracle.agree {
    function(i)
      local list = {}
      for k = 1, i + 3 do
        table.insert(list, k)
        table.insert(list, k * i % (#list + 1) + 1, -k)
      end
      local last = table.remove(list)
      local chosen = table.remove(list, i)
      local beyond = table.remove(list, #list + 1)
      return mix(digest(list), last * 100 + chosen + (beyond or 7) + (table.remove(squares(i // 9)) or 9))
    end,
    function(i)
      local list = squares(12)
      table.move(list, 3, 9, i)
      return mix(digest(list), digest(table.move(list, 2, i, 2, squares(1))))
    end,
    function(i)
      local list = squares(i)
      return oracle.digest_text(table.concat(list) .. table.concat(list, ", ", 2) .. table.concat(list, "-", 3, i - 1))
    end,
    function(i)
      local packed = table.pack(table.unpack(squares(i), 2, 5))
      return mix(packed.n, (packed[1] or 0) + (packed[4] or 0)) + 100 * select("#", table.unpack(squares(i)))
    end,
    function(i)
      local list = {}
      for k = 1, (i - 1) * 9 do
        list[k] = k * 7919 % 31
      end
      table.sort(list)
      return digest(list)
    end,
    function(i)
      local list, order = {}, 0
      for k = 1, i * i + i // 2 do
        list[k] = { rank = k * 13 % 5, name = k }
      end
      table.sort(list, function(a, b) return a.rank > b.rank end)
      for _, item in ipairs(list) do
        order = mix(order, item.name)
      end
      return order
    end,
  }
end

tests["misusing a table is a fault"] = function()
  local function one_or_two(one, ...)
    if one > 1 then return one end
    return ...
  end
  oracle.faults {
    { function(one) table.insert(squares(one), 3, 0) end },
    { function(one) table.remove(squares(one), 3) end, "bad argument #", "to 'remove' (position out of bounds)" },
    { function(one) table.insert(squares(one), one_or_two(one, 1, 2, 3)) end },
    { function(one) return #table.concat(squares(one), ",", 1, 2) end, "(at index 2) in table for 'concat'" },
    {
      function(one)
        table.sort(squares(one + 9), function() return one > 0 end)
      end,
    },
    {
      function(one)
        table.sort(squares(one + 4), function(a, b) return a ~= b end)
      end,
    },
    { function(one) squares(one)[(one - 1) / 0] = 1 end, "index is NaN" },
    { function(one) squares(one)[one > 1 and one or nil] = 1 end, "nil" },
    { function(one) return (next(squares(one), one + 50)) end, "invalid key to 'next'" },
    { function(one) return squares(one)[one + 1] + 1 end, "a table has no item 2" },
  }
end

tests["a turn, a call and a tail call give back what they do not keep"] = function()
  local function total(count) return digest(squares(count)) end
  local function countdown(turns, sum)
    if turns == 0 then return sum end
    local list = squares(turns % 9)
    return countdown(turns - 1, mix(sum, #list))
  end
  local function leaves(depth)
    if depth == 0 then return total(depth + 6) end
    return leaves(depth - 1) + leaves(depth - 1)
  end
  oracle.agree({
    function(i)
      local sum = 0
      for turn = 1, 3000 do
        local list = squares(turn % 7 + i)
        sum = mix(sum, list[#list] + #("turn " .. turn))
      end
      return sum
    end,
    function(i)
      local sum, turn = 0, 0
      while turn < 1000 do
        local list = squares(i)
        for k = 1, i + 10 do
          list[1] = list[1] + #squares(k)
        end
        sum, turn = sum + list[1], turn + 1
      end
      return sum
    end,
    function(i)
      local a = total(i + 20) + total(i + 21) + total(i + 22) + total(i + 23) + total(i + 24)
      return a + total(i + 25) + total(i + 26) + total(i + 27) + total(i + 28) + total(i + 29)
    end,
    function(i) return countdown(3000 + i, 0) end,
    function(i) return leaves(i + 2) end,
  }, { heap = 2048 })
end

tests["what a turn or a call keeps is not given back"] = function()
  -- Overwrites whatever has been given back.
  local function litter(i) return #squares(i + 12) end
  local function attach(holder, count) holder.list = squares(count) end
  local function attach_deep(holder, depth)
    if depth == 0 then
      holder[#holder + 1] = squares(#holder + 2)
      return 0
    end
    return attach_deep(holder, depth - 1) + litter(depth)
  end
  oracle.agree {
    function(i)
      local kept, sum = squares(1), 0
      for turn = 1, 9 do
        local list = squares(turn)
        if turn == i then kept = list end
        sum = sum + litter(turn)
      end
      return mix(digest(kept), sum)
    end,
    function(i)
      local holder, sum = { list = squares(i) }, 0
      for turn = 1, i do
        attach(holder, turn + 1)
        sum = sum + litter(turn)
      end
      return mix(litter(i) + sum, digest(holder.list))
    end,
    function(i)
      local grown, keys, sum = {}, {}, 0
      for turn = 1, 3 * i do
        for k = 1, turn % 3 do
          grown[#grown + 1], keys[squares(k)], keys["name" .. turn] = turn, k, turn
        end
        sum = sum + litter(turn)
      end
      for key, value in pairs(keys) do
        sum = sum + value * (type(key) == "table" and digest(key) or oracle.digest_text(key))
      end
      return mix(digest(grown), sum)
    end,
    function(i)
      local holder, sum = {}, 0
      for _ = 1, i do
        sum = sum + attach_deep(holder, i)
      end
      for _, list in ipairs(holder) do
        sum = mix(sum + litter(i), digest(list))
      end
      return sum
    end,
    function(i)
      local getters, text, sum = {}, "", 0
      local function extend(turn) text = text .. turn end
      for turn = 1, i do
        local list = squares(turn)
        getters[turn] = function() return digest(list) end
        extend(litter(turn))
      end
      for _, get in ipairs(getters) do
        sum = mix(sum + litter(i), get())
      end
      return mix(sum, oracle.digest_text(text))
    end,
  }
end

tests["running out of heap names the line and the option, whatever checks says"] = function()
  local function full(fn) return { fn, "heap of 512 bytes is full", "option 'heap'" } end
  local cases = {
    full(function(one)
      local list = {}
      for k = 1, one * 1000 do
        list[k] = k
      end
      return #list
    end),
    full(function(one)
      local map = {}
      for k = 1, one * 1000 do
        map[-k] = k
      end
      return map[-one]
    end),
    full(function(one)
      local head
      for _ = 1, one * 1000 do
        head = { next = head }
      end
      return bit(head.next.next)
    end),
    full(function(one) return ("ab"):rep(one * 1000):byte(one) end),
    full(function(one)
      local function endless(n) return endless(n + 1) // 2 + n end
      return endless(one)
    end),
  }
  oracle.faults(cases, { heap = 512 })
  oracle.faults(cases, { heap = 512, checks = false })
end

tests["a kernel that needs no heap has none, and only such code can be exported"] = function()
  local function dissolved(a, n)
    local point, sum = { x = n, at = { 1, 2, 3 } }, 0
    local function add(amount) sum = sum + amount end
    local alias = point
    alias.x = alias.x + 1
    for _, item in ipairs(point.at) do
      add(item * point.x)
    end
    a[1] = sum
  end
  local function growing(a, n) a[1] = #squares(n) end
  local out, options = cuda.zeros(1, "int64"), { signature = "void(int64[:], int64)", output = "cuda" }
  t.equal(cuda.jit(dissolved):inspect(out, 1).source:match "[^\n]*heap_claim", nil)
  t.contains(cuda.jit(growing):inspect(out, 1).source, "heap_claim")
  t.contains(cuda.compile(dissolved, options), "dissolved")
  t.refuses(function() cuda.compile(growing, options) end, "needs a heap", "keep its tables small")
end

tests["a table in the heap is noted"] = function()
  local out, line = cuda.zeros(1, "int64"), debug.getinfo(squares, "S").linedefined + 1
  t.equal(oracle.noted_line("heap", function(a, n) a[1] = #squares(n) end, out, 1), line)
  t.equal(oracle.noted_line("heap", function(a, n) a[1] = #{ n, n } end, out, 1), nil)
end

tests["the options heap and scratch are checked"] = function()
  for _, bytes in ipairs { 255, (1 << 30) + 1, 1000.5, "big", true } do
    t.refuses(function() cuda.jit(squares, { heap = bytes }) end, "'heap'", "256")
  end
  t.refuses(function() cuda.jit(squares, { scratch = 1 }) end, "'scratch'", "boolean")
  t.refuses(function() cuda.reduce(math.max, { heap = 0 }) end, "'heap'")
  t.refuses(function() cuda.kernel("__global__ void k() {}", { heap = 1024 }) end, "'heap'")
end

return tests
