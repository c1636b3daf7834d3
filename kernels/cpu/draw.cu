// Fills arrays with random numbers, on the CPU. Philox blocks are made in batches, by loops that are vectorised.
#include "cpu/loops.cuh"
#include "draw.cuh"

namespace cudalua {

// Each round is a loop of its own. With all ten in one, the processor would wait for each product in turn.
struct block_batch {
  static constexpr int SIZE = 64;
  unsigned x[SIZE], y[SIZE], z[SIZE], w[SIZE];

  // `first` is a multiple of SIZE. Half of the first rounds' work is the same for every block, and is done once.
  block_batch(unsigned long long key, long long first) {
    for (int i = 0; i < SIZE; i++) {
      const uint4 counter = counter_of(first >> 32, (unsigned)first + i);
      set(i, philox_round(philox_round(philox_round(counter, key, 0), key, 1), key, 2));
    }
    for (unsigned round = 3; round < 10; round++)
      for (int i = 0; i < SIZE; i++) set(i, philox_round((*this)[i], key, round));
  }
  void set(int i, uint4 block) { x[i] = block.x, y[i] = block.y, z[i] = block.z, w[i] = block.w; }
  uint4 operator[](int i) const { return {x[i], y[i], z[i], w[i]}; }
};

template <class T, int Digits, bool Normal>
__global__ void draw_floats_in_loop(cudalua_launch_info info, T *out, long long count) {
  constexpr int N = FLOATS_IN_BLOCK<T>;
  const stretch mine = stretch_of_block<N * block_batch::SIZE>(count);
  for (long long first = mine.first; first < mine.end; first += N * block_batch::SIZE) {
    const block_batch blocks(key_of(info), first / N);
    const int size = (int)min(mine.end - first, (long long)N * block_batch::SIZE);
    T values[N * block_batch::SIZE];
    for (int i = 0; i < (size + N - 1) / N; i++) {
      const pack<T, N> group = floats_of<T, Digits, Normal>(blocks[i]);
      for (int k = 0; k < N; k++) values[N * i + k] = group.item[k];
    }
    memcpy(out + first, values, size * sizeof(T));
  }
}

template <class T, bool Narrow>
__global__ void draw_integers_in_loop(cudalua_launch_info info, T *out, long long count, long long low,
                                      long long high) {
  const unsigned long long key = key_of(info);
  const interval<Narrow> range(low, high);
  const stretch mine = stretch_of_block<block_batch::SIZE>(count);
  for (long long first = mine.first; first < mine.end; first += block_batch::SIZE) {
    const block_batch blocks(key, first);
    const int size = (int)min(mine.end - first, (long long)block_batch::SIZE);
    unsigned doubts = 0;
    for (int i = 0; i < size; i++) out[first + i] = (T)range.first_try(blocks[i], doubts);
    if (doubts) redraw(out, {first, first + size}, key, low, high);
  }
}

} // namespace cudalua
