local t, cuda = require "support", require "cudalua"
local tests = {}

local add = cuda.jit(function(a, amount)
  local i = cuda.grid(1)
  if i <= #a then a[i] = 2 * a[i] + amount end
end)

tests["a graph runs nothing until it is launched, and freezes its arguments"] = function()
  local a, amount, weights = cuda.zeros(3, "int64"), 1, t.list(40, function(i) return i end)
  local weigh = cuda.jit(function(list) a[3] = a[3] + list[cuda.grid(1) + 39] end)
  local graph = cuda.graph(function()
    add:forall(3)(a, amount)
    cuda.parallel_for(1, function() a[1] = a[1] + amount end)
    weigh[{ 1, 1, stream = cuda.stream() }](weights)
  end)
  t.same(a, { 0, 0, 0 })
  amount, weights[40] = 100, 0
  collectgarbage()
  graph:launch()
  graph:launch()
  t.same(a, { 6, 3, 123 })
  t.equal(tostring(graph), "graph of 3 steps on " .. tostring(cuda.device()))
end

tests["whole-array work replays, with its temporaries and uploads"] = function()
  local n = 5000
  local a, m, out = cuda.zeros(n), cuda.zeros { 2, 2 }, {}
  local graph = cuda.graph(function()
    local fresh = cuda.to_device { 1, 2 }
    add:forall(2)(fresh, 1)
    out.fresh, out.sum, out.running = fresh, (a * 2 + 1):sum(1), a:cumsum()
    out.sorted, out.product, out.full = (-a):sorted(), cuda.matmul(m, m + { 1, 0 }), cuda.full(3, 0.1)
    a[n] = 0.1
  end)
  for round = 1, 2 do
    collectgarbage()
    cuda.full(n, -1.0):free()
    a:fill(round)
    m:assign { { round, 0 }, { 0, 1 } }
    graph:launch()
    t.same({ out.sum[1], out.running[n], out.sorted[1], a[n] }, { n * (2 * round + 1), n * round, -round, 0.1 })
    t.same(out.product, { { round * (round + 1), 0 }, { 1, 1 } })
    t.same({ out.fresh:to_table(), out.full:to_table() }, { { 3, 5 }, { 0.1, 0.1, 0.1 } })
  end
end

tests["copies from and to the host happen at each launch"] = function()
  for _, make in ipairs { cuda.pinned, function(n) return cuda.zeros(n):to_host() end } do
    local from, to, a = make(2), make(2), cuda.zeros(2)
    local graph <close> = cuda.graph(function() to:assign(a:assign(from) + 1) end)
    for round = 1, 2 do
      from:fill(round)
      graph:launch()
      t.same(to, { round + 1, round + 1 })
    end
  end
end

tests["replays draw what the same launches would"] = function()
  local a, b = cuda.zeros(5), cuda.zeros(5)
  local function draw()
    a:assign(cuda.random.uniform(5))
    cuda.parallel_for(5, function(i) b[i] = math.random() end)
  end
  local function history(run)
    cuda.random.seed(3)
    return t.list(3, function()
      run()
      return { a:to_table(), b:to_table(), cuda.random.uniform(1)[1] }
    end)
  end
  local graph = cuda.graph(draw)
  local outer, plain = cuda.graph(function() graph:launch() end), history(draw)
  assert(plain[1][1][1] ~= plain[2][1][1] and plain[1][2][1] ~= plain[2][2][1])
  t.same(history(function() graph:launch() end), plain)
  t.same(history(function() outer:launch() end), plain)
end

tests["a graph keeps its arrays and kernels, and is ordered with other streams"] = function()
  local out, stream = cuda.zeros(1, "int32"), cuda.stream()
  local kernel = cuda.kernel "__global__ void k(int *out, const int *in) { *out = 2 * *out + *in; }"
  local inputs = { cuda.full(1, 5, "int32") }
  local graph = cuda.graph(function() kernel[{ 1, 1 }](out, inputs[1]) end)
  kernel:free()
  inputs[1] = nil
  collectgarbage()
  cuda.synchronize()
  for i = 1, 4 do
    local _ <close> = cuda.use(i % 2 == 0 and stream or cuda.current_stream())
    graph:launch()
  end
  graph:free()
  t.same(out, { 75 })
end

tests["a fault in a replay is raised"] = function()
  local a = cuda.zeros(1)
  local graph = cuda.graph(function()
    cuda.parallel_for(2, function(i) a[i] = 1 end)
  end)
  for _ = 1, 2 do
    graph:launch()
    t.refuses(cuda.synchronize, "index 2 is out of range")
  end
end

tests["what cannot be recorded is refused, and leaves the device usable"] = function()
  local a, stream = cuda.zeros(2), cuda.stream()
  local event = stream:record()
  for _, case in ipairs {
    { function() return a[1] end, "cannot wait for the device inside cuda.graph" },
    { function() return a:to_table() end, "cannot wait" },
    { function() return a:sum() end, "cannot wait" },
    { function() return tostring(a) end, "cannot wait" },
    { function() cuda.synchronize() end, "cannot wait" },
    { function() event:synchronize() end, "cannot wait" },
    { function() stream:is_done() end, "cannot ask whether work is done" },
    { function() stream:record() end, "cannot record an event" },
    { function() stream:wait(event) end, "cannot wait for an event" },
    { function() cuda.graph(print) end, "cannot record another graph" },
    { function() cuda.random.seed(1) end, "cannot seed" },
    { function() error "the user's own" end, "the user's own" },
  } do
    t.refuses(function()
      cuda.graph(function()
        a:fill(1)
        case[1]()
      end)
    end, case[2])
  end
  t.contains(select(2, coroutine.wrap(pcall)(cuda.graph, function() coroutine.yield() end)), "yield")
  t.refuses(function() cuda.graph(a) end, "function expected")
  t.same(a, { 0, 0 })
  local output = t.run_faked("local h = cuda.zeros(1):to_host(); cuda.graph(function() h:fill(1) end)", {})
  t.contains(output, "cuda.graph is recording for cuda:0, and this work is for cpu")
end

tests["a graph cannot be launched once it, or an array of it, is freed"] = function()
  local a, b, made = cuda.zeros(2), cuda.zeros(2), nil
  local uses_a = cuda.graph(function() b:fill(1):assign(a) end)
  local makes = cuda.graph(function() made = b + 1 end)
  a:free()
  made:free()
  t.refuses(function() uses_a:launch() end, "one of its arrays was freed")
  t.refuses(function() makes:launch() end, "one of its arrays was freed")
  t.same(b, { 0, 0 })
  cuda.graph(function() end):launch()
  t.refuses(function() makes() end, "run it with graph:launch()")
  t.refuses(function() makes:launch(cuda.stream()) end, "choose its stream with cuda.use(stream)")
  makes:free()
  makes:free()
  t.refuses(function() makes:launch() end, "a graph that was freed")
  t.equal(tostring(makes), "graph (freed)")
end

return tests
