// The intrinsics that few sources use. Parsing them takes time, so they come only before a source that seems to name
// one; see toolchain/stand_ins.lua. Each is a template, so that a source's own version does not clash with it.
#pragma once

namespace cudalua {
namespace cpu {

// One of the small integers that are packed in a word.
template <class Part> int part(unsigned word, int index) { return (Part)(word >> 8 * sizeof(Part) * index); }

template <class Part, class Combine> unsigned each_part(unsigned a, unsigned b, Combine combine) {
  constexpr int bits = 8 * sizeof(Part);
  unsigned word = 0;
  for (int i = 0; i < 32 / bits; i++)
    word |= (combine(part<Part>(a, i), part<Part>(b, i)) & ((1U << bits) - 1)) << bits * i;
  return word;
}

template <class Part, class Combine> unsigned sum_parts(unsigned a, unsigned b, Combine combine) {
  unsigned sum = 0;
  for (int i = 0; i < 4 / (int)sizeof(Part); i++) sum += combine(part<Part>(a, i), part<Part>(b, i));
  return sum;
}

template <class Part> int saturate(int value) {
  constexpr int count = 1 << 8 * sizeof(Part), lowest = (Part)-1 < 0 ? -count / 2 : 0;
  return min(max(value, lowest), lowest + count - 1);
}

// Hides a value from the compiler, which knows nothing of rounding modes, and would move or reuse arithmetic.
template <class T> T hidden(T value) {
  asm volatile("" : "+m"(value) : : "memory");
  return value;
}

extern "C" int fegetround() noexcept, fesetround(int) noexcept;
template <class Result, class Compute, class... T> Result rounded(int mode, Compute compute, T... operands) {
  const int usual = fegetround();
  fesetround(mode);
  const Result result = hidden(compute(hidden(operands)...));
  fesetround(usual);
  return result;
}

} // namespace cpu
} // namespace cudalua

// Arithmetic on two shorts or four bytes.

#define CUDALUA_PACKED(NAME, HOW, PART, RESULT)                                                                        \
  template <class = void> unsigned NAME(unsigned left, unsigned right) {                                               \
    using Part = PART;                                                                                                 \
    return cudalua::cpu::HOW<Part>(left, right, [](int a, int b) -> int { return RESULT; });                           \
  }
#define CUDALUA_WIDTHS(NAME, HOW, SIGN, RESULT)                                                                        \
  CUDALUA_PACKED(NAME##2, HOW, SIGN short, RESULT)                                                                     \
  CUDALUA_PACKED(NAME##4, HOW, SIGN char, RESULT)
#define CUDALUA_SIGNS(NAME, HOW, RESULT)                                                                               \
  CUDALUA_WIDTHS(NAME##s, HOW, signed, RESULT)                                                                         \
  CUDALUA_WIDTHS(NAME##u, HOW, unsigned, RESULT)
#define CUDALUA_COMPARE(NAME, OP)                                                                                      \
  CUDALUA_SIGNS(__vcmp##NAME, each_part, -(a OP b))                                                                    \
  CUDALUA_SIGNS(__vset##NAME, each_part, a OP b)
CUDALUA_WIDTHS(__vadd, each_part, unsigned, a + b)
CUDALUA_WIDTHS(__vsub, each_part, unsigned, a - b)
CUDALUA_WIDTHS(__vaddss, each_part, signed, cudalua::cpu::saturate<Part>(a + b))
CUDALUA_WIDTHS(__vaddus, each_part, unsigned, cudalua::cpu::saturate<Part>(a + b))
CUDALUA_WIDTHS(__vsubss, each_part, signed, cudalua::cpu::saturate<Part>(a - b))
CUDALUA_WIDTHS(__vsubus, each_part, unsigned, cudalua::cpu::saturate<Part>(a - b))
CUDALUA_WIDTHS(__vavgu, each_part, unsigned, (a + b + 1) / 2)
CUDALUA_WIDTHS(__vhaddu, each_part, unsigned, (a + b) / 2)
CUDALUA_WIDTHS(__vcmpeq, each_part, unsigned, -(a == b))
CUDALUA_WIDTHS(__vcmpne, each_part, unsigned, -(a != b))
CUDALUA_WIDTHS(__vseteq, each_part, unsigned, a == b)
CUDALUA_WIDTHS(__vsetne, each_part, unsigned, a != b)
CUDALUA_SIGNS(__vmin, each_part, min(a, b))
CUDALUA_SIGNS(__vmax, each_part, max(a, b))
CUDALUA_SIGNS(__vabsdiff, each_part, abs(a - b))
CUDALUA_SIGNS(__vsad, sum_parts, abs(a - b))
CUDALUA_COMPARE(lt, <)
CUDALUA_COMPARE(le, <=)
CUDALUA_COMPARE(gt, >)
CUDALUA_COMPARE(ge, >=)
#undef CUDALUA_COMPARE
#undef CUDALUA_SIGNS
#undef CUDALUA_WIDTHS
#undef CUDALUA_PACKED

#define CUDALUA_DOT(T, Byte, Bytes)                                                                                    \
  template <class = void> T __dp4a(T a, T b, T sum) {                                                                  \
    return sum + cudalua::cpu::sum_parts<Byte>(a, b, [](int x, int y) { return x * y; });                              \
  }                                                                                                                    \
  template <class = void> T __dp4a(Bytes a, Bytes b, T sum) {                                                          \
    return sum + a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w;                                                        \
  }
CUDALUA_DOT(int, signed char, char4)
CUDALUA_DOT(unsigned, unsigned char, uchar4)
#undef CUDALUA_DOT

// Rounding down, up and toward zero.

#define CUDALUA_DIRECTED_CAST(NAME, MODE, To, From)                                                                    \
  template <class = void> To NAME(From value) {                                                                        \
    return cudalua::cpu::rounded<To>(                                                                                  \
        MODE, [](From x) { return (To)x; }, value);                                                                    \
  }
#define CUDALUA_DIRECTED_PAIR(NAME, MODE, T, OP)                                                                       \
  template <class = void> T NAME(T a, T b) {                                                                           \
    return cudalua::cpu::rounded<T>(                                                                                   \
        MODE, [](T x, T y) { return x OP y; }, a, b);                                                                  \
  }
#define CUDALUA_DIRECTED_TYPE(PREFIX, F, T, SUFFIX, MODE)                                                              \
  CUDALUA_DIRECTED_PAIR(PREFIX##add##SUFFIX, MODE, T, +)                                                               \
  CUDALUA_DIRECTED_PAIR(PREFIX##sub##SUFFIX, MODE, T, -)                                                               \
  CUDALUA_DIRECTED_PAIR(PREFIX##mul##SUFFIX, MODE, T, *)                                                               \
  CUDALUA_DIRECTED_PAIR(PREFIX##div##SUFFIX, MODE, T, /)                                                               \
  CUDALUA_DIRECTED_CAST(__ll2##T##SUFFIX, MODE, T, long long)                                                          \
  template <class = void> T PREFIX##rcp##SUFFIX(T a) { return PREFIX##div##SUFFIX(1, a); }                             \
  template <class = void> T PREFIX##sqrt##SUFFIX(T a) {                                                                \
    return cudalua::cpu::rounded<T>(                                                                                   \
        MODE, [](T x) { return sqrt(x); }, a);                                                                         \
  }                                                                                                                    \
  template <class = void> T __fma##F##SUFFIX(T a, T b, T c) {                                                          \
    return cudalua::cpu::rounded<T>(                                                                                   \
        MODE, [](T x, T y, T z) { return fma(x, y, z); }, a, b, c);                                                    \
  }
#define CUDALUA_DIRECTED(SUFFIX, MODE)                                                                                 \
  CUDALUA_DIRECTED_TYPE(__f, f, float, SUFFIX, MODE)                                                                   \
  CUDALUA_DIRECTED_TYPE(__d, , double, SUFFIX, MODE)                                                                   \
  CUDALUA_DIRECTED_CAST(__double2float##SUFFIX, MODE, float, double)                                                   \
  template <class = void> float __int2float##SUFFIX(int value) { return __ll2float##SUFFIX(value); }                   \
  template <class = void> float __uint2float##SUFFIX(unsigned value) { return __ll2float##SUFFIX(value); }
// The values of FE_DOWNWARD, FE_UPWARD and FE_TOWARDZERO.
#if defined(__x86_64__)
CUDALUA_DIRECTED(_rd, 0x400)
CUDALUA_DIRECTED(_ru, 0x800)
CUDALUA_DIRECTED(_rz, 0xc00)
#elif defined(__aarch64__)
CUDALUA_DIRECTED(_rd, 0x800000)
CUDALUA_DIRECTED(_ru, 0x400000)
CUDALUA_DIRECTED(_rz, 0xc00000)
#endif
#undef CUDALUA_DIRECTED
#undef CUDALUA_DIRECTED_TYPE
#undef CUDALUA_DIRECTED_PAIR
#undef CUDALUA_DIRECTED_CAST

// Integers, and cached accesses.

template <class = void> int __rhadd(int a, int b) { return (int)(((long long)a + b + 1) >> 1); }
template <class = void> unsigned __uhadd(unsigned a, unsigned b) { return (unsigned)(((long long)a + b) >> 1); }
template <class = void> unsigned __urhadd(unsigned a, unsigned b) { return (unsigned)(((long long)a + b + 1) >> 1); }
template <class = void> long long llmin(long long a, long long b) { return min(a, b); }
template <class = void> long long llmax(long long a, long long b) { return max(a, b); }
template <class = void> unsigned long long ullmin(unsigned long long a, unsigned long long b) { return min(a, b); }
template <class = void> unsigned long long ullmax(unsigned long long a, unsigned long long b) { return max(a, b); }
template <class = void> unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned shift) {
  return shift < 32 ? __funnelshift_l(low, high, shift) : low;
}
template <class = void> unsigned __funnelshift_rc(unsigned low, unsigned high, unsigned shift) {
  return shift < 32 ? __funnelshift_r(low, high, shift) : high;
}

template <class T> T __ldlu(const T *address) { return *address; }
template <class T> T __ldcv(const T *address) {
  cudalua::cpu::poll();
  __atomic_thread_fence(__ATOMIC_ACQUIRE);
  return *address;
}
template <class T, class Value> void __stwb(T *address, Value value) { *address = value; }
template <class T, class Value> void __stwt(T *address, Value value) { *address = value; }
