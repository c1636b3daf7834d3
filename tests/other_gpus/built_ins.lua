-- Calls the whole-array operations as a user would, under the fake driver, so that their kernels are compiled for its
-- GPU. Nothing runs, so the results mean nothing.

local cuda = require "cudalua"
local core = debug.getregistry()["cudalua.require"] "cudalua.core"

local build, compiled, names = core.build, 0, ""
function core.build(kind, request)
  compiled, names = compiled + 1, names .. table.concat(request.kernels, " ")
  return build(kind, request)
end

-- A filter that counts nothing would skip its last kernel.
local slot = core.slot
function core.slot(device, dtype)
  local made = slot(device, dtype)
  if dtype == cuda.int64 then made[1] = 1 end
  return made
end

local function use_any(a, matrix)
  a:assign(a + a)
  matrix:transpose():copy()
  a:slice(1, -1, 2):copy()
  a:sum()
  matrix:sum(1)
  a:cumsum()
  cuda.matmul(matrix, matrix)
  cuda.matmul(matrix, matrix[1])
  cuda.dot(a, a)
end

local function use_real(a, matrix)
  a:argmax()
  a:argsort()
  matrix:sorted()
  cuda.histogram(a, 16, 0, 1)
end

local function arrays(dtype) return cuda.zeros(100000, dtype), cuda.zeros({ 64, 64 }, dtype) end

for _, dtype in ipairs { "uint8", "int64", "float16", "float32", "float64" } do
  use_any(arrays(dtype))
  use_real(arrays(dtype))
end
use_any(arrays "complex64")

local a, matrix = arrays "float32"
local indices = cuda.ones(1000, "int32")
matrix:cumsum(1)
matrix:cumsum(2)
cuda.zeros({ 2, 4096 }, "float64"):sorted()
cuda.zeros(1 << 21, "float32"):sorted()
cuda.zeros(1 << 21, "float64"):argsort()
for _, rows in ipairs { cuda.zeros({ 1024, 1024 }, "float32"), cuda.zeros({ 128, 8192 }, "float64") } do
  rows:assign(rows - rows:min { 2, keepdims = true })
end
a:filter(a:gt(0))
matrix:filter(matrix[1]:gt(0))
a:take(indices)
matrix:take(indices)
cuda.zeros({ 2, 0 }):take(indices)
matrix:take(indices, 2)
matrix[indices] = matrix:take(indices)
cuda.zeros({ 2, 0 }):take(indices, 2)
cuda.atomic.add(a, indices, 1)
a:astype "bfloat16"
cuda.where(a:gt(0), cuda.math.exp(a), a ^ 2)
cuda.bincount(indices, 1, 100)
cuda.bincount(indices, 1, 1000000)
cuda.histogram(a, 100000, 0, 1)
cuda.histogram(a, 16, 0, 1, a)
cuda.searchsorted(a, a)
a:cumprod()
cuda.zeros(100, "complex128"):cumprod()
a:argmax { 1, skip_nan = true }
cuda.random.uniform(10)
cuda.random.normal(10, "float32")
cuda.random.integers(1, 6, 10)

-- These go around calls of libraries that are hidden here, so they are only compiled.
local builtin = debug.getregistry()["cudalua.require"] "cudalua.toolchain.builtin"
for name, dtype in pairs { report_codes = cuda.int32, screen = cuda.float64, list_addresses = cuda.uint8 } do
  builtin.entry("linalg.cu", name .. "<%s>", { dtype }, cuda.device())
end
builtin.entry("fft.cu", "symmetrise<%s>", { cuda.complex64 }, cuda.device())

local sources <close> = assert(io.popen(("cat '%s'/../../kernels/*.cu"):format(arg[0]:match "^(.*)/")))
for name in sources:read("a"):gsub("__launch_bounds__%b()", ""):gmatch "__global__[^(]-([%w_]+)%(" do
  assert(names:find("cudalua::" .. name .. "<", 1, true), "no call here compiles the kernel " .. name)
end
print(("ok: %d built-in kernels for sm_%s"):format(compiled, os.getenv "FAKE_ARCH"))
