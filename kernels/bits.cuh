// The parts and the bit patterns of numbers, for cuda.math and cuda.bitcast.
#pragma once

namespace cudalua {
namespace lua {

inline long long reverse_bits(long long a) { return (long long)__brevll(a); }

template <class Float> Float fraction_of(Float x) {
  int exponent;
  return frexp(x, &exponent);
}

// C leaves open the exponent of an infinity or a NaN.
template <class Float> int exponent_of(Float x) {
  int exponent;
  frexp(x, &exponent);
  return isfinite(x) ? exponent : 0;
}

// An exponent beyond the limit takes any float to zero or to infinity, as the limit itself does.
template <class Float> Float scaled(Float x, long long exponent) {
  constexpr int LIMIT = 4096;
  return ldexp(x, exponent < -LIMIT ? -LIMIT : exponent > LIMIT ? LIMIT : (int)exponent);
}

// A conversion may change a NaN's bits, so those of the 16-bit floats are moved by hand.
template <class Half, int Fraction> struct half_pattern {
  static constexpr unsigned PAYLOAD = (1U << Fraction) - 1, INFINITE = 0x7fff - PAYLOAD;

  template <class Float> static long long of(Float x) {
    if (x == x) return Half(x).bits;
    const unsigned wide = __float_as_uint((float)x), payload = wide >> (23 - Fraction) & PAYLOAD;
    return (wide >> 16 & 0x8000) | INFINITE | (payload ? payload : 1U << (Fraction - 1));
  }

  static float value(long long pattern) {
    const unsigned bits = (unsigned short)pattern;
    if ((bits & 0x7fff) > INFINITE)
      return __uint_as_float((bits & 0x8000) << 16 | 0x7f800000 | (bits & PAYLOAD) << (23 - Fraction));
    Half half;
    half.bits = bits;
    return half;
  }
};

// `of` rounds a number to the type and gives its bits, and `value` reads the low bits of an integer as that type.
template <class Float> struct pattern;
template <> struct pattern<float16> : half_pattern<float16, CUDALUA_FLOAT16_FRACTION> {};
template <> struct pattern<bfloat16> : half_pattern<bfloat16, CUDALUA_BFLOAT16_FRACTION> {};
template <> struct pattern<float> {
  static long long of(float x) { return __float_as_uint(x); }
  static float value(long long bits) { return __uint_as_float((unsigned)bits); }
};
template <> struct pattern<double> {
  static long long of(double x) { return __double_as_longlong(x); }
  static double value(long long bits) { return __longlong_as_double(bits); }
};

} // namespace lua
} // namespace cudalua
