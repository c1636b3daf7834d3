// What reductions fold with. `lift` makes an item of a value and its index, the call makes one item of two, and
// `finish` makes the result of the last. A later pass's values are the items of the one before.
#pragma once
#include "cast.cuh"
#include "walk.cuh"

namespace cudalua {

using fold_output = operand<void, CUDALUA_SPACED, 0>;

// Stores a chunk's item for the next pass, after those of earlier chunks; or else the result.
template <class Fold, class Walk>
__forceinline__ void deliver(const Fold &fold, const Walk &walk, long long earlier, long long offset,
                             typename Fold::item item) {
  void *output = walk.operands[0].data;
  if (walk.settings.chunks > 1) ((typename Fold::item *)output)[earlier + offset] = item;
  else ((decltype(fold.finish(item, 1)) *)output)[offset] = fold.finish(item, walk.settings.population);
}

// For a fold whose items are plain values.
template <class T, class Result> struct plain_fold {
  using item = T;
  template <class Value> T lift(Value value, long long) const { return cast<T>(value); }
  Result finish(T folded, long long) const { return cast<Result>(folded); }
};

template <class T> T plus(T a, T b) { return a + b; }
template <class T> T times(T a, T b) { return a * b; }
template <class T> T over(T a, long long count) { return a / (T)count; }
inline long long plus(long long a, long long b) { return (unsigned long long)a + b; }
inline long long times(long long a, long long b) { return (unsigned long long)a * b; }
template <class T> complex<T> plus(complex<T> a, complex<T> b) { return {a.real + b.real, a.imag + b.imag}; }
template <class T> complex<T> times(complex<T> a, complex<T> b) {
  return {a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real};
}
template <class T> complex<T> over(complex<T> a, long long count) { return {a.real / (T)count, a.imag / (T)count}; }

template <class T, class Result> struct sum : plain_fold<T, Result> {
  T operator()(T a, T b) const { return plus(a, b); }
};

template <class T, class Result> struct mean : sum<T, Result> {
  Result finish(T total, long long count) const { return cast<Result>(over(total, count)); }
};

template <class T, class Result> struct product : plain_fold<T, Result> {
  T operator()(T a, T b) const { return times(a, b); }
};

// Each says whether one value comes before another, and picks one of two. A NaN comes before every number.
struct least_first {
  template <class T> static bool precedes(T a, T b) { return a < b || (a != a && b == b); }
  template <class T> static T pick(T a, T b) { return (b < a) | (b != b) ? b : a; }
#if __CUDA_ARCH__ >= 800
  static float pick(float a, float b) {
    asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
  }
#endif
};
struct greatest_first {
  template <class T> static bool precedes(T a, T b) { return a > b || (a != a && b == b); }
  template <class T> static T pick(T a, T b) { return (b > a) | (b != b) ? b : a; }
#if __CUDA_ARCH__ >= 800
  static float pick(float a, float b) {
    asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
  }
#endif
};

// The same orders, but with NaN after every number.
struct least_number_first {
  template <class T> static bool precedes(T a, T b) { return a < b || (a == a && b != b); }
  template <class T> static T pick(T a, T b) { return (b < a) | (a != a) ? b : a; }
};
struct greatest_number_first {
  template <class T> static bool precedes(T a, T b) { return a > b || (a == a && b != b); }
  template <class T> static T pick(T a, T b) { return (b > a) | (a != a) ? b : a; }
};

template <class Order, class T, class Result> struct extreme : plain_fold<T, Result> {
  T operator()(T a, T b) const { return Order::pick(a, b); }
};
template <class T, class Result> using minimum = extreme<least_first, T, Result>;
template <class T, class Result> using maximum = extreme<greatest_first, T, Result>;
template <class T, class Result> using minimum_number = extreme<least_number_first, T, Result>;
template <class T, class Result> using maximum_number = extreme<greatest_number_first, T, Result>;

// Booleans are folded as the bytes 0 and 1.
template <class Order, class Result> struct verdict : extreme<Order, unsigned char, Result> {
  template <class Value> unsigned char lift(Value value, long long) const { return cast<bool>(value); }
};
template <class, class Result> using every = verdict<least_first, Result>;
template <class, class Result> using some = verdict<greatest_first, Result>;

template <class T> struct alignas(16) candidate {
  T value;
  long long index;
};

// The index of the first extreme value, from 1. It is 0 if that is a NaN, in an order that has those last.
template <class Order, class T> struct place_of {
  using item = candidate<T>;
  template <class Value> item lift(Value value, long long index) const { return {cast<T>(value), index}; }
  item lift(item earlier, long long) const { return earlier; }
  item operator()(item a, item b) const {
    return Order::precedes(b.value, a.value) || (b.index < a.index && !Order::precedes(a.value, b.value)) ? b : a;
  }
  long long finish(item best, long long) const {
    return best.value != best.value && Order::precedes(T(), best.value) ? 0 : best.index + 1;
  }
};
template <class T, class> using place_of_minimum = place_of<least_first, T>;
template <class T, class> using place_of_maximum = place_of<greatest_first, T>;
template <class T, class> using place_of_minimum_number = place_of<least_number_first, T>;
template <class T, class> using place_of_maximum_number = place_of<greatest_number_first, T>;

// For `cuda.reduce`, whose function is a functor from the compiler.
template <class T, class Function> struct folding_with : plain_fold<T, T> {
  Function function;
  T operator()(T a, T b) const {
    T result;
    function(0, a, b, result);
    return result;
  }
};

template <class T> bool is_nan(T value) { return value != value; }
template <class T> bool is_nan(complex<T> value) { return is_nan(value.real) || is_nan(value.imag); }

// The same, without the NaNs among its values. One that the function itself makes is kept. A later pass's values are
// structs with the fields of an item.
template <class T, class Function> struct folding_numbers_with {
  struct item {
    T value;
    bool is_there;
  };
  Function function;
  template <class Value> item lift(Value value, long long) const { return {cast<T>(value), !is_nan(value)}; }
  template <int Alignment> item lift(record<sizeof(item), Alignment> bytes, long long) const {
    item earlier;
    memcpy(&earlier, &bytes, sizeof earlier);
    return earlier;
  }
  item operator()(item a, item b) const {
    if (!a.is_there) return b;
    if (b.is_there) function(0, T(a.value), b.value, a.value);
    return a;
  }
  T finish(item folded, long long) const { return folded.value; }
};

} // namespace cudalua
