local t, cuda = require "support", require "cudalua"
local tests = {}

local function in_use() return cuda.device():memory().in_use end

tests["free invalidates an owner's views, and a view only itself"] = function()
  local owner = cuda.range(1, 4)
  local view, other = owner:slice(2), owner:slice(3)
  view:free()
  t.same(other, { 3, 4 })
  t.refuses(function() return view[1] end, "an array that was freed")
  owner:free()
  owner:free()
  t.refuses(function() return #other end, "a view of an array that was freed")
  t.equal({ tostring(owner), in_use() }, { "array (freed)", 0 })
end

tests["a view keeps its memory alive, and closing frees"] = function()
  local view = cuda.range(1, 1000):slice(1000)
  collectgarbage()
  cuda.zeros(1000, "int64"):free()
  t.same(view, { 1000 })
  local before = in_use()
  do
    local _ <close> = cuda.empty(1 << 20, "uint8")
    t.equal(in_use(), before + (1 << 20))
  end
  t.equal(in_use(), before)
end

tests["released memory is pooled, reused and trimmed"] = function()
  t.need_rounded_buffers()
  local device, first = cuda.device(), cuda.empty(100000)
  local address = first.ptr
  first:free()
  assert(device:memory().pooled >= 800000 and device:memory().free <= device:memory().total)
  t.equal(cuda.empty(99999).ptr, address)
  collectgarbage()
  device:trim()
  t.equal(device:memory().pooled, 0)
end

tests["the pool stays bounded when no size comes twice"] = function()
  for size = 64, 512, 16 do
    cuda.empty(size << 20, "uint8"):free()
  end
  assert(cuda.device():memory().pooled < 2 << 30)
  cuda.device():trim()
end

tests["a loop that replaces arrays runs in bounded memory"] = function()
  local heap = t.list(200000, function(i) return { i } end)
  for _, mode in ipairs { "generational", "incremental" } do
    local former, ring, peak = collectgarbage(mode), {}, 0
    for i = 1, 300 do
      ring[i % 2 + 1] = cuda.empty(32 << 20, "uint8")
      peak = math.max(peak, in_use())
    end
    collectgarbage(former)
    assert(peak < 1500 << 20 and #ring == 2, mode)
  end
  assert(#heap > 0)
end

tests["out of memory says how much"] = function()
  t.refuses(
    function() cuda.empty(1 << 50, "uint8") end,
    "out of memory on " .. tostring(cuda.device()),
    "asked for 1.0 PiB",
    "in use",
    "free"
  )
  t.same(cuda.ones(1), { 1 })
end

tests["garbage is collected before memory is reported out"] = function()
  local output = t.run_faked(
    [[collectgarbage "stop"
    for _ = 1, 20 do cuda.empty(3 << 20, "uint8") end
    print(cuda.empty(9 << 20, "uint8").size)]],
    { FAKE_MEMORY = tostring(10 << 20) }
  )
  t.equal(output, "9437184\n")
end

tests["an array that is dropped under a running kernel is not reused too soon"] = function()
  local slow_sum = cuda.kernel [[
__global__ void slow_sum(const volatile int *x, long long *out) {
  for (int i = 0; i < 300000; i++) *out += x[i % 1024];
}]]
  local out, ones = cuda.zeros(1, "int64"), cuda.ones(1024, "int32")
  slow_sum[{ 1, 1 }](ones, out)
  ones:free()
  slow_sum:free()
  cuda.full(1024, 5, "int32"):free()
  cuda.to_device(t.list(1024, math.abs), "int32"):free()
  t.equal(out[1], 300000)
end

return tests
