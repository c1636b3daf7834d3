-- Hosts time-slice scripts, stop them, profile them, and take library functions away.

local t, cuda, system = require "support", require "cudalua", require "system"
local gate = require "gate"
local tests = {}

-- Each kind of work is checked against a closed form. Equal code is compiled anew for each `salt`.
local function work(n, salt)
  local a = cuda.full(n, n + 0.5, salt % 2 == 0 and "float32" or "float64")
  t.same((a + a)[n], 2 * n + 1)
  t.same(a:sum(), n * (n + 0.5))
  t.same(a:map(function(x) return x + n end)[1], 2 * n + 0.5)
  cuda.parallel_for(n, function(i) a[i] = i + salt end)
  t.same({ a[n], a:argmax() }, { n + salt, n })
  local Pair = cuda.struct("Pair", { { "x", "int32", n % 3 + 1 } })
  t.equal(cuda.zeros(2, Pair).nbytes, 8 * (n % 3 + 1))
end

tests["coroutines can be time-sliced at any instruction"] = function()
  local threads = t.list(6, function(number)
    local thread = coroutine.create(function()
      for turn = 1, 60 do
        work(number * 300 + turn, turn)
      end
    end)
    system.slice(thread, ({ 1, 2, 3, 7, 19, 101 })[number])
    return thread
  end)
  while threads[1] do
    local at = math.random(#threads)
    assert(coroutine.resume(threads[at]))
    if coroutine.status(threads[at]) == "dead" then table.remove(threads, at) end
  end
end

tests["a hook may use cudalua while a module loads, a kernel compiles or a capture changes"] = function()
  local script = [[local step, turns = 0, 0
    local function bump(a) return a:map(function(x) return x + step end) end
    debug.sethook(function()
      step, turns = step + 1, turns + 1
      assert((cuda.range(1, 3) * 2):sum() == 12 and bump(cuda.zeros(1))[1] == step)
    end, "", 997)
    for _ = 1, 200 do
      local before, out = step, cuda.zeros(1)
      cuda.parallel_for(1, function() out[1] = step + 0.5 end)
      local bumped = bump(out)[1]
      assert(bumped >= 2 * before + 0.5 and bumped <= 2 * step + 0.5)
    end
    debug.sethook()
    print(turns > 50)]]
  t.equal(t.run(script), "true\n")
end

tests["a hook's or a finalizer's work is no part of a graph"] = function()
  local total, aside, runs = cuda.zeros(1), cuda.zeros(1), 0
  local function meddle()
    aside:assign(aside + 1)
    runs = runs + 1
    t.same(aside[1], runs)
  end
  total:assign(total + 1)
  local graph <close> = cuda.graph(function()
    debug.sethook(function() coroutine.wrap(meddle)() end, "", 3)
    total:assign(total + 1)
    debug.sethook()
    setmetatable({}, { __gc = meddle })
    collectgarbage()
    coroutine.wrap(function() total:assign(total + 1) end)()
  end)
  graph:launch()
  t.same({ total[1], aside[1], runs > 2 }, { 3, runs, true })
end

tests["a hook's error arrives unchanged from any moment of a compilation"] = function()
  local out, fired = cuda.zeros(1), 0
  local lazy = setmetatable({}, { __index = function(_, key) return #key end })
  for turn, thrown in ipairs { { message = "like a mistake" }, "plain text", false, 42 } do
    for count = turn * 37, 30000, 211 do
      local source = "local s, lazy = ... return function(o) for i = 1, s.n do o[1] = lazy.word + %d + o end end"
      local kernel = cuda.jit(load(source:format(count))({ n = 2 }, lazy))
      local has_fired = false
      local launching = coroutine.create(function() kernel[{ 1, 1 }](out) end)
      debug.sethook(launching, function()
        debug.sethook()
        has_fired = true
        error(thrown, 0)
      end, "", count)
      local ok, caught = coroutine.resume(launching)
      if not has_fired then break end
      fired = fired + 1
      t.equal({ ok, caught }, { false, thrown })
    end
  end
  assert(fired > 40, fired)
end

local WAITS = {
  function() cuda.synchronize() end,
  function(a) return a[1] end,
  function(a) return a:to_table() end,
  function(a) return tostring(a) end,
  function() cuda.current_stream():record():synchronize() end,
}

tests["a hook that a signal sets ends a wait only by raising"] = function()
  local a, thrown = cuda.zeros(1), {}
  for _, wait in ipairs(WAITS) do
    for _, call in ipairs { pcall, function(...) return coroutine.resume(coroutine.create(pcall), ...) end } do
      local stall <close> = gate(cuda.current_stream())
      a:fill(1)
      system.hook_soon(function() error(thrown) end)
      local results = { call(wait, a) }
      assert(results[#results] == thrown, tostring(results[#results]))
      local samples = 0
      system.hook_soon(function()
        samples = samples + 1
        stall.open()
      end)
      wait(a)
      t.equal({ samples, cuda.current_stream():is_done() }, { 1, true })
    end
  end
end

tests["a hook ends a wait for room in the CPU's queue"] = function()
  if t.on_gpu then t.skip "a GPU's driver does that waiting" end
  local a, launches = cuda.zeros(1, "int64"), 0
  local bump = cuda.jit(function() a[1] = a[1] + 1 end)[{ 1, 1 }]
  bump()
  do
    local _ <close> = gate(cuda.current_stream())
    local _, caught = pcall(function()
      while true do
        if launches == 1020 then system.hook_soon(function() error("enough", 0) end) end
        bump()
        launches = launches + 1
      end
    end)
    t.equal(caught, "enough")
  end
  t.equal(a[1], launches + 1)
end

local function interrupted(work_to_stall)
  local script = [[local a = cuda.zeros(1)
    local spin, idle = cuda.jit(function(step) while step == 0 do end a[1] = 1 end), cuda.jit(function() end)
    idle[{ 1, 1 }](); spin[{ 1, 1 }](0)
    io.popen "(sleep 1; kill -INT $PPID; sleep 1.5; kill -INT $PPID) &":close() ]]
  return t.run(script .. work_to_stall, { TEST_WRAPPER = false })
end

tests["where Ctrl-C cannot end a wait, a line says what will"] = function()
  t.contains(
    interrupted "a:free(); cuda.device():memory(); cuda.zeros(1 << 45, 'uint8')",
    "a second Ctrl-C ends the process"
  )
end

tests["so it does when a GPU's queue is full"] = function()
  if not t.on_gpu then t.skip "it needs a GPU" end
  t.contains(interrupted "while true do idle[{ 1, 1 }]() end", "a second Ctrl-C ends the process")
end

tests["a slow exit is not taken for Ctrl-C"] = function()
  local script = [[
    local slow = cuda.kernel "__global__ void k(double *a, long n) { for (n += clock64(); clock64() < n;) *a = 1; }"
    local function stall(ticks)
      local a = cuda.zeros(1)
      slow[{ 1, 1 }](a, ticks)
      a:free()
      cuda.device():memory()
      pcall(cuda.zeros, 1 << 45, "uint8")
    end
    stall(400000000)
    at_exit = setmetatable({}, { __gc = function() stall(1500000000) end })
    print "ended"]]
  t.equal(t.run(script), "ended\n")
end

local SANDBOX = [[
  for _, library in ipairs { string, table, math, debug, io, os, utf8, coroutine, getmetatable "" } do
    for name in next, library do library[name] = nil end
  end
  local keep = { print = true, pcall = true, require = true, next = true, tostring = true }
  for name in next, _G do if not keep[name] and name ~= "_G" then _G[name] = nil end end]]

local USE = [[
  local a = cuda.range(1, 4):map(function(x) return x + 41 end)
  local Pair = cuda.struct("Pair", { { "x", "int32" }, { "y", "float32" } })
  cuda.kernel "namespace n { __global__ void k(long long *a) { a[0] = 1; } }"[{ 1, 1 }](a)
  cuda.to_device({ { x = 1, y = 2 } }, Pair):save "pairs.npy"
  a:reshape { 2, 2 }:save "a.png"
  print(a:sum(), cuda.load "pairs.npy"[1].y, cuda.load "a.png".size, #cuda.doctor() > 0, tostring(a:sorted():to_host()))
  print(cuda.guvectorize(function(x, y) y[1] = x[1] end, "(n)->()")(a), cuda.histogram(a, 2, 0, 50):to_table())
  print(pcall(cuda.kernel, "oops;"))
  print(pcall(cuda.zeros, 1, "flaot32"))]]

tests["a host may empty the standard libraries, before or after it opens cudalua"] = function()
  local open = '\nlocal cuda = require "cudalua"\n'
  for _, text in ipairs { open .. SANDBOX .. USE, SANDBOX .. open .. USE } do
    t.contains(
      t.run_file(t.write("sandbox.lua", text)),
      "133\t2.0\t4\ttrue\tint64[4] on cpu {1, 43, 44, 45}\n1\t{1, 3}\n",
      "compile error",
      "did you mean 'float32'"
    )
  end
end

tests["the library's own code calls no method on a string"] = function()
  local names = "byte find format gmatch gsub len lower match pack rep reverse sub unpack upper"
  local search = ("grep -rnE '[^:]:(%s) ?[(\"]' %s"):format(names:gsub(" ", "|"), t.quote(t.root .. "/lua/cudalua"))
  t.equal({ t.shell(search) }, { "", 1 })
end

tests["dropped kernels are collected, however large the Lua heap"] = function()
  if t.on_gpu or t.under_sanitizer then t.skip "it counts the CPU device's mappings, with no sanitizer" end
  local script = [[local heap, most = ("x"):rep(200 << 20), 0
    for i = 1, 3000 do
      cuda.kernel "__global__ void k() {}"
      local maps = i % 250 == 0 and io.open "/proc/self/maps":read "a" or ""
      most = math.max(most, select(2, maps:gsub("cudalua%-module", "")))
    end
    print(most > 0 and most < 5 * 1200 or most, #heap)]]
  t.contains(t.run(script), "true\t")
end

tests["dropped struct dtypes are collected, and their names still serve"] = function()
  local seen, kept = setmetatable({}, { __mode = "k" }), {}
  for i = 1, 100 do
    local Inner = cuda.struct("Inner", { { "x", "int16", 7 }, { "pad" .. i, "int16" } })
    local Outer = cuda.struct("Outer" .. i, { { "inner", Inner }, { "y", "int16" } })
    local array = cuda.zeros(4, Outer)
    array:slice(1, -1, 2):fill(array[2])
    seen[Inner], seen[Outer], kept[i] = true, true, i == 7 and array:slice(2) or i == 8 and Outer(array[1]) or nil
  end
  for _ = 1, 4 do
    collectgarbage()
  end
  t.equal(t.private("cudalua.base.check").count_keys(seen), 4)
  t.equal({ kept[7].dtype.name, kept[7][1].inner.x[7], kept[8].y }, { "Outer7", 0, 0 })
  t.equal({ cuda.zeros(1, "Outer7").dtype == kept[7].dtype, cuda.zeros(1, "Outer50").nbytes }, { true, 18 })
end

return tests
