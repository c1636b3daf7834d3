// Keeps what a mask chooses, on a GPU. Each block counts its stretch of the mask, one block turns the counts into the
// places where their results start, and once the host has made the result, each block fills in its part.
#include "prefix.cuh"
#include "select.cuh"

namespace cudalua {

constexpr int MASK_TILE = 16 * BLOCK_THREADS;

// Bit i says whether the mask is true at `first + i`, for 16 places. Those from `end` on are false.
inline unsigned read_mask(const array<const flag, 1> &mask, long long first, long long end) {
  const flag *flags = mask.data + first * mask.strides[0];
  if (first + 16 <= end && mask.strides[0] == 1 && is_aligned<16>(flags)) {
    const auto words = *(const pack<unsigned long long, 2> *)flags;
    return bits_of_flags(words.item[0]) | bits_of_flags(words.item[1]) << 8;
  }
  unsigned bits = 0;
#pragma unroll
  for (int i = 0; i < 16; i++)
    if (first + i < end) bits |= (unsigned)(bool)flags[i * mask.strides[0]] << i;
  return bits;
}

template <class Count> __global__ void count_kept(Count *counts, array<const flag, 1> mask) {
  const stretch mine = stretch_of_block<MASK_TILE>(mask.shape[0]);
  Count count = 0, total;
  for (long long first = mine.first + 16 * threadIdx.x; first < mine.end; first += MASK_TILE)
    count += __popc(read_mask(mask, first, mine.end));
  block_prefix(count, total);
  if (threadIdx.x == 0) counts[blockIdx.x] = total;
}

template <class Count> __global__ void place_kept(Count *counts, int blocks, Count *sum) {
  const int each = (blocks + BLOCK_THREADS - 1) / BLOCK_THREADS;
  const int first = each * threadIdx.x, end = min(first + each, blocks);
  Count own = 0, total;
  for (int i = first; i < end; i++) own += counts[i];
  Count start = block_prefix(own, total);
  for (int i = first; i < end; i++) {
    const Count count = counts[i];
    counts[i] = start;
    start += count;
  }
  if (threadIdx.x == 0) *sum = total;
}

// Writes `value_at(i)` for each i where the mask is true. A tile's chosen places are listed first, so that neighbouring
// threads write neighbouring results. A lone block needs no `starts`.
template <class T, class ValueAt>
void keep(const array<T, 1> &out, const array<const flag, 1> &mask, const long long *starts, ValueAt value_at) {
  constexpr int IN_FLIGHT = 4;
  __shared__ unsigned short places[MASK_TILE];
  const stretch mine = stretch_of_block<MASK_TILE>(mask.shape[0]);
  long long start = starts ? starts[blockIdx.x] : 0;
  for (long long tile = mine.first; tile < mine.end; tile += MASK_TILE) {
    unsigned bits = read_mask(mask, tile + 16 * threadIdx.x, mine.end);
    int kept, listed = block_prefix((int)__popc(bits), kept);
    for (; bits; bits &= bits - 1) places[listed++] = 16 * threadIdx.x + __ffs(bits) - 1;
    __syncthreads();
    // The mask may have been written since it was counted.
    kept = (int)min((long long)kept, out.shape[0] - start);
    for (int first = threadIdx.x; first < kept; first += IN_FLIGHT * BLOCK_THREADS) {
      T values[IN_FLIGHT];
#pragma unroll
      for (int i = 0; i < IN_FLIGHT; i++) values[i] = value_at(tile + places[min(first + i * BLOCK_THREADS, kept - 1)]);
#pragma unroll
      for (int i = 0; i < IN_FLIGHT; i++)
        if (first + i * BLOCK_THREADS < kept) out.data[start + first + i * BLOCK_THREADS] = values[i];
    }
    start += kept;
  }
}

template <class T>
__global__ void keep_elements(array<T, 1> out, array<const flag, 1> mask, const long long *starts,
                              array<const T, 1> from) {
  keep(out, mask, starts, [&](long long i) { return from(i); });
}

template <class Index>
__global__ void keep_indices(array<Index, 1> out, array<const flag, 1> mask, const long long *starts) {
  keep(out, mask, starts, [](long long i) { return (Index)(i + 1); });
}

} // namespace cudalua
