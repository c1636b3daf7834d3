// Stable sorting of contiguous rows: a radix sort, a byte at a time, and ranking for short rows.
#include "pack.cuh"

namespace cudalua {

constexpr int SORT_TILE = 2048, SORT_WARPS = 8;

// A key orders as its value does. The zeros are equal, and every NaN is last.
template <class T> unsigned long long sort_key(T value) {
  return (unsigned long long)value ^ (T(-1) < T(0) ? 1ULL << (8 * sizeof(T) - 1) : 0);
}
inline unsigned long long float_key(unsigned long long bits, int size, double value) {
  const unsigned long long sign = 1ULL << (8 * size - 1);
  return value != value ? ~0ULL : value == 0 ? sign : bits & sign ? ~bits : bits | sign;
}
inline unsigned long long sort_key(float16 value) { return float_key(value.bits, 2, (float)value); }
inline unsigned long long sort_key(bfloat16 value) { return float_key(value.bits, 2, (float)value); }
inline unsigned long long sort_key(float value) { return float_key(__float_as_uint(value), 4, value); }
inline unsigned long long sort_key(double value) { return float_key(__double_as_longlong(value), 8, value); }

// Each element counts those of its row that come before it. `indices` may be null.
template <class T> __global__ void sort_short(T *out, long long *indices, const T *in, int count, long long size) {
  const long long own = thread_number(), row = own - own % count;
  if (own >= size) return;
  const auto key = [&](long long i) { return sort_key(in[i]) << (64 - 8 * sizeof(T)); };
  long long place = row;
  for (long long i = row; i < row + count; i++) place += key(i) < key(own) || (key(i) == key(own) && i < own);
  out[place] = in[own];
  if (indices) indices[place] = own - row + 1;
}

inline unsigned lanes_with_digit(int digit) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 700
  unsigned same = ~0U;
  for (int bit = 0; bit < 9; bit++) same &= __ballot_sync(~0U, digit >> bit & 1) ^ (digit >> bit & 1 ? 0 : ~0U);
  return same;
#else
  return __match_any_sync(~0U, digit);
#endif
}

// A warp takes a tile. With no `out`, it counts its digits into `counts`, shaped {row, digit, tile}. Otherwise
// `counts` holds their running sums, and it moves its elements. Null `old_indices` stand for 1, 2, 3...
template <class T>
__global__ void sort_digit(T *out, long long *indices, const T *in, const long long *old_indices, long long *counts,
                           long long count, long long rows, int shift) {
  __shared__ unsigned tallies[SORT_WARPS][256];
  __shared__ long long starts[SORT_WARPS][256];
  const int lane = threadIdx.x % 32;
  long long *start = starts[threadIdx.x / 32];
  unsigned *tally = tallies[threadIdx.x / 32];
  const long long tiles = (count + SORT_TILE - 1) / SORT_TILE, row = thread_number() / 32 / tiles;
  const long long tile = thread_number() / 32 % tiles, end = min(count, (tile + 1) * SORT_TILE);
  if (row >= rows) return;
  const auto slot = [&](int digit) { return (row * 256 + digit) * tiles + tile; };
  for (int digit = lane; digit < 256; digit += 32) {
    tally[digit] = 0;
    start[digit] = out && slot(digit) ? counts[slot(digit) - 1] : 0;
  }
  __syncwarp();
  for (long long i = tile * SORT_TILE + lane; i - lane < end; i += 32) {
    const T value = i < end ? in[row * count + i] : T{};
    const int digit = i < end ? sort_key(value) >> shift & 255 : 256;
    if (!out) {
      if (i < end) atomicAdd(&tally[digit], 1U);
      continue;
    }
    const unsigned same = lanes_with_digit(digit), before = __popc(same & ((1U << lane) - 1));
    if (i < end) {
      const long long place = start[digit] + tally[digit] + before;
      out[place] = value;
      if (indices) indices[place] = old_indices ? old_indices[row * count + i] : i + 1;
    }
    __syncwarp();
    if (i < end && before == 0) tally[digit] += __popc(same);
    __syncwarp();
  }
  __syncwarp();
  for (int digit = lane; !out && digit < 256; digit += 32) counts[slot(digit)] = tally[digit];
}

} // namespace cudalua
