-- The standard headers, and advice on pasted code.
local t, cuda = require "support", require "cudalua"
local tests = {}

tests["type_traits, limits and utility"] = function()
  local out = cuda.zeros(12)
  cuda.kernel [[
#include <algorithm>
#include <cuda_profiler_api.h>
#include <limits>
#include <type_traits>
#include <utility>
using namespace std;
enum class Small : unsigned char {};
struct Base {};
struct Derived : Base { int n; };
static_assert(is_same_v<decay_t<const int &>, int> && is_same_v<decay_t<const char (&)[3]>, const char *>);
static_assert(is_same_v<decay_t<int(int)>, int (*)(int)> && is_same_v<remove_pointer_t<const int *const>, const int>);
static_assert(is_same_v<common_type_t<char, int, float>, float> && is_same_v<underlying_type_t<Small>, unsigned char>);
static_assert(is_same_v<make_unsigned_t<long long>, unsigned long long> && is_same_v<make_signed_t<char>, signed char>);
static_assert(is_same_v<make_unsigned_t<const int>, const unsigned> && is_same_v<conditional_t<0, int, bool>, bool>);
static_assert(is_integral_v<const bool> && !is_integral_v<float> && is_floating_point<double>::value);
static_assert(is_signed_v<float> && is_unsigned_v<bool> && !is_signed_v<Base> && !is_unsigned_v<int *>);
static_assert(is_pointer_v<int *const> && !is_pointer_v<int[2]> && !is_const_v<const int *> && is_enum_v<Small>);
static_assert(is_base_of_v<Base, Derived> && is_convertible_v<Derived *, Base *> && !is_convertible_v<Small, int>);
static_assert(is_trivially_copyable_v<Derived> && is_empty_v<Base> && is_constructible_v<Derived, Derived>);
static_assert(!conjunction_v<true_type, false_type> && disjunction_v<false_type, negation<false_type>>);
static_assert(numeric_limits<long long>::min() == -9223372036854775807 - 1 && numeric_limits<bool>::max());
static_assert(numeric_limits<unsigned long>::max() == ~0UL && numeric_limits<int>::digits10 == 9);
static_assert(!numeric_limits<Base>::is_specialized && make_index_sequence<1001>::size() == 1001);

template <class T, enable_if_t<is_integral_v<T>, int> = 0> __device__ int which(T) { return 1; }
template <class T, enable_if_t<!is_integral_v<T>, int> = 0> __device__ int which(T) { return 2; }
template <size_t... I> __device__ double digits(index_sequence<I...>) {
  double all = 0;
  ((all = 10 * all + I), ...);
  return all;
}
__global__ void k(double *p) {
  *p++ = numeric_limits<float>::lowest();
  *p++ = numeric_limits<float>::epsilon();
  *p++ = numeric_limits<double>::denorm_min();
  *p++ = numeric_limits<float>::infinity();
  *p++ = numeric_limits<double>::quiet_NaN();
  *p++ = numeric_limits<short>::min();
  *p++ = numeric_limits<unsigned>::max();
  *p++ = 10 * which(1) + which(1.5);
  *p++ = digits(make_index_sequence<7>());
  auto [a, b] = make_pair(1, 2);
  swap(a, b);
  *p++ = 10 * a + b;
  *p++ = make_pair(1, 5) < make_pair(2, 0);
  *p++ = 100 * std::min(a, b) + 10 * max(a, b) + clamp(9, 3, 4);
}]][{ 1, 1 }](out)
  t.same(
    out,
    { 2 ^ 104 - 2 ^ 128, 2 ^ -23, 2 ^ -1074, math.huge, t.NAN, -32768, 2 ^ 32 - 1, 12, 123456, 21, 1, 124 }
  )
end

tests["a source's own <limits> comes first, and a computed include finds the stand-ins"] = function()
  t.write("own/limits", "const int own = 5;")
  local out = cuda.zeros(1)
  local own = "#include <limits>\n__global__ void k(double *p) { *p = own; }"
  cuda.kernel(own, { include_dirs = { t.path "own" } })[{ 1, 1 }](out)
  t.equal(out[1], 5)
  local computed =
    "#define H <limits>\n#include H\n__global__ void k(double *p) { *p = std::numeric_limits<char>::max(); }"
  cuda.kernel(computed)[{ 1, 1 }](out)
  t.equal(out[1], 127)
end

-- The device's compiler refuses the source, and so does NVRTC.
local function refused(source, ...)
  t.refuses(function() cuda.kernel(source) end, ...)
  if t.on_gpu or not t.private("cudalua.core").toolchain "cuda" then return end
  t.refuses(function() cuda.compile(source) end, ...)
end

tests["a name that lacks its header says which"] = function()
  refused("__global__ void k(uint *p) {}", "'uint' needs #include <stdlib.h>")
  refused("enum class Kind : uint8_t { a };", "'uint8_t' needs #include <stdint.h>")
  refused("__device__ int32_t n;", "'int32_t' needs #include <stdint.h>")
  refused(
    "__global__ void k(float *p) {\n*p = M_PI;\n*p = INFINITY;\n*p = FLT_MAX; }",
    "'M_PI' needs #include <math.h>",
    "'INFINITY' needs #include <math.h>",
    "'FLT_MAX' needs #include <float.h>"
  )
  refused("__global__ void k(__half *p) { p[1] = p[0]; }", "'__half' needs #include <cuda_fp16.h>")
  refused("typedef __nv_bfloat16 real;\n__global__ void k(real *p) { p[1] = p[0]; }", "<cuda_bf16.h>")
  refused("__global__ void k(int *p) { *p = std::numeric_limits<int>::max(); }", "needs #include <limits>")
end

tests["host code and its headers are to be taken out"] = function()
  refused("#include <iostream>\n__global__ void k() {}", "'iostream'", "for host code: take out this #include")
  refused("__global__ void k() {}\nint main() { cudaSetDevice(0); }", "leave the host code out")
  refused('#include <stdio.h>\nvoid fail() { fprintf(stderr, "no"); }', "leave the host code out")
end

tests["a toolkit's header that NVRTC rejects as host code is named"] = function()
  if not io.open(t.need_toolkit() .. "/cublas_v2.h") then t.skip "the toolkit's headers are not all there" end
  local is_accepted, message = pcall(cuda.compile, "#include <cublas_v2.h>")
  if is_accepted then t.skip "this NVRTC accepts cublas_v2.h" end
  t.contains(message, "is for host code: take out the #include")
end

tests["rare intrinsics"] = function()
  local function bytes(a, b, combine)
    local word = 0
    for shift = 0, 24, 8 do
      word = word | (combine(a >> shift & 255, b >> shift & 255) & 255) << shift
    end
    return word
  end
  local function signed(byte) return byte - (byte & 128) * 2 end
  local a, b = 0xf0107f05, 0x2090017f
  local cases = {
    { "__vadd4(a, b)", bytes(a, b, function(x, y) return x + y end) },
    { "__vsubus4(a, b)", bytes(a, b, function(x, y) return math.max(x - y, 0) end) },
    { "__vaddss4(a, b)", bytes(a, b, function(x, y) return math.min(signed(x) + signed(y), 127) end) },
    { "__vmaxs4(a, b)", bytes(a, b, function(x, y) return math.max(signed(x), signed(y)) end) },
    { "__vcmpgtu4(a, b)", bytes(a, b, function(x, y) return x > y and 255 or 0 end) },
    { "__vavgu4(a, b)", bytes(a, b, function(x, y) return (x + y + 1) // 2 end) },
    { "__vminu2(a, b)", 0x2090017f },
    { "__vsadu4(a, b)", 0xd0 + 0x80 + 0x7e + 0x7a },
    { "__dp4a(a, b, 1U)", 0xf0 * 0x20 + 0x10 * 0x90 + 0x7f + 5 * 0x7f + 1 },
    { "__dp4a((int)a, (int)b, 1)", -0x10 * 0x20 + 0x10 * -0x70 + 0x7f + 5 * 0x7f + 1 },
    { "__urhadd(a, b + 1)", (a + b + 2) // 2 },
    { "__funnelshift_rc(a, b, 40)", b },
    { "llmin(a, -3)", -3 },
    { "__fadd_ru(one, 1e-20f)", 1 + 2 ^ -23 },
    { "__fsub_rz(one, 1e-20f)", 1 - 2 ^ -24 },
    { "__dadd_rd(-one, -1e-30)", -1 - 2 ^ -52 },
    { "__fdiv_rd(one, 3)", 2 ^ 25 // 3 / 2 ^ 25 },
    { "__fmaf_ru(one, one, 1e-20f)", 1 + 2 ^ -23 },
    { "__uint2float_ru(a)", (a // 256 + 1) * 256 },
    { "one + 1e-20f", 1 },
    { "__ldcv(p)", 7 },
  }
  local lines = t.list(#cases, function(i) return ("*p = %s; p++;"):format(cases[i][1]) end)
  local source = "__global__ void k(double *p, unsigned a, unsigned b, float one) {\n%s }"
  local out = cuda.full(#cases, 7.0)
  cuda.kernel(source:format(table.concat(lines, "\n")))[{ 1, 1 }](out, a, b, 1)
  for i, case in ipairs(cases) do
    t.same(out[i], case[2], nil, case[1])
  end
end

tests["the cpu device names the toolkit's parts that it lacks"] = function()
  local function on_cpu(source, ...)
    t.refuses(function() cuda.kernel(source, { target = "cpu" }) end, ...)
  end
  on_cpu("#include <curand_kernel.h>", "'curand_kernel.h'", "need a GPU")
  on_cpu("__global__ void k(float *p) { *p = tex2D<float>(0, 1, 1); }", "textures and surfaces need a GPU")
  local groups = "#include <cooperative_groups.h>\nusing namespace cooperative_groups;\n__global__ void k(int n) "
  on_cpu(groups .. "{ tiled_partition<64>(this_thread_block()); }", "more than 32 threads needs a GPU")
  on_cpu(groups .. "{ this_cluster(); }", "clusters need a GPU")
  if t.on_gpu then return end
  t.is_cpu_only = true
  t.refuses(function()
    cuda.kernel(groups .. "{ tiled_partition(this_thread_block(), n).sync(); }")[{ 1, 6 }](3)
    cuda.synchronize()
  end, "a power of 2, up to 32")
end

return tests
