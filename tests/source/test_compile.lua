local t, cuda = require "support", require "cudalua"
local tests = {}

local function result(kernel)
  local out = cuda.zeros(1)
  kernel[{ 1, 1 }](out)
  return out[1]
end

tests["the one kernel is found however it is written"] = function()
  for _, source in ipairs {
    'extern "C" __global__ void k(double *p) { *p = 1; }',
    "namespace a { namespace b::c { static __global__ void __launch_bounds__(64) k(double *p) { *p = 1; } } }",
    "namespace { void __global__ k(double p[]); void __global__ k(double p[]) { *p = 1; } }",
    "#define KERNEL(name) __global__ void name(double *p)\nnamespace n { KERNEL(made) { *p = 1; } }",
    "#if 0\n__global__ void old(int *p) {}\n#endif\n"
      .. '/* __global__ void c() */ __global__ void k(double *p) { *p = sizeof "__global__ void s(" > 0; }',
    "template <int N> __global__ void k(double *p) { *p = N; }\r\ntemplate __global__ void k<1>(double *);",
    "__global__ void k(double *p) { auto one = [=](int n) { return n; }; *p = one(1); }",
  } do
    t.same(result(cuda.kernel(source)), 1, nil, source)
  end
end

tests["a source with no kernel, or several, is refused"] = function()
  local two =
    "__global__ void one(double *p) { *p = 1; } __global__ void two(double *p) { *p = 2; } __device__ void helper() {}"
  t.equal(result(cuda.kernel(two, { name = "two" })), 2)
  t.refuses(function() cuda.kernel(two) end, "2 kernels: one, two", "'name'", "cuda.module")
  t.refuses(function() cuda.kernel(two, { name = "tow" }) end, "no kernel named 'tow'", "did you mean 'two'")
  t.is_cpu_only = true
  t.refuses(function() cuda.kernel(two, { name = "helper" }) end, "no kernel named 'helper'")
  t.is_cpu_only = false
  t.refuses(function() cuda.kernel(two, { name = "one); int x = (1" }) end, "no kernel named")
  t.refuses(
    function() cuda.kernel("__global__ void k(int *) {} __global__ void k(float *) {}", { name = "k" }) end,
    "several kernels named 'k'"
  )
  t.refuses(
    function() cuda.kernel "template <class T> __global__ void scale(T *p) {}" end,
    "is a template",
    "scale<float>"
  )
  t.refuses(function() cuda.kernel "__device__ int f() { return 1; }" end, "no __global__ function")
  t.refuses(function() cuda.kernel "saxpy.cu" end, "contents, not its name")
  t.refuses(function() cuda.kernel(print) end, "cuda.jit")
  t.refuses(function() cuda.kernel() end, "bad argument #1 to 'kernel'")
end

tests["a compile error quotes its line, and points into the Lua file"] = function()
  local line = t.line()
  local source = [[
__global__ void k(cudalua::array<int, 2> p) {
  p(0, 0) = missing_name;
}]]
  t.refuses(
    function() cuda.kernel(source) end,
    ("test_compile.lua:%d: compile error"):format(line + 3),
    "\n    p(0, 0) = missing_name;"
  )
  t.refuses(function() cuda.kernel(source, { lineinfo = true }) end, (":%d: compile error"):format(line + 3))
  t.refuses(
    function() cuda.kernel((source:gsub("0, 0%) = missing_name", "0) = 1"))) end,
    "line 2 of the source",
    "one index for each axis",
    "p(0) = 1;"
  )
  t.refuses(
    function() cuda.kernel('#include "bad.h"\n', { headers = { ["bad.h"] = "\nint x = oops;" } }) end,
    "bad.h:2: compile error",
    "int x = oops;"
  )
  t.refuses(function() cuda.kernel '#include "absent.h"\n' end, "header 'absent.h' was not found")
end

tests["defines, headers, include_dirs and flags"] = function()
  t.write("include/outer.h", '\239\187\191#pragma once\r\n#include "sub/inner.h"\r\nconst int outer = inner + 10;')
  t.write("include/sub/inner.h", '#pragma once\n#include "../outer.h"\nconst int inner = 100;')
  t.same(
    result(cuda.kernel(
      [[
#include <outer.h>
#include "lib/given.h"
__global__ void k(double *p) { *p = outer + given + WHOLE + 1-PART + ON + (TYPE)2.5 + FLAG; }]],
      {
        defines = { WHOLE = 1000, PART = -0.25, ON = true, TYPE = "unsigned int" },
        include_dirs = { t.path "include" },
        headers = { ["lib/given.h"] = '#include "near.h"', ["lib/near.h"] = "const int given = 10000;" },
        flags = { "-DFLAG=100000", "--extra-device-vectorization" },
        fastmath = true,
        max_registers = 32,
      }
    )),
    111114.25
  )
end

tests["an edited header is compiled again"] = function()
  for _, source in ipairs { '#include "value.h"', '#define NAME "value.h"\n#include NAME' } do
    for value = 1, 2 do
      t.write("edited/value.h", "#include <stdint.h>\nconst int32_t value = " .. value .. ";")
      t.equal(
        result(
          cuda.kernel(
            source .. "\n__global__ void k(double *p) { *p = value; }",
            { include_dirs = { t.path "edited" } }
          )
        ),
        value
      )
    end
  end
end

tests["options are checked"] = function()
  local function refused(options, ...)
    t.refuses(function() cuda.kernel("__global__ void k() {}", options) end, ...)
  end
  refused({ fast_math = true }, "unknown option 'fast_math'", "did you mean 'fastmath'", "max_threads")
  refused("fast", "options are a table")
  refused({ target = "cdua" }, "unknown target 'cdua'", "did you mean 'cuda'")
  refused({ fma = 0 }, "option 'fma' must be a boolean, got 0")
  refused({ max_threads = 2000 }, "an integer from 1 to 1024")
  refused({ defines = { X = "1\n#error" } }, "option 'defines'")
  refused({ defines = { X = "1 /* open" } }, "would swallow the source")
  refused({ defines = { ["X Y"] = 1 } }, "got 'X Y'")
  refused({ headers = { ["../x.h"] = "" } }, "relative file names")
  refused({ include_dirs = "here" }, "a list of folders")
  refused({ flags = { "--no-such-flag" } }, "--no-such-flag")
end

tests["max_threads limits the block, and fma = false matches Lua"] = function()
  local kernel = cuda.kernel(
    "__global__ void k(double *p, double a, double b) { *p = a * a + b; }",
    { max_threads = 64, fma = false }
  )
  local out, a = cuda.zeros(1), 1 + 2 ^ -30
  kernel:forall(1000)(out, a, -1)
  t.equal(out[1], a * a - 1)
  t.refuses(function() kernel[{ 1, 65 }](out, 1, 1) end, "the limit is 64", "max_threads")
end

tests["the cpu device refuses by name what only a GPU can do"] = function()
  local ptx = '__global__ void k(double *p) { int one; asm("mov.u32 %0, 1;" : "=r"(one)); *p = one; }'
  t.refuses(function() cuda.kernel(ptx, { target = "cpu" }) end, "inline PTX needs a GPU")
  t.is_cpu_only = true
  t.refuses(function() cuda.kernel "struct Big { char c[40000]; }; __global__ void k(Big b) {}" end, "40000 bytes")
  if not t.on_gpu then return end
  t.equal(result(cuda.kernel(ptx)), 1)
end

tests["a module's globals exist once"] = function()
  local source = [[
namespace n { __constant__ float2 weights[2][3]; }
__device__ int counter = 5;
__device__ const int fixed = 1;
struct S { int a; }; __device__ S record;
#define KERNEL(name) __global__ void name()
KERNEL(hidden) { counter += 10; }
__global__ void plain() { counter += n::weights[1][2].y + fixed; }
template <int N> __global__ void add() { counter += N; }]]
  local module, other = cuda.module(source), cuda.module(source, { name = "other" })
  local counter, weights = module:global "counter", module:global "n::weights"
  t.equal({ counter.shape, weights.shape, weights.dtype.name }, { { 1 }, { 2, 3, 2 }, "float32" })
  weights[2][3][2] = 100
  local plain = module:kernel "plain"
  plain[{ 1, 1 }]()
  module:kernel "hidden"[{ 1, 1 }]()
  t.equal({ counter[1], other:global "counter"[1] }, { 116, 5 })
  t.equal(tostring(other), "module 'other' with kernels {hidden, plain}")
  t.refuses(function() module:kernel "add<1>" end, "globals of its own", "template __global__ void add<1>(")
  t.refuses(function() module:kernel "add" end, "'add' is a template")
  t.refuses(function() module:global "absent" end, "no __device__ or __constant__ variable named 'absent'")
  t.refuses(function() module:global "record" end, "no dtype matches")
  t.refuses(function() module:global "fixed" end, "is const")
  t.refuses(function() module:global(1) end, "bad argument #1 to 'global'")
  t.refuses(function() module.kernel "plain" end, "module expected", "colon")
  module:free()
  t.refuses(function() plain[{ 1, 1 }]() end, "freed")
  t.refuses(function() return counter[1] end, "freed")
  t.refuses(function() module:kernel "plain" end, "a module that was freed")
end

tests["a template kernel may be instantiated with a struct"] = function()
  local source = "struct Seven { int n = 7; }; template <class T> __global__ void put(double *p) { *p = T().n; }"
  t.equal(result(cuda.kernel(source, { name = "put<Seven>" })), 7)
end

tests["a module with no globals makes template instances on demand"] = function()
  local module = cuda.module "template <int N> __global__ void put(double *p) { *p = N; }"
  t.equal({ result(module:kernel "put<2>"), result(module:kernel "put<3>") }, { 2, 3 })
end

tests["compile gives PTX, CUBIN and LTO-IR with no GPU"] = function()
  t.need_nvrtc()
  local source = 'extern "C" __device__ int answer() { int unused; return 42; }'
  local ptx, log = cuda.compile(source, { arch = "sm_89" })
  t.contains(ptx, ".target sm_89", "answer")
  t.contains(log, "unused")
  t.contains(
    cuda.compile(
      "template <class T> __global__ void k(T *p) {}",
      { name = "k<int>", arch = "sm_90a", max_threads = 96 }
    ),
    ".target sm_90a",
    ".entry _Z1kIiE",
    ".maxntid 96"
  )
  t.equal(cuda.compile("__global__ void k() {}", { output = "cubin" }):sub(1, 4), "\127ELF")
  assert(#cuda.compile(source, { output = "ltoir" }) > 100)
  t.refuses(function() cuda.compile(source, { arch = "sm_11" }) end, "does not support sm_11", "sm_89")
  t.refuses(function() cuda.compile(source, { arch = "hopper" }) end, "must be like")
  t.refuses(function() cuda.compile(source, { target = "cpu" }) end, "cannot be 'cpu'")
  t.refuses(function() cuda.compile "int x = oops;" end, "compile error", "oops")
  t.refuses(function() cuda.compile(1) end, "bad argument #1 to 'compile'")
end

tests["compile takes a flag that it would add itself, and pow with an int"] = function()
  t.need_nvrtc()
  local source = "__global__ void k(double *a, float x) { a[0] = pow(x, 3) + pow(a[1], 3) + pow(x, x); }"
  for _, flag in ipairs { "-rdc=true", "--relocatable-device-code=true", "-dc", "--device-c" } do
    t.contains(cuda.compile(source, { flags = { flag } }), ".entry")
  end
  local helper = "__device__ int helper() { return 1; }"
  t.contains(cuda.compile(helper), ".func")
  t.equal(cuda.compile(helper, { flags = { "--relocatable-device-code=false" } }):find "%.func", nil)
  t.equal(cuda.compile(source, { output = "cubin" }):sub(1, 4), "\127ELF")
end

tests["the source's macros and names do not clash with cudalua's"] = function()
  local defines = { cpu = 0, describe = 0, signature = 0, parameters = 0, contents = 0, run = 0, call = 0 }
  local source = "__device__ int g; __global__ void k(double *p) { int linux = 1, unix = run; *p = linux + unix; }"
  local module = cuda.module(source, { defines = defines })
  t.equal({ result(module:kernel "k"), module:global("g")[1] }, { 1, 0 })
end

tests["a source or a header may start with a byte order mark"] = function()
  local source, headers = '\u{FEFF}#include "one.h"\n__global__ void k(double *p) { *p = ONE; }', {}
  headers["one.h"] = "\u{FEFF}#define ONE 1"
  t.equal(result(cuda.kernel(source, { headers = headers })), 1)
end

tests["pasted code finds the names that it had under nvcc"] = function()
  local kernel = cuda.kernel [[
#include <cmath>
#include <cuda_runtime.h>
#include <inttypes.h>
typedef unsigned int uint;
__global__ void k(double *p) {
  ushort small = UINT8_C(1);
  for (ulong step : {1, 2}) *p += std::move(step) * std::forward<ushort>(small);
  *p += std::sqrtf(16) + sizeof PRIu64;
}]]
  t.equal(result(kernel), 11)
end

tests["common mistakes in a source are named"] = function()
  local line = t.line()
  local unclosed = [[
__global__ void k(int *p) {
  if (p) { *p = 1;
}
]]
  t.refuses(function() cuda.kernel(unclosed) end, (":%d: compile error"):format(line + 4), "a '}' or a ';' is missing")
  t.refuses(function() cuda.module "struct A {}" end, "the source ends too soon")
  -- An old NVRTC accepts a launch in a function that nothing calls.
  if not (t.on_gpu and cuda.doctor():find "NVRTC +12%.[0-3] ") then
    local with_host_code = "__global__ void k() {}\nvoid f() { k<<<1, 1>>>(); }"
    t.refuses(function() cuda.kernel(with_host_code) end, "leave the host code out")
  end
  t.refuses(function() cuda.kernel "__global__ void k(int *) {} __global__ void k(float *) {}" end, "several kernels")
  local instances = "template <class T> __global__ void k(T *) {} template __global__ void k(int *);"
  t.refuses(function() cuda.kernel(instances) end, "'k' is a template", "k<float>")
  if t.on_gpu then return end
  t.is_cpu_only = true
  t.refuses(function() cuda.kernel "__global__ int k() { return 1; }" end, "'k' cannot be launched", "returns void")
  t.refuses(function() cuda.kernel "__global__ void k(int &n) {}" end, "'k' cannot be launched", "a reference")
  t.refuses(function() cuda.kernel "int f(); __global__ void k(int *p) { *p = f(); }" end, "'f()' is declared and used")
  t.refuses(function() cuda.module("__shared__ int s;"):global "s" end, "no __device__ or __constant__ variable")
end

tests["compile names an unclosed brace and a missing kernel"] = function()
  t.refuses(function() cuda.compile("", { name = "a b" }) end, "the source has no kernel named 'a b'")
  t.need_nvrtc()
  t.refuses(function() cuda.compile("__global__ void k() {}", { name = "other" }) end, "no kernel named 'other'")
  t.refuses(function() cuda.compile "__global__ void k() {" end, "the source ends too soon", "\n    __global__ void k")
end

tests["a kernel is found wherever its specifiers stand"] = function()
  local out = cuda.zeros(1, "int32")
  for i, head in ipairs {
    "__global__ static void",
    "__global__ inline void",
    "static inline __global__ void",
    "__global__ static inline void __launch_bounds__(32)",
    "void __global__ static",
    'extern "C" __global__ __noinline__ void',
  } do
    cuda.kernel(("%s set(int *out) { *out = %d; }"):format(head, i))[{ 1, 1 }](out)
    t.equal(out[1], i)
  end
end

return tests
