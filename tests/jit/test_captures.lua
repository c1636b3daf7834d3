local t, cuda = require "support", require "cudalua"
local compiles = t.private("cudalua.kernels.specialisations").compiles
local tests = {}

-- Launches `fn` after each call of `change`, compares with the interpreter, and limits the number of compiles.
local function follows(fn, turns, most, change)
  local out, before = cuda.zeros(3, "float64"), compiles()
  local function kernel(a) a[cuda.grid(1)] = fn(cuda.grid(1)) end
  local launch = cuda.jit(kernel, { name = "line_" .. debug.getinfo(change, "S").linedefined })[{ 1, 3 }]
  for turn = 1, turns do
    change(turn)
    launch(out)
    t.same(out, t.list(3, fn), nil, "turn " .. turn)
  end
  assert(compiles() - before <= most, ("%d compiles, and at most %d expected"):format(compiles() - before, most))
end

tests["a table that changes as it is read is refused"] = function()
  local count, out = 0, cuda.zeros(1)
  local restless = setmetatable({}, {
    __index = function()
      count = count + 1
      return tostring(count)
    end,
  })
  local kernel = cuda.jit(function() out[1] = #restless.word end)
  t.refuses(function() kernel[{ 1, 1 }]() end, "field 'word' of 'restless' gives another value", "scratch = true")
  local draw = coroutine.wrap(function()
    while true do
      count = count + 1
      coroutine.yield(tostring(count))
    end
  end)
  setmetatable(restless, { __index = function() return draw() end })
  kernel = cuda.jit(function() out[1] = #restless.word end)
  t.refuses(function() kernel[{ 1, 1 }]() end, "a captured table gives another value each time", "read it once")
end

tests["a captured table's __index function runs in each thread"] = function()
  local cell, out = cuda.zeros(1, "int64"), cuda.zeros({ 4, 3 }, "int64")
  local function getter(fn) return setmetatable({}, { __index = fn }) end
  local view, me, fresh = getter(function() return cell[1] end), getter(function() return cuda.grid(1) end), {}
  setmetatable(fresh, { __index = getter(function() return {} end) })
  cuda
    .jit(function()
      cuda.atomic.max(cell, 1, 9)
      local row = out[cuda.grid(1)]
      row[1], row[2], row[3] = view.first, me.id, fresh.x == fresh.x and 1 or 0
    end)
    [{ 1, 4 }]()
  t.same(out, t.list(4, function(i) return { 9, i, 0 } end))
end

tests["an __index function that only the host can run is run there"] = function()
  local text, out = "12 apples", cuda.zeros(2, "int64")
  local parsed = setmetatable({}, { __index = function() return tonumber(text:match "%d+") end })
  local cache = setmetatable({}, { __index = function(self, n) return rawset(self, n, n * n)[n] end })
  local launch = cuda.jit(function()
    out[1], out[2] = parsed.count, cache[7]
  end)[{ 1, 1 }]
  launch()
  t.same(out, { 12, 49 })
  text = "31 pears"
  launch()
  t.same(out, { 31, 49 })
end

tests["a number that keeps changing compiles twice"] = function()
  local limit, settings = 0, {}
  follows(function(i) return i * limit + settings.inner.step end, 20, 2, function(turn)
    limit, settings.inner = turn, { step = turn / 4 }
  end)
end

tests["a number changes its type, its size and the sign of its zero"] = function()
  local x
  local list = { 0.0, -0.0, 1, 2, 1 << 40, 2.5, t.NAN, math.mininteger, 3, 0.0 }
  follows(function(i) return i / x end, 20, 5, function(turn) x = list[(turn - 1) % #list + 1] end)
end

tests["a global is read at each launch"] = function()
  local globals = setmetatable({}, { __index = _G })
  local fn = load("return function(i) return math.max(i, LIMIT or 0) end", "=chunk", "t", globals)()
  follows(fn, 8, 3, function(turn) globals.LIMIT = turn % 4 > 0 and turn or nil end)
end

tests["an array that keeps changing compiles once"] = function()
  local data
  follows(function(i) return data[i] + #data end, 6, 1, function(turn)
    data = cuda.to_device(t.list(turn + 3, function(i) return i * turn end))
  end)
  data = nil
end

tests["a new closure of the same code compiles nothing more"] = function()
  local helper
  follows(function(i) return helper(i) end, 10, 2, function(turn)
    helper = function(x) return x * turn end
  end)
end

tests["a replaced method, metatable or mode is seen"] = function()
  local Class, mode = { get = function() return 1 end }, "plain"
  local object = setmetatable({}, { __index = Class })
  local changes = {
    function() end,
    function()
      Class.get = function() return 2 end
    end,
    function()
      setmetatable(object, { __index = { get = function() return 3 end } })
    end,
    function()
      object.get = function() return 4 end
    end,
    function() mode = "negated" end,
  }
  follows(function() return mode == "plain" and object.get() or -object.get() end, 5, 5, function(n) changes[n]() end)
end

tests["the items of a list change one by one"] = function()
  local list = t.list(256, function(i) return i + 0.5 end)
  follows(function(i) return list[i * 2] + list[256] end, 12, 2, function(turn) list[turn] = -turn + 0.25 end)
end

tests["records are replaced, reordered and added"] = function()
  local bodies = {}
  local function moment(i)
    local sum = 0
    for k, body in ipairs(bodies) do
      sum = sum + body.mass * body.at.x * k * i
    end
    return sum
  end
  follows(moment, 12, 3, function(turn)
    bodies = t.list(turn < 8 and 3 or 4, function(i) return { mass = i + turn, at = { x = i / 2 - turn } } end)
  end)
end

tests["256 changing records fit"] = function()
  local list
  follows(function(i) return list[i * 80].x * list[i].y end, 4, 2, function(turn)
    list = t.list(256, function(i) return { x = i + turn, y = i / 2 - turn } end)
  end)
end

tests["tables become the same one, and part again"] = function()
  local a, b, c = { x = 1 }, nil, { x = 1 }
  follows(function() return (a == b and 10 or 0) + b.x end, 6, 2, function(turn) b = turn % 2 == 0 and a or c end)
end

tests["a list that gains a stray key is not taken for the old one"] = function()
  local list, out = { 1, 2 }, cuda.zeros(1, "int64")
  local launch = cuda.jit(function(a, i) a[1] = list[i] or 0 end)[{ 1, 1 }]
  launch(out, 10)
  list[10] = 5
  launch(out, 10)
  t.same(out, { 5 })
end

tests["a flag may rule out code that cannot be compiled"] = function()
  local is_on, extra
  follows(function(i) return is_on and extra.x or i end, 8, 4, function(turn)
    is_on = turn % 2 == 0
    extra = is_on and { x = turn } or nil
  end)
end

tests["a capture that gives a size is compiled in"] = function()
  local size, out = nil, cuda.zeros(1, "int64")
  local kernel = cuda.jit(function(a) a[1] = #cuda.local_array(size * 2, "int32") end)
  for n = 1, 3 do
    size = n
    kernel[{ 1, 1 }](out)
    t.same(out, { 2 * n })
  end
end

tests["a repeated launch tells an argument that is left out from one that is given"] = function()
  local out, first = cuda.zeros(1, "int64"), 1
  local launch = cuda.jit(function(a, b, c) a[1] = first + (b or 10) + (c or 100) end)[{ 1, 1 }]
  for _, case in ipairs { { 111, 0 }, { 103, 1, 2 }, { 111, 2 }, { 14, 2, nil, 3 }, { 111, 0 } } do
    for _ = 1, 3 do
      launch(out, table.unpack(case, 3, 2 + case[2]))
      t.same(out, { case[1] })
    end
  end
end

tests["a launch survives a capture that runs the same kernel as it is read"] = function()
  local out, other, kernel, interferes = cuda.zeros(1, "int64"), cuda.zeros(1, "float32"), nil, false
  local settings = setmetatable({}, {
    __index = function()
      if interferes then
        interferes = false
        kernel[{ 1, 1 }](other)
        collectgarbage()
      end
      return 2
    end,
  })
  kernel = cuda.jit(function(a) a[1] = a[1] + settings.step end)
  kernel[{ 1, 1 }](out)
  interferes = true
  kernel[{ 1, 1 }](out)
  t.same(out, { 4 })
  t.same(other, { 2 })
end

tests["a stripped function has captures too"] = function()
  local scale = 1
  local function fn(i) return i * scale end
  local stripped = load(string.dump(fn, true))
  follows(stripped, 5, 2, function(turn) debug.setupvalue(stripped, 1, turn) end)
end

return tests
