// Stable sorting of contiguous rows: a radix sort, a byte at a time, and ranking for short rows.
#include "prefix.cuh"

namespace cudalua {

// A key orders as its value does. The zeros are equal, and every NaN is last.
template <class Bits> Bits float_key(Bits bits, Bits sign, Bits infinity) {
  const Bits size = bits & (sign - 1);
  return size > infinity ? 2 * sign - 1 : bits & sign ? sign - size : sign + size;
}
template <class T> auto sort_key(T value) {
  constexpr unsigned long long sign = T(-1) < T(0) ? 1ULL << (8 * sizeof(T) - 1) : 0;
  if constexpr (sizeof(T) == 8) return (unsigned long long)value + sign;
  else return (unsigned)value + (unsigned)sign;
}
inline unsigned sort_key(flag value) { return (bool)value; }
inline unsigned sort_key(float16 value) { return float_key<unsigned>(value.bits, 0x8000, 0x7c00); }
inline unsigned sort_key(bfloat16 value) { return float_key<unsigned>(value.bits, 0x8000, 0x7f80); }
inline unsigned sort_key(float value) { return float_key(__float_as_uint(value), 1U << 31, 0xffU << 23); }
inline unsigned long long sort_key(double value) {
  return float_key<unsigned long long>(__double_as_longlong(value), 1ULL << 63, 0x7ffULL << 52);
}

// Each element counts those of its row that come before it. `indices` may be null.
template <class T> __global__ void sort_short(T *out, long long *indices, const T *in, int count, long long size) {
  const long long own = thread_number(), row = own - own % count;
  if (own >= size) return;
  const auto key = sort_key(in[own]);
  long long place = row;
  for (long long i = row; i < row + count; i++) place += sort_key(in[i]) < key || (sort_key(in[i]) == key && i < own);
  out[place] = in[own];
  if (indices) indices[place] = own - row + 1;
}

// A GPU's match instruction takes a turn for each different value, so eight votes are quicker there.
inline unsigned lanes_with_digit(unsigned digit) {
#ifdef __CUDA_ARCH__
  unsigned same = ~0U;
#pragma unroll
  for (int bit = 0; bit < 8; bit++) {
    unsigned agree;
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; vote.ballot.sync.b32 %0, p, 0xffffffff; @!p not.b32 %0, %0; }"
                 : "=r"(agree)
                 : "r"(digit & 1U << bit));
    same &= agree;
  }
  return same;
#else
  return __match_any_sync(~0U, digit);
#endif
}

// The part of a row that a block takes, with `Items` elements for each thread.
template <int Items> struct sort_tile {
  static constexpr int SIZE = BLOCK_THREADS * Items;
  long long start, base, slot; // in its row; in the array; of this thread's digit, in {row, digit, tile}
  int size;

  explicit sort_tile(long long count) {
    const unsigned tiles = (unsigned)((count + SIZE - 1) / SIZE), row = blockIdx.x / tiles, tile = blockIdx.x % tiles;
    start = (long long)tile * SIZE, base = row * count + start;
    slot = (row * 256LL + threadIdx.x) * tiles + tile;
    size = (int)min((long long)SIZE, count - start);
  }
};

template <class T, int Items> __global__ void count_digits(long long *counts, const T *in, long long count, int shift) {
  __shared__ unsigned tally[256];
  const sort_tile<Items> tile(count);
  T values[Items];
  tally[threadIdx.x] = 0;
#pragma unroll
  for (int k = 0, i = threadIdx.x; k < Items; k++, i += BLOCK_THREADS)
    values[k] = i < tile.size ? in[tile.base + i] : T{};
  __syncthreads();
#pragma unroll
  for (int k = 0, i = threadIdx.x; k < Items; k++, i += BLOCK_THREADS)
    if (i < tile.size) atomicAdd(&tally[sort_key(values[k]) >> shift & 255], 1U);
  __syncthreads();
  counts[tile.slot] = tally[threadIdx.x];
}

// `ends` holds the running sums of the counts. The tile is sorted in shared memory first, so that each digit's
// elements leave in one run. Null `old_indices` stand for 1, 2, 3...
template <class T, int Items, bool Indexed>
__global__ void move_digits(T *out, long long *indices, const T *in, const long long *old_indices,
                            const long long *ends, long long count, int shift) {
  constexpr int SIZE = sort_tile<Items>::SIZE;
  __shared__ unsigned tallies[BLOCK_WARPS][256];
  __shared__ long long offsets[256];
  __shared__ T staged[SIZE];
  __shared__ unsigned short origins[Indexed ? SIZE : 1];
  const sort_tile<Items> tile(count);
  const int t = threadIdx.x, lane = t % 32, first = t / 32 * 32 * Items + lane;
  const auto digit_of = [&](T value) { return (unsigned)(sort_key(value) >> shift) & 255; };
  const long long end = ends[tile.slot];
  unsigned *tally = tallies[t / 32], places[Items];
  T values[Items];
#pragma unroll
  for (int k = 0; k < Items; k++) values[k] = first + 32 * k < tile.size ? in[tile.base + first + 32 * k] : T{};
  for (int digit = lane; digit < 256; digit += 32) tally[digit] = 0;
  __syncwarp();

  // Places past the tile's end take the last digit, and so stay last. Each place holds its digit in its low byte.
#pragma unroll
  for (int k = 0; k < Items; k++) {
    const unsigned digit = first + 32 * k < tile.size ? digit_of(values[k]) : 255;
    const unsigned same = lanes_with_digit(digit), rank = __popc(same & ((1U << lane) - 1));
    const unsigned earlier = rank == 0 ? atomicAdd(&tally[digit], (unsigned)__popc(same)) : 0;
    places[k] = (from_lane(earlier, __ffs(same) - 1) + rank) << 8 | digit;
  }
  __syncthreads();
  unsigned own = 0, all;
  for (int warp = 0; warp < BLOCK_WARPS; warp++) own += tallies[warp][t];
  unsigned start = block_prefix(own, all);
  offsets[t] = end - (t == 255 ? tile.size : start + own);
  for (int warp = 0; warp < BLOCK_WARPS; warp++) {
    const unsigned found = tallies[warp][t];
    tallies[warp][t] = start;
    start += found;
  }
  __syncthreads();
#pragma unroll
  for (int k = 0; k < Items; k++) {
    const unsigned place = tally[places[k] & 255] + (places[k] >> 8);
    staged[place] = values[k];
    if (Indexed) origins[place] = (unsigned short)(first + 32 * k);
  }
  __syncthreads();
#pragma unroll 8
  for (int i = t; i < tile.size; i += BLOCK_THREADS) {
    const long long place = offsets[digit_of(staged[i])] + i;
    out[place] = staged[i];
    if (Indexed) indices[place] = old_indices ? old_indices[tile.base + origins[i]] : tile.start + origins[i] + 1;
  }
}

} // namespace cudalua
