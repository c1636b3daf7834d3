// The rules that give a value's bin. Each is made from the count of bins and two limits, which are both included. It
// numbers the bins from 0, and gives a number past the last for a value that has none.
#pragma once

namespace cudalua {

using bin_number = unsigned long long;
constexpr bin_number NO_BIN = ~0ULL;

// A bin for each integer. No uint64 from 2^63 up is counted, since its `low` is not negative.
template <class T> struct unit_bins {
  using value_type = T;
  using limit = long long;
  bin_number low;

  unit_bins(long long, limit low, limit) : low(low) {}
  bin_number operator()(T value) const { return (bin_number)value - low; }
};

// Edges are rounded to the precision of floats, and are doubles for all other values.
template <class T> struct edges_of {
  static double rounded(double edge) { return edge; }
};
template <class T> struct narrow_edges {
  static float rounded(double edge) { return T(edge); }
};
template <> struct edges_of<float> : narrow_edges<float> {};
template <> struct edges_of<float16> : narrow_edges<float16> {};
template <> struct edges_of<bfloat16> : narrow_edges<bfloat16> {};

// The greatest float that is not above a value. It lies on the same side of every lower edge as the value does.
template <class Float, class T> Float floor_of(T value, bool &is_exact) {
  const Float nearest = value;
  is_exact = true;
  if constexpr (sizeof(T) == 8 && T(0.5) == 0) {
    constexpr double PAST_ALL = T(-1) < 0 ? 0x1p63 : 0x1p64;
    is_exact = nearest < PAST_ALL && (T)nearest == value;
    if (nearest >= PAST_ALL || (T)nearest > value)
      return __longlong_as_double(__double_as_longlong(nearest) + (nearest < 0 ? 1 : -1));
  }
  return nearest;
}
template <class Float> Float floor_of(float16 value, bool &is_exact) { return floor_of<Float>((float)value, is_exact); }
template <class Float> Float floor_of(bfloat16 value, bool &is_exact) {
  return floor_of<Float>((float)value, is_exact);
}
template <class Float> Float floor_of(flag value, bool &is_exact) { return floor_of<Float>((bool)value, is_exact); }

// Bins of equal width. As NumPy does, a guess is corrected against the edges themselves.
template <class T> struct float_bins {
  using value_type = T;
  using limit = double;
  using Float = decltype(edges_of<T>::rounded(0));
  double low, step, scale, last;
  Float lowest, highest;

  float_bins(long long bins, limit low, limit high)
      : low(low), step((high - low) / bins), scale(bins / (high - low)), last(bins - 1),
        lowest(edges_of<T>::rounded(low)), highest(edges_of<T>::rounded(high)) {}

  // The product is rounded before the sum, on every device.
  Float edge(double bin) const { return edges_of<T>::rounded(low + __dmul_rn(bin, step)); }

  bin_number operator()(T given) const {
    bool is_exact;
    const Float value = floor_of<Float>(given, is_exact);
    if (!(value >= lowest && (is_exact ? value <= highest : value < highest) && value - value == 0)) return NO_BIN;
    const double guess = (value - low) * scale;
    double bin = guess >= last ? last : trunc(guess > 0 ? guess : 0);
#pragma unroll 1
    while (value < edge(bin)) bin--;
#pragma unroll 1
    while (bin < last && value >= edge(bin + 1)) bin++;
    return (long long)bin;
  }
};

// The same for integers between limits that floats would round. The span is `whole` times the bins, and `rest` more.
template <class T> struct exact_bins {
  using value_type = T;
  using limit = long long;
  long long low, high;
  bin_number bins, whole, rest;
  double scale;

  exact_bins(long long count, limit low, limit high) : low(low), high(high), bins(count) {
    const bin_number span = (bin_number)high - (bin_number)low;
    whole = span / bins, rest = span % bins, scale = (double)bins / (double)span;
  }

  bin_number edge(bin_number bin) const { return bin * whole + (bin * rest + bins - 1) / bins; }

  bin_number operator()(T given) const {
    const long long value = given;
    if (value < low || value > high || (value < 0) != (given < 0)) return NO_BIN;
    const bin_number offset = (bin_number)value - (bin_number)low;
    bin_number bin = min((bin_number)((double)offset * scale), bins - 1);
#pragma unroll 1
    while (offset < edge(bin)) bin--;
#pragma unroll 1
    while (bin < bins - 1 && offset >= edge(bin + 1)) bin++;
    return bin;
  }
};

} // namespace cudalua
