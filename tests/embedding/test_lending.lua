local t, cuda = require "support", require "cudalua"
local gate = require "gate"
local lend = require "lend"
local tests = {}

local DEVICE, READONLY = t.on_gpu and 0 or -1, 1

-- The host's memory is played by an array of cudalua's own, which is not used meanwhile.
local function lent(values, fields)
  local memory = cuda.to_device(values, "int32")
  collectgarbage()
  cuda.synchronize()
  lend.releases()
  fields = fields or {}
  fields.data, fields.device, fields.shape = memory.ptr + (fields.data or 0), DEVICE, fields.shape or memory.shape
  return lend.push(fields), memory
end

tests["lent memory is shared, with any strides"] = function()
  local a, memory = lent({ 1, 2, 3, 4, 5, 6 }, { data = 8, shape = { 3, 2 }, strides = { -1, 3 } })
  t.same(a, { { 3, 6 }, { 2, 5 }, { 1, 4 } })
  a[1]:assign(a[3] * 10)
  local row = lend.check(a[1])
  t.equal(row, { data = memory.ptr + 8, dtype = 3, device = DEVICE, flags = 0, shape = { 2 }, strides = { 3 } })
  t.same(memory, { 1, 2, 10, 4, 5, 40 })
  t.equal(lend.push({ shape = { 0, 2 } }).shape, { 0, 2 })
end

tests["release runs once, when no array and no work needs the memory"] = function()
  local a, _memory = lent { 1, 2 }
  local views, stream = { a:slice(2) }, cuda.stream()
  a = nil -- luacheck: ignore
  collectgarbage()
  t.equal(lend.releases(), 0)
  local stalled <close> = gate(stream)
  do
    local _ <close> = cuda.use(stream)
    views[1]:fill(9)
  end
  views[1] = nil
  collectgarbage()
  t.equal(lend.releases(), 0)
  stalled.open()
  stream:synchronize()
  t.equal(lend.releases(), 1)
end

tests["revoking waits, and invalidates views and graphs"] = function()
  for _, frees_first in ipairs { false, true } do
    local a, memory = lent { 1, 2 }
    local view, graph = a:slice(2), cuda.graph(function() a:fill(0) end)
    cuda
      .jit(function()
        for _ = 1, 100000 do
          cuda.atomic.add(a, 1, 1)
        end
      end)
      [{ 1, 1, stream = cuda.stream() }]()
    if frees_first then a:free() end
    lend.revoke(a)
    t.same({ lend.releases(), memory[1] }, { 1, 100001 })
    lend.revoke(a)
    a:free()
    t.refuses(function() return a[1] end, "the host has taken back")
    t.refuses(function() return view[1] end, "freed")
    t.refuses(function() graph:launch() end, "freed")
    t.equal(lend.releases(), 0)
  end
  t.refuses(function() lend.revoke(cuda.zeros(1)) end, "an array from cudalua_push_array expected, got another array")
end

tests["a host sees that a broadcast view is read-only"] = function()
  local row = cuda.zeros(2, "int32")
  local described = lend.check(row:broadcast_to { 3, 2 })
  t.same({ described.flags, described.strides, lend.check(row).flags }, { READONLY, { 0, 1 }, 0 })
  t.refuses(function() lend.to_dlpack(row:broadcast_to(2)) end, "read-only")
  t.refuses(function() lend.check(row.imag) end, "repeats one element")
end

tests["a read-only array refuses every write"] = function()
  local a, memory = lent({ 1, 2 }, { flags = READONLY })
  local module = cuda.module [[
struct Both { const int *from; int *to; };
__global__ void copy(int *to, const int *from) { *to = *from; }
__global__ void both(Both b) { *b.to = b.from[1]; }]]
  local Both = cuda.struct("Both", { { "from", cuda.pointer "int32" }, { "to", cuda.pointer "int32" } })
  local poke = cuda.declare_device("poke", "void(int32*)")
  for _, write in ipairs {
    function() a[1] = 0 end,
    function() a:slice(2):fill(0) end,
    function() a:assign { 0, 0 } end,
    function() cuda.atomic.add(a, 1, 1) end,
    function()
      cuda.vectorize(function(x) return x end):into(a, 0)
    end,
    function()
      cuda.guvectorize(function(x, y) y[1] = x[1] end, "(n)->(n)"):into(a, { 0, 0 })
    end,
    function()
      t.launch(function() a[1] = 0 end)
    end,
    function()
      t.launch(function() poke(a) end)
    end,
    function() module:kernel "copy"[{ 1, 1 }](a, a) end,
    function() module:kernel "both"[{ 1, 1 }](Both { from = a, to = a }) end,
    function() lend.to_dlpack(a) end,
  } do
    t.refuses(write, "read-only")
  end
  local out = a + a:cumsum():astype "int32" + a:sorted():take { 2, 1 }
  t.same({ out:to_table(), a:sum(), cuda.dot(a, a), lend.check(a).flags }, { { 4, 6 }, 3, 5, READONLY })
  module:kernel "copy"[{ 1, 1 }](out, a)
  module:kernel "both"[{ 1, 1 }](Both { from = a, to = out:slice(2) })
  t.same({ out:to_table(), memory:to_table() }, { { 1, 2 }, { 1, 2 } })
end

tests["bad descriptions are refused, and still released"] = function()
  collectgarbage()
  lend.releases()
  for _, case in ipairs {
    { { is_null = 1 }, "the array is NULL" },
    { { shape = {} }, "1 to 8 axes, but ndim is 0" },
    { { shape = { 1 }, dtype = 15 }, "15 is not a cudalua_dtype" },
    { { shape = { 1 }, flags = 4 }, "the flags are 0 or CUDALUA_READONLY" },
    { { shape = { 1, -1 } }, "shape[1] is negative" },
    { { shape = { 1 << 40, 1 << 40 } }, "overflows" },
    { { shape = { 2 }, strides = { 1 << 61 } }, "the strides are too large" },
    { { shape = { 1 } }, "the data is NULL" },
    { { shape = { 1 }, data = 2 }, "int32 data must start at a multiple of 4 bytes" },
    { { shape = { 1 }, device = 99 }, "there is no device 99" },
    { { shape = { 1 }, device = -2 }, "there is no device -2" },
    t.on_gpu and { { shape = { 1 }, device = 0, data = 4096 }, "not memory that cuda:0 can reach" } or nil,
  } do
    t.refuses(function() lend.push(case[1]) end, "cudalua_push_array: ", case[2])
    t.equal(lend.releases(), 1)
  end
  t.refuses(function() lend.stream { device = -1 } end, "a CUDA stream belongs to a GPU")
  t.refuses(function() lend.check(1) end, "array expected, got number")
  t.refuses(function() lend.check(cuda.zeros(1, cuda.struct("S", { { "a", "int8" } }))) end, "an array of structs")
  local a = cuda.zeros(1)
  t.launch(function() a[2] = 0 end)
  t.refuses(function() lend.check(a) end, "out of range")
end

tests["a host's stream takes launches"] = function()
  if not t.on_gpu then
    return t.equal(t.run_faked('print(require("lend").stream { stream = 8 })', {}), "host's stream on cuda:0\n")
  end
  local a, legacy = cuda.zeros(1, "int32"), lend.stream { stream = 0 }
  local double = cuda.jit(function() a[1] = 2 * a[1] + 1 end)
  for i = 1, 20 do
    double[{ 1, 1, stream = i % 2 == 0 and legacy or nil }]()
  end
  legacy:free()
  t.equal(a[1], (1 << 20) - 1)
end

tests["DLPack tensors share memory, and keep it"] = function()
  local a = cuda.range(1, 6, 1, "int32"):reshape { 2, 3 }
  local tensor, fields = lend.to_dlpack(a:transpose())
  t.equal(
    fields,
    { data = a.ptr, place = t.on_gpu and 2 or 1, code = 0, bits = 32, shape = { 3, 2 }, strides = { 1, 3 } }
  )
  local back <close> = lend.push_dlpack(tensor)
  local owner = cuda.full(2, 7, "int32")
  local kept <close> = lend.push_dlpack((lend.to_dlpack(owner)))
  owner:free()
  cuda.zeros(2, "int32")
  t.same({ back.ptr, back[3]:to_table(), kept:to_table() }, { a.ptr, { 3, 6 }, { 7, 7 } })
  for _, name in ipairs(t.DTYPES) do
    assert(lend.push_dlpack((lend.to_dlpack(cuda.zeros(1, name)))).dtype == cuda[name])
  end
  local global = cuda.module("__device__ int g;"):global "g"
  t.refuses(function() lend.to_dlpack(global) end, "a module's global cannot outlive it")
end

tests["a tensor outlives its Lua state"] = function()
  for _, maker in ipairs { "zeros", "pinned" } do
    local first, second = lend.outlive(('return cuda.%s(3, "int32"):fill(5)'):format(maker))
    lend.delete(first)
    local a <close> = lend.push_dlpack(second)
    t.same(a, { 5, 5, 5 })
  end
end

tests["foreign tensors are read, or refused and deleted"] = function()
  local memory = cuda.to_device({ 1, 2, 3 }, "int32"):to_host()
  t.same(lend.push_dlpack { data = memory.ptr, offset = 4, shape = { 2 } }, { 2, 3 })
  t.same(lend.push_dlpack { data = memory.ptr }, { 1 })
  collectgarbage()
  lend.releases()
  for _, case in ipairs {
    { { bits = 24 }, "matches no dtype" },
    { { place = 4 }, "neither in host memory nor on a CUDA device" },
    { { shape = t.list(9, function() return 1 end) }, "more axes" },
    { { data = memory.ptr, shape = { 2 }, strides = { 0 } }, "repeats one element" },
  } do
    t.refuses(function() lend.push_dlpack(case[1]) end, case[2])
    t.equal(lend.releases(), 1)
  end
  t.refuses(function() lend.push_dlpack() end, "the tensor is NULL")
end

tests["versioned tensors carry the read-only flag"] = function()
  local a = cuda.range(1, 3, 1, "int32")
  local tensor, fields = lend.to_versioned(a)
  t.equal({ fields.major, fields.minor, fields.flags, fields.data }, { 1, 0, 0, a.ptr })
  local back <close> = lend.push_versioned(tensor)
  back[1] = 7
  t.same(a, { 7, 2, 3 })
  local fixed, _memory = lent({ 4, 5 }, { flags = READONLY })
  tensor, fields = lend.to_versioned(fixed)
  local kept <close> = lend.push_versioned(tensor)
  t.same({ fields.flags, kept:to_table() }, { 1, { 4, 5 } })
  t.refuses(function() kept:fill(0) end, "read-only")
  t.refuses(function() lend.to_dlpack(kept) end, "cannot be read-only", "cudalua_to_dlpack_versioned")
end

tests["a read-only view is exported as such, though its array can be written"] = function()
  local a = cuda.range(1, 2, 1, "int32")
  for _, view in ipairs { a:broadcast_to { 3, 2 }, a:slice(2, 2):broadcast_to { 2, 2 }, a.imag } do
    local tensor, fields = lend.to_versioned(view)
    local back <close> = lend.push_versioned(tensor)
    t.same({ fields.flags, back:to_table() }, { 1, view:to_table() })
    t.refuses(function() back:fill(0) end, "read-only")
    t.refuses(function() lend.to_dlpack(view) end, "cannot be read-only")
  end
end

tests["any 1.x tensor is read, and one of another major version is deleted unread"] = function()
  local memory = cuda.to_device({ 1, 2, 3 }, "int32"):to_host()
  local IS_COPIED = 2
  t.same(lend.push_versioned({ data = memory.ptr, shape = { 3 }, minor = 99, flags = IS_COPIED }):fill(4), { 4, 4, 4 })
  memory[1] = 9
  t.same(lend.push_versioned { data = memory.ptr, shape = { 3 }, strides = { 0 }, flags = READONLY }, { 9, 9, 9 })
  collectgarbage()
  lend.push_versioned({ data = memory.ptr, has_deleter = 0 }):free()
  lend.releases()
  for _, case in ipairs {
    { { major = 2, minor = 1, bits = 24 }, "version 2.1 of DLPack, and only 1.x can be read" },
    { { major = 0, minor = 8 }, "version 0.8" },
    { { bits = 24 }, "cudalua_push_dlpack_versioned: the tensor's type matches no dtype" },
    { { data = memory.ptr, shape = { 2 }, strides = { 0 } }, "repeats one element" },
    { { data = memory.ptr + 1 }, "must start at a multiple of 4 bytes" },
  } do
    t.refuses(function() lend.push_versioned(case[1]) end, case[2])
    t.equal(lend.releases(), 1)
  end
  t.refuses(function() lend.push_versioned() end, "the tensor is NULL")
end

return tests
