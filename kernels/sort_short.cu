// Stable sorting of rows that fit in a block, by a bitonic network. Rows are padded to a power of two, and a block
// takes as many as fill its slots. Each thread keeps a run of slots in registers, so most steps need no other thread.
#include "keys.cuh"

namespace cudalua {

constexpr int NETWORK_THREADS = 256;

// A key and its column, as one number with its low word first. No two of a row are equal, which makes the sort stable.
template <class Key> struct entry {
  static constexpr int WORDS = sizeof(Key) / 4 + 1;
  unsigned word[WORDS];

  static entry of(Key key, unsigned column) {
    if constexpr (WORDS == 1) return {{(unsigned)key << 16 | column}};
    else if constexpr (WORDS == 2) return {{column, key}};
    else return {{column, (unsigned)key, (unsigned)(key >> 32)}};
  }
  unsigned long long pair(int low) const { return (unsigned long long)word[low + 1] << 32 | word[low]; }
  unsigned column() const { return word[0] & 0xffff; }
  Key key() const {
    if constexpr (WORDS == 3) return pair(1);
    else return WORDS == 1 ? word[0] >> 16 : word[WORDS - 1];
  }
  bool operator<(const entry &other) const {
    if constexpr (WORDS == 1) return word[0] < other.word[0];
    else if constexpr (WORDS == 2) return pair(0) < other.pair(0);
    else return (word[2] < other.word[2]) | ((word[2] == other.word[2]) & (pair(0) < other.pair(0)));
  }
};

// A block's entries in shared memory. Neither neighbouring slots nor those a run apart share a bank.
template <class Entry, int Run> struct slots {
  unsigned words[Entry::WORDS][NETWORK_THREADS * Run];

  static int place(int slot) { return slot ^ (slot >> 5 & (Run - 1)); }
  void put(int slot, Entry given) {
    for (int i = 0; i < Entry::WORDS; i++) words[i][place(slot)] = given.word[i];
  }
  Entry get(int slot) const {
    Entry found;
    for (int i = 0; i < Entry::WORDS; i++) found.word[i] = words[i][place(slot)];
    return found;
  }
};

template <class Entry> __forceinline__ void swap_if(bool wanted, Entry &a, Entry &b) {
  for (int i = 0; i < Entry::WORDS; i++) {
    const unsigned first = a.word[i], second = b.word[i];
    a.word[i] = wanted ? second : first;
    b.word[i] = wanted ? first : second;
  }
}

// Orders each pair of a run whose places differ by the bits of `Mask`, and then by each lower bit from `Next` down.
template <int Mask, int Next, class Entry, int Run> __forceinline__ void merge_within(Entry (&run)[Run]) {
#pragma unroll
  for (int k = 0; k < Run; k++)
    if (k < (k ^ Mask)) swap_if(run[k ^ Mask] < run[k], run[k], run[k ^ Mask]);
  if constexpr (Next > 0) merge_within<Next, Next / 2>(run);
}

// Sorts each part of a run that has `Size` slots, or `width` if that is less.
template <int Size, class Entry, int Run> __forceinline__ void sort_within(Entry (&run)[Run], int width) {
  if constexpr (Size > 2) sort_within<Size / 2>(run, width);
  if (width >= Size) merge_within<Size - 1, Size / 4>(run);
}

// Meets the thread whose number differs by the bits of `mask`. At each place, the upper one keeps the greater entry.
template <class Entry, int Run>
__forceinline__ void trade(Entry (&run)[Run], slots<Entry, Run> &shared, int mask, bool is_upper) {
  if (mask < 32) {
#pragma unroll
    for (int k = 0; k < Run; k++) {
      Entry other;
      for (int i = 0; i < Entry::WORDS; i++) other.word[i] = __shfl_xor_sync(~0U, run[k].word[i], mask);
      swap_if((other < run[k]) != is_upper, run[k], other);
    }
    return;
  }
#pragma unroll
  for (int k = 0; k < Run; k++) shared.put(threadIdx.x * Run + k, run[k]);
  __syncthreads();
#pragma unroll
  for (int k = 0; k < Run; k++) {
    Entry other = shared.get((threadIdx.x ^ mask) * Run + k);
    swap_if((other < run[k]) != is_upper, run[k], other);
  }
  __syncthreads();
}

template <class Entry, int Run>
__forceinline__ void sort_runs(Entry (&run)[Run], slots<Entry, Run> &shared, int width) {
  sort_within<Run>(run, width);
  for (int half = 1; half * Run < width; half *= 2) {
    // The first step pairs each slot with its mirror image. A reversed run is still bitonic, so it can stay reversed.
#pragma unroll
    for (int k = 0; k < Run / 2; k++) swap_if(threadIdx.x & half, run[k], run[Run - 1 - k]);
#pragma unroll 1
    for (int bit = half; bit > 0; bit /= 2) trade(run, shared, bit == half ? 2 * half - 1 : bit, threadIdx.x & bit);
    merge_within<Run / 2, Run / 4>(run);
  }
}

// Each row has 2^shift slots. One of `values` and `indices` is null.
template <class T, int Run>
__global__ void __launch_bounds__(NETWORK_THREADS, 2)
    sort_short(T *values, long long *indices, const T *input, long long rows, int count, int shift, bool descending) {
  constexpr int SLOTS = NETWORK_THREADS * Run;
  using Bits = bits_of<T>;
  using Entry = entry<Bits>;
  __shared__ slots<Entry, Run> shared;
  const ordering<T> order(descending);
  const long long first_row = (long long)blockIdx.x * (SLOTS >> shift), base = first_row * count;
  const int own_rows = (int)min(rows - first_row, (long long)(SLOTS >> shift)), width = 1 << shift;
  const Bits *in = (const Bits *)input + base;
  Entry run[Run];
#pragma unroll
  for (int k = 0; k < Run; k++) {
    const int slot = k * NETWORK_THREADS + threadIdx.x, row = slot >> shift, column = slot & (width - 1);
    const Bits bits = row < own_rows && column < count ? in[row * count + column] : order.value(order.LAST);
    run[k] = Entry::of(order.key(bits), column);
  }
#pragma unroll
  for (int k = 0; k < Run; k++) shared.put(k * NETWORK_THREADS + threadIdx.x, run[k]);
  __syncthreads();
#pragma unroll
  for (int k = 0; k < Run; k++) run[k] = shared.get(threadIdx.x * Run + k);
  sort_runs(run, shared, width);
#pragma unroll
  for (int k = 0; k < Run; k++) shared.put(threadIdx.x * Run + k, run[k]);
  __syncthreads();
#pragma unroll 4
  for (int slot = threadIdx.x; slot < own_rows << shift; slot += NETWORK_THREADS) {
    const int start = (slot >> shift) * count, column = slot & (width - 1);
    if (column >= count) continue;
    const Entry found = shared.get(slot);
    if (indices) indices[base + start + column] = found.column() + 1;
    else
      ((Bits *)values)[base + start + column] =
          order.is_shared(found.key()) ? in[start + found.column()] : order.value(found.key());
  }
}

} // namespace cudalua
