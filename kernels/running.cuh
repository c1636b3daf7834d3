// The operations that a scan can run. Integers wrap.
#pragma once

namespace cudalua {

template <class T> T plus(T a, T b) { return a + b; }
inline long long plus(long long a, long long b) { return (long long)((unsigned long long)a + (unsigned long long)b); }
template <class T> complex<T> plus(complex<T> a, complex<T> b) { return {a.real + b.real, a.imag + b.imag}; }

struct running_sum {
  template <class T> static T start(T) { return T{}; }
  template <class T> static T join(T a, T b) { return plus(a, b); }
};

struct running_product {
  template <class T> static T start(T) { return T(1); }
  template <class T> static complex<T> start(complex<T>) { return {T(1), T(0)}; }
  template <class T> static T join(T a, T b) { return a * b; }
  static long long join(long long a, long long b) { return (long long)((unsigned long long)a * (unsigned long long)b); }
  template <class T> static complex<T> join(complex<T> a, complex<T> b) {
    return {a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real};
  }
};

} // namespace cudalua
