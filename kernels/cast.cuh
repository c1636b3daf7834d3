// Conversions between dtypes, as `astype` defines them: integers wrap; floats truncate toward zero
// and saturate, NaN giving 0; a complex value gives up its imaginary part.
#pragma once

namespace cudalua {

// For a float that fits. In vectorised code, g++ 12 takes a conversion there and back for a call of trunc, which makes
// -0.5 into -0.0.
template <class To, class Float> To truncated(Float value) {
#ifdef __CUDA_ARCH__
  return To(value);
#else
  return (value >= 1) | (value <= -1) ? To(value) : To(0);
#endif
}

template <class To, class Float> To saturate(Float value) {
  constexpr bool is_signed = To(-1) < To(0);
  constexpr To highest = To(~0ULL >> (64 - 8 * sizeof(To) + is_signed));
  constexpr To lowest = is_signed ? To(-highest - 1) : To(0);
  if (value >= Float(highest)) return highest;
  if (value <= Float(lowest)) return lowest;
  return value == value ? truncated<To>(value) : To(0);
}

template <class To> struct caster {
  template <class From> static To from(From value) { return To(value); }
  static To from(float value) { return saturate<To>(value); }
  static To from(double value) { return saturate<To>(value); }
};

template <class To> struct rounding_caster {
  template <class From> static To from(From value) { return To(value); }
};
template <> struct caster<bool> : rounding_caster<bool> {};
template <> struct caster<flag> : rounding_caster<bool> {};
template <> struct caster<float16> : rounding_caster<float16> {};
template <> struct caster<bfloat16> : rounding_caster<bfloat16> {};
template <> struct caster<float> : rounding_caster<float> {};
template <> struct caster<double> : rounding_caster<double> {};
template <class T> struct caster<complex<T>> {
  template <class From> static complex<T> from(From value) { return {T(value), T(0)}; }
};

template <class To, class From> struct conversion {
  static To apply(From value) { return caster<To>::from(value); }
};
template <class To> struct conversion<To, flag> : conversion<To, bool> {};
template <class To> struct conversion<To, float16> : conversion<To, float> {};
template <class To> struct conversion<To, bfloat16> : conversion<To, float> {};
template <class To, class T> struct conversion<To, complex<T>> {
  static To apply(complex<T> value) { return caster<To>::from(value.real); }
};
template <class T> struct conversion<bool, complex<T>> {
  static bool apply(complex<T> value) { return value.real != 0 || value.imag != 0; }
};
template <class T> struct conversion<flag, complex<T>> : conversion<bool, complex<T>> {};
template <class To, class T> struct conversion<complex<To>, complex<T>> {
  static complex<To> apply(complex<T> value) { return {To(value.real), To(value.imag)}; }
};

template <class To, class From> To cast(From value) { return conversion<To, From>::apply(value); }

// The same, but a value that has the type already keeps its bits, and may be a struct.
template <class To, class From> struct change : conversion<To, From> {};
template <class T> struct change<T, T> {
  static T apply(T value) { return value; }
};
template <class To, class From> To convert(From value) { return change<To, From>::apply(value); }

} // namespace cudalua
