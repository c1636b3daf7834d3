// The element and array types that every kernel can name.
#pragma once
#include "abi.h"
#include "half.h"

namespace cudalua {

// A bool's element in the code that cudalua writes. Other code may have stored any byte there, and all but 0 are true.
struct flag {
  unsigned char byte;
  flag() = default;
  flag(bool value) : byte(value) {}
  operator bool() const { return byte != 0; }
};

struct float16 {
  unsigned short bits;
  float16() = default;
  template <class T> float16(T value) : bits(cudalua_half_from_double(value, CUDALUA_FLOAT16_FRACTION)) {}
#ifdef __CUDA_ARCH__
  float16(float value) { asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value)); }
  operator float() const {
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
  }
#else
  operator float() const { return (float)cudalua_half_to_double(bits, CUDALUA_FLOAT16_FRACTION); }
#endif
};

struct bfloat16 {
  unsigned short bits;
  bfloat16() = default;
  template <class T> bfloat16(T value) : bits(cudalua_half_from_double(value, CUDALUA_BFLOAT16_FRACTION)) {}
  bfloat16(float value) {
    unsigned wide = __float_as_uint(value);
    bits = value != value ? 0x7fc0 : (wide + 0x7fff + (wide >> 16 & 1)) >> 16;
  }
  operator float() const { return __uint_as_float((unsigned)bits << 16); }
};

template <class T> struct alignas(2 * sizeof(T)) complex { T real, imag; };

// A struct dtype's element in the code that cudalua writes, which reaches fields by their offsets.
template <int Size, int Alignment> struct alignas(Alignment) record { char bytes[Size]; };

// Any array of one dtype and rank, views included. Indices start at 0; strides count elements.
template <class T, int N> struct array {
  static_assert(N >= 1 && N <= CUDALUA_ABI_MAX_DIMS, "an array has 1 to 8 axes");
  T *data;
  long long shape[N], strides[N];

  template <class... Index> T &operator()(Index... index) const {
    static_assert(sizeof...(Index) == N, "give one index for each axis");
    const long long at[N] = {(long long)index...};
    long long offset = 0;
    for (int axis = 0; axis < N; axis++) offset += at[axis] * strides[axis];
    return data[offset];
  }
};

} // namespace cudalua
