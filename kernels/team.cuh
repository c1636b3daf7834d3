// How the threads of a Lua kernel work together. Those that have returned or faulted are not live: nothing waits for
// them, and a vote leaves them out. Lanes and warps count from 0 here.
#pragma once

namespace cudalua {
namespace team {

inline unsigned thread() { return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z); }
inline unsigned live_lanes() { return __ballot_sync(~0U, 1); }
inline int last_lane() { return 31 - __clz(live_lanes()); }
inline bool is_last_lane() { return (int)(thread() % 32) == last_lane(); }

// The warp is cut into groups of twice `half` lanes. For a lane in the upper half of its group, this is the last live
// lane of the lower half. Otherwise, or if there is none, it is -1.
inline int last_lane_below(int half) {
  const int lane = thread() % 32;
  const unsigned lower_half = (1U << (lane & -half)) - (1U << (lane & -2 * half));
  return 31 - __clz(live_lanes() & lower_half);
}

// A barrier that gives a bit for each warp with a live thread. No thread is sure to be there to clear the word at the
// kernel's start, which costs two more barriers, but only once a whole warp has gone.
inline unsigned live_warps() {
  __shared__ unsigned found;
  const bool speaks = is_last_lane();
  const int warps = (blockDim.x * blockDim.y * blockDim.z + 31) / 32;
  if (__syncthreads_count(speaks) == warps) return ~0U >> (32 - warps);
  if (speaks) atomicExch(&found, 0U);
  __syncthreads();
  if (speaks) atomicOr(&found, 1U << thread() / 32);
  __syncthreads();
  return found;
}

inline int count_warps(unsigned warps) { return __popc(warps); }
inline int count_warps_before(unsigned warps) { return __popc(warps & ((1U << thread() / 32) - 1)); }

#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 700

inline bool match_all(unsigned mask, long long bits) {
  int same;
  __match_all_sync(mask, bits, &same);
  return same;
}

inline void pause(unsigned nanoseconds) { __nanosleep(nanoseconds); }

#else

inline bool match_all(unsigned mask, long long bits) {
  const int first = __ffs(__ballot_sync(mask, 1)) - 1;
  return __all_sync(mask, __shfl_sync(mask, bits, first) == bits);
}

// A cycle of these GPUs is near enough to a nanosecond, since a sleep may take from no time to twice what is asked.
inline void pause(unsigned nanoseconds) {
  const long long start = clock64();
  while (clock64() - start < nanoseconds) continue;
}

#endif

inline bool match_all(unsigned mask, double x) { return match_all(mask, __double_as_longlong(x)); }
inline bool match_all(unsigned mask, int bits) { return match_all(mask, (long long)bits); }
inline bool match_all(unsigned mask, float x) { return match_all(mask, __float_as_int(x)); }

} // namespace team
} // namespace cudalua
