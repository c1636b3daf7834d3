// Sums across a warp and across a block of BLOCK_THREADS. Each returns the sum of what comes before, and sets `total`.
#pragma once
#include "pack.cuh"

namespace cudalua {

constexpr int BLOCK_THREADS = 256, BLOCK_WARPS = BLOCK_THREADS / 32;

template <class T> T plus(T a, T b) { return a + b; }
inline long long plus(long long a, long long b) { return (long long)((unsigned long long)a + (unsigned long long)b); }
template <class T> complex<T> plus(complex<T> a, complex<T> b) { return {a.real + b.real, a.imag + b.imag}; }

template <class T> T from_lane(T value, int lane) { return __shfl_sync(~0U, value, lane); }
template <class T> complex<T> from_lane(complex<T> value, int lane) {
  return {from_lane(value.real, lane), from_lane(value.imag, lane)};
}

// Lanes trade the totals of ever larger groups, which gives both results with no subtraction.
template <class T> T warp_prefix(T value, T &total) {
  const int lane = threadIdx.x % 32;
  T before = {};
#pragma unroll
  for (int group = 1; group < 32; group *= 2) {
    const T other = from_lane(value, lane ^ group);
    if (lane & group) before = plus(other, before);
    value = plus(value, other);
  }
  total = value;
  return before;
}

// For a value that is the same throughout each warp.
template <class T> T prefix_of_warps(T value, T &total) {
  __shared__ T totals[BLOCK_WARPS];
  if (threadIdx.x % 32 == 0) totals[threadIdx.x / 32] = value;
  __syncthreads();
  T before = total = {};
  for (int warp = 0; warp < BLOCK_WARPS; warp++) {
    if (warp == threadIdx.x / 32) before = total;
    total = plus(total, totals[warp]);
  }
  __syncthreads();
  return before;
}

template <class T> T block_prefix(T value, T &total) {
  const T within = warp_prefix(value, total);
  return plus(prefix_of_warps(total, total), within);
}

} // namespace cudalua
