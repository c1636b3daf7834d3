// Stands in for <stdint.h> and <cstdint>. int64_t is long long, as the toolkit's headers have it.
#ifndef CUDALUA_SHIM_STDINT_H
#define CUDALUA_SHIM_STDINT_H

#define CUDALUA_INTEGERS(T, BITS)                                                                                      \
  typedef signed T int##BITS##_t, int_least##BITS##_t, int_fast##BITS##_t;                                             \
  typedef unsigned T uint##BITS##_t, uint_least##BITS##_t, uint_fast##BITS##_t;                                        \
  namespace std {                                                                                                      \
  using ::int##BITS##_t;                                                                                               \
  using ::uint##BITS##_t;                                                                                              \
  }
CUDALUA_INTEGERS(char, 8)
CUDALUA_INTEGERS(short, 16)
CUDALUA_INTEGERS(int, 32)
CUDALUA_INTEGERS(long long, 64)
#undef CUDALUA_INTEGERS

typedef long long intptr_t, intmax_t;
typedef unsigned long long uintptr_t, uintmax_t;
namespace std {
using ::intptr_t;
using ::size_t;
using ::uintptr_t;
} // namespace std

#ifndef INT8_MAX
#define INT8_MAX 127
#define INT16_MAX 32767
#define INT32_MAX 2147483647
#define INT64_MAX 9223372036854775807LL
#define INT8_MIN (-INT8_MAX - 1)
#define INT16_MIN (-INT16_MAX - 1)
#define INT32_MIN (-INT32_MAX - 1)
#define INT64_MIN (-INT64_MAX - 1)
#define UINT8_MAX 255
#define UINT16_MAX 65535
#define UINT32_MAX 4294967295U
#define UINT64_MAX 18446744073709551615ULL
#define SIZE_MAX UINT64_MAX
#define INTPTR_MIN INT64_MIN
#define INTPTR_MAX INT64_MAX
#define UINTPTR_MAX UINT64_MAX
#define INT8_C(n) n
#define UINT8_C(n) n
#define INT16_C(n) n
#define UINT16_C(n) n
#define INT32_C(n) n
#define UINT32_C(n) n##U
#define INT64_C(n) n##LL
#define UINT64_C(n) n##ULL
#endif

// From <inttypes.h>.
#ifndef PRId32
#define PRId32 "d"
#define PRIi32 "i"
#define PRIu32 "u"
#define PRIx32 "x"
#define PRIX32 "X"
#define PRId64 "lld"
#define PRIi64 "lli"
#define PRIu64 "llu"
#define PRIx64 "llx"
#define PRIX64 "llX"
#endif

#endif
