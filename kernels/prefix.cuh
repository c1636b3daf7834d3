// Scans across a warp and across a block of BLOCK_THREADS, by default of sums. Each returns the result for what comes
// before, and sets `total`.
#pragma once
#include "pack.cuh"
#include "running.cuh"

namespace cudalua {

constexpr int BLOCK_THREADS = 256, BLOCK_WARPS = BLOCK_THREADS / 32;

template <class T> T from_lane(T value, int lane) { return __shfl_sync(~0U, value, lane); }
template <class T> complex<T> from_lane(complex<T> value, int lane) {
  return {from_lane(value.real, lane), from_lane(value.imag, lane)};
}

// Lanes trade the totals of ever larger groups, which gives both results with no subtraction. With fewer
// `lanes`, a power of two, each group of that many is scanned apart.
template <class Op = running_sum, class T> T warp_prefix(T value, T &total, int lanes = 32) {
  const int lane = threadIdx.x % 32;
  T before = Op::start(T{});
#pragma unroll
  for (int group = 1; group < 32; group *= 2) {
    if (group >= lanes) break;
    const T other = from_lane(value, lane ^ group);
    if (lane & group) before = Op::join(other, before);
    value = Op::join(value, other);
  }
  total = value;
  return before;
}

// For a value that is the same throughout each warp.
template <class Op = running_sum, class T> T prefix_of_warps(T value, T &total) {
  __shared__ T totals[BLOCK_WARPS];
  if (threadIdx.x % 32 == 0) totals[threadIdx.x / 32] = value;
  __syncthreads();
  T before = total = Op::start(T{});
  for (int warp = 0; warp < BLOCK_WARPS; warp++) {
    if (warp == threadIdx.x / 32) before = total;
    total = Op::join(total, totals[warp]);
  }
  __syncthreads();
  return before;
}

template <class Op = running_sum, class T> T block_prefix(T value, T &total) {
  const T within = warp_prefix<Op>(value, total);
  return Op::join(prefix_of_warps<Op>(total, total), within);
}

} // namespace cudalua
