// Lua's arithmetic, where C++'s differs or is undefined.
#pragma once
#include "bits.cuh"
#include "cast.cuh"
#include "fault.cuh"
#include "team.cuh"

namespace cudalua {
namespace lua {

using integer = long long;
using bits = unsigned long long;

inline integer add(integer a, integer b) { return (integer)((bits)a + (bits)b); }
inline integer sub(integer a, integer b) { return (integer)((bits)a - (bits)b); }
inline integer mul(integer a, integer b) { return (integer)((bits)a * (bits)b); }

// Whether the operation gives the true result, and does not wrap.
inline bool fits_add(integer a, integer b) { return ((a ^ add(a, b)) & (b ^ add(a, b))) >= 0; }
inline bool fits_sub(integer a, integer b) { return ((a ^ b) & (a ^ sub(a, b))) >= 0; }
inline bool fits_mul(integer a, integer b) { return __mul64hi(a, b) == mul(a, b) >> 63; }

// The same value, of which the compiler knows nothing. Memory that was never written reads as one value through this.
inline integer opaque(integer a) {
#ifdef __CUDA_ARCH__
  asm("" : "+l"(a));
#else
  asm("" : "+r"(a));
#endif
  return a;
}

// NVIDIA's compilers turn a comparison and a choice into one instruction, and then assume too much: that an absolute
// value is never negative, though the least integer's is, and that a minimum may take either zero. They cannot see
// such a pattern through this.
#ifdef __CUDA_ARCH__
inline integer disguised(integer a) { return opaque(a); }
inline int disguised(int a) {
  asm("" : "+r"(a));
  return a;
}
inline double disguised(double a) { return __longlong_as_double(opaque(__double_as_longlong(a))); }
inline float disguised(float a) {
  asm("" : "+f"(a));
  return a;
}
#else
template <class T> T disguised(T a) { return a; }
#endif

inline integer neg(integer a) { return disguised(sub(0, a)); }

// For each turn of a loop that may never end. C++ lets the compiler assume that a loop with no such effect does.
inline void go_round() { asm volatile(""); }

// The same for a loop that yields nothing, which NVIDIA's assembler would still delete. The event is only counted.
inline void go_round_idly() {
#ifdef __CUDA_ARCH__
  asm volatile("pmevent 0;");
#endif
  go_round();
}

// The divisor is not 0. With the least value of T, it is -1 only if T is `integer`.
template <class T> T idiv(T a, T b) {
  if (b == -1) return (T)neg(a);
  const T quotient = a / b;
  return quotient - (quotient * b != a && (a ^ b) < 0);
}

template <class T> T mod(T a, T b) {
  if (b == -1) return 0;
  const T rest = a % b;
  return rest != 0 && (rest ^ b) < 0 ? rest + b : rest;
}

inline integer remainder(integer a, integer b) { return b == -1 ? 0 : a % b; }

inline integer shl(integer a, integer n) {
  if (n <= -64 || n >= 64) return 0;
  return (integer)(n < 0 ? (bits)a >> -n : (bits)a << n);
}
inline integer shr(integer a, integer n) { return shl(a, neg(n)); }

inline bool ult(integer a, integer b) { return (bits)a < (bits)b; }
inline int popcount(integer a) { return __popcll(a); }
inline int clz(integer a) { return __clzll(a); }
inline int ctz(integer a) { return a ? __ffsll(a) - 1 : 64; }

inline bool continues(integer counter, integer limit, integer step) {
  return step > 0 ? (bits)limit - (bits)counter >= (bits)step : (bits)counter - (bits)limit >= 0 - (bits)step;
}

template <class Float> Float float_mod(Float a, Float b) {
  const Float rest = fmod(a, b);
  return (rest > 0 ? b < 0 : rest < 0 && b > 0) ? rest + b : rest;
}

// -1, 0 or 1 as the integer is below, at or above the float, with no rounding; 2 for a NaN.
template <class Float> int order(integer i, Float f) {
  if (f != f) return 2;
  const Float rounded = (Float)i;
  if (rounded != f) return rounded < f ? -1 : 1;
  if (f >= (Float)9223372036854775808.0) return -1;
  return (i > (integer)f) - (i < (integer)f);
}

// What Lua's tostring puts after "%.14g": ".0" if that would look like an integer.
inline const char *point(double x) {
  const double size = fabs(x), whole = rint(size);
  double half_digit = 0.5e-14;
  for (double power = 1; power <= size && power < 1e15; power *= 10) half_digit *= 10;
  return whole < 1e14 && (size == whole || (whole > 0 && fabs(size - whole) < half_digit)) ? ".0" : "";
}

template <class T> T *displace(T *pointer, integer bytes) { return (T *)((char *)pointer + bytes); }

template <class T> void copy_record(T *to, const T *from) { *to = *from; }
template <class T> void clear_record(T *to) { *to = T{}; }

template <class T> integer address(const T *pointer, integer offset) { return (integer)(pointer + offset); }

// An element of any built-in dtype that is zero, and is never written.
template <class T> T *zero() {
  alignas(16) static const char bytes[16] = {};
  return (T *)bytes;
}

inline char *dynamic_shared() {
#ifdef __CUDACC_RTC__
  extern __shared__ __align__(16) char memory[];
  return memory;
#else
  return &cpu::dynamic_shared();
#endif
}

} // namespace lua
} // namespace cudalua
