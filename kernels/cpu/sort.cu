// Stable sorting of rows on the CPU device. A row that fits in a core's cache is sorted there. A longer one is first
// dealt into buckets of rising keys, which a sample makes about equal, and the cores then sort the buckets. Values,
// as opposed to indices, are first tried by a tally.
#include "cpu/loops.cuh"
#include "cpu/radix.cuh"
#include "cpu/tally.cuh"

namespace cudalua {

constexpr int BUCKETS = 256, CELLS = 1 << 16, SAMPLES = 4096, BATCH = 512;

// Cuts the range of most of a row's keys into equal cells, and gives each cell a bucket.
struct bucket_map {
  unsigned long long low, high, shift, is_tallied;
  unsigned char buckets[CELLS];
};

template <class T, class Index> struct row_sorter {
  using Bits = bits_of<T>;
  using Item = item<Bits, Index>;
  const ordering<T> order;
  const Bits *row;

  Item make(Bits key, long long column) const {
    if constexpr (IS_INDEX<Index>) return {key, Index(column)};
    else return {key};
  }

  // Sorts items, and writes their values or indices from out[at] on.
  __noinline__ void finish(void *out, long long at, Item *items, Item *spare, long long size, int slack) const {
    const ordering<T> own = order;
    radix_sort(items, spare, size, slack);
    for (long long i = 0; i < size; i++) {
      if constexpr (IS_INDEX<Index>) ((long long *)out)[at + i] = items[i].index + 1LL;
      else ((Bits *)out)[at + i] = own.value(items[i].key);
    }
    if constexpr (!IS_INDEX<Index>) own.restore_shared((Bits *)out + at, size, row);
  }

  bool try_tally(tally<T> &counts, void *out, long long at, long long count) const {
    if constexpr (IS_INDEX<Index>) return false;
    else return counts.sort((Bits *)out + at, row, count, order);
  }

  void make_map(bucket_map &map, long long count) const {
    constexpr int EACH = SAMPLES / BUCKETS;
    Item samples[SAMPLES], spare[SAMPLES];
    // The steps are uneven, so that data with a period cannot hide between them.
    for (unsigned long long i = 0, step = count / SAMPLES; i < SAMPLES; i++)
      samples[i] = make(order.key(row[i * step + (i * 0x9e3779b97f4a7c15 >> 32) % step]), 0);
    radix_sort(samples, spare, SAMPLES, 8);
    int last = SAMPLES - EACH;
    while (last > EACH && samples[last].key == order.LAST) last--;
    map.low = samples[EACH].key, map.high = samples[last].key;
    map.shift = max(0, bit_width(map.high - map.low) - bit_width(CELLS - 1));
    for (int bucket = 0, cell = 0; bucket < BUCKETS; bucket++) {
      const int end =
          bucket + 1 < BUCKETS ? (samples[min((bucket + 1) * EACH, last)].key - map.low) >> map.shift : CELLS;
      memset(map.buckets + cell, bucket, end - cell);
      cell = end;
    }
  }

  // Counts each bucket's share of some columns in `next`. With `items`, those are places, and the items go there.
  __noinline__ void deal(const bucket_map &map, long long *next, Item *items, long long start, long long end) const {
    const ordering<T> own = order;
    const Bits low = map.low, high = map.high;
    const int shift = map.shift;
    Bits keys[BATCH], cells[BATCH];
    for (; start < end; start += BATCH) {
      const long long size = min((long long)BATCH, end - start);
      const Bits *in = row + start;
      for (long long i = 0; i < size; i++) {
        const Bits key = keys[i] = own.key(in[i]), raised = key < low ? low : key;
        cells[i] = Bits((raised > high ? high : raised) - low) >> shift;
      }
      if (items) {
#pragma GCC unroll 2
        for (long long i = 0; i < size; i++) items[next[map.buckets[cells[i]]]++] = make(keys[i], start + i);
      } else {
#pragma GCC unroll 2
        for (long long i = 0; i < size; i++) next[map.buckets[cells[i]]]++;
      }
    }
  }
};

// The rows are shared among the blocks. `scratch` has room for two rows of items for each block.
template <class T, class Index>
__global__ void sort_rows(void *out, const T *input, void *scratch, long long rows, long long count, bool descending) {
  using Sorter = row_sorter<T, Index>;
  constexpr int EXPONENT_BITS = __builtin_popcountll(INFINITE_BITS<T>);
  auto *items = (typename Sorter::Item *)scratch + 2 * count * blockIdx.x;
  tally<T> counts;
  for (long long row = blockIdx.x; row < rows; row += gridDim.x) {
    const Sorter sorter = {ordering<T>(descending), (const bits_of<T> *)input + row * count};
    if (sorter.try_tally(counts, out, row * count, count)) continue;
    for (long long i = 0; i < count; i++) items[i] = sorter.make(sorter.order.key(sorter.row[i]), i);
    sorter.finish(out, row * count, items, items + count, count, max(0, EXPONENT_BITS - 3));
  }
}

// Turns each part's counts into its places. Those of the last part end as the ends of the buckets.
inline void place_buckets(long long (*counts)[BUCKETS], int parts) {
  long long place = 0;
  for (int bucket = 0; bucket < BUCKETS; bucket++)
    for (int part = 0; part < parts; part++) {
      const long long found = counts[part][bucket];
      counts[part][bucket] = place;
      place += found;
    }
}

// The steps are one kernel, so that they are compiled once. For each row, MAP and PLACE have one block, COUNT and DEAL
// have one for each part, and SORT has one for each bucket. `spare` may be `out`, if their elements have one size.
enum long_step { MAP, COUNT, PLACE, DEAL, SORT };

template <class T, class Index>
__global__ void sort_long(void *out, const T *input, void *dealt, void *spare, void *maps, long long *places,
                          long long rows, long long count, int parts, int step, bool descending) {
  using Sorter = row_sorter<T, Index>;
  using Item = typename Sorter::Item;
  const long long blocks = gridDim.x / rows, row = blockIdx.x / blocks, job = blockIdx.x % blocks, base = row * count;
  const Sorter sorter = {ordering<T>(descending), (const bits_of<T> *)input + base};
  bucket_map &map = ((bucket_map *)maps)[row];
  const auto next = (long long(*)[BUCKETS])places + row * parts;
  Item *items = (Item *)dealt + base;
  if (step == MAP) {
    tally<T> counts;
    map.is_tallied = sorter.try_tally(counts, out, base, count);
  }
  if (map.is_tallied) return;
  if (step == MAP) sorter.make_map(map, count);
  if (step == COUNT) memset(next[job], 0, sizeof next[job]);
  if (step == COUNT || step == DEAL)
    sorter.deal(map, next[job], step == DEAL ? items : nullptr, count * job / parts, count * (job + 1) / parts);
  if (step == PLACE) place_buckets(next, parts);
  if (step == SORT) {
    const long long *ends = next[parts - 1], start = job ? ends[job - 1] : 0;
    sorter.finish(out, base + start, items + start, (Item *)spare + base + start, ends[job] - start, 0);
  }
}

} // namespace cudalua
