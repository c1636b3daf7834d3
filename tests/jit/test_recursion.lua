-- Recursion, closures that assign, and local arrays that are made more than once.

local t, cuda, oracle = require "support", require "cudalua", require "oracle"
local mix, bit = oracle.mix, oracle.bit
local tests = {}

local function fibonacci(n) return n < 2 and n or fibonacci(n - 1) + fibonacci(n - 2) end

local is_odd
local function is_even(n)
  if n == 0 then return true end
  return is_odd(n - 1)
end
function is_odd(n)
  if n == 0 then return false end
  return is_even(n - 1)
end

local function ackermann(m, n)
  if m == 0 then return n + 1 end
  if n == 0 then return ackermann(m - 1, 1) end
  return ackermann(m - 1, ackermann(m, n - 1))
end

local function euclid(a, b)
  if b == 0 then return a, 1, 0 end
  local divisor, x, y = euclid(b, a % b)
  return divisor, y, x - a // b * y
end

local function insert(tree, key)
  if not tree then return { key = key } end
  local side = key < tree.key and "left" or "right"
  tree[side] = insert(tree[side], key)
  return tree
end

local function walk(tree, visit)
  if not tree then return end
  walk(tree.left, visit)
  visit(tree.key)
  walk(tree.right, visit)
end

local function sum_of(first, ...)
  if not first then return 0 end
  return first + 2 * sum_of(...)
end

local function halved(n)
  if n == 0 then return 1 end
  return halved(n - 1) / 2 + n
end

tests["functions call themselves and one another"] = function()
  oracle.agree {
    function(i) return fibonacci(i * 2) end,
    function(i) return bit(is_even(100000 + i)) end,
    function(i) return ackermann(2, i) end,
    function(i) return oracle.digest_list { euclid(i * 1071, 462 + i) } end,
    function(i) return sum_of(i, 2, i * 3, 4) end,
    function(i) return math.floor(halved(i - 1) * 256) + bit(math.type(halved(i - 1)) == "integer") end,
    function(i)
      local tree, order = nil, 0
      for k = 1, i * 3 do
        tree = insert(tree, k * 37 % 23)
      end
      walk(tree, function(key) order = mix(order, key) end)
      return order
    end,
    function(i)
      local memo, calls = {}, 0
      local function paths(n)
        calls = calls + 1
        memo[n] = memo[n] or n < 3 and n or paths(n - 1) + paths(n - 2)
        return memo[n]
      end
      local count = paths(i * 5)
      return mix(count, calls)
    end,
  }
end

tests["closures share the variables that they assign, and are chosen at run time"] = function()
  local function counter(step)
    local count = 0
    return function()
      count = count + step
      return count
    end
  end
  local operations = { function(x) return x + 1 end, function(x) return x * x end, math.abs }
  oracle.agree {
    function(i)
      local counters, sum = {}, 0
      for k = 1, i do
        counters[k] = counter(k)
      end
      for k = 1, 20 do
        sum = mix(sum, counters[k * k % i + 1]())
      end
      return sum
    end,
    function(i)
      local value = 0
      local function get() return value end
      value = i
      return get() + operations[i % 3 + 1](-i) * 100
    end,
    function(i)
      local chain = operations[1]
      for k = 1, i do
        local inner = chain
        chain = function(x) return inner(x) * 2 + k end
      end
      return chain(i)
    end,
    function(i)
      local function down(n) return n > 0 and down(n - 1) + 1 or 0 end
      local first = down
      down = operations[2]
      return first(i)
    end,
  }
end

tests["each evaluation of local_array is a new array"] = function()
  local function nested(depth)
    local own = cuda.local_array(3, "int16")
    own[1], own[3] = depth, -2 * depth
    local below = depth > 1 and nested(depth - 1) or 0
    return below + own[1] - own[3]
  end
  local function kernel(out)
    local i, kept, previous = cuda.grid(1), {}, nil
    out[i][1] = nested(i)
    for k = 1, i do
      local own = cuda.local_array({ 2, 2 }, "float32")
      own[2][1] = k
      kept[k] = own
    end
    for k = 1, i do
      local own = cuda.local_array(1, "int64")
      own[1] = k
      out[i][2] = out[i][2] + math.floor(kept[k][2][1])
      out[i][3], previous = out[i][3] + (previous and previous[1] or 0), own
    end
    -- More bytes than the heap has, were they not used again.
    for k = 1, 500 do
      local own = cuda.local_array(600, "int64")
      own[k] = i
      out[i][4] = out[i][4] + own[k]
    end
  end
  local out = cuda.zeros({ 40, 4 }, "int64")
  cuda.jit(kernel)[{ 1, 40 }](out)
  t.same(out, t.list(40, function(i) return { 3 * i * (i + 1) // 2, i * (i + 1) // 2, i * (i - 1) // 2, 500 * i } end))
end

tests["barriers and warp operations are refused in a recursion, and work around one"] = function()
  local together = {
    ["cuda.syncthreads"] = function() cuda.syncthreads() end,
    ["cuda.syncwarp"] = function() cuda.syncwarp() end,
    ["cuda.shfl_sync"] = function(n) cuda.shfl_sync(-1, n, 1) end,
    ["cuda.block_reduce"] = function(n) cuda.block_reduce(n, math.max) end,
  }
  for name, meet in pairs(together) do
    local function descend(n)
      meet(n)
      return n > 0 and descend(n - 1) + 1 or 0
    end
    t.refuses(function() t.launch(descend, 3) end, name .. " cannot be used in a recursive function", "before or after")
  end
  local out = cuda.zeros(12, "int64")
  cuda
    .jit(function(a)
      local i, shared = cuda.grid(1), cuda.shared_array(12, "int64")
      shared[i] = fibonacci(i)
      cuda.syncthreads()
      a[i] = shared[13 - i]
    end)
    [{ 1, 12 }](out)
  t.same(out, { 144, 89, 55, 34, 21, 13, 8, 5, 3, 2, 1, 1 })
end

tests["many functions that all call one another"] = function()
  local lines = { "local F = {}" }
  for i = 1, 8 do
    local calls = t.list(
      8,
      function(j) return ("if n %% 8 == %d then return F.f%d(n - 1) * 3 + %d end"):format((i + j) % 8, j, i) end
    )
    lines[i + 1] = ("function F.f%d(n) if n <= 0 then return %d end %s end"):format(i, i, table.concat(calls, " "))
  end
  oracle.agree { load(table.concat(lines, "\n") .. " return function(i) return F.f3(2 * i) end")() }
end

tests["a tree whose nodes have many classes"] = function()
  local function class(value) return { __index = { value = value } } end
  local Leaf = class(function(node) return node.number end)
  local classes = {
    class(function(node) return node.left:value() + node.right:value() end),
    class(function(node) return -node.left:value() end),
    class(function(node) return 3 * node.right:value() end),
    class(function(node) return node.left:value() ~ 5 end),
    class(function(node) return node.right:value() end),
  }
  local function build(n, depth)
    if depth == 0 then return setmetatable({ number = n }, Leaf) end
    return setmetatable({ left = build(n + 1, depth - 1), right = build(2 * n, depth - 1) }, classes[n % 5 + 1])
  end
  oracle.agree { function(i) return build(i, i % 5):value() end }
end

return tests
