local t, cuda, watch = require "support", require "cudalua", require "watch"
local tests = {}

local SCALE = 'extern "C" __device__ float scale(float x, int n) { return x * n + threadIdx.x; }'
local CALLER = [[
extern "C" __device__ float scale(float x, int n);
__global__ void call(float *out) { out[threadIdx.x] = scale(1.5f, 2); }]]

local function architecture()
  local capability = cuda.device().compute_capability or { 8, 0 }
  return ("sm_%d%d"):format(capability[1], capability[2])
end

-- Each form in which SCALE can be linked.
local function forms()
  t.need_nvrtc()
  local all = { { source = SCALE }, { file = t.write("scale.cu", SCALE) } }
  for _, output in ipairs { "ptx", "cubin", "ltoir" } do
    local code = cuda.compile(SCALE, { arch = architecture(), output = output })
    table.move({ { [output] = code }, { file = t.write("scale." .. output, code) } }, 1, 2, #all + 1, all)
  end
  return all
end

tests["both kinds of kernel call a function in any form"] = function()
  for i, link in ipairs(forms()) do
    local out, scale =
      cuda.zeros(2, "float32"), cuda.declare_device("scale", "float32(float32, int32)", { link = link })
    if t.on_gpu or i <= 2 then
      cuda.kernel(CALLER, { link = link })[{ 1, 2 }](out)
      t.same(out, { 3, 4 })
      cuda.jit(function() out[cuda.grid(1)] = scale(2, 5) end)[{ 1, 2 }]()
      t.same(out, { 10, 11 })
    else
      t.refuses(function() cuda.kernel(CALLER, { link = link }) end, "needs a GPU: the cpu device cannot run it")
    end
    t.equal(cuda.compile(CALLER, { link = { link }, arch = architecture(), output = "cubin" }):sub(1, 4), "\127ELF")
  end
end

tests["pointers, complex values and several sources work"] = function()
  local Pair = cuda.struct("Pair", { { "a", "int32" }, { "b", "int32" } })
  local link = {
    { source = 'static __device__ int own() { return 1; } extern "C" __device__ int one() { return own(); }' },
    {
      source = [[
struct Pair { int a, b; };
static __device__ int own() { return 100; }
extern "C" __device__ int one();
extern "C" __device__ void total(Pair *pair, const short *values, long long n) {
  for (int i = 0; i < n; i++) pair->b += values[i] + one() + own();
}
extern "C" __device__ cudalua::complex<double> flip(cudalua::complex<double> z) { return {z.imag, z.real}; }]],
    },
  }
  local total = cuda.declare_device("total", "void(Pair*, const int16*, int64)", { link = link })
  local flip = cuda.declare_device("flip", "complex128(complex128)")
  local pairs, values = cuda.zeros(2, Pair), cuda.to_device({ { 1, 2 }, { 3, 4 } }, "int16")
  local sum = cuda.jit(function(rows) total(pairs[2], rows[2], 2) end)
  sum[{ 1, 1 }](values)
  t.equal(pairs[2].b, 3 + 4 + 2 * 101)
  t.same(cuda.vectorize(function(z) return flip(z) end, { link = link })(cuda.complex(1, 2)), cuda.complex(2, 1))
  sum[{ 1, 1 }](values:transpose())
  t.refuses(cuda.synchronize, "argument #2 to total is not contiguous")
  t.refuses(function() sum[{ 1, 1 }](cuda.zeros { 2, 2 }) end, "array of int16 expected")
  t.refuses(function()
    t.launch(function() total(pairs) end)
  end, "total takes 3 arguments, got 1")
  t.refuses(function()
    t.launch(function() total(pairs, values, 1.5) end)
  end, "#3 to total must be an integer")
  t.refuses(function() total() end, "'total' is a device function, so only a kernel can call it")
  t.equal(tostring(flip), "device function 'flip': complex128(complex128)")
end

tests["under Numba's convention a status is a fault"] = function()
  local link = {
    source = [[
extern "C" __device__ int halve(long long *result, long long n) { *result = n / 2; return n % 2 ? 7 : 0; }
extern "C" __device__ int mark(void *, double *at) { *at = 1; return 0; }]],
  }
  local halve = cuda.declare_device("halve", "int64(int64)", { link = link, abi = "numba" })
  local mark, out = cuda.declare_device("mark", "void(void*)", { link = link, abi = "numba" }), cuda.zeros(1)
  t.launch(function() mark(out) end)
  t.same({ out[1], cuda.to_device({ 8 }):map(function(n) return halve(n) end)[1] }, { 1, 4 })
  t.refuses(function()
    return cuda.to_device({ 3 }):map(function(n) return halve(n) end)[1]
  end, "halve failed with status 7")
end

tests["an edited link is new code"] = function()
  local value = cuda.declare_device("value", "int32()")
  local function call() return value() end
  for i = 1, 2 do
    t.write("parts/value.h", "#define VALUE " .. i)
    local file = t.write("parts/value.cu", '#include "value.h"\nextern "C" __device__ int value() { return VALUE; }')
    t.equal(cuda.vectorize(call, { link = { file = file } })(), i)
  end
end

tests["mistakes in links and declarations are named"] = function()
  t.is_cpu_only = true
  local function linking(link, ...)
    t.refuses(function() cuda.kernel(CALLER, { link = link }) end, ...)
  end
  linking("scale.cu", "option 'link' must be one of {source =}")
  linking({ { source = SCALE, ptx = "" } }, "option 'link' must be")
  linking({ sorce = SCALE }, "did you mean 'source'")
  linking({ cubin = "text" }, "cannot link the cubin: it is not CUBIN")
  linking({ file = t.path "missing.cu" }, "cannot link", "No such file")
  linking({ file = t.write("a.txt", "") }, "the name must end in .a, .cu")
  linking(
    { source = "__device__ float scale(float x, int n) { return x; }" },
    "'scale' is used, but nothing",
    'extern "C"'
  )
  linking({ { source = SCALE }, { source = SCALE .. " " } }, "link error")
  linking({ source = "oops;" }, "compile error")
  local function calling(text, options, ...)
    local scale = cuda.declare_device("scale", text, options)
    t.refuses(function()
      cuda.parallel_for(1, function() scale(1, 1) end)
    end, ...)
  end
  calling("float32(float32, int32)", nil, "'scale' is used, but nothing that is linked defines it")
  local link = { source = SCALE }
  calling("float64(float32, int32)", { link = link }, "its source defines float32(float32, int32)")
  calling("float32(float32, int32)", { link = link, abi = "numba" }, "it returns an int32 status")
  t.refuses(function() cuda.declare_device("f", "float(float)") end, "did you mean 'float32'")
  t.refuses(function() cuda.declare_device("a b", "void()") end, "C function's name expected")
  t.refuses(function() cuda.declare_device("f", "void(int32[:])") end, "malformed", "const float32*")
  t.refuses(function() cuda.declare_device("f", "void()", { abi = "python" }) end, "unknown abi")
  cuda.struct("One", { { "a", "int32" } })
  t.refuses(function() cuda.declare_device("f", "One()") end, "through a pointer only")
end

tests["cuda.compile links, or leaves that to another linker"] = function()
  t.need_nvrtc()
  local scale = cuda.declare_device("scale", "float32(float32, int32)", { link = { source = SCALE } })
  local function fill(a) a[1] = scale(a[2], 3) end
  t.equal(cuda.compile(fill, { signature = "void(float32[:])" }):find "%sscale,", nil)
  t.contains(cuda.compile(function(x) return scale(x, 3) end, { signature = "float32(float32)" }), ".extern", "scale,")
  t.refuses(function() cuda.compile(SCALE, { link = { source = "" } }) end, "the option 'link' needs a kernel")
end

tests["flags that shape the code survive a link"] = function()
  t.need_nvrtc()
  local source = "__device__ float g(float); __global__ void k(float *a) { a[0] = g(a[1] * a[2] + a[3]) / a[4]; }"
  local function ptx(...)
    local link = { source = "__device__ float g(float x) { return x; }" }
    return (cuda.compile(source, { arch = "sm_90", link = link, flags = { ... } }))
  end
  t.contains(ptx(), "fma.rn.f32", "div.rn.f32")
  t.contains(ptx("-fmad=false", "--ftz=true", "--prec-div=false"), "mul.rn.ftz.f32", "div.full.ftz.f32")
  t.contains(ptx "--gpu-architecture=sm_90a", ".target sm_90a")
end

local function need_nvcc()
  local nvcc = t.need_toolkit() .. "/../../../bin/nvcc"
  if select(2, t.shell "command -v nvcc") == 0 then nvcc = "nvcc" end
  if select(2, t.shell("unset LD_PRELOAD && " .. nvcc .. " --version")) ~= 0 then t.skip "there is no nvcc" end
  return nvcc
end

tests["an object file may hold only LTO-IR"] = function()
  local number = architecture():sub(4)
  local build = "cd %s && unset LD_PRELOAD && %s -dc -gencode arch=compute_%s,code=lto_%s %s -o lto.o"
  build = build:format(t.quote(t.path ""), need_nvcc(), number, number, t.quote(t.write("lto.cu", SCALE)))
  t.equal({ t.shell(build) }, { "", 0 })
  local link, out = { file = t.path "lto.o" }, cuda.zeros(2, "float32")
  t.equal(cuda.compile(CALLER, { link = link, arch = architecture(), output = "cubin" }):sub(1, 4), "\127ELF")
  if not t.on_gpu then return end
  cuda.kernel(CALLER, { link = link })[{ 1, 2 }](out)
  t.same(out, { 3, 4 })
end

tests["a plain CUDA program links a Lua function and calls it"] = function()
  local nvcc = need_nvcc()
  local function steps(n)
    local count = 0
    while n ~= 1 do
      n, count = n % 2 == 0 and n // 2 or 3 * n + 1, count + 1
    end
    return count
  end
  t.write("steps.ptx", (cuda.compile(steps, { signature = "int32(int64)", name = "steps", arch = architecture() })))
  t.write(
    "main.cu",
    [[#include <stdio.h>
extern "C" __device__ int steps(long long);
__global__ void show() { printf("%d\n", steps(27)); }
int main() { show<<<1, 1>>>(); return cudaDeviceSynchronize(); }]]
  )
  local build = "cd %s && unset LD_PRELOAD && %s -arch=%s -dc steps.ptx main.cu && %s -arch=%s steps.o main.o -o main"
  local output, status = t.shell(build:format(t.quote(t.path ""), nvcc, architecture(), nvcc, architecture()))
  t.equal(status, 0, output)
  if t.on_gpu then t.equal(t.shell(watch.prefix .. t.quote(t.path "main")), steps(27) .. "\n") end
end

return tests
