-- Programs that between them use the whole interface, for failing each of their calls in turn. Each has `cuda`, a
-- scratch `path`, `same` for results that copies give, and `computed` for those of kernels, which a fake driver
-- cannot give.

return {
  arrays = [[
    local a <close> = cuda.to_device({ { 1, 2 }, { 3, 4 } }, "int16")
    local b = cuda.zeros({ 2, 2 }, "int16"):assign(a)
    b[1][2] = 9
    same(b:to_table()[1][2] + b:to_host()[2][1] + cuda.range(1, 3)[3], 15)
    same(cuda.from_bytes(a:to_bytes(), "int16")[4], 4)
    same(tostring(b[2]):match "{.*", "{3, 4}")
    local big = cuda.full(1 << 20, 7, "int32")
    local view = big:slice(5, 6)
    same(view[2], 7)
    big:free()
    cuda.device():trim()
    assert(cuda.device():memory().total > 0, "WRONG")]],

  files = [[
    local a = cuda.to_device({ { 1, 2 }, { 3, 4 } }, "uint8")
    for _, extension in ipairs { ".npy", ".png" } do
      a:save(path .. extension)
      same(cuda.load(path .. extension)[2][1], 3)
    end
    local Pair = cuda.struct("Pair", { { "a", "int8" }, { "b", "float64", 2 } })
    cuda.to_device({ { a = 1, b = { 2, 3 } } }, Pair):save(path .. ".npy")
    same(cuda.load(path .. ".npy"):to_table()[1].b[2], 3)]],

  archives_and_photographs = [[
    local a = cuda.full({ 8, 8 }, 200, "uint8")
    a:save(path .. ".jpg", { quality = 100 })
    same(cuda.load(path .. ".jpg")[8][8], 200)
    for _, compress in ipairs { false, true } do
      cuda.save(path .. ".npz", { a = a, b = cuda.range(1, 3) }, { compress = compress })
      local loaded = cuda.load(path .. ".npz")
      same(loaded.a[2][1] + loaded.b[3], 203)
    end]],

  cuda_c = [[
    local module <close> = cuda.module [=[
      struct Job { int *out; int amount; };
      __global__ void add(Job *job) { __syncthreads(); atomicAdd(job->out, job->amount); }
      __global__ void twice(int *out) { *out *= 2; }]=]
    local Job = cuda.struct("Job", { { "out", cuda.pointer "int32" }, { "amount", "int32" } })
    local out = cuda.zeros(1, "int32")
    module:kernel "add"[{ 2, 3, shared = 16 }](Job { out = out, amount = 2 })
    module:kernel "twice":forall(1)(out)
    computed(out[1], 24)]],

  pasted_arguments = [[
    local module <close> = cuda.module [=[
      struct alignas(16) Gain { int by; };
      __constant__ Gain gain;
      __global__ void k(int2 n, int **rows, Gain *any, unsigned long long) { rows[1][0] = n.y * gain.by + any->by; }]=]
    module:global("gain", cuda.struct("Gain", { { "by", "int32" } }, { align = 16 }))[1] = { by = 3 }
    local a, out = cuda.full(4, 1, "int32"), cuda.zeros(1, "int32")
    local texture <close> = cuda.device().kind == "cuda" and cuda.texture(a) or nil
    local kernel = module:kernel "k"
    cuda.graph(function()
      kernel[{ 1, 1 }]({ 0, 2 }, { a, out }, cuda.opaque(a), texture and texture:assign(a) or 0)
    end):launch()
    computed(out[1], 7)]],

  cooperative_launches = [[
    local out = cuda.zeros(4, "int64")
    local kernel = cuda.jit(function(a)
      a[cuda.grid(1)] = cuda.grid(1)
      cuda.syncgrid()
      if cuda.grid(1) == 1 then a[1] = a[4] end
    end)
    assert(kernel:max_blocks({ 2 }, out) >= 2, "WRONG")
    kernel[{ 2, 2 }](out)
    computed(out[1], 4)]],

  lua_kernels = [[
    local out, scale = cuda.zeros(4, "int64"), 3
    local kernel = cuda.jit(function(a, k) cuda.atomic.add(a, cuda.grid(1), scale * k) end)
    kernel[{ 1, 4 }](out, 2)
    kernel[{ 1, 4 }](out, 1)
    computed(out[4], 9)
    kernel[{ 1, 5 }](out, 0)
    local ok, fault = pcall(cuda.synchronize)
    if not ok and not fault:find "index 5 is out of range" then error(fault, 0) end
    computed(ok, false)]],

  heaps = [[
    local out, words, seen = cuda.zeros(4, "int64"), { "a", "bb", [9] = "ccc" }, { 0 }
    local function count(a, key)
      for k = 1, cuda.grid(1) do seen[#seen + 1] = k end
      a[cuda.grid(1)] = #seen + #words[key]
    end
    local kernel = cuda.jit(count, { scratch = true, heap = 1 << 20 })
    kernel[{ 4, 1 }](out, 9)
    computed(out[4], 8)
    words[9] = "dddd"
    cuda.graph(function() kernel[{ 1, 4 }](out, 9) end):launch()
    computed(out[4], 9)]],

  races = [[
    local counts, lock = cuda.zeros(1, "int64"), cuda.zeros(1, "int32")
    local function count()
      local held, i = cuda.shared_array(4, "int64"), cuda.threadIdx.x
      held[i] = i
      cuda.syncwarp()
      repeat until cuda.atomic.cas(lock, 1, 0, 1) == 0
      counts[1] = counts[1] + held:sum()
      cuda.atomic.store(lock, 1, 0)
    end
    cuda.jit(count, { races = true })[{ 2, 4 }]()
    same(counts[1], 80)]],

  whole_arrays = [[
    local a = cuda.range(1, 300)
    computed((a * a):sum(), 300 * 301 * 601 // 6)
    computed(cuda.dot(a, a), 300 * 301 * 601 // 6)
    computed(a:cumsum()[300], 45150)
    computed(a:take({ 7 })[1] + cuda.bincount(a, 2, 3)[2], 8)
    computed(#a:filter(cuda.ones(300, "bool")), 300)
    computed(cuda.random.uniform(3)[1] < 1, true)
    local ones, product = cuda.ones { 2, 2 }, nil
    computed(cuda.matmul(ones, ones)[2][2], 2)
    cuda.graph(function() product = cuda.matmul(ones, ones) end):launch()
    computed(product[1][1], 2)]],

  shapes = [[
    local a, places = cuda.to_device { { 1.0, 2.0 }, { 3.0, 4.0 } }, cuda.to_device { 2, 1 }
    computed(cuda.concatenate { a, a:flip(1) }[3][1] + a.imag[1][2], 3)
    computed(a[1]:pad(1, { mode = "wrap" })[1] + a:tril()[1][2], 2)
    a[a:lt(2)] = 5
    a[places] = a
    computed(a:take(places, 2)[2][2], 5)]],

  statistics = [[
    local a = cuda.to_device { 4.0, 0 / 0, 2.0, 4.0 }
    computed(a:max { skip_nan = true } + a:median { skip_nan = true }, 8)
    computed(a:slice(3):var(), 1)
    computed(select(2, a:top_k(2))[2], 4)
    computed(cuda.searchsorted(a:sorted(), 3), 2)
    computed(cuda.histogram(a, 2, 1, 5, a)[2], 8)
    computed(select(2, a:unique { counts = true }):sum(), 4)]],

  linalg = [[
    local a, inverses = cuda.to_device { { 2.0, 0 }, { 0, 4 } }, nil
    computed(cuda.linalg.solve(a, a[2])[2], 1)
    cuda.graph(function() inverses = cuda.linalg.inv(a:broadcast_to { 2, 2, 2 }) end):launch()
    computed(inverses[2][1][1], 0.5)
    computed(cuda.linalg.eigh(a)[2], 4)]],

  fft = [[
    local a, spectrum = cuda.ones(4), nil
    computed(cuda.fft.irfft(cuda.fft.rfft(a), { norm = "forward" })[4], 4)
    local graph <close> = cuda.graph(function() spectrum = cuda.fft.fft(a) end)
    cuda.device():trim()
    graph:launch()
    computed(spectrum[1].real, 4)]],

  fusion = [[
    local a, kept = cuda.ones(4), nil
    local thrice = a * 3
    local later = thrice * 3
    a:assign(later * 3)
    local shifted = a:slice(2) * 3
    a:slice(1, 3):assign(shifted * 3)
    computed(thrice[1] + later[2] + shifted[3] + a[1], 3 + 9 + 81 + 243)
    cuda.graph(function()
      kept = a * 3
      a:assign(kept * 3)
    end):launch()
    computed((kept * 3):sum() + a[4], 9 * (3 * 243 + 27) + 243)
    local rows = cuda.ones { 2, 4 }
    computed((rows * rows:sum { 2, keepdims = true })[2][1], 4)]],

  streams = [[
    local a, host, stream = cuda.zeros(8, "int32"), cuda.pinned(8, "int32"):fill(5), cuda.stream()
    local graph <close> = cuda.graph(function()
      a:assign(host)
      a[1] = 6
    end)
    local start = stream:record()
    do
      local _ <close> = cuda.use(stream)
      graph:launch()
    end
    cuda.current_stream():wait(stream:record())
    same(host:assign(a)[1] + a[8], 11)
    assert(stream:record():since(start) >= 0, "WRONG")]],

  profile = [[
    local a, stream, counts = cuda.empty(8, "int32"), cuda.stream(), { copy = 0, graph = 0, wait = 0 }
    local graph <close> = cuda.graph(function() a:fill(2) end)
    local rows = cuda.profile(function()
      same(cuda.profile(function() a:fill(1) end)[1].count, 1)
      local _ <close> = cuda.use(stream)
      graph:launch()
      a:fill(3)
      stream:synchronize()
    end, { trace = path })
    for _, row in ipairs(rows) do
      counts[row.kind] = counts[row.kind] + row.count
    end
    same(counts.copy * 10 + counts.graph, 21)
    same(a[8], 3)]],

  plots = [[
    local a = cuda.to_device({ 3, 1, 2 }, "int16")
    cuda.plot({ { y = a, label = "a" }, { x = a, y = { 1, 2, 3 }, style = "points" }, { y = a, style = "bars" } },
      { path = path .. ".svg", title = "whole" })
    local file <close> = assert(io.open(path .. ".svg"))
    local drawing = file:read "a"
    same(drawing:match ">(whole)<" .. drawing:match "(</svg>)%s*$", "whole</svg>")]],

  linking = [[
    local link = { source = 'extern "C" __device__ int seven() { return 7; }' }
    local out = cuda.zeros(1, "int32")
    local caller = 'extern "C" __device__ int seven(); __global__ void k(int *p) { *p = seven(); }'
    cuda.kernel(caller, { link = link })[{ 1, 1 }](out)
    computed(out[1], 7)]],
}
