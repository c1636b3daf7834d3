// Powers and logarithms that are exact wherever the true result is a float, as the host's are. A GPU's own may miss
// by a bit even then: its pow(3, 1) and log2(8) fall just short of 3.
#pragma once

namespace cudalua {
namespace exact {

#ifdef __CUDA_ARCH__

// A number held to twice the precision, as high + low.
template <class Float> struct wide { Float high, low; };

// A product that the compiler will not fuse with the sum that follows.
inline float rounded_product(float a, float b) { return __fmul_rn(a, b); }
inline double rounded_product(double a, double b) { return __dmul_rn(a, b); }

template <class Float> wide<Float> times(wide<Float> a, wide<Float> b) {
  const Float product = rounded_product(a.high, b.high);
  const Float error = fma(a.high, b.low, fma(a.low, b.high, fma(a.high, b.high, -product)));
  const Float high = product + error;
  return {high, error - (high - product)};
}

// By squaring. The caller keeps the result far from the ends of the range.
template <class Float> Float whole_power(Float base, int exponent) {
  wide<Float> result = {1, 0}, square = {base, 0};
  for (int rest = exponent < 0 ? -exponent : exponent; rest > 0; rest >>= 1, square = times(square, square))
    if (rest & 1) result = times(result, square);
  if (exponent >= 0) return result.high;
  const Float guess = 1 / result.high;
  return fma(guess, fma(-guess, result.low, fma(-guess, result.high, Float(1))), guess);
}

// x^(p / 2^k) is a float only if k square roots of x are. Unless x is a power of two, p is then small.
template <class Float> Float raise(Float x, Float y) {
  constexpr int LONGEST = sizeof(Float) == 8 ? 512 : 64;
  if (rint(1024 * y) == 1024 * y && fabs(y) <= 1100 && x != 0 && isfinite(x)) {
    Float root = x, count = y;
    while (count != rint(count)) {
      const Float next = sqrt(root);
      if (fma(next, next, -root) != 0) break;
      root = next;
      count *= 2;
    }
    int scale;
    const Float fraction = 2 * frexp(root, &scale);
    if (count == rint(count) && (fabs(count) <= LONGEST || fabs(fraction) == 1))
      return ldexp(whole_power(fraction, (int)count), (scale - 1) * (int)count);
  }
  return ::pow(x, y);
}

// x^(halves / 2) by plain products, for 1 to 32 halves. If the result is a float, so is each step on the way to it.
template <class Float> Float product_of(Float x, int halves) {
  Float result = halves & 1 ? sqrt(x) : 1;
#pragma unroll
  for (int bit = 2; bit <= 32; bit *= 2, x = rounded_product(x, x))
    if (halves & bit) result = halves & (bit - 1) ? rounded_product(result, x) : x;
  return result;
}

// For the short exponents that formulas have. A constant one leaves only the products, and gives the same bits.
template <class Float> Float quick_raise(Float x, Float y) {
  if (!(rint(2 * y) == 2 * y && y != 0 && fabs(y) <= 16)) return raise(x, y);
  const int halves = (int)fabs(2 * y);
  // Unlike a square root, a power with a half takes -0 and minus infinity as positive.
  if (halves & 1 && (x == 0 || isinf(x))) x = fabs(x);
  const Float product = product_of(x, halves), least = sizeof(Float) == 8 ? Float(0x1p-1022) : Float(0x1p-126);
  if (y > 0) return product;
  return fabs(product) >= least && isfinite(product) ? 1 / product : product_of(1 / x, halves);
}

template <class Float> Float exp2(Float x) {
  return x == rint(x) && fabs(x) < 1100 ? ldexp(Float(1), (int)x) : ::exp2(x);
}

inline float exp10(float x) { return x == rint(x) ? raise(10.0F, x) : exp10f(x); }
inline double exp10(double x) { return x == rint(x) ? raise(10.0, x) : ::exp10(x); }

template <class Float> Float log2(Float x) {
  int scale;
  return frexp(x, &scale) == Float(0.5) ? Float(scale - 1) : ::log2(x);
}

// Corrects an estimate of a logarithm that has only just missed a short fraction.
template <class Float> Float logarithm(Float estimate, Float x, Float base) {
  const Float near = rint(64 * estimate) / 64, tolerance = sizeof(Float) == 8 ? Float(1e-15) : Float(5e-7);
  return near != estimate && fabs(near - estimate) <= tolerance * fabs(near) && raise(base, near) == x ? near
                                                                                                       : estimate;
}

template <class Float> Float log10(Float x) { return logarithm(::log10(x), x, Float(10)); }

#else

template <class Float> Float raise(Float x, Float y) { return ::pow(x, y); }
template <class Float> Float quick_raise(Float x, Float y) { return raise(x, y); }
template <class Float> Float exp2(Float x) { return ::exp2(x); }
template <class Float> Float exp10(Float x) { return x == rint(x) ? raise(Float(10), x) : ::exp10(x); }
template <class Float> Float log2(Float x) { return ::log2(x); }
template <class Float> Float log10(Float x) { return ::log10(x); }
template <class Float> Float logarithm(Float estimate, Float, Float) { return estimate; }

#endif

// As Lua's ^ does, this squares by multiplying.
template <class Float> Float power(Float x, Float y) { return y == 2 ? x * x : quick_raise(x, y); }

} // namespace exact
} // namespace cudalua
