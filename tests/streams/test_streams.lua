local t, cuda = require "support", require "cudalua"
local gate = require "gate"
local tests = {}

local add = cuda.kernel [[
__global__ void add(int *a, int n, int amount) {
  for (int i = threadIdx.x; i < n; i += blockDim.x) a[i] = 2 * a[i] + amount;
}]]
local function step(stream, array, amount) add[{ 1, 32, stream = stream }](array, #array, amount) end

-- Arrays that no stream is using.
local function idle(...)
  cuda.synchronize()
  return ...
end

tests["work on one array is ordered across streams"] = function()
  local a, first, second = idle(cuda.zeros(100, "int32"), cuda.stream(), cuda.stream())
  local stalled <close> = gate(first)
  step(first, a, 1)
  step(second, a, 5)
  t.equal({ first:is_done(), second:is_done() }, { false, false })
  stalled.open()
  t.equal(a[100], 2 * 1 + 5)
end

tests["more streams than are tracked still take their turns"] = function()
  local a, streams, want = cuda.zeros(40, "int32"), t.list(20, function() return cuda.stream() end), {}
  for i, stream in ipairs(streams) do
    step(stream, a:slice(2 * i - 1, 2 * i), i)
    want[2 * i - 1], want[2 * i] = 2 * i + 3, 2 * i + 3
  end
  step(nil, a, 3)
  t.same(a, want)
end

tests["streams do not wait for unrelated arrays, parts or kernels"] = function()
  local a, b, first, second = idle(cuda.zeros(100, "int32"), cuda.zeros(9, "int32"), cuda.stream(), cuda.stream())
  local _ <close> = gate(first)
  step(first, a:slice(1, 50), 1)
  step(second, a:slice(51, 100), 2)
  step(second, b, 3)
  second:synchronize()
  t.equal(first:is_done(), false)
end

local SOURCE_OF_READERS = [[
struct Pair { const int *from; int *to; };
__global__ void through_pointer(int *to, const int *from) { to[threadIdx.x] = from[threadIdx.x]; }
__global__ void through_array(int *to, cudalua::array<const int, 1> from) { to[threadIdx.x] = from.data[threadIdx.x]; }
__global__ void through_struct(Pair pair) { pair.to[threadIdx.x] = pair.from[threadIdx.x]; }]]

-- Each copies four values on the current stream, and only reads `from`.
local function readers()
  local module = cuda.module(SOURCE_OF_READERS)
  local Pair = cuda.struct("Pair", { { "from", cuda.pointer "int32" }, { "to", cuda.pointer "int32" } })
  local in_struct = module:kernel "through_struct"
  local in_lua = cuda.jit(function(to, from, other)
    local i = cuda.grid(1)
    local chosen = i > 2 and from or other
    to[i] = chosen[i]
  end)
  local same, kept = cuda.vectorize(function(x) return x end), {}
  local function launching(name)
    local kernel = module:kernel(name)
    return function(to, from) kernel[{ 1, 4 }](to, from) end
  end
  return {
    pointer = launching "through_pointer",
    array = launching "through_array",
    struct = function(to, from) in_struct[{ 1, 4 }](Pair { from = from, to = to }) end,
    lua = function(to, from) in_lua[{ 1, 4 }](to, from, from) end,
    captured = function(to, from)
      cuda.parallel_for(4, function(i) to[i] = from[i] end)
    end,
    copy = function(to, from) to:assign(from) end,
    vectorized = function(to, from) same:into(to, from) end,
    graph = function(to, from)
      kept[to] = kept[to] or cuda.graph(function() to:assign(from) end)
      kept[to]:launch()
    end,
  }
end

local function on(stream, work, ...)
  local _ <close> = cuda.use(stream)
  work(...)
end

tests["streams that only read an array do not wait for each other, but a writer waits for both"] = function()
  local first, second, third = cuda.stream(), cuda.stream(), cuda.stream()
  for name, read in pairs(readers()) do
    local source, early, late = cuda.zeros(4, "int32"), cuda.zeros(4, "int32"), cuda.zeros(4, "int32")
    -- Loading code may wait for the whole GPU.
    read(early, source)
    read(late, source)
    step(nil, source, 7)
    cuda.synchronize()
    local stalled <close> = gate(first)
    on(first, read, early, source)
    on(second, read, late, source)
    second:synchronize()
    step(third, source, 1)
    t.equal({ name, first:is_done(), third:is_done() }, { name, false, false })
    stalled.open()
    t.same({ early[4], late[4], source[4] }, { 7, 7, 15 })
  end
end

-- All launches from a module with variables take turns.
tests["only a program's own variables count as a module's"] = function()
  t.need_nvrtc()
  local function has_variables(source)
    local program = t.private("cudalua.toolchain.program").generated(source, {})
    return program:build({ kind = "cuda", output = "ptx", architecture = 90 }, {}).globals ~= ""
  end
  local checked = cuda.jit(function(a) a[a[1]] = cuda.atomic.add(a, 2, 1) end):inspect(cuda.zeros(2, "int32"))
  t.equal(has_variables(checked.source), false)
  t.equal(
    has_variables '#include "reduce.cuh"\n__global__ void k(int *a) { *a = min(*a, cudalua::PIECE_BYTES<2, int>); }',
    false
  )
  t.equal(has_variables "namespace n { static __device__ int v; } __global__ void k(int *a) { *a = n::v++; }", true)
  t.equal(has_variables "__global__ void k(cudalua::array<int, 1> a) { static int v; *a.data = v++; }", true)
end

tests["every reader waits for a writer, even after another reader"] = function()
  local writer, first, second = cuda.stream(), cuda.stream(), cuda.stream()
  for name, read in pairs(readers()) do
    local source, early, late = cuda.zeros(4, "int32"), cuda.zeros(4, "int32"), cuda.zeros(4, "int32")
    read(early, source)
    read(late, source)
    cuda.synchronize()
    local stalled <close> = gate(writer)
    step(writer, source, 7)
    on(first, read, early, source)
    on(second, read, late, source)
    t.equal({ name, first:is_done(), second:is_done() }, { name, false, false })
    stalled.open()
    t.same({ early[4], late[4] }, { 7, 7 })
  end
end

tests["a Lua kernel's array counts as written however the write reaches it"] = function()
  local Cell = cuda.struct("Cell", { { "value", "int32" } })
  local poke = cuda.declare_device("poke", "void(int32*)", {
    link = { source = 'extern "C" __device__ void poke(int *p) { *p = 1; }' },
  })
  local function written(fn, ...)
    local parameters, flags = cuda.jit(fn):inspect(...).source:match "__global__[^\n]*", {}
    for const in parameters:gmatch "array<(%a*)" do
      flags[#flags + 1] = const ~= "const"
    end
    return flags
  end
  local a, cells = cuda.zeros(4, "int32"), cuda.zeros(4, Cell)
  t.equal(written(function(x, y) x[1] = y[1] end, a, a), { true, false })
  t.equal(written(function(x, y) cuda.atomic.add(y, 1, x[1]) end, a, a), { false, true })
  t.equal(written(function(x, y) x[1].value = y[1].value end, cells, cells), { true, false })
  t.equal(written(function(x, y) poke(y:slice(x[1])) end, a, a), { false, true })
  t.equal(written(function(x, y, z) ({ x, y })[z[1]][1] = 1 end, a, a, a), { true, true, false })
  local function swapping(x, y, z)
    for i = 1, z[1] do
      x[i], x, y = i, y, x
    end
  end
  t.equal(written(swapping, a, a, a), { true, true, false })
end

tests["readers and writers on more streams than are tracked get the results of one stream"] = function()
  local streams, read = t.list(12, function() return cuda.stream() end), readers().pointer
  local a, model, seen, want = cuda.zeros(16, "int32"), t.list(16, function() return 0 end), {}, {}
  math.randomseed(3)
  local spare = t.list(150, function() return cuda.zeros(4, "int32") end)
  read(spare[1], a)
  cuda.synchronize()
  local stalled <close> = gate(streams[1])
  for turn = 1, 150 do
    local stream, first = t.pick(streams), math.random(13)
    if turn % 8 == 0 then
      step(stream, a:slice(first, first + 3), turn)
      for i = first, first + 3 do
        model[i] = 2 * model[i] + turn
      end
    else
      table.insert(seen, spare[turn])
      table.insert(want, { table.unpack(model, first, first + 3) })
      on(stream, read, seen[#seen], a:slice(first, first + 3))
    end
  end
  stalled.open()
  t.equal(t.list(#seen, function(i) return seen[i]:to_table() end), want)
end

tests["a stream waits for the work that it needs, and not for what came after"] = function()
  local a, b, first, second = idle(cuda.zeros(9, "int32"), cuda.zeros(9, "int32"), cuda.stream(), cuda.stream())
  step(first, a, 1)
  step(second, b, 1)
  local _ <close> = gate(first)
  step(second, a, 1)
  second:synchronize()
  t.equal(first:is_done(), false)
end

tests["an array that is dropped under pending work is not reused early"] = function()
  local out, stream = cuda.zeros(1000, "int32"), cuda.stream()
  local source = cuda.full(1000, 7, "int32")
  idle(cuda.empty(1000, "int32"):free())
  local stalled <close> = gate(stream)
  do
    local _ <close> = cuda.use(stream)
    out:assign(source)
  end
  source:free()
  local others = t.list(3, function() return cuda.full(1000, -1, "int32") end)
  stalled.open()
  t.same({ out[1], out[1000], others[1][1], others[3][1000] }, { 7, 7, -1, -1 })
end

tests["a stream that is dropped finishes its work"] = function()
  local a = cuda.zeros(4, "int32")
  for _ = 1, 20 do
    local stream <close> = cuda.stream()
    step(stream, a, 1)
  end
  for _ = 1, 300 do
    step(cuda.stream(), a:slice(1, 0), 0)
  end
  t.equal(a[4], (1 << 20) - 1)
end

tests["events hold streams back, and measure time"] = function()
  local first, second = cuda.stream(), cuda.stream()
  local start, before = first:record(), cuda.clock()
  start:synchronize()
  local stalled <close> = gate(first)
  local finish = first:record()
  second:wait(finish)
  t.equal({ start:is_done(), finish:is_done(), second:record():is_done() }, { true, false, false })
  local held = cuda.clock()
  repeat
  until cuda.clock() - held > 0.02
  stalled.open()
  local seconds = finish:since(start)
  assert(seconds >= 0.019 and seconds <= cuda.clock() - before + 0.001, seconds)
  t.equal(start:since(finish), -seconds)
  second:synchronize()
  t.equal(second:is_done(), true)
end

tests["the current stream belongs to the coroutine"] = function()
  local default, stream = cuda.current_stream(), cuda.stream()
  local a = idle(cuda.zeros(3, "int32"))
  do
    local guard <close> = cuda.use(stream)
    t.equal(tostring(guard), "using stream on " .. tostring(cuda.device()))
    assert(cuda.current_stream() == stream and coroutine.wrap(cuda.current_stream)() == stream)
    assert(coroutine.wrap(function() return cuda.use(default) and cuda.current_stream() end)() == default)
    local _ <close> = gate(stream)
    a:fill(4)
    t.equal(default:is_done(), true)
  end
  assert(cuda.current_stream() == default)
  default:free()
  t.same(a, { 4, 4, 4 })
  t.equal(tostring(default), "default stream on " .. tostring(cuda.device()))
end

tests["copies with pinned memory do not wait, and are ordered with the host's reads"] = function()
  local host, back = cuda.pinned(1000, "int32"):fill(3), cuda.pinned(1000, "int32")
  local a, stream = cuda.empty(1000, "int32"), cuda.stream()
  t.equal({ tostring(host.device), host[1], cuda.pinned({ 0, 2 }).size }, { "cpu", 3, 0 })
  local stalled <close> = gate(stream)
  do
    local _ <close> = cuda.use(stream)
    step(nil, a:assign(host), 1)
    back:assign(a)
  end
  t.equal(stream:is_done(), false)
  stalled.open()
  host[1] = 100
  t.same({ back[1], back:to_table()[1000] }, { 7, 7 })
end

tests["a fault on a stream is raised once, by any wait"] = function()
  local a, stream = cuda.zeros(2), cuda.stream()
  local stray = cuda.jit(function(values) values[3] = 1 end)[{ 1, 1, stream = stream }]
  local waits = {
    function() stream:synchronize() end,
    function() stream:record():synchronize() end,
    function() return cuda.pinned(2):assign(a)[1] end,
    function() return a:to_table() end,
    cuda.synchronize,
  }
  for _, wait in ipairs(waits) do
    stray(a)
    t.refuses(wait, "index 3 is out of range")
    wait()
  end
end

tests["benchmark times the device's work on every stream"] = function()
  local spin = cuda.jit(function(a)
    for i = 1, 2000000 do
      a[1] = a[1] * 0.5 + i
    end
  end)
  local a, stream, calls = cuda.zeros(1), cuda.stream(), 0
  local busy = cuda.benchmark(function()
    calls = calls + 1
    spin[{ 1, 1, stream = stream }](a)
  end, { runs = 3 })
  t.equal({ busy.runs, calls > 3, stream:is_done() }, { 3, true, true })
  assert(0 < busy.min and busy.min <= busy.median and busy.median <= busy.max)
  t.contains(tostring(cuda.benchmark(function() end)), "median = ", "runs = 20")
end

tests["mistakes with streams and events are named"] = function()
  local a, stream = cuda.zeros(1, "int32"), cuda.stream()
  local event, launch = stream:record(), add[{ 1, 1, stream = stream }]
  t.refuses(function() step(3, a, 1) end, "'stream' is a stream from cuda.stream(), got 3")
  t.refuses(function() stream:wait(stream) end, "bad argument #1 to 'wait' (event expected, got a stream)")
  t.refuses(function() event:since() end, "event expected, got no value")
  t.refuses(function() stream:record(1) end, "'record' takes at most 0 arguments")
  t.refuses(function() stream.synchronize() end, "with a colon")
  t.refuses(function() cuda.benchmark(print, { runs = 0 }) end, "option 'runs'")
  t.refuses(function() cuda.benchmark(1) end, "function expected")
  t.equal(tostring(event), "event on " .. tostring(cuda.device()))
  local guard = cuda.use(stream)
  for _ = 1, 2 do
    stream:free()
    event:free()
  end
  t.refuses(function() a:fill(1) end, "the current stream was freed", "cuda.use(cuda.device())")
  getmetatable(guard).__close()
  t.refuses(function() launch(a, 1, 1) end, "a stream that was freed")
  t.refuses(function() cuda.use(stream) end, "a stream that was freed")
  t.refuses(function() event:is_done() end, "an event that was freed")
  t.equal({ tostring(stream), tostring(event) }, { "stream (freed)", "event (freed)" })
end

tests["a stream decides the device, within the kernel's target"] = function()
  local output = t.run_faked(
    [[local on_gpu = cuda.stream()
    local k = cuda.kernel("__global__ void k() {}", { target = "cpu" })
    print(pcall(k[{ 1, 1, stream = on_gpu }]))
    cuda.use "cpu"
    print(pcall(function() return on_gpu:record():since(cuda.stream():record()) end))]],
    {}
  )
  t.contains(output, "the kernel's target is 'cpu', and the stream is on cuda:0", "have no clock in common")
end

return tests
