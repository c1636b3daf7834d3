local t, cuda = require "support", require "cudalua"
local compiler = t.private "cudalua.compiler.init"
local tests = {}

-- Each function must give in a kernel what it gives in the interpreter, for 1 to 5.
local function agree(...)
  for _, fn in ipairs { ... } do
    local name = "line_" .. debug.getinfo(fn, "S").linedefined
    t.same(cuda.range(1, 5):map(fn, { name = name, dtype = "float64" }), t.list(5, fn), 1e-12, name)
  end
end

local function count(...) return select("#", ...) end

local function weighted(...)
  local total = 0
  for k = 1, select("#", ...) do
    total = total + k * select(k, ...)
  end
  return total
end

-- Returns nothing, nil, or two or three values.
local function some(i)
  if i == 1 then return end
  if i == 2 then return nil end
  if i == 3 then return i, 7 end
  return i, 8, 9
end

tests["varargs are passed on, spread and selected"] = function()
  local Pair = setmetatable({}, { __call = function(_, ...) return { ... } end })
  local function rest(_, ...) return ... end
  local function two(...)
    local a, b = ...
    return (a or 10) * (b or 100)
  end
  agree(
    function(i) return Pair(i, 3)[2] * #Pair(i, i, i) + #Pair() end,
    function(i) return two() + two(i) + two(i, 2, 3) + two(rest(1, i), 5) + two(5, rest(1, i)) end,
    function(i) return weighted(i, 2 * i, 7) + weighted() end,
    function(i) return select(-1, 1, 2, i) + select(2, 1, 20, i) + math.max(rest(9, i, 3)) end,
    function(i) return select(-i, 10, 20, 30, 40, 50) + count(select(i, 1, 2, 3)) end,
    function(i) return weighted(select(i, 1, 2, 3)) + count(select(math.maxinteger, i)) end,
    function(i) return table.pack(i, nil, nil).n + weighted(table.unpack(table.pack(i, 4))) end
  )
end

tests["a count of results is the true one on every path"] = function()
  local function after_one(_, ...) return select("#", ...) end
  local function more(i)
    if i == 5 then return 1 end
    return 0, some(i)
  end
  local Counting = setmetatable({}, { __call = count })
  agree(
    function(i) return count(some(i)) + 10 * count((some(i))) + 100 * count(1, 2, some(i)) end,
    function(i) return after_one(some(i)) + 10 * count(more(i)) + 100 * Counting(some(i)) end,
    function(i) return table.pack(some(i)).n + 10 * count(select(2, some(i))) end,
    function(i) return select(-1, 6, some(i)) or -1 end,
    function(i) return count(select(i, more(i))) + 10 * count(assert(true, some(i))) end
  )
end

tests["a kernel takes varargs"] = function()
  local out = cuda.zeros(2, "int64")
  local kernel = cuda.jit(function(into, ...)
    into[1], into[2] = select("#", ...), select(2, ...) or -1
  end)
  local function launched(...)
    kernel[{ 1, 1 }](out, ...)
    return out:to_table()
  end
  t.equal(
    { launched(), launched(nil), launched(4, 5), launched(4, 6, nil), launched(4), launched(nil, 7) },
    { { 0, -1 }, { 1, -1 }, { 2, 5 }, { 3, 6 }, { 1, -1 }, { 2, 7 } }
  )
  t.refuses(function() launched(table.unpack(t.list(90, math.abs))) end, "takes at most 90 arguments")
  local cells = cuda.zeros({ 2, 3 }, "int64")
  cuda.parallel_for(cells.shape, function(...) cells[...][select(2, ...)] = weighted(...) end)
  t.same(cells, { { 3, 5, 7 }, { 4, 6, 8 } })
end

tests["recursion that constants end is inlined"] = function()
  local function power(x, n) return n == 0 and 1 or x * power(x, n - 1) end
  local function sum(first, ...) return first and first + sum(...) or 0 end
  local is_odd
  local function is_even(n) return n == 0 or is_odd(n - 1) end
  function is_odd(n) return n ~= 0 and is_even(n - 1) end
  local tree = { 1, { 2, { 3, 4 } }, { 5 } }
  local function total(node, scale)
    if type(node) == "number" then return node * scale end
    return (node[1] and total(node[1], scale) or 0)
      + (node[2] and total(node[2], scale) or 0)
      + (node[3] and total(node[3], scale) or 0)
  end
  agree(
    function(i) return power(i, 20) + sum(i, 2, 3 * i) end,
    function(i) return (is_even(10) and i or 0) + total(tree, i) end,
    function(i)
      local function halve(x, n) return n == 0 and x or halve(x / 2, n - 1) end
      return halve(i, 3)
    end
  )
end

tests["a capture that ends a recursion may change"] = function()
  local depth, out = 0, cuda.zeros(1, "int64")
  local function doubled(x, n) return n == 0 and x or doubled(2 * x, n - 1) end
  local kernel = cuda.jit(function(x) out[1] = doubled(x, depth) end)
  for _, n in ipairs { 1, 2, 5, 1 } do
    depth = n
    kernel[{ 1, 1 }](3)
    t.equal(out[1], 3 << n)
  end
end

tests["built-in functions can be mapped and reduced with"] = function()
  local values = cuda.to_device { 9.0, 25.0, 16.0 }
  t.same(values:map(math.sqrt), { 3, 5, 4 })
  t.same(values:map(cuda.math.cbrt), { 9 ^ (1 / 3), 25 ^ (1 / 3), 16 ^ (1 / 3) }, 1e-14)
  t.equal({ cuda.reduce(math.max)(values), cuda.reduce(math.min, { init = 2.0 })(values) }, { 25, 2 })
  t.refuses(function() values:map(os.time) end, "a C function, which a kernel cannot use")
  local dividing = cuda.reduce(function(a, b) return a // b end, { name = "quotient", fastmath = true })
  t.refuses(function() dividing(cuda.zeros(2, "int32")) end, "division by zero", "'quotient'")
end

tests["a mapped function that can only fault does so"] = function()
  t.refuses(function()
    return cuda.range(1, 3):map(function(_) error "no result" end)[1]
  end, "no result")
end

-- Each level's sum starts as an integer and becomes a float. A level is a loop, or a function with one.
local function nest(levels, has_functions)
  local text = "x[1]"
  for _ = 1, levels do
    local body = ("local s = 0 for _ = 1, n do s = s + %s end return s"):format(text)
    text = ("(function() %s end)()"):format(body)
  end
  if not has_functions then
    local opening, closing = ("local s = 0 for _ = 1, n do do "):rep(levels), {}
    for level = 1, levels do
      opening = opening:gsub("local s =", ("local s%d ="):format(level), 1)
      table.insert(closing, 1, ("s%d = s%d + s%d end end"):format(level, level, level + 1))
    end
    text = ("(function() %s local s%d = x[1] %s return s1 end)()"):format(
      opening,
      levels + 1,
      table.concat(closing, " ")
    )
  end
  return load(("return function(x, n) x[2] = %s end"):format(text))()
end

-- Each level replaces one vector, and changes another in place.
local function nest_with_tables(levels)
  local opening, closing = {}, {}
  for level = 1, levels do
    opening[level] = ("local v%d, w%d = {x = 0.0}, {x = 0.0} for _ = 1, n do"):format(level, level)
    local ending = "v@ = {x = v@.x + v#.x} w@.x = w@.x + w#.x end"
    table.insert(closing, 1, (ending:gsub("@", level):gsub("#", level + 1)))
  end
  local source = "return function(x, n) %s local v%d, w%d = {x = x[1]}, {x = x[1]} %s x[2] = (v1.x + w1.x) / 2 end"
  return load(source:format(table.concat(opening, " "), levels + 1, levels + 1, table.concat(closing, " ")))()
end

tests["the work of compiling nested loops does not double with each level"] = function()
  for _, write in ipairs { nest, function(levels) return nest(levels, true) end, nest_with_tables } do
    local function operations(levels)
      local last = 0
      local function observe(_, blocks)
        for _, block in ipairs(blocks) do
          last = math.max(last, block.code[1] and block.code[#block.code].id or 0)
        end
      end
      local request = { fn = write(levels), name = "nest", options = {}, observe = observe }
      compiler.kernel(request, table.pack(cuda.zeros(2), 2))
      return last
    end
    assert(operations(20) < 5 * operations(10))
    local x = cuda.to_device { 0.25, 0 }
    cuda.jit(write(16))[{ 1, 1 }](x, 2)
    t.equal(x[2], 0.25 * 2 ^ 16)
  end
end

return tests
