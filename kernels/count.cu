// Counts values in bins, on a GPU. Each block tallies its stretch of them in shared memory, and then adds that to the
// result. Blocks are large, so that there are few tallies to add.
#include "bins.cuh"
#include "pack.cuh"
#include "stretches.cuh"

namespace cudalua {

constexpr int COUNT_THREADS = 1024;

// A counter for each bin of one page. Each row of the grid has its own page, and reads all the values.
struct paged_tally {
  unsigned long long *counts;
  unsigned *counters;
  bin_number first;
  unsigned size;

  paged_tally(unsigned long long *counts, long long bins, unsigned *memory, unsigned slots)
      : counts(counts), counters(memory), first(blockIdx.y * slots), size(min((bin_number)slots, bins - first)) {
    for (unsigned slot = threadIdx.x; slot < size; slot += COUNT_THREADS) counters[slot] = 0;
  }
  void add(bin_number bin) const {
    if (bin - first < size) atomicAdd(&counters[(unsigned)(bin - first)], 1U);
  }
  void flush() const {
    for (unsigned slot = threadIdx.x; slot < size; slot += COUNT_THREADS)
      if (counters[slot]) atomicAdd(&counts[first + slot], (unsigned long long)counters[slot]);
  }
};

// For bins that would fill many pages. A slot goes to the first bin that asks for it, and the others are counted in
// global memory. Frequent bins, whose atomics would queue there, tend to ask first. Each block turns each page by its
// own amount, so that two frequent bins seldom want the same slot. The count of slots is a power of two.
struct cached_tally {
  static constexpr unsigned UNCLAIMED = ~0U;
  unsigned long long *counts;
  unsigned *counters, *pages;
  bin_number bins;
  unsigned last_slot, shift;

  static unsigned turn(unsigned page) { return page * ((blockIdx.x + 1) * 0x9e3779b9U | 1) >> 16; }

  cached_tally(unsigned long long *counts, long long bins, unsigned *memory, unsigned slots)
      : counts(counts), counters(memory), pages(memory + slots), bins(bins), last_slot(slots - 1),
        shift(__popc(last_slot)) {
    for (unsigned slot = threadIdx.x; slot < slots; slot += COUNT_THREADS) counters[slot] = 0, pages[slot] = UNCLAIMED;
  }
  void add(bin_number bin) const {
    if (bin >= bins) return;
    const unsigned page = bin >> shift, slot = ((unsigned)bin + turn(page)) & last_slot;
    unsigned owner = *(volatile unsigned *)&pages[slot];
    if (owner == UNCLAIMED) owner = atomicCAS(&pages[slot], UNCLAIMED, page);
    if (owner == page || owner == UNCLAIMED) atomicAdd(&counters[slot], 1U);
    else atomicAdd(&counts[bin], 1ULL);
  }
  void flush() const {
    for (unsigned slot = threadIdx.x; slot <= last_slot; slot += COUNT_THREADS) {
      if (!counters[slot]) continue;
      const bin_number bin = (bin_number)pages[slot] << shift | ((slot - turn(pages[slot])) & last_slot);
      atomicAdd(&counts[bin], (unsigned long long)counters[slot]);
    }
  }
};

#define CUDALUA_COUNT_BOUNDS __launch_bounds__(COUNT_THREADS)

// `counts` starts at zero. A block's stretch is shorter than 2^32.
template <class Rule, class Tally>
__global__ void CUDALUA_COUNT_BOUNDS count_values(long long *counts, long long bins, int slots,
                                                  array<const typename Rule::value_type, 1> values,
                                                  typename Rule::limit low, typename Rule::limit high) {
  using T = typename Rule::value_type;
  constexpr int N = 16 / sizeof(T), PACKS = sizeof(T) < 4 ? 1 : 2, TILE = COUNT_THREADS * PACKS * N, IN_FLIGHT = 4;
  extern __shared__ unsigned tally_memory[];
  const Tally tally((unsigned long long *)counts, bins, tally_memory, slots);
  const Rule bin_of(bins, low, high);
  const stretch mine = stretch_of_block<COUNT_THREADS>(values.shape[0]);
  __syncthreads();
  // Each turn's loads come first, since an atomic between them would keep them from being in flight together.
  long long done = mine.first;
  if (values.strides[0] == 1 && is_aligned<N>(values.data)) {
#pragma unroll 1
    for (; done + TILE <= mine.end; done += TILE) {
      pack<T, N> packs[PACKS];
#pragma unroll
      for (int i = 0; i < PACKS; i++)
        packs[i] = ((const pack<T, N> *)(values.data + done))[i * COUNT_THREADS + threadIdx.x];
#pragma unroll
      for (int i = 0; i < PACKS * N; i++) tally.add(bin_of(packs[i / N].item[i % N]));
    }
  }
#pragma unroll 1
  for (long long first = done + threadIdx.x; first < mine.end; first += IN_FLIGHT * COUNT_THREADS) {
    T items[IN_FLIGHT];
#pragma unroll
    for (int i = 0; i < IN_FLIGHT; i++) items[i] = values(min(first + i * COUNT_THREADS, mine.end - 1));
#pragma unroll
    for (int i = 0; i < IN_FLIGHT; i++)
      if (first + i * COUNT_THREADS < mine.end) tally.add(bin_of(items[i]));
  }
  __syncthreads();
  tally.flush();
}

} // namespace cudalua
