// Stands in for <cuComplex.h> on the CPU device.
#pragma once

#define CUDALUA_COMPLEX(Complex, T, F)                                                                                 \
  typedef T##2 Complex;                                                                                                \
  inline Complex make_##Complex(T real, T imag) { return {real, imag}; }                                               \
  inline T cuCreal##F(Complex a) { return a.x; }                                                                       \
  inline T cuCimag##F(Complex a) { return a.y; }                                                                       \
  inline T cuCabs##F(Complex a) { return hypot(a.x, a.y); }                                                            \
  inline Complex cuConj##F(Complex a) { return {a.x, -a.y}; }                                                          \
  inline Complex cuCadd##F(Complex a, Complex b) { return {a.x + b.x, a.y + b.y}; }                                    \
  inline Complex cuCsub##F(Complex a, Complex b) { return {a.x - b.x, a.y - b.y}; }                                    \
  inline Complex cuCmul##F(Complex a, Complex b) { return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x}; }            \
  inline Complex cuCfma##F(Complex a, Complex b, Complex c) { return cuCadd##F(cuCmul##F(a, b), c); }                  \
  inline Complex cuCdiv##F(Complex a, Complex b) {                                                                     \
    const T length = cuCabs##F(b);                                                                                     \
    const Complex turned = cuCmul##F(a, {b.x / length, -b.y / length});                                                \
    return {turned.x / length, turned.y / length};                                                                     \
  }
CUDALUA_COMPLEX(cuFloatComplex, float, f)
CUDALUA_COMPLEX(cuDoubleComplex, double, )
#undef CUDALUA_COMPLEX

typedef cuFloatComplex cuComplex;
inline cuComplex make_cuComplex(float real, float imag) { return {real, imag}; }
inline cuDoubleComplex cuComplexFloatToDouble(cuFloatComplex a) { return {a.x, a.y}; }
inline cuFloatComplex cuComplexDoubleToFloat(cuDoubleComplex a) { return {(float)a.x, (float)a.y}; }
