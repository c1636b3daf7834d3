// Stable sorting of short rows on the CPU device, by Batcher's merge exchange. A network makes the same comparisons
// whatever the data, so several rows are sorted at once, one in each lane of the vector registers.
#include "cpu/loops.cuh"
#include "keys.cuh"

namespace cudalua {

constexpr int LONGEST_ROW = 1024;

template <int Size> struct lane_of { using type = short; };
template <> struct lane_of<4> { using type = int; };
template <> struct lane_of<8> { using type = long long; };

// A few rows, transposed. Keys are moved to the range of a signed type, which vector instructions compare.
template <class Key, bool Indexed> struct bundle {
  using Lane = typename lane_of<sizeof(Key)>::type;
  static constexpr int LANES = 64 / sizeof(Lane);
  static constexpr Lane BIAS = Lane(1ULL << (8 * sizeof(Lane) - 1));
  alignas(64) Lane keys[LONGEST_ROW][LANES], columns[Indexed ? LONGEST_ROW : 1][LANES];

  void exchange(long long low, long long high) {
    Lane *a = keys[low], *b = keys[high], *i = columns[Indexed ? low : 0], *j = columns[Indexed ? high : 0];
#pragma omp simd
    for (int lane = 0; lane < LANES; lane++) {
      const Lane x = a[lane], y = b[lane];
      if constexpr (Indexed) {
        const Lane from = i[lane], to = j[lane], swaps = -Lane((y < x) | ((y == x) & (to < from)));
        a[lane] = x ^ ((x ^ y) & swaps), b[lane] = y ^ ((x ^ y) & swaps);
        i[lane] = from ^ ((from ^ to) & swaps), j[lane] = to ^ ((from ^ to) & swaps);
      } else a[lane] = y < x ? y : x, b[lane] = y < x ? x : y;
    }
  }

  // Orders the pairs that are `distance` apart, and whose lower place has `bit` as `side` does.
  void exchange_all(long long count, long long bit, long long side, long long distance) {
    for (long long pair = 0, low = side; low + distance < count; pair++, low = pair + (pair & -bit) + side)
      exchange(low, low + distance);
  }

  void sort(int count) {
    const int top = count > 1 ? 1 << (31 - __builtin_clz(count - 1)) : 0;
    for (int bit = top; bit > 0; bit /= 2) {
      exchange_all(count, bit, 0, bit);
      for (int reach = top; reach > bit; reach /= 2) exchange_all(count, bit, bit, reach - bit);
    }
  }
};

// `out` gets values, or indices. The rows are shared among the blocks.
template <class T, bool Indexed>
__global__ void sort_bundles(void *out, const T *input, long long rows, int count, bool descending) {
  using Bits = bits_of<T>;
  using Bundle = bundle<Bits, Indexed>;
  constexpr int LANES = Bundle::LANES;
  const ordering<T> order(descending);
  const long long share = (rows + gridDim.x - 1) / gridDim.x, end = min(rows, (blockIdx.x + 1) * share);
  Bundle held;
  Bits flat[LONGEST_ROW * LANES];
  memset(held.keys, 0, count * sizeof held.keys[0]);
  for (long long row = blockIdx.x * share; row < end; row += LANES) {
    const long long lanes = min((long long)LANES, end - row), size = lanes * count;
    const Bits *in = (const Bits *)input + row * count;
    Bits has_shared = 0;
    for (long long i = 0; i < size; i++) {
      flat[i] = order.key(in[i]);
      has_shared |= order.is_shared(flat[i]);
    }
    for (long long i = 0; i < count; i++) {
#pragma GCC unroll 4
      for (long long lane = 0; lane < lanes; lane++) held.keys[i][lane] = flat[lane * count + i] ^ Bundle::BIAS;
      if constexpr (Indexed)
        for (int lane = 0; lane < LANES; lane++) held.columns[i][lane] = i + 1;
    }
    held.sort(count);
    for (long long lane = 0; lane < lanes; lane++)
#pragma GCC unroll 4
      for (long long i = 0; i < count; i++) {
        if constexpr (Indexed) ((long long *)out)[(row + lane) * count + i] = held.columns[i][lane];
        else flat[lane * count + i] = held.keys[i][lane] ^ Bundle::BIAS;
      }
    if constexpr (!Indexed) {
      Bits *values = (Bits *)out + row * count;
      for (long long i = 0; i < size; i++) values[i] = order.value(flat[i]);
      if (has_shared)
        for (long long at = 0; at < size; at += count) order.restore_shared(values + at, count, in + at);
    }
  }
}

} // namespace cudalua
