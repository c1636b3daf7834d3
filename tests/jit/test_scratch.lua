local t, cuda = require "support", require "cudalua"
local tests = {}

-- `make` gives a function and the state that it changes. Each thread must see that state as the host has it, and
-- `change` alters it on the host between launches.
local function isolated(make, change)
  local fn, state = make()
  local out = cuda.zeros(70, "int64")
  local kernel = cuda.jit(function(a, own) a[cuda.grid(1)] = fn(cuda.grid(1), own) end, { scratch = true })
  for turn = 1, change and 2 or 1 do
    local function fresh()
      local own_fn, own_state = make()
      if turn > 1 then change(own_state) end
      return own_fn, own_state
    end
    if turn > 1 then change(state) end
    kernel[{ 2, 35 }](out, state.argument or 0)
    t.same(
      out,
      t.list(70, function(i)
        local own_fn, own_state = fresh()
        return own_fn(i, own_state.argument)
      end)
    )
    t.equal(state.show(), select(2, fresh()).show())
  end
end

tests["each thread has its own upvalues, fields, globals and arguments"] = function()
  isolated(function()
    local seed, last, stats, argument = 42, nil, { calls = 0, inner = { sum = 5 } }, { n = 3, 10, 20 }
    local globals = setmetatable({ TOTAL = 7 }, { __index = _G })
    local bump = load("return function(n) TOTAL, FRESH = TOTAL + n, n return TOTAL + FRESH end", "=g", "t", globals)()
    local function draw()
      seed, stats.calls = (seed * 1103515245 + 12345) % (1 << 31), stats.calls + 1
      return seed
    end
    local function fn(i, own)
      for _ = 1, i % 4 do
        last = draw()
        stats.inner.sum, own.n = stats.inner.sum + last, own.n + bump(i)
      end
      own[i % 2 + 1] = i
      return seed + (last or -1) + stats.calls * 3 + stats.inner.sum * 5 + own.n * 7 + own[1] * 11
    end
    local state = { argument = argument }
    function state.show() return { seed, last, stats, argument, globals.TOTAL, globals.FRESH } end
    function state.change()
      seed, stats.inner.sum, globals.TOTAL, argument.n = 1, 2, 3, 4
    end
    return fn, state
  end, function(state) state.change() end)
end

tests["each thread has its own copy of a table that it grows, with its aliases and cycles"] = function()
  isolated(function()
    local memo, stack, ring = { 1, 1, [50] = 9 }, { 4, 5 }, { { value = 1 }, { value = 2 }, { value = 3 } }
    local alias, second = stack, ring[2]
    for k = 1, 3 do
      ring[k].next = ring[k % 3 + 1]
    end
    local function fibonacci(n)
      memo[n] = memo[n] or fibonacci(n - 1) + fibonacci(n - 2)
      return memo[n]
    end
    local function fn(i)
      local node = ring[1]
      for k = 1, i % 6 do
        table.insert(stack, k * i)
        node, node.value = node.next, node.value + k
      end
      return fibonacci(i) + alias[#alias] * 3 + #alias * 1000 + second.value * 7 + ring[i % 3 + 1].value
    end
    local function show() return { memo, stack, ring[1].value, ring[2].value, ring[3].value } end
    return fn, { show = show, stack = stack, memo = memo }
  end, function(state)
    state.stack[3], state.memo[3] = 6, 100
  end)
end

tests["each call of a vectorized function or a loop's body starts afresh"] = function()
  local count, seen, size = 10, {}, 30000
  local function fn(i)
    count, seen[#seen + 1] = count + i, i
    return count + #seen
  end
  local want, out = t.list(size, function(i) return i + 11 end), cuda.zeros(size, "int64")
  t.same(cuda.vectorize(fn, { scratch = true })(cuda.range(1, size)), want)
  cuda.parallel_for(size, function(i) out[i] = fn(i) end, { scratch = true })
  t.same(out, want)
  t.equal({ count, seen }, { 10, {} })
end

tests["a copy that does not fit the heap is a fault"] = function()
  local list, out = t.list(1000, function(k) return k end), cuda.zeros(1, "int64")
  local function kernel(a, i)
    list[i] = 0
    a[1] = list[i + 1]
  end
  cuda.jit(kernel, { scratch = true, heap = 1024 })[{ 1, 1 }](out, 1)
  t.refuses(cuda.synchronize, "heap of 1024 bytes is full", "change less of what is captured")
end

tests["without the option, the message says what to do"] = function()
  local count, stats, long = 0, {}, t.list(300, function() return { n = 0 } end)
  local function refused(fn, ...)
    t.refuses(function() t.launch(fn, { 1 }, 1) end, "scratch = true", ...)
  end
  refused(function() count = count + 1 end, "'count', which is captured", "kernels write to arrays")
  refused(function() stats.calls = 1 end, "'stats', which is captured")
  refused(function(_, i) long[i].n = 1 end, "which is captured")
  refused(function(_, i) table.insert(long, i) end, "which is captured")
  refused(function(list) list[1] = 2 end, "'list', which is a Lua table", "cuda.to_device")
  refused(load("return function() total = 1 end", "@test_global.lua")(), "'total', which is a global", "'local'")
  t.equal({ count, stats, #long }, { 0, {}, 300 })
end

return tests
