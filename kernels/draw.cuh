// The values of random arrays, which are the same on both devices. Philox block n of a launch makes the nth integer, or
// the nth group of floats: four narrow ones, or two doubles.
#pragma once
#include "pack.cuh"
#include "random.cuh"
#include "stretches.cuh"

namespace cudalua {

// The block's number is in two halves, since callers know that the high one is the same for many.
inline uint4 counter_of(unsigned high, unsigned low) { return {0, low, 0, high << 22}; }

template <class T> constexpr int FLOATS_IN_BLOCK = sizeof(T) == 8 ? 2 : 4;

// `Digits` is the dtype's precision. A uniform value is cut to it, so that it cannot round up to 1.
template <class T, int Digits, bool Normal> pack<T, FLOATS_IN_BLOCK<T>> floats_of(uint4 block) {
  constexpr int N = FLOATS_IN_BLOCK<T>;
  const unsigned words[] = {block.x, block.y, block.z, block.w};
  const auto unit = [&](int i) {
    if constexpr (N == 2) return unit_double((unsigned long long)words[2 * i + 1] << 32 | words[2 * i]);
    else return unit_float(Normal ? words[i] : words[i] & ~0U << (32 - Digits));
  };
  pack<T, N> values;
  for (int i = 0; i < N; i += 2) {
    auto first = unit(i), second = unit(i + 1);
    if (Normal) normal_pair(first, second, first, second);
    values.item[i] = first, values.item[i + 1] = second;
  }
  return values;
}

// The integers from `low` to `high`. A `Narrow` interval has fewer than 2^32.
template <bool Narrow> struct interval {
  using wide = unsigned long long;
  wide low, count, rejected;

  interval(long long low, long long high)
      : low(low), count((wide)high - (wide)low + 1), rejected(Narrow || count == 0 ? 0 : (0 - count) % count) {}

  // What `generator::between` makes of a block's first two words. If it might reject them, this sets `doubts`.
  long long first_try(uint4 block, unsigned &doubts) const {
    if constexpr (Narrow) {
      const wide product = (wide)block.y * (unsigned)count + __umulhi(block.x, (unsigned)count);
      doubts |= (unsigned)product == 0;
      return (long long)(low + (product >> 32));
    } else {
      const wide drawn = (wide)block.y << 32 | block.x;
      doubts |= drawn * count < rejected;
      return (long long)(count == 0 ? drawn : low + __umul64hi(drawn, count));
    }
  }
};

// Makes a stretch of integers again, with every draw that they need.
template <class T> void redraw(T *out, stretch places, unsigned long long key, long long low, long long high) {
#pragma unroll 1
  for (long long i = places.first; i < places.end; i++) out[i] = (T)generator(key, i).between(low, high);
}

} // namespace cudalua
