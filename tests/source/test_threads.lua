local t, cuda = require "support", require "cudalua"
local tests = {}

tests["shared memory and barriers reverse each block"] = function()
  local a = cuda.range(1, 4096, 1, "int32")
  cuda
    .kernel [[
__global__ void reverse(int *a) {
  __shared__ int tile[1024];
  a += blockIdx.x * 1024;
  tile[threadIdx.x] = a[threadIdx.x];
  __syncthreads();
  a[threadIdx.x] = tile[1023 - threadIdx.x];
}]]
    [{ 4, 1024 }](a)
  t.same(a, t.list(4096, function(i) return (i - 1 ~ 1023) + 1 end))
end

tests["49152 dynamic bytes work beside static shared memory"] = function()
  local out = cuda.zeros(2, "int32")
  cuda
    .kernel(
      [[
extern __shared__ __align__(16) unsigned char bytes[];
template <class T> __global__ void k(T *out) {
  extern __shared__ T words[];
  static __shared__ volatile T first, second[2];
  if (threadIdx.x == 1) words[12287] = 7, first = 5, second[1] = 1;
  __syncthreads();
  out[0] = bytes[49148], out[1] = first + second[1];
}]],
      { name = "k<int>" }
    )
    [{ 1, 2, shared = 49152 }](out)
  t.same(out, { 7, 6 })
  t.refuses(
    function()
      cuda.kernel "__global__ void k(int *p) { __shared__ int s[20000]; s[*p] = 1; __syncthreads(); *p = s[1]; }"
    end,
    "too much shared data"
  )
end

tests["threads that have returned hold no barrier up"] = function()
  local out = cuda.zeros(3, "int32")
  cuda
    .kernel [[
__global__ void k(int *out) {
  if (threadIdx.x >= 96) return;
  int count = __syncthreads_count(threadIdx.x % 3 == 0), all = __syncthreads_and(threadIdx.x < 96);
  int any = __syncthreads_or(threadIdx.x == 100);
  out[0] = count, out[1] = all != 0, out[2] = any != 0;
}]]
    [{ 1, 256 }](out)
  t.same(out, { 32, 1, 0 })
end

tests["warp operations"] = function()
  local out = cuda.zeros({ 40, 9 }, "int64")
  cuda
    .kernel [[
__global__ void k(cudalua::array<long long, 2> out) {
  int id = threadIdx.y * blockDim.x + threadIdx.x, lane = id % 32;
  unsigned all = id < 32 ? ~0u : 0xff;
  out(id, 0) = __shfl_sync(all, id, 3);
  out(id, 1) = __shfl_up_sync(all, id * 1.0, 2);
  out(id, 2) = __shfl_down_sync(all, (long long)id << 32, 1, 4) >> 32;
  out(id, 3) = __shfl_xor_sync(all, id, 5);
  out(id, 4) = __ballot_sync(all, lane % 2);
  out(id, 5) = __all_sync(all, lane < 8) + 2 * __any_sync(all, lane == 9);
  out(id, 6) = __match_any_sync(all, lane / 4);
  __syncwarp(all);
  if (lane < 4) out(id, 7) = __shfl_sync(0xf, id, 1), out(id, 8) = __activemask() & 1 << lane;
}]]
    [{ 1, { 8, 5 } }](out)
  t.same(
    out,
    t.list(40, function(i)
      local id, lane = i - 1, (i - 1) % 32
      local is_full = id < 32
      return {
        id - lane + 3,
        lane < 2 and id or id - 2,
        lane % 4 == 3 and id or id + 1,
        id ~ 5,
        is_full and 0xaaaaaaaa or 0xaa,
        is_full and 2 or 1,
        15 << lane // 4 * 4,
        lane < 4 and id - lane + 1 or 0,
        lane < 4 and 1 << lane or 0,
      }
    end)
  )
end

tests["atomics count exactly under contention"] = function()
  local wide, narrow, real = cuda.zeros(1, "uint64"), cuda.zeros(5, "int32"), cuda.zeros(1)
  cuda
    .kernel [[
__global__ void k(unsigned long long *wide, int *narrow, double *real) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  atomicAdd(wide, 1), atomicAdd(real, 0.5);
  atomicMax(narrow, i), atomicMin(narrow + 1, -i), atomicOr(narrow + 2, 1 << i % 8), atomicSub(narrow + 3, 2);
  atomicInc((unsigned *)narrow + 4, 999);
}]]
    [{ 64, 1024 }](wide, narrow, real)
  t.same({ wide[1], real[1], narrow:to_table() }, { 65536, 32768, { 65535, -65535, 255, -131072, 536 } })
end

tests["a thread may poll for a later thread of its block"] = function()
  local flags = cuda.zeros(2, "int32")
  cuda
    .kernel [[
__global__ void k(int *flags) {
  if (threadIdx.x == 63) atomicExch(flags, 5);
  if (threadIdx.x == 0) { while (atomicAdd(flags, 0) == 0) {} flags[1] = 1; }
}]]
    [{ 1, 64 }](flags)
  t.same(flags, { 5, 1 })
end

tests["math functions and intrinsics agree with closed forms"] = function()
  local out = cuda.zeros(16)
  cuda
    .kernel [[
#include <cmath>
#include <float.h>
#include <limits.h>
#include <stdio.h>
#include <cuda_runtime.h>
struct Pair { char a; double b; };
__global__ void k(double *out, float half) {
  double all[] = {sinf(M_PI * half), std::sqrt(half * 8), rsqrt(half / 2.0), pow(half, 3), erfinv(erf(half)),
    cospi(2 * half), fminf(NAN, half), (double)max(3, 7), (double)__popc(0xf0f), (double)__clz(1),
    (double)__float2int_rn(half * 5), (double)__brev(1u), FLT_EPSILON, (double)INT_MAX, (double)offsetof(Pair, b),
    (double)isinf(INFINITY * half)};
  for (int i = 0; i < 16; i++) out[i] = all[i];
}]]
    [{ 1, 1 }](out, 0.5)
  t.same(out, { 1, 2, 2, 0.125, 0.5, -1, 0.5, 7, 8, 31, 2, 2 ^ 31, 2 ^ -23, 2 ^ 31 - 1, 8, 1 }, 1e-6)
end

tests["none of 102,400 printed lines is lost"] = function()
  local output = t.run [[cuda.jit(function() print("line", cuda.grid(1)) end)[{ 400, 256 }]()]]
  local count, total = 0, 0
  for number in output:gmatch "line\t(%d+)\n" do
    count, total = count + 1, total + tonumber(number)
  end
  t.equal({ count, total }, { 102400, 102400 * 102401 // 2 })
end

tests["printf is flushed, even at exit"] = function()
  t.equal(t.run [[cuda.kernel('__global__ void k() { printf("%d %s\\n", 7, "up"); }')[{1, 1}]()]], "7 up\n")
end

tests["an illegal access is one error, and finalizers are silent"] = function()
  local output, status = t.run(
    [[local a = cuda.zeros(4)
    cuda.kernel("__global__ void wild(int *p) { *p = 1; }")[{1, 1}](cuda.null)
    print(pcall(cuda.synchronize))
    print(pcall(a.to_table, a))]],
    { TEST_WRAPPER = false }
  )
  t.equal({ status, select(2, output:gsub("illegal memory access", "")) }, { 0, 1 })
  t.contains(output, "script.lua:3: ", "'wild'", t.on_gpu and "was lost when an earlier kernel failed" or "true\t{0.0")
  assert(not output:find "cudalua:")
end

tests["a failed assert is reported, even if nothing waits for it"] = function()
  local output = t.run(
    [[cuda.kernel("#include <assert.h>\n__global__ void k(int n) { assert(n % 2 == 0); }")[{1, 1}](1)]],
    { TEST_WRAPPER = false }
  )
  t.contains(output, "n % 2 == 0", "cudalua: ")
end

tests["the cpu device reports what would hang or crash"] = function()
  local _ <close> = cuda.use "cpu"
  local function fault(source, ...)
    t.refuses(function()
      cuda.kernel(source)[{ 3, 32 }](cuda.zeros(1, "int32"))
      cuda.synchronize()
    end, ...)
  end
  fault(
    "__global__ void k(int *p) { if (threadIdx.x) __syncthreads(); else __syncwarp(); }",
    "deadlock",
    "in kernel 'k', block ("
  )
  fault("__global__ void k(int *p) { if (threadIdx.x == 4) __trap(); __syncthreads(); }", "__trap", "thread (5, 1, 1)")
  if t.shell "uname -m" == "x86_64\n" then fault("__global__ void k(int *p) { *p = 7 / *p; }", "divided by zero") end
  fault(
    "__device__ int f(volatile int *p) { volatile int a[99]; a[0] = *p; return *p ? 0 : f(p) + a[0]; }\n"
      .. "__global__ void k(int *p) { *p = f(p); }",
    "illegal memory access"
  )
end

tests["a crash outside a kernel still ends the process"] = function()
  local output, status = t.run(
    [[cuda.kernel("__global__ void k() {}")[{1, 1}](); cuda.synchronize()
    require("system").crash(); print "survived"]],
    { CUDALUA_DEVICE = "cpu" }
  )
  assert(status ~= 0 and not output:find "survived")
end

tests["an extern __shared__ array is the dynamic shared memory unless it has a size"] = function()
  local out = cuda.zeros(6, "int32")
  cuda
    .kernel [[
template <class A, class B> struct Pair { A first; B second; };
__global__ void k(int *out) {
  extern __shared__ int open[], sized[1], rows[][1 << 1];
  extern __shared__ Pair<int, int> pairs[];
  extern __shared__ __align__(16) int aligned[];
  __shared__ alignas(64) int own[2];
  for (int i = 0; i < 4; i++) open[i] = i + 1;
  own[0] = 9, sized[0] = 7;
  __syncthreads();
  out[0] = sized[0], out[1] = rows[1][0], out[2] = aligned[1], out[3] = pairs[1].second, out[4] = open[0];
  out[5] = own[0] + (size_t)own % 64;
}]]
    [{ 1, 1, shared = 16 }](out)
  t.same(out, { 7, 3, 2, 4, 1, 9 })
end

return tests
