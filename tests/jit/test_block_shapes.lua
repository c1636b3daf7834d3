-- Kernels that are compiled for the shape of their blocks.

local t, cuda = require "support", require "cudalua"
local compiles = t.private("cudalua.kernels.specialisations").compiles
local tests = {}

local function reverse(a)
  local tile, i = cuda.shared_array(96, "int64"), cuda.threadIdx.x
  tile[i] = a[i]
  cuda.syncthreads()
  a[i] = tile[cuda.blockDim.x + 1 - i]
end

tests["a block that fits its shared array needs no check, and a larger one faults"] = function()
  local kernel = cuda.jit(function(out)
    local tile, x, y = cuda.shared_array({ 6, 10 }, "int64"), cuda.threadIdx.x, cuda.threadIdx.y
    tile[y][x] = 100 * y + x
    out[1][1] = tile[y][x] * 0 + 1
  end, t.AS_GENERATED)
  local out = cuda.zeros({ 1, 1 }, "int64")
  for _ = 1, 2 do
    kernel[{ 1, { 10, 6 } }](out)
    t.equal({ out[1][1], kernel:inspect(out).source:find "'tile'" }, { 1 })
    kernel[{ 1, { 11, 6 } }](out)
    t.refuses(cuda.synchronize, "index 11 is out of range for axis 2 of 'tile'")
    kernel[{ 1, { 10, 7 } }](out)
    t.refuses(cuda.synchronize, "index 7 is out of range for axis 1 of 'tile'")
  end
  kernel:forall(4000)(out)
  t.refuses(cuda.synchronize, "is out of range for axis 2 of 'tile'")
end

tests["lengths that follow the data share a few kernels"] = function()
  local kernel, before = cuda.jit(reverse), compiles()
  for length = 17, 96 do
    local a = cuda.to_device(t.list(length, function(i) return i end))
    kernel[{ 1, length }](a)
    t.same(a, t.list(length, function(i) return length + 1 - i end))
  end
  t.equal(compiles() - before, 3)
  kernel[{ 1, 97 }](cuda.zeros(97, "int64"))
  t.refuses(cuda.synchronize, "index 97 is out of range for axis 1 of 'tile'")
end

tests["a kernel that gains nothing is compiled once"] = function()
  local function number(a)
    local i = (cuda.blockIdx.x - 1) * cuda.blockDim.x + cuda.threadIdx.x
    if i <= #a then a[i] = i end
  end
  local kernel, a, before = cuda.jit(number), cuda.zeros(600, "int64"), compiles()
  for _, block in ipairs { 1, 7, 64, 600 } do
    kernel[{ 600 // block + 1, block }](a)
  end
  t.equal(compiles() - before, 1)
  t.same(a, t.list(600, function(i) return i end))
  t.equal(kernel:inspect(a).source:match "long long v%d+;", nil)
end

tests["a loop over a captured list and a local array leaves neither in a GPU's memory"] = function()
  t.need_nvrtc()
  local shifts = t.list(48, function(i) return i * 7 % 31 + 1 end)
  local function digest(out, words)
    local held, hash = cuda.local_array(16, "uint32"), 0
    for i = 1, 16 do
      held[i] = words[i]
    end
    for i = 1, #shifts do
      local sum = (hash + held[5 * i % 16 + 1]) & 0xffffffff
      hash = (sum << shifts[i] | sum >> (32 - shifts[i])) & 0xffffffff
    end
    out[1] = hash
  end
  local ptx = cuda.compile(digest, { signature = "void(uint32[:], uint32[:])", arch = "sm_80" })
  t.equal({ ptx:find "ld%.local", (ptx:find "items") }, {})
end

return tests
