// CUDA's integer, bit-pattern, conversion and cached-access intrinsics.
#pragma once

#define CUDALUA_REINTERPRET(NAME, To, From)                                                                            \
  inline To NAME(From value) {                                                                                         \
    To result;                                                                                                         \
    __builtin_memcpy(&result, &value, sizeof result);                                                                  \
    return result;                                                                                                     \
  }
CUDALUA_REINTERPRET(__float_as_int, int, float)
CUDALUA_REINTERPRET(__float_as_uint, unsigned, float)
CUDALUA_REINTERPRET(__int_as_float, float, int)
CUDALUA_REINTERPRET(__uint_as_float, float, unsigned)
CUDALUA_REINTERPRET(__double_as_longlong, long long, double)
CUDALUA_REINTERPRET(__longlong_as_double, double, long long)
#undef CUDALUA_REINTERPRET

inline int __double2hiint(double x) { return (int)(__double_as_longlong(x) >> 32); }
inline int __double2loint(double x) { return (int)__double_as_longlong(x); }
inline double __hiloint2double(int high, int low) {
  return __longlong_as_double((long long)high << 32 | (unsigned)low);
}

#define CUDALUA_ROUND(NAME, To, From, ROUND, LOWEST, HIGHEST)                                                          \
  inline To NAME(From value) {                                                                                         \
    const double x = __builtin_##ROUND(value);                                                                         \
    return x != x ? 0 : x <= (double)(LOWEST) ? (LOWEST) : x >= (double)(HIGHEST) ? (HIGHEST) : (To)x;                 \
  }
#define CUDALUA_ROUNDINGS(NAME, To, From, LOWEST, HIGHEST)                                                             \
  CUDALUA_ROUND(__##From##2##NAME##_rn, To, From, rint, LOWEST, HIGHEST)                                               \
  CUDALUA_ROUND(__##From##2##NAME##_rz, To, From, trunc, LOWEST, HIGHEST)                                              \
  CUDALUA_ROUND(__##From##2##NAME##_ru, To, From, ceil, LOWEST, HIGHEST)                                               \
  CUDALUA_ROUND(__##From##2##NAME##_rd, To, From, floor, LOWEST, HIGHEST)                                              \
  inline From __##NAME##2##From##_rn(To value) { return (From)value; }
#define CUDALUA_CONVERSIONS(From)                                                                                      \
  CUDALUA_ROUNDINGS(int, int, From, -__INT_MAX__ - 1, __INT_MAX__)                                                     \
  CUDALUA_ROUNDINGS(uint, unsigned, From, 0U, ~0U)                                                                     \
  CUDALUA_ROUNDINGS(ll, long long, From, -__LONG_LONG_MAX__ - 1, __LONG_LONG_MAX__)                                    \
  CUDALUA_ROUNDINGS(ull, unsigned long long, From, 0ULL, ~0ULL)
CUDALUA_CONVERSIONS(float)
CUDALUA_CONVERSIONS(double)
#undef CUDALUA_CONVERSIONS
#undef CUDALUA_ROUNDINGS
#undef CUDALUA_ROUND
inline float __double2float_rn(double x) { return (float)x; }

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
inline int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __ffsll(long long x) { return __builtin_ffsll(x); }
inline unsigned long long __brevll(unsigned long long x) {
  x = (x & 0x5555555555555555ULL) << 1 | (x >> 1 & 0x5555555555555555ULL);
  x = (x & 0x3333333333333333ULL) << 2 | (x >> 2 & 0x3333333333333333ULL);
  return __builtin_bswap64((x & 0x0f0f0f0f0f0f0f0fULL) << 4 | (x >> 4 & 0x0f0f0f0f0f0f0f0fULL));
}
inline unsigned __brev(unsigned x) { return (unsigned)(__brevll(x) >> 32); }
inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) {
  const unsigned long long bytes = (unsigned long long)high << 32 | low;
  unsigned result = 0;
  for (int i = 0; i < 4; i++) result |= (unsigned)(bytes >> 8 * (selector >> 4 * i & 7) & 255) << 8 * i;
  return result;
}
inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
  return (unsigned)(((unsigned long long)high << 32 | low) << (shift & 31) >> 32);
}
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
  return (unsigned)(((unsigned long long)high << 32 | low) >> (shift & 31));
}

inline int __mul24(int a, int b) { return (a << 8 >> 8) * (b << 8 >> 8); }
inline unsigned __umul24(unsigned a, unsigned b) { return (a & 0xffffff) * (b & 0xffffff); }
inline int __mulhi(int a, int b) { return (int)((long long)a * b >> 32); }
inline unsigned __umulhi(unsigned a, unsigned b) { return (unsigned)((unsigned long long)a * b >> 32); }
inline long long __mul64hi(long long a, long long b) { return (long long)((__int128)a * b >> 64); }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
  return (unsigned long long)((unsigned __int128)a * b >> 64);
}
inline int __hadd(int a, int b) { return (int)(((long long)a + b) >> 1); }
inline unsigned __sad(int a, int b, unsigned c) { return (a > b ? a - b : b - a) + c; }
inline unsigned __usad(unsigned a, unsigned b, unsigned c) { return (a > b ? a - b : b - a) + c; }

template <class T> T __ldg(const T *address) { return *address; }
template <class T> T __ldca(const T *address) { return *address; }
template <class T> T __ldcg(const T *address) { return *address; }
template <class T> T __ldcs(const T *address) { return *address; }
template <class T, class Value> void __stcg(T *address, Value value) { *address = value; }
template <class T, class Value> void __stcs(T *address, Value value) { *address = value; }

// Nanoseconds stand in for the cycles of a 1 GHz multiprocessor.
extern "C" int clock_gettime(int, long2 *);
inline long long clock64() {
  long2 now;
  clock_gettime(1, &now); // CLOCK_MONOTONIC
  return now.x * 1000000000LL + now.y;
}
inline clock_t clock() { return clock64(); }
