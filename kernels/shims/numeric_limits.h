// Stands in for <limits>.
#ifndef CUDALUA_SHIM_NUMERIC_LIMITS_H
#define CUDALUA_SHIM_NUMERIC_LIMITS_H
#include "shims/float.h"
#include "shims/math.h"
#include "shims/type_traits.h"

// The parentheses around min and max keep a source's macros of those names away.
namespace std {

template <class T, bool = is_integral_v<T>> struct __cudalua_limits {
  static constexpr bool is_specialized = false, is_integer = false, is_signed = false, has_infinity = false;
};
template <class T> struct __cudalua_limits<T, true> {
  static constexpr bool is_specialized = true, is_integer = true, is_exact = true, is_signed = is_signed_v<T>;
  static constexpr bool is_iec559 = false, has_infinity = false, has_quiet_NaN = false;
  static constexpr int radix = 2, digits = is_same_v<T, bool> ? 1 : 8 * sizeof(T) - is_signed;
  static constexpr int digits10 = digits * 301 / 1000, max_digits10 = 0, min_exponent = 0, max_exponent = 0;
  static constexpr T(max)() noexcept { return T(~0ULL >> (64 - digits)); }
  static constexpr T(min)() noexcept { return is_signed ? T(-(max)() - 1) : T(0); }
  static constexpr T lowest() noexcept { return (min)(); }
  static constexpr T epsilon() noexcept { return 0; }
  static constexpr T denorm_min() noexcept { return 0; }
  static constexpr T infinity() noexcept { return 0; }
  static constexpr T quiet_NaN() noexcept { return 0; }
};

template <class T> struct numeric_limits : __cudalua_limits<T> {};
template <class T> struct numeric_limits<const T> : numeric_limits<T> {};

// Where INFINITY and NAN are not constant expressions (see math.h), the functions that give them cannot be either.
#if defined(__CUDACC_VER_MAJOR__) && __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ < 1209
#define CUDALUA_CONSTANT
#else
#define CUDALUA_CONSTANT constexpr
#endif
#define CUDALUA_LIMITS(T, PREFIX, MOST_DIGITS)                                                                         \
  template <> struct numeric_limits<T> {                                                                               \
    static constexpr bool is_specialized = true, is_integer = false, is_exact = false, is_signed = true;               \
    static constexpr bool is_iec559 = true, has_infinity = true, has_quiet_NaN = true;                                 \
    static constexpr int radix = 2, digits = PREFIX##_MANT_DIG, digits10 = PREFIX##_DIG, max_digits10 = MOST_DIGITS;   \
    static constexpr int min_exponent = PREFIX##_MIN_EXP, max_exponent = PREFIX##_MAX_EXP;                             \
    static constexpr T(max)() noexcept { return PREFIX##_MAX; }                                                        \
    static constexpr T(min)() noexcept { return PREFIX##_MIN; }                                                        \
    static constexpr T lowest() noexcept { return -PREFIX##_MAX; }                                                     \
    static constexpr T epsilon() noexcept { return PREFIX##_EPSILON; }                                                 \
    static constexpr T denorm_min() noexcept { return PREFIX##_MIN * PREFIX##_EPSILON; }                               \
    static CUDALUA_CONSTANT T infinity() noexcept { return INFINITY; }                                                 \
    static CUDALUA_CONSTANT T quiet_NaN() noexcept { return NAN; }                                                     \
  };
CUDALUA_LIMITS(float, FLT, 9)
CUDALUA_LIMITS(double, DBL, 17)
#undef CUDALUA_LIMITS
#undef CUDALUA_CONSTANT

} // namespace std

#endif
