// Makes the compiler report types: each becomes a code (see abi.h) in the mangled name of an
// instance of `signature`.
#pragma once
#include "types.cuh"

struct __half;
struct __half2;
struct __nv_bfloat16;
struct __nv_bfloat162;

namespace cudalua {
namespace describe {

using code = unsigned long long;

template <class T, class = void> struct extent {
  enum : code { value = 0 };
};
template <class T> struct extent<T, decltype(void(sizeof(T)))> {
  enum : code { value = (code)sizeof(T) << CUDALUA_CODE_SIZE | alignof(T) << CUDALUA_CODE_ALIGN };
};

template <class T, bool = __is_enum(T)> struct kind {
  enum : code { value = CUDALUA_ELEMENT_OTHER };
};
template <class T> struct kind<T, true> {
  enum : code { value = kind<__underlying_type(T)>::value | (sizeof(T) == 4) << CUDALUA_CODE_ANY_SIGN };
};

#define CUDALUA_KIND(T, ELEMENT, MORE)                                                                                 \
  template <> struct kind<T> {                                                                                         \
    enum : code { value = CUDALUA_ELEMENT_##ELEMENT | (MORE) };                                                        \
  };
#define CUDALUA_LANES(T, ELEMENT, N) CUDALUA_KIND(T, ELEMENT, (N) << CUDALUA_CODE_LANES)
#define CUDALUA_KINDS(T, VECTOR, ELEMENT)                                                                              \
  CUDALUA_KIND(T, ELEMENT, 0)                                                                                          \
  CUDALUA_LANES(VECTOR##1, ELEMENT, 1)                                                                                 \
  CUDALUA_LANES(VECTOR##2, ELEMENT, 2)                                                                                 \
  CUDALUA_LANES(VECTOR##3, ELEMENT, 3)                                                                                 \
  CUDALUA_LANES(struct VECTOR##4, ELEMENT, 4)

CUDALUA_KIND(void, VOID, 0)
CUDALUA_KIND(bool, BOOL, 0)
CUDALUA_KIND(flag, BOOL, 0)
CUDALUA_KIND(char, INT8, 1 << CUDALUA_CODE_ANY_SIGN)
CUDALUA_KINDS(signed char, char, INT8)
CUDALUA_KINDS(short, short, INT16)
CUDALUA_KINDS(int, int, INT32)
CUDALUA_KINDS(long, long, INT64)
CUDALUA_KINDS(long long, longlong, INT64)
CUDALUA_KINDS(unsigned char, uchar, UINT8)
CUDALUA_KINDS(unsigned short, ushort, UINT16)
CUDALUA_KINDS(unsigned, uint, UINT32)
CUDALUA_KINDS(unsigned long, ulong, UINT64)
CUDALUA_KINDS(unsigned long long, ulonglong, UINT64)
CUDALUA_KINDS(float, float, FLOAT32)
CUDALUA_KINDS(double, double, FLOAT64)
CUDALUA_LANES(dim3, UINT32, 3)
CUDALUA_KIND(float16, FLOAT16, 0)
CUDALUA_KIND(__half, FLOAT16, 0)
CUDALUA_LANES(__half2, FLOAT16, 2)
CUDALUA_KIND(bfloat16, BFLOAT16, 0)
CUDALUA_KIND(__nv_bfloat16, BFLOAT16, 0)
CUDALUA_LANES(__nv_bfloat162, BFLOAT16, 2)
CUDALUA_KIND(complex<float>, COMPLEX64, 0)
CUDALUA_KIND(complex<double>, COMPLEX128, 0)
CUDALUA_KIND(cudalua_launch_info, LAUNCH, 0)
#undef CUDALUA_KINDS
#undef CUDALUA_LANES
#undef CUDALUA_KIND

// `value` is an enum throughout, because a static member would leave a global in the module.
template <class T> struct element {
  enum : code { value = (code)kind<T>::value | (code)extent<T>::value };
};
template <class T> struct element<const T> {
  enum : code { value = element<T>::value | 1 << CUDALUA_CODE_CONST };
};
template <class T> struct element<volatile T> : element<T> {};
template <class T> struct element<const volatile T> : element<const T> {};

template <code...> struct codes {};

// A variable's element, then its extents.
template <class T, code... Extents> struct variable { using type = codes<element<T>::value, Extents...>; };
template <class T, decltype(sizeof 0) N, code... Extents>
struct variable<T[N], Extents...> : variable<T, Extents..., N> {};

template <class T> struct parameter : element<T> {};
template <class T> struct parameter<T *> {
  enum : code { value = element<T>::value | CUDALUA_FORM_POINTER << CUDALUA_CODE_FORM };
};
template <class T> struct parameter<T **> {
  enum : code { value = element<T>::value | CUDALUA_FORM_ROWS << CUDALUA_CODE_FORM };
};
template <class T> struct parameter<T *const *> : parameter<T **> {};
#ifdef __CUDACC_RTC__ // the CPU device defines it away
template <class T> struct parameter<T *__restrict *> : parameter<T **> {};
template <class T> struct parameter<T *const __restrict *> : parameter<T **> {};
#endif
template <class T, decltype(sizeof 0) N> struct parameter<T (*)[N]> : parameter<T *> {};
template <class T, int N> struct parameter<array<T, N>> {
  enum : code { value = element<T>::value | CUDALUA_FORM_ARRAY << CUDALUA_CODE_FORM | N << CUDALUA_CODE_RANK };
};

template <class... A> codes<parameter<A>::value...> parameters(void (*)(A...));
template <class T> typename variable<T>::type contents(T *);

// A variable of this type reports its codes as they are.
template <class Codes> struct report {};
template <class Codes> struct variable<report<Codes>> { using type = Codes; };
template <class R, class... A> codes<parameter<R>::value, parameter<A>::value...> prototype(R (*)(A...));

#ifdef __CUDACC_RTC__
template <class> __device__ char signature;
#else
template <class> char signature;
#endif

} // namespace describe
} // namespace cudalua
