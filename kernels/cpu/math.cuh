// CUDA's math library, on top of the C library's.
#pragma once

// Declares NAME and NAMEf, and the overloads for floats and for integers.
#define CUDALUA_OVERLOAD1(NAME)                                                                                        \
  inline float NAME(float x) { return NAME##f(x); }                                                                    \
  template <class T, class = decltype(T() % 1)> double NAME(T x) { return NAME((double)x); }
#define CUDALUA_LIBM1(NAME)                                                                                            \
  extern "C" double NAME(double) noexcept;                                                                             \
  extern "C" float NAME##f(float) noexcept;                                                                            \
  CUDALUA_OVERLOAD1(NAME)
#define CUDALUA_LIBM2(NAME)                                                                                            \
  extern "C" double NAME(double, double) noexcept;                                                                     \
  extern "C" float NAME##f(float, float) noexcept;                                                                     \
  inline float NAME(float x, float y) { return NAME##f(x, y); }                                                        \
  template <class X, class Y, class = decltype((double)X() + (double)Y())> double NAME(X x, Y y) {                     \
    return NAME((double)x, (double)y);                                                                                 \
  }
#define CUDALUA_DERIVED1(NAME, RESULT)                                                                                 \
  inline double NAME(double x) { return RESULT; }                                                                      \
  inline float NAME##f(float x) { return (float)NAME((double)x); }                                                     \
  CUDALUA_OVERLOAD1(NAME)

// clang-format off
CUDALUA_LIBM1(sin) CUDALUA_LIBM1(cos) CUDALUA_LIBM1(tan) CUDALUA_LIBM1(asin) CUDALUA_LIBM1(acos)
CUDALUA_LIBM1(atan) CUDALUA_LIBM1(sinh) CUDALUA_LIBM1(cosh) CUDALUA_LIBM1(tanh) CUDALUA_LIBM1(asinh)
CUDALUA_LIBM1(acosh) CUDALUA_LIBM1(atanh) CUDALUA_LIBM1(exp) CUDALUA_LIBM1(exp2) CUDALUA_LIBM1(exp10)
CUDALUA_LIBM1(expm1) CUDALUA_LIBM1(log) CUDALUA_LIBM1(log2) CUDALUA_LIBM1(log10) CUDALUA_LIBM1(log1p)
CUDALUA_LIBM1(logb) CUDALUA_LIBM1(sqrt) CUDALUA_LIBM1(cbrt) CUDALUA_LIBM1(fabs) CUDALUA_LIBM1(floor)
CUDALUA_LIBM1(ceil) CUDALUA_LIBM1(trunc) CUDALUA_LIBM1(round) CUDALUA_LIBM1(rint) CUDALUA_LIBM1(nearbyint)
CUDALUA_LIBM1(erf) CUDALUA_LIBM1(erfc) CUDALUA_LIBM1(tgamma) CUDALUA_LIBM1(lgamma)
CUDALUA_LIBM1(j0) CUDALUA_LIBM1(j1) CUDALUA_LIBM1(y0) CUDALUA_LIBM1(y1)
CUDALUA_LIBM2(atan2) CUDALUA_LIBM2(pow) CUDALUA_LIBM2(hypot) CUDALUA_LIBM2(fmod) CUDALUA_LIBM2(remainder)
CUDALUA_LIBM2(fmin) CUDALUA_LIBM2(fmax) CUDALUA_LIBM2(fdim) CUDALUA_LIBM2(copysign) CUDALUA_LIBM2(nextafter)

#define CUDALUA_LIBM_REST(T, F)                                                                                        \
  extern "C" {                                                                                                         \
  T fma##F(T, T, T) noexcept, ldexp##F(T, int) noexcept, scalbn##F(T, int) noexcept;                                   \
  T frexp##F(T, int *) noexcept, modf##F(T, T *) noexcept, remquo##F(T, T, int *) noexcept;                            \
  T nan##F(const char *) noexcept, jn##F(int, T) noexcept, yn##F(int, T) noexcept;                                     \
  int ilogb##F(T) noexcept;                                                                                            \
  long lrint##F(T) noexcept, lround##F(T) noexcept;                                                                    \
  long long llrint##F(T) noexcept, llround##F(T) noexcept;                                                             \
  void sincos##F(T, T *, T *) noexcept;                                                                                \
  }
CUDALUA_LIBM_REST(double, )
CUDALUA_LIBM_REST(float, f)
inline float fma(float x, float y, float z) { return fmaf(x, y, z); }
// clang-format on
inline float pow(float x, int n) { return powf(x, (float)n); }
inline float ldexp(float x, int n) { return ldexpf(x, n); }
inline float frexp(float x, int *n) { return frexpf(x, n); }
inline float modf(float x, float *whole) { return modff(x, whole); }
inline void sincos(float x, float *s, float *c) { sincosf(x, s, c); }

#include "special.h"

namespace cudalua {
namespace cpu {

// Bisects over the doubles from 0 to 28, whose bit patterns are in order, for where `below` turns false.
template <class Below> double solve(Below below) {
  long long low = -1, high = __double_as_longlong(28.0);
  while (high - low > 1) {
    const long long middle = low + (high - low) / 2;
    (below(__longlong_as_double(middle)) ? low : high) = middle;
  }
  return __longlong_as_double(high);
}

inline double inverse_erfc(double y) {
  if (!(y > 0 && y < 2)) return y == 0 ? __builtin_inf() : y == 2 ? -__builtin_inf() : __builtin_nan("");
  const double tail = y > 1 ? 2 - y : y;
  return copysign(solve([=](double x) { return tail < 0.5 ? erfc(x) > tail : erf(x) < 1 - tail; }), 1 - y);
}

} // namespace cpu
} // namespace cudalua

CUDALUA_DERIVED1(rsqrt, 1 / sqrt(x))
CUDALUA_DERIVED1(rcbrt, 1 / cbrt(x))
CUDALUA_DERIVED1(sinpi, cudalua_sinpi(x))
CUDALUA_DERIVED1(cospi, cudalua_cospi(x))
CUDALUA_DERIVED1(erfinv, cudalua_erfinv(x))
CUDALUA_DERIVED1(erfcinv, cudalua::cpu::inverse_erfc(x))
CUDALUA_DERIVED1(normcdf, 0.5 * erfc(-0.7071067811865476 * x))
CUDALUA_DERIVED1(normcdfinv, -1.4142135623730951 * cudalua::cpu::inverse_erfc(2 * x))

#define CUDALUA_EXTRAS(T, F, PREFIX)                                                                                   \
  inline void sincospi##F(T x, T *s, T *c) { *s = sinpi(x), *c = cospi(x); }                                           \
  inline T rhypot##F(T x, T y) { return 1 / hypot(x, y); }                                                             \
  inline T norm3d##F(T x, T y, T z) { return hypot(hypot(x, y), z); }                                                  \
  inline T rnorm3d##F(T x, T y, T z) { return 1 / norm3d##F(x, y, z); }                                                \
  inline T norm4d##F(T x, T y, T z, T w) { return hypot(hypot(x, y), hypot(z, w)); }                                   \
  inline bool isnan(T x) { return __builtin_isnan(x); }                                                                \
  inline bool isinf(T x) { return __builtin_isinf(x); }                                                                \
  inline bool isfinite(T x) { return __builtin_isfinite(x); }                                                          \
  inline bool signbit(T x) { return __builtin_signbit(x); }                                                            \
  inline T abs(T x) { return fabs(x); }                                                                                \
  inline T PREFIX##add_rn(T x, T y) { return x + y; }                                                                  \
  inline T PREFIX##sub_rn(T x, T y) { return x - y; }                                                                  \
  inline T PREFIX##mul_rn(T x, T y) { return x * y; }                                                                  \
  inline T PREFIX##div_rn(T x, T y) { return x / y; }                                                                  \
  inline T PREFIX##rcp_rn(T x) { return 1 / x; }                                                                       \
  inline T PREFIX##sqrt_rn(T x) { return sqrt(x); }                                                                    \
  inline T __fma##F##_rn(T x, T y, T z) { return fma(x, y, z); }
CUDALUA_EXTRAS(double, , __d)
CUDALUA_EXTRAS(float, f, __f)

inline float __sinf(float x) { return sinf(x); }
inline float __cosf(float x) { return cosf(x); }
inline float __tanf(float x) { return tanf(x); }
inline float __expf(float x) { return expf(x); }
inline float __exp10f(float x) { return exp10f(x); }
inline float __logf(float x) { return logf(x); }
inline float __log2f(float x) { return log2f(x); }
inline float __log10f(float x) { return log10f(x); }
inline float __powf(float x, float y) { return powf(x, y); }
inline void __sincosf(float x, float *s, float *c) { sincosf(x, s, c); }
inline float __frsqrt_rn(float x) { return rsqrtf(x); }
inline float __fdividef(float x, float y) { return x / y; }
inline float fdividef(float x, float y) { return x / y; }
inline float __saturatef(float x) { return x > 1 ? 1 : x > 0 ? x : 0; }

inline int abs(int x) { return x < 0 ? -x : x; }
inline long abs(long x) { return x < 0 ? -x : x; }
inline long long abs(long long x) { return x < 0 ? -x : x; }
inline long labs(long x) { return abs(x); }
inline long long llabs(long long x) { return abs(x); }

#define CUDALUA_ORDER(Result, A, B)                                                                                    \
  inline Result min(A a, B b) { return (Result)b < (Result)a || a != a ? b : a; }                                      \
  inline Result max(A a, B b) { return (Result)b > (Result)a || a != a ? b : a; }
#define CUDALUA_ORDERS(Narrow, Wide)                                                                                   \
  CUDALUA_ORDER(Narrow, Narrow, Narrow)                                                                                \
  CUDALUA_ORDER(Wide, Wide, Wide)                                                                                      \
  CUDALUA_ORDER(Wide, Narrow, Wide)                                                                                    \
  CUDALUA_ORDER(Wide, Wide, Narrow)
CUDALUA_ORDERS(int, unsigned)
CUDALUA_ORDERS(long, unsigned long)
CUDALUA_ORDERS(long long, unsigned long long)
CUDALUA_ORDERS(float, double)
inline unsigned umin(unsigned a, unsigned b) { return min(a, b); }
inline unsigned umax(unsigned a, unsigned b) { return max(a, b); }

#undef CUDALUA_ORDERS
#undef CUDALUA_ORDER
#undef CUDALUA_EXTRAS
#undef CUDALUA_LIBM_REST
#undef CUDALUA_DERIVED1
#undef CUDALUA_LIBM2
#undef CUDALUA_LIBM1
#undef CUDALUA_OVERLOAD1
