local t, watch = require "support", require "watch"
local tests = {}

local function host(prefix, threads, states, code)
  local program = prefix .. t.quote(t.build .. "/tests/native/host")
  return t.shell(("%s %d %d %s"):format(program, threads, states, t.quote(code)))
end

local WORK = [[
  local cuda = require "cudalua"
  kept = cuda.zeros(1 << 18, "int32")
  cuda.kernel("__global__ void k(int *p) { __syncthreads(); atomicAdd(p, 1); }")[{2, 8}](kept)
  assert(kept[1] == 16)
  stream, pinned = cuda.stream(), cuda.pinned(1 << 18, "int32")
  graph = cuda.graph(function() pinned:assign(kept) end)
  cuda.use(stream)
  graph:launch()
  event = stream:record()
]]

tests["use after a fork is an error that names it"] = function()
  local output, status = t.run(WORK .. [[
    local system = require "system"
    if system.fork() == 0 then
      print(pcall(cuda.zeros, 1))
      print(pcall(kept.to_table, kept))
      kept = nil; collectgarbage(); system.exit_now(0)
    end
    print(system.wait(), kept[1])]])
  t.equal({ status, select(2, output:gsub("after a fork", "")), output:match "[^\n]*\n$" }, { 0, 2, "0\t16\n" })
end

tests["new threads can use it, with Lua states of their own"] = function()
  t.equal({ host(watch.prefix, 4, 5, WORK) }, { "", 0 })
end

tests["states on 16 threads do not disturb one another's graphs"] = function()
  local code = [[local cuda = require "cudalua"
    local a = cuda.ones({ 8, 8 }, "float32")
    for _ = 1, 5 do
      local product
      cuda.graph(function() for _ = 1, 20 do product = cuda.matmul(a, a) end end):launch()
      assert(product[8][8] == 8)
      cuda.device():trim()
    end]]
  t.equal({ host(watch.prefix, 16, t.on_gpu and not watch.is_on and 8 or 1, code) }, { "", 0 })
end

tests["1000 Lua states leave no memory behind"] = function()
  local output, status = host("", 1, 1000, WORK .. [[
    if ... == 100 or ... == 1000 then
      local status = io.open "/proc/self/status":read "a"
      cuda.synchronize()
      local used = cuda.device().kind == "cuda" and cuda.device():memory().total - cuda.device():memory().free or 0
      print(status:match "VmRSS:%s*(%d+)" * 1024, status:match "Threads:%s*(%d+)", used)
    end]])
  t.equal(status, 0, output)
  local early, early_threads, early_used, late, late_threads, late_used = output:match(("(%d+)%s+"):rep(6))
  -- A stream's thread starts only if work has to wait.
  assert(late_threads - early_threads <= 2, output)
  -- The driver counts the memory of all processes together.
  assert(not os.getenv "TEST_WHOLE_GPU" or late_used - early_used <= 0, output)
  -- The sanitizers hold freed memory back, and AddressSanitizer finds leaks itself.
  assert(os.getenv "ASAN_OPTIONS" or os.getenv "TSAN_OPTIONS" or late - early < 8 << 20, output)
end

tests["a finalizer that outlives the module gets an error"] = function()
  t.write(
    "late.lua",
    [[
    local first = setmetatable({}, {__gc = function(self) print(pcall(self.cuda.zeros, 1)) end})
    first.cuda = require "cudalua"
    first.array = first.cuda.zeros(1)
    KEEP = first]]
  )
  t.contains(t.run_file "late.lua", "Lua state is closing")
end

tests["exit with work pending is clean"] = function()
  local busy = [[local a = cuda.zeros(64)
    local slow = cuda.jit(function() for i = 1, 300000 do cuda.atomic.add(a, cuda.grid(1), i) end end)
    slow[{ 4, 1 }]() slow[{ 4, 1, stream = cuda.stream() }]() pinned = cuda.pinned(64):assign(a) ]]
  for ending, status in pairs { [""] = 0, ["os.exit(3)"] = 3, ["os.exit(4, true)"] = 4 } do
    t.equal(
      { t.run(busy .. ending, { ASAN_OPTIONS = (os.getenv "ASAN_OPTIONS" or "") .. ":detect_leaks=0" }) },
      { "", status }
    )
  end
end

tests["streams, events and graphs name the fork too"] = function()
  local output, status = t.run(WORK .. [[
    local system = require "system"
    if system.fork() == 0 then
      for object, method in pairs { [stream] = "synchronize", [event] = "is_done", [graph] = "launch" } do
        print(pcall(object[method], object))
        object:free()
      end
      system.exit_now(0)
    end
    print(system.wait())]])
  t.equal({ status, select(2, output:gsub("after a fork", "")), output:match "[^\n]*\n$" }, { 0, 3, "0\n" })
end

return tests
