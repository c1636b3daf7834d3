// A 16-bit float type and its pair, with their functions. It is included once for each format, which is given by
// the macros that are undefined at the end: CUDALUA_NAMED(__float2, _rn) is __float2half_rn or __float2bfloat16_rn.
// Arithmetic is done in double, and its result rounded.

struct CUDALUA_ONE_RAW {
  unsigned short x;
};
struct alignas(4) CUDALUA_TWO_RAW {
  unsigned short x, y;
};

struct CUDALUA_ONE {
  unsigned short __x;
  CUDALUA_ONE() = default;
  constexpr CUDALUA_ONE(CUDALUA_ONE_RAW raw) : __x(raw.x) {}
  CUDALUA_ONE(double value) : __x(value != value ? 0x7fff : cudalua_half_from_double(value, CUDALUA_FRACTION)) {}
  CUDALUA_ONE(float value) : CUDALUA_ONE((double)value) {}
  template <class Integer, class = decltype(Integer() % 1)> CUDALUA_ONE(Integer value) : CUDALUA_ONE((double)value) {}
  operator float() const { return (float)cudalua_half_to_double(__x, CUDALUA_FRACTION); }
  operator CUDALUA_ONE_RAW() const { return {__x}; }
};

struct alignas(4) CUDALUA_TWO {
  CUDALUA_ONE x, y;
  CUDALUA_TWO() = default;
  constexpr CUDALUA_TWO(const CUDALUA_ONE &x, const CUDALUA_ONE &y) : x(x), y(y) {}
  constexpr CUDALUA_TWO(CUDALUA_TWO_RAW raw) : x(CUDALUA_ONE_RAW{raw.x}), y(CUDALUA_ONE_RAW{raw.y}) {}
  operator CUDALUA_TWO_RAW() const { return {x.__x, y.__x}; }
};

// Bits, and conversions.

inline CUDALUA_ONE CUDALUA_NAMED(__ushort_as_, )(unsigned short bits) { return CUDALUA_ONE_RAW{bits}; }
inline CUDALUA_ONE CUDALUA_NAMED(__short_as_, )(short bits) { return CUDALUA_ONE_RAW{(unsigned short)bits}; }
inline unsigned short CUDALUA_NAMED(__, _as_ushort)(CUDALUA_ONE a) { return a.__x; }
inline short CUDALUA_NAMED(__, _as_short)(CUDALUA_ONE a) { return (short)a.__x; }
inline float CUDALUA_NAMED(__, 2float)(CUDALUA_ONE a) { return a; }
inline CUDALUA_ONE CUDALUA_NAMED(__float2, )(float value) { return value; }
inline CUDALUA_ONE CUDALUA_NAMED(__double2, )(double value) { return value; }

namespace cudalua {
namespace cpu {

// Rounds up or down. Neighbours of one sign have neighbouring bits.
inline CUDALUA_ONE CUDALUA_NAMED(round_to_, )(long double value, bool is_up) {
  CUDALUA_ONE nearest = (double)value;
  if (is_up ? (float)nearest < value : (float)nearest > value) nearest.__x += is_up == (value > 0) ? 1 : -1;
  return nearest;
}

} // namespace cpu
} // namespace cudalua

#define CUDALUA_FROM(PREFIX, T)                                                                                        \
  inline CUDALUA_ONE CUDALUA_NAMED(PREFIX, _rn)(T value) { return value; }                                             \
  inline CUDALUA_ONE CUDALUA_NAMED(PREFIX, _ru)(T value) {                                                             \
    return cudalua::cpu::CUDALUA_NAMED(round_to_, )(value, true);                                                      \
  }                                                                                                                    \
  inline CUDALUA_ONE CUDALUA_NAMED(PREFIX, _rd)(T value) {                                                             \
    return cudalua::cpu::CUDALUA_NAMED(round_to_, )(value, false);                                                     \
  }                                                                                                                    \
  inline CUDALUA_ONE CUDALUA_NAMED(PREFIX, _rz)(T value) {                                                             \
    return cudalua::cpu::CUDALUA_NAMED(round_to_, )(value, value < 0);                                                 \
  }
#define CUDALUA_TO(NAME, T)                                                                                            \
  inline T CUDALUA_NAMED(__, 2##NAME##_rn)(CUDALUA_ONE a) { return __float2##NAME##_rn(a); }                           \
  inline T CUDALUA_NAMED(__, 2##NAME##_ru)(CUDALUA_ONE a) { return __float2##NAME##_ru(a); }                           \
  inline T CUDALUA_NAMED(__, 2##NAME##_rd)(CUDALUA_ONE a) { return __float2##NAME##_rd(a); }                           \
  inline T CUDALUA_NAMED(__, 2##NAME##_rz)(CUDALUA_ONE a) { return __float2##NAME##_rz(a); }
CUDALUA_FROM(__float2, float)
CUDALUA_FROM(__short2, short)
CUDALUA_FROM(__ushort2, unsigned short)
CUDALUA_FROM(__int2, int)
CUDALUA_FROM(__uint2, unsigned)
CUDALUA_FROM(__ll2, long long)
CUDALUA_FROM(__ull2, unsigned long long)
CUDALUA_TO(int, int)
CUDALUA_TO(uint, unsigned)
CUDALUA_TO(ll, long long)
CUDALUA_TO(ull, unsigned long long)

inline CUDALUA_TWO CUDALUA_NAMED(make_, 2)(CUDALUA_ONE x, CUDALUA_ONE y) { return {x, y}; }
inline CUDALUA_TWO CUDALUA_NAMED(__halves2, 2)(CUDALUA_ONE x, CUDALUA_ONE y) { return {x, y}; }
inline CUDALUA_TWO CUDALUA_NAMED(__floats2, 2_rn)(float x, float y) { return {x, y}; }
inline CUDALUA_TWO CUDALUA_NAMED(__float2, 2_rn)(float both) { return {both, both}; }
inline CUDALUA_TWO CUDALUA_NAMED(__float22, 2_rn)(float2 a) { return {a.x, a.y}; }
inline float2 CUDALUA_NAMED(__, 22float2)(CUDALUA_TWO a) { return {a.x, a.y}; }
inline float __low2float(CUDALUA_TWO a) { return a.x; }
inline float __high2float(CUDALUA_TWO a) { return a.y; }
inline CUDALUA_ONE CUDALUA_NAMED(__low2, )(CUDALUA_TWO a) { return a.x; }
inline CUDALUA_ONE CUDALUA_NAMED(__high2, )(CUDALUA_TWO a) { return a.y; }
inline CUDALUA_TWO CUDALUA_NAMED(__low2, 2)(CUDALUA_TWO a) { return {a.x, a.x}; }
inline CUDALUA_TWO CUDALUA_NAMED(__high2, 2)(CUDALUA_TWO a) { return {a.y, a.y}; }
inline CUDALUA_TWO CUDALUA_NAMED(__lows2, 2)(CUDALUA_TWO a, CUDALUA_TWO b) { return {a.x, b.x}; }
inline CUDALUA_TWO CUDALUA_NAMED(__highs2, 2)(CUDALUA_TWO a, CUDALUA_TWO b) { return {a.y, b.y}; }
inline CUDALUA_TWO __lowhigh2highlow(CUDALUA_TWO a) { return {a.y, a.x}; }

// Functions of one, two and three numbers, each for a pair too.

#define CUDALUA_UNARY(NAME, PAIRED, RESULT)                                                                            \
  inline CUDALUA_ONE NAME(CUDALUA_ONE a) {                                                                             \
    const double x = a;                                                                                                \
    return RESULT;                                                                                                     \
  }                                                                                                                    \
  inline CUDALUA_TWO PAIRED(CUDALUA_TWO a) { return {NAME(a.x), NAME(a.y)}; }
#define CUDALUA_BINARY(NAME, PAIRED, RESULT)                                                                           \
  inline CUDALUA_ONE NAME(CUDALUA_ONE a, CUDALUA_ONE b) {                                                              \
    const double x = a, y = b;                                                                                         \
    return RESULT;                                                                                                     \
  }                                                                                                                    \
  inline CUDALUA_TWO PAIRED(CUDALUA_TWO a, CUDALUA_TWO b) { return {NAME(a.x, b.x), NAME(a.y, b.y)}; }
#define CUDALUA_FUSED(SUFFIX, RESULT)                                                                                  \
  inline CUDALUA_ONE __hfma##SUFFIX(CUDALUA_ONE a, CUDALUA_ONE b, CUDALUA_ONE c) {                                     \
    const double x = (double)a * (double)b + (double)c;                                                                \
    return RESULT;                                                                                                     \
  }                                                                                                                    \
  inline CUDALUA_TWO __hfma2##SUFFIX(CUDALUA_TWO a, CUDALUA_TWO b, CUDALUA_TWO c) {                                    \
    return {__hfma##SUFFIX(a.x, b.x, c.x), __hfma##SUFFIX(a.y, b.y, c.y)};                                             \
  }
#define CUDALUA_LIBM(NAME) CUDALUA_UNARY(h##NAME, h2##NAME, NAME(x))
#define CUDALUA_ARITHMETIC(NAME, OP)                                                                                   \
  CUDALUA_BINARY(__h##NAME, __h##NAME##2, x OP y)                                                                      \
  CUDALUA_BINARY(__h##NAME##_rn, __h##NAME##2_rn, x OP y)                                                              \
  CUDALUA_BINARY(__h##NAME##_sat, __h##NAME##2_sat, fmin(fmax(x OP y, 0.0), 1.0))

// clang-format off
CUDALUA_LIBM(sqrt) CUDALUA_LIBM(rsqrt) CUDALUA_LIBM(sin) CUDALUA_LIBM(cos) CUDALUA_LIBM(tanh)
CUDALUA_LIBM(exp) CUDALUA_LIBM(exp2) CUDALUA_LIBM(exp10) CUDALUA_LIBM(log) CUDALUA_LIBM(log2) CUDALUA_LIBM(log10)
CUDALUA_LIBM(floor) CUDALUA_LIBM(ceil) CUDALUA_LIBM(trunc) CUDALUA_LIBM(rint)
CUDALUA_ARITHMETIC(add, +) CUDALUA_ARITHMETIC(sub, -) CUDALUA_ARITHMETIC(mul, *)
    // clang-format on
    CUDALUA_UNARY(hrcp, h2rcp, 1 / x) CUDALUA_UNARY(__hneg, __hneg2, -x) CUDALUA_UNARY(__habs, __habs2, fabs(x))
        CUDALUA_BINARY(__hdiv, __h2div, x / y) CUDALUA_BINARY(__hmax, __hmax2,
                                                              x == y && signbit(x) ? y
                                                              : x == y             ? x
                                                                                   : fmax(x, y))
            CUDALUA_BINARY(__hmin, __hmin2,
                           x == y && signbit(x) ? x
                           : x == y             ? y
                                                : fmin(x, y)) CUDALUA_BINARY(__hmax_nan, __hmax2_nan,
                                                                 x != x   ? a
                                                                 : y != y ? b
                                                                          : __hmax(a, b))
                CUDALUA_BINARY(__hmin_nan, __hmin2_nan,
                               x != x   ? a
                               : y != y ? b
                                        : __hmin(a, b)) CUDALUA_FUSED(, x) CUDALUA_FUSED(_sat, fmin(fmax(x, 0.0), 1.0))
                    CUDALUA_FUSED(_relu, x < 0 ? 0.0 : x)

// Comparisons. One whose name ends in u also holds for a NaN, and no other does.

#define CUDALUA_TEST(NAME, RESULT)                                                                                     \
  inline bool __h##NAME(CUDALUA_ONE a, CUDALUA_ONE b) {                                                                \
    const float x = a, y = b;                                                                                          \
    return RESULT;                                                                                                     \
  }                                                                                                                    \
  inline CUDALUA_TWO __h##NAME##2(CUDALUA_TWO a, CUDALUA_TWO b) { return {__h##NAME(a.x, b.x), __h##NAME(a.y, b.y)}; } \
  inline bool __hb##NAME##2(CUDALUA_TWO a, CUDALUA_TWO b) { return __h##NAME(a.x, b.x) && __h##NAME(a.y, b.y); }
#define CUDALUA_COMPARISON(NAME, OP, OPERATOR_NAME)                                                                    \
  CUDALUA_TEST(NAME, x == x && y == y && x OP y)                                                                       \
  CUDALUA_TEST(NAME##u, x != x || y != y || x OP y)                                                                    \
  inline bool operator OP(const CUDALUA_ONE &a, const CUDALUA_ONE &b) { return __h##OPERATOR_NAME(a, b); }             \
  inline bool operator OP(const CUDALUA_TWO &a, const CUDALUA_TWO &b) { return __hb##OPERATOR_NAME##2(a, b); }
                        CUDALUA_COMPARISON(eq, ==, eq) CUDALUA_COMPARISON(ne, !=, neu) CUDALUA_COMPARISON(lt, <, lt)
                            CUDALUA_COMPARISON(le, <=, le) CUDALUA_COMPARISON(gt, >, gt)
                                CUDALUA_COMPARISON(ge, >=, ge) inline bool __hisnan(CUDALUA_ONE a) {
  return isnan((float)a);
}
inline CUDALUA_TWO __hisnan2(CUDALUA_TWO a) { return {__hisnan(a.x), __hisnan(a.y)}; }
inline int __hisinf(CUDALUA_ONE a) { return !isinf((float)a) ? 0 : (float)a < 0 ? -1 : 1; }

// Operators, and atomics.

#define CUDALUA_OPERATOR(T, OP, FUNCTION)                                                                              \
  inline T operator OP(const T &a, const T &b) { return FUNCTION(a, b); }                                              \
  inline T &operator OP##=(T &a, const T &b) { return a = FUNCTION(a, b); }
#define CUDALUA_OPERATORS(T, SUFFIX, DIVIDE)                                                                           \
  CUDALUA_OPERATOR(T, +, __hadd##SUFFIX)                                                                               \
  CUDALUA_OPERATOR(T, -, __hsub##SUFFIX)                                                                               \
  CUDALUA_OPERATOR(T, *, __hmul##SUFFIX)                                                                               \
  CUDALUA_OPERATOR(T, /, DIVIDE)                                                                                       \
  inline T operator+(const T &a) { return a; }                                                                         \
  inline T operator-(const T &a) { return __hneg##SUFFIX(a); }                                                         \
  inline T atomicAdd(T *address, T value) {                                                                            \
    return cudalua::cpu::update(address, [=](T old) { return old + value; });                                          \
  }
CUDALUA_OPERATORS(CUDALUA_ONE, , __hdiv)
CUDALUA_OPERATORS(CUDALUA_TWO, 2, __h2div)

#undef CUDALUA_OPERATORS
#undef CUDALUA_OPERATOR
#undef CUDALUA_COMPARISON
#undef CUDALUA_TEST
#undef CUDALUA_ARITHMETIC
#undef CUDALUA_LIBM
#undef CUDALUA_FUSED
#undef CUDALUA_BINARY
#undef CUDALUA_UNARY
#undef CUDALUA_TO
#undef CUDALUA_FROM

#undef CUDALUA_NAMED
#undef CUDALUA_FRACTION
#undef CUDALUA_TWO_RAW
#undef CUDALUA_ONE_RAW
#undef CUDALUA_TWO
#undef CUDALUA_ONE
