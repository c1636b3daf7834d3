// CUDA's vector types, with the GPU's sizes and alignments.
#pragma once

#define CUDALUA_VECTORS(T, NAME)                                                                                       \
  struct NAME##1 {                                                                                                     \
    T x;                                                                                                               \
  };                                                                                                                   \
  struct alignas(2 * sizeof(T)) NAME##2 {                                                                              \
    T x, y;                                                                                                            \
  };                                                                                                                   \
  struct NAME##3 {                                                                                                     \
    T x, y, z;                                                                                                         \
  };                                                                                                                   \
  struct alignas(sizeof(T) < 4 ? 4 * sizeof(T) : 16) NAME##4 {                                                         \
    T x, y, z, w;                                                                                                      \
  };                                                                                                                   \
  inline NAME##1 make_##NAME##1(T x) { return {x}; }                                                                   \
  inline NAME##2 make_##NAME##2(T x, T y) { return {x, y}; }                                                           \
  inline NAME##3 make_##NAME##3(T x, T y, T z) { return {x, y, z}; }                                                   \
  inline NAME##4 make_##NAME##4(T x, T y, T z, T w) { return {x, y, z, w}; }

CUDALUA_VECTORS(signed char, char)
CUDALUA_VECTORS(unsigned char, uchar)
CUDALUA_VECTORS(short, short)
CUDALUA_VECTORS(unsigned short, ushort)
CUDALUA_VECTORS(int, int)
CUDALUA_VECTORS(unsigned, uint)
CUDALUA_VECTORS(long, long)
CUDALUA_VECTORS(unsigned long, ulong)
CUDALUA_VECTORS(long long, longlong)
CUDALUA_VECTORS(unsigned long long, ulonglong)
CUDALUA_VECTORS(float, float)
CUDALUA_VECTORS(double, double)
#undef CUDALUA_VECTORS

struct dim3 {
  unsigned x, y, z;
  constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
  constexpr dim3(uint3 v) : x(v.x), y(v.y), z(v.z) {}
  constexpr operator uint3() const { return {x, y, z}; }
};
