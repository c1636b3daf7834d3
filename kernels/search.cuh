// Bisects a sorted vector, in which NaNs come last.
#pragma once
#include "cast.cuh"

namespace cudalua {

// The places, from 1, of N values at once, so that their loads overlap. Every search takes the same number of steps.
template <bool IsRight, class Key, int N, class Sorted>
__forceinline__ void bisect(long long (&places)[N], const Key (&keys)[N], const array<const Sorted, 1> &sorted) {
  const auto goes_after = [&](Key key, long long at) {
    const Key found = cast<Key>(sorted(at));
    return IsRight ? (found <= key) | (key != key) : !(found >= key) & (found == found);
  };
#pragma unroll
  for (int i = 0; i < N; i++) places[i] = 0;
  for (long long size = sorted.shape[0]; size > 1; size -= size / 2) {
#pragma unroll
    for (int i = 0; i < N; i++) places[i] += -(long long)goes_after(keys[i], places[i] + size / 2) & size / 2;
  }
#pragma unroll
  for (int i = 0; i < N; i++) places[i] += 1 + goes_after(keys[i], places[i]);
}

// For the values at `first` and every `step` after it, up to N of them. Neither vector is empty.
template <bool IsRight, class Key, int N, class Sorted, class Value>
__forceinline__ void search_some(long long *out, const array<const Sorted, 1> &sorted,
                                 const array<const Value, 1> &values, long long first, int step) {
  Key keys[N];
  long long places[N];
#pragma unroll
  for (int i = 0; i < N; i++) keys[i] = cast<Key>(values(min(first + i * step, values.shape[0] - 1)));
  bisect<IsRight>(places, keys, sorted);
#pragma unroll
  for (int i = 0; i < N; i++)
    if (first + i * step < values.shape[0]) out[first + i * step] = places[i];
}

} // namespace cudalua
