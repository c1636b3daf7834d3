-- Captured tables that a kernel reads by a run-time key, which the host packs at each launch.

local t, cuda, oracle = require "support", require "cudalua", require "oracle"
local compiles = t.private("cudalua.kernels.specialisations").compiles
local mix, bit = oracle.mix, oracle.bit
local tests = {}

tests["captures may be long, nested or cyclic, and have keys of any type"] = function()
  local long = t.list(20000, function(k) return k * k end)
  local ragged = t.list(300, function(row)
    return t.list(row % 7, function(k) return row * k end)
  end)
  local ring = t.list(400, function(k) return { name = "node" .. k, weight = k / 4 } end)
  for k, node in ipairs(ring) do
    node.next, node.owner = ring[k * 7 % 400 + 1], ring
  end
  local chain
  for k = 1, 5000 do
    chain = { value = k, next = chain }
  end
  local keyed = { 1, 2, [4] = 3, [0] = 4, [-2] = 5, [1 << 40] = 6, [1.5] = 7, [true] = 8, [false] = 9, key3 = 10 }
  keyed[ring[5]], keyed[""], keyed["a\0b"] = 11, 12, 13
  local Shape = { area = function(self) return self.size * 2 end }
  Shape.__index = Shape
  local kinds = { 1, 2.5, "text", false, setmetatable({ size = 5 }, Shape), function() return 6 end }
  local mixed = t.list(300, function(k) return kinds[k % 6 + 1] end)
  local flags = { [true] = 1, [false] = 2 }
  local defaults = setmetatable({ 1, 2, 3 }, { __index = function(_, key) return -key end })
  oracle.agree {
    function(i) return long[i * 2500] + #long + (long[i + 19996] or -1) end,
    function(i)
      local sum = 0
      for _, row in ipairs(ragged) do
        sum = mix(sum, #row + (row[i] or -1))
      end
      return sum
    end,
    function(i)
      local node = ring[i]
      for _ = 1, i * 10 do
        node = node.next
      end
      local marks = bit(node.owner == ring) + 2 * bit(node.owner[1].next == ring[i])
      return mix(oracle.digest_text(node.name), math.floor(node.weight * 4) * 4 + marks)
    end,
    function(i)
      local node, sum = chain, 0
      while node do
        sum, node = sum + node.value % i, node.next
      end
      return sum
    end,
    function(i)
      local numbers = mix(mix(keyed[i - 3] or 0, keyed[i << 38] or 0), keyed[i / 2] or 0)
      local strings = mix(keyed["key" .. i] or 0, keyed[("a\0b"):sub(1, i - 1)] or 0)
      -- Lua 5.4.4 itself miscompiles an upvalue that is indexed by a comparison.
      local is_late = i > 4
      return mix(mix(numbers, strings), keyed[is_late] * 100 + (keyed[ring[i]] or 0))
    end,
    function(i)
      local sum = 0
      for key, value in pairs(keyed) do
        sum = sum + value * (#type(key) + i)
      end
      return sum
    end,
    function(i)
      local item = mixed[i]
      if type(item) == "table" then return item:area() end
      if type(item) == "function" then return item() end
      return type(item) == "string" and #item or item and math.floor(item * 2) or -1
    end,
    function(i) return defaults[i] end,
    function(i)
      local is_late = i > 4
      return flags[is_late]
    end,
  }
end

tests["a launch sees the values, lengths, types and aliases that the captures have then"] = function()
  local rows = t.list(300, function(k) return { value = k, tags = { k } } end)
  local chosen, out = rows[2], cuda.zeros(4, "int64")
  local function fn(i)
    local row = rows[i]
    local value = type(row.value) == "string" and #row.value or math.floor((row.value or -1) * 2)
    local marks = bit(row == chosen) + 2 * bit(row.tags == rows[i + 1].tags) + 4 * bit(row.extra)
    return mix(mix(value, marks), #rows * 100 + #row.tags + (row.tags[i] or 0))
  end
  local launch = cuda.jit(function(a) a[cuda.grid(1)] = fn(cuda.grid(1)) end)[{ 1, 4 }]
  local function check(label)
    launch(out)
    t.same(out, t.list(4, fn), nil, label)
  end
  check "at first"
  -- The length and the chosen row are constants until they have been seen to change.
  rows[301], chosen = { value = 0, tags = {} }, rows[1]
  check "once more"
  local before = compiles()
  rows[1].value, rows[3].tags[1] = 1 << 50, 8
  check "values"
  rows[302], rows[2].tags = { value = 0, tags = {} }, { 5, 6, 7 }
  check "lengths"
  rows[3], rows[2].tags = rows[2], rows[1].tags
  check "aliases"
  t.equal(compiles(), before)
  chosen, rows = rows[4], table.move(rows, 1, 299, 1, {})
  check "other tables"
  rows[1].value, rows[2].value, rows[4].value, rows[4].extra, rows[4].tags[4] = 0.5, "text", nil, true, 9
  check "types"
  rows[1].value, rows[2].value = 1, 2
  check "the first types again"
end

tests["a table with a key or an item that cannot be packed is refused"] = function()
  local keyed = { [print] = 1 }
  local function total(a)
    for _, value in pairs(keyed) do
      a[1] = a[1] + value
    end
  end
  t.refuses(function() cuda.jit(total)[{ 1, 1 }](cuda.zeros(1)) end, "has a function for a key")
  local Point = cuda.struct("Point", { { "x", "int32" } })
  local points = t.list(300, function(k) return Point { x = k } end)
  local read = cuda.jit(function(a, i) a[1] = points[i].x end)
  t.refuses(function() read[{ 1, 1 }](cuda.zeros(1), 1) end, "cannot hold", "put those in an array")
end

tests["queued launches each keep the table that they were given"] = function()
  local list, out = t.list(500, function(k) return k end), cuda.zeros(20, "int64")
  local launch = cuda.jit(function(a, given, i) a[i] = given[i] end)[{ 1, 1 }]
  for i = 1, 20 do
    list[i] = -i
    launch(out, list, i)
    list[i] = 0
  end
  t.same(out, t.list(20, function(i) return -i end))
end

return tests
