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

inline int opaque_word(int a) {
  asm("" : "+r"(a));
  return a;
}

// NVIDIA's compilers turn a comparison and a choice into one instruction, and then assume too much: that an absolute
// value is never negative, though the least integer's is, and that a minimum may take either zero. They cannot see
// such a pattern through this.
#ifdef __CUDA_ARCH__
inline integer disguised(integer a) { return opaque(a); }
inline int disguised(int a) { return opaque_word(a); }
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

template <class T> struct unsigned_of { using type = bits; };
template <> struct unsigned_of<int> { using type = unsigned; };

template <class T> constexpr int SIGN_BIT = 8 * sizeof(T) - 1;

// All ones if it is negative. Hidden, so that NVIDIA's compilers find no absolute value to misjudge.
template <class T> T sign_mask(T a) { return disguised(T(a >> SIGN_BIT<T>)); }

// The divisor is not 0. There is no branch, so that `a // b` and `a % b` share one division. A mask of ones negates by
// (x ^ mask) - mask, and a negative quotient is rounded down as -((|a| - 1) / |b|) - 1.
template <class T, bool IsDivisorPositive = false> T idiv(T a, T b) {
  using U = typename unsigned_of<T>::type;
  if (IsDivisorPositive) return (T)((((U)a ^ (U)(a >> SIGN_BIT<T>)) / (U)b) ^ (U)(a >> SIGN_BIT<T>));
  const U a_mask = sign_mask(a), b_mask = sign_mask(b), mask = a == 0 ? 0 : a_mask ^ b_mask;
  return (T)((((a ^ a_mask) - a_mask + mask) / ((b ^ b_mask) - b_mask)) ^ mask);
}

template <class T, bool IsDivisorPositive = false> T mod(T a, T b) {
  using U = typename unsigned_of<T>::type;
  return (T)((U)a - (U)idiv<T, IsDivisorPositive>(a, b) * (U)b);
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

// What C's fmod gives, which is slow. A guess at the quotient leaves an exact rest if that is smaller than the divisor.
// The guess is 1 only for a dividend above half of the divisor, where a difference is exact too.
template <class Float> Float float_remainder(Float a, Float b) {
  const Float size = fabs(b), quotient = floor(fma(fabs(a), 1 / size, Float(0.25)));
  const Float rest = fma(-quotient, size, fabs(a));
  if (__builtin_expect(!(fabs(rest) < size), 0)) return fmod(a, b);
  return copysign(rest < 0 ? rest + size : rest, a);
}

template <class Float> Float float_mod(Float a, Float b) {
  const Float rest = float_remainder(a, b);
  return (rest > 0 ? b < 0 : rest < 0 && b > 0) ? rest + b : rest;
}

// The nearest float below an integer or at it, and the nearest above or at it. Comparing the right one of them with a
// float is as good as comparing the integer, with no rounding: i < f just when below(i) < f.
#ifdef __CUDA_ARCH__
template <class Float, class Integer> Float below(Integer i) {
  if constexpr (sizeof(Float) == 8) return __ll2double_rd(i);
  else return sizeof(Integer) == 4 ? __int2float_rd((int)i) : __ll2float_rd(i);
}
template <class Float, class Integer> Float above(Integer i) {
  if constexpr (sizeof(Float) == 8) return __ll2double_ru(i);
  else return sizeof(Integer) == 4 ? __int2float_ru((int)i) : __ll2float_ru(i);
}
#else
template <class Float> Float below(integer i) {
  const Float nearest = (Float)i;
  return nearest >= (Float)0x1p63 || (integer)nearest > i ? nextafter(nearest, (Float)-0x1p64) : nearest;
}
template <class Float> Float above(integer i) {
  const Float nearest = (Float)i;
  return nearest < (Float)0x1p63 && (integer)nearest < i ? nextafter(nearest, (Float)0x1p64) : nearest;
}
#endif

// What Lua's tostring puts after "%.14g": ".0" if that would look like an integer.
inline const char *point(double x) {
  const double size = fabs(x), whole = rint(size);
  double half_digit = 0.5e-14;
  for (double power = 1; power <= size && power < 1e15; power *= 10) half_digit *= 10;
  return whole < 1e14 && (size == whole || (whole > 0 && fabs(size - whole) < half_digit)) ? ".0" : "";
}

template <class T> T lesser(T a, T b) { return b < a ? b : a; }
template <class T> T greater(T a, T b) { return b > a ? b : a; }

// The offset of an array's last element in memory. It is negative if the array is empty, or a stride is.
template <class T, int N> integer last_offset(const array<T, N> &a) {
  integer last = 0, signs = 0;
  for (int axis = 0; axis < N; axis++) {
    last += (a.shape[axis] - 1) * a.strides[axis];
    signs |= (a.shape[axis] - 1) | a.strides[axis];
  }
  return signs < 0 ? -1 : last;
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
