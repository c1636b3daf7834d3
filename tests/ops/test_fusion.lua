local t, cuda = require "support", require "cudalua"
local Program = t.private "cudalua.toolchain.program"
local tests = {}

local LARGE = 1 << 20

local function count_of(kind, fn)
  local count = 0
  for _, row in ipairs(cuda.profile(fn)) do
    count = count + (row.kind == kind and row.count or 0)
  end
  return count
end

-- The kernels that it takes, once its formulas have been seen.
local function kernels_of(fn)
  fn()
  fn()
  return count_of("kernel", fn)
end

local function in_use()
  cuda.synchronize()
  return cuda.device():memory().in_use
end

local function round(x) return (string.unpack("f", string.pack("f", x))) end

tests["a chain is one kernel, whatever it ends in"] = function()
  local a, row = cuda.range(1, 12):astype("float32"):reshape { 3, 4 }, cuda.to_device({ 1, 2, 3, 4 }, "int16")
  local out, result = cuda.empty({ 3, 4 }, "int32"), nil
  local function chain() return cuda.where(a:gt(6), a * a, -(row * 2)):astype "float64" end
  local function want(i, j)
    local x = 4 * (i - 1) + j
    return x > 6 and x * x or -2 * j
  end
  local rows = t.list(3, function(i)
    return t.list(4, function(j) return want(i, j) end)
  end)
  cuda.synchronize()
  t.equal(kernels_of(function() result = chain() end), 1)
  t.same(result, rows)
  t.equal(kernels_of(function() out:assign(chain()) end), 1)
  t.same(out, rows)
  t.equal(kernels_of(function() result = chain():reshape({ 3, 2, 2 }):sum(2) end), 1)
  t.same(result, { { -8, -12 }, { 47, 60 }, { 202, 244 } })
end

tests["a profile names a formula, at its last operator's line"] = function()
  local a = cuda.ones(LARGE, "float32")
  local rows = cuda.profile(function()
    local _ = cuda.math.sqrt(a * a) + a
  end)
  local line = t.line() - 2
  for _, row in ipairs(rows) do
    t.equal({ row.name, row.place:match "%d+$" }, { "fused * sqrt +", tostring(line) })
  end
  t.equal(#rows, 2)
end

tests["a small formula is fused when it recurs, and gives the same bits"] = function()
  local values = t.list(50, function(i) return round(1 + i / 77) end)
  local a, result = cuda.to_device(values, "float32"), nil
  local want = t.list(50, function(i) return round(round(values[i] * values[i]) - values[i]) end)
  for _, kernels in ipairs { 2, 1 } do
    t.equal(count_of("kernel", function() result = a * a - a end), kernels)
    t.same(result, want)
  end
end

tests["no product is fused with a sum on a GPU"] = function()
  t.need_nvrtc()
  local program, try_build = nil, Program.try_build
  function Program:try_build(...)
    program = self
    return try_build(self, ...)
  end
  local a = cuda.ones(LARGE, "complex64")
  local ok, problem = pcall(function() return ((a * a + a):astype "float64" * 3 - 1):sum() end)
  Program.try_build = try_build
  t.equal({ ok, problem }, { true, 5.0 * LARGE })
  local ptx = try_build(program, { kind = "cuda", architecture = 80, output = "ptx" }, {}, {}).ptx
  t.contains(ptx, "add.rn.f64")
  t.equal(ptx:find "fma%.", nil)
end

tests["a complex product rounds each of its steps"] = function()
  local values = t.list(50, function(i) return cuda.complex(1 + i / 77, i / 13) end)
  local bytes = (cuda.to_device(values, "complex128") * cuda.complex(0.1, 0.9)):to_bytes()
  for i = 1, #values do
    local x, y = 1 + i / 77, i / 13
    local real, imag = string.unpack("dd", bytes, 16 * i - 15)
    t.equal({ real, imag }, { x * 0.1 - y * 0.9, x * 0.9 + y * 0.1 })
  end
end

tests["a formula's sum has the bits of its result's"] = function()
  cuda.random.seed(3)
  local all = cuda.random.normal({ 70, 301 }, "float32")
  local a, b = all:view({ 2, -1 }, { 2, -1 }), all:view({ -2, 1, -1 }, { 1, -2 })
  local stored = (a * b):copy()
  for _ = 1, 2 do
    t.equal((a * b):sum(), stored:sum())
    t.equal((a * b):sum(1):to_bytes(), stored:sum(1):to_bytes())
  end
end

tests["the temporaries of a chain take no memory"] = function()
  local a, b = cuda.ones(LARGE, "float32"), cuda.ones(LARGE, "float32")
  local before = in_use()
  collectgarbage "stop"
  local product = a * b
  local result = (product + a) * 2
  local taken = in_use() - before
  collectgarbage "restart"
  t.equal(taken, 4 * LARGE)
  t.same({ result[LARGE], product[1] }, { 4, 1 })
end

tests["an assignment over its own operand is done in place"] = function()
  local a, b = cuda.ones(LARGE, "float32"), cuda.ones(LARGE, "float32")
  local before, kept = in_use(), nil
  t.equal(count_of("copy", function()
    kept = a + b
    a:assign(kept)
  end), 0)
  t.equal(in_use(), before)
  a:fill(9)
  t.same({ kept[1], kept[LARGE], a[1] }, { 2, 2, 9 })
end

tests["a result that is dropped or freed is still computed"] = function()
  local a = cuda.ones(8)
  t.equal(
    kernels_of(function()
      for _ = 1, 20 do
        local _ <close> = a * 3
        local _ = a * 3
        collectgarbage()
      end
    end),
    40
  )
end

tests["a result that is used again and again is stored"] = function()
  local a = cuda.range(1.0, 8)
  local function run()
    local root = cuda.math.sqrt(a)
    for _ = 1, 10 do
      t.same((root * root):sum(), 36, 1e-12)
    end
  end
  run()
  local with_root = 0
  for _, row in ipairs(cuda.profile(run)) do
    with_root = with_root + (row.kind == "kernel" and row.name:find "sqrt" and row.count or 0)
  end
  t.equal(with_root, 3)
end

tests["a crowd of results keeps its values through writes"] = function()
  local rows, kept = cuda.range(1.0, 600):reshape({ 300, 2 }):copy(), {}
  for i = 1, 300 do
    kept[i] = rows[i] * 3
    rows[i]:assign(kept[i] * 3)
  end
  for i = 1, 300 do
    t.same({ kept[i][2], rows[i][2] }, { 6 * i, 18 * i })
  end
end

tests["a few results on a long array are computed, not given a copy"] = function()
  local tall = cuda.ones({ LARGE, 16 }, "float32")
  local column = tall:view({}, 1) * 3
  local other = column * 3
  local before = in_use()
  tall[1][1] = 5
  t.equal(in_use() - before, 4 * LARGE)
  t.same({ column[1], other[1] }, { 3, 9 })
end

tests["long chains and loops are cut into formulas"] = function()
  local a, b = cuda.zeros(4, "int64"), cuda.ones(4, "int64")
  local x, leaves = a, a
  for _ = 1, 10000 do
    x = x + 1
  end
  for i = 1, 40 do
    leaves = leaves + b:copy():fill(i)
  end
  t.same({ x[4], leaves[4] }, { 10000, 820 })
  collectgarbage()
  local before = in_use()
  for _ = 1, 20000 do
    a:assign(a + b)
  end
  t.same(a[1], 20000)
  collectgarbage()
  assert(in_use() <= before + 4096, "memory is still held")
end

tests["a shortage of memory names the operator's line"] = function()
  local column, row = cuda.ones({ 1 << 21, 1 }, "float32"), cuda.ones(1 << 21, "float32")
  local huge, line = column * row, t.line()
  t.refuses(function() cuda.synchronize() end, "out of memory", "the result of the operator at")
  t.contains(t.refuses(function() return huge[1][1] end, "out of memory"), "test_fusion.lua:" .. line)
  t.same((row:slice(1, 2) * 3):sum(), 6)
end

tests["a fault is raised though its result is never used"] = function()
  local a, zeros = cuda.ones(4, "int32"), cuda.zeros(4, "int32")
  local _, line = ((a + 1) % zeros) + 1, t.line()
  t.contains(t.refuses(cuda.synchronize, "'n%0'"), "test_fusion.lua:" .. line)
  local _ = a // 0
  t.refuses(cuda.synchronize, "'n//0'")
end

tests["a graph computes only what can still be read"] = function()
  local a, kept = cuda.ones(4), nil
  local graph <close> = cuda.graph(function()
    kept = a * 3
    a:assign((kept + a) * 3 + a)
  end)
  t.contains(tostring(graph), "2 steps")
  local earlier = a * 3
  local later = earlier * 3
  graph:launch()
  graph:launch()
  t.same({ kept[1], a[1], earlier[1], later[1] }, { 39, 169, 3, 9 })
end

tests["a recording that fails leaves nothing behind"] = function()
  local a, kept = cuda.ones(4), nil
  t.equal(select(2, pcall(cuda.graph, function()
    kept = a * 3
    error("stop", 0)
  end)), "stop")
  t.equal(count_of("kernel", function() a:fill(0) end), 0)
  t.equal(kept.shape[1], 4)
end

tests["a struct may point to a pending array"] = function()
  local Job = cuda.struct("Job", { { "values", cuda.pointer "float64" } })
  local kernel = cuda.kernel "struct Job { double *values; }; __global__ void k(Job job) { job.values[0] += 1; }"
  local thrice = cuda.ones(2) * 3
  local later = thrice * 3
  kernel[{ 1, 1 }](Job { values = thrice })
  t.same({ thrice[1], thrice[2], later[1] }, { 4, 3, 9 })
end

tests["a CUDA C kernel may write beside the view that it is given"] = function()
  local kernel = cuda.kernel "__global__ void k(double *interior) { interior[-1] = 100; }"
  local a = cuda.ones(8)
  local edge = a:slice(1, 1) * 3
  local later = edge * 3
  kernel[{ 1, 1 }](a:slice(2))
  t.same({ a[1], edge[1], later[1] }, { 100, 3, 9 })
end

tests["small results do not keep the large arrays that they came from"] = function()
  collectgarbage()
  local before, peak, rows = in_use(), 0, {}
  for i = 1, 200 do
    local frame <close> = cuda.empty({ 1 << 20, 4 }, "float64")
    rows[i] = frame[1]:fill(i) * 3
    t.equal(rows[i]:sum(), 12.0 * i)
    peak = math.max(peak, in_use() - before)
  end
  assert(peak < 3 << 30, "the frames are still held")
  t.same({ rows[1][4], rows[200][4] }, { 3, 600 })
end

tests["writes do not keep an incremental collector running"] = function()
  local code = [[
    local a, heap, cycles = cuda.ones(100), {}, 0
    local function work() local _ = a * 3 * 3; a[1] = 1 end
    work()
    work()
    collectgarbage "incremental"
    for i = 1, 300000 do heap[i] = { i } end
    collectgarbage()
    local counter = {}
    function counter.__gc() cycles = cycles + 1; setmetatable({}, counter) end
    setmetatable({}, counter)
    for _ = 1, 5000 do work() end
    print(cycles)]]
  local cycles = t.run(code)
  assert(tonumber(cycles) <= 8, cycles)
end

tests["a recording does not collect fully at every write"] = function()
  local code = [[
    collectgarbage "generational"
    local a, collections = cuda.ones(4), 0
    local function work() local kept = a * 3; a:assign(kept * 0.25 + a * 0.25) end
    cuda.graph(work)
    -- Only a full collection ends an old object, and each lets go of the next.
    local old, counter = {}, {}
    function counter.__gc() collections = collections + 1; table.remove(old) end
    for i = 1, 100 do old[i] = setmetatable({}, counter) end
    collectgarbage()
    collectgarbage()
    table.remove(old)
    cuda.graph(function() for _ = 1, 100 do work() end end):launch()
    print(collections, a[1])]]
  local collections, value = t.run(code):match "^(%d+)\t(%S+)\n$"
  t.equal(value, "1.0")
  assert(tonumber(collections) <= 20, collections)
end

tests["CUDALUA_FUSION is on or off"] = function()
  local code = [[
    local a = cuda.ones(1 << 20)
    for _, row in ipairs(cuda.profile(function() local _ = a * 3 * 3 end)) do
      if row.kind == "kernel" then print(row.name, row.count) end
    end]]
  t.equal(t.run(code, { CUDALUA_FUSION = "off" }), "operator *\t2\n")
  t.equal(t.run(code, { CUDALUA_FUSION = "on" }), "operator *\t1\n")
  t.contains(t.run(code, { CUDALUA_FUSION = "no" }), "script.lua:2: CUDALUA_FUSION is 'on' or 'off', got 'no'")
end

tests["a loop that keeps each turn's result does not compile one for each"] = function()
  local step = cuda.ones(4, "int64")
  local function run()
    local kept = { step }
    for turn = 2, 60 do
      kept[turn] = kept[turn - 1] + step
    end
    cuda.synchronize()
    for turn = 14, 60 do
      t.equal(kept[turn]:sum(), 4 * turn)
    end
  end
  run()
  assert(count_of("compile", run) <= 1)
end

return tests
