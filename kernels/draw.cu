// Fills arrays with random numbers, on a GPU.
#include "draw.cuh"

namespace cudalua {

// To a new array of `count` items, whose end may cut the pack short. `first` is a multiple of N.
template <class T, int N> void write_pack(T *out, long long first, long long count, const pack<T, N> &values) {
  if (first + N <= count) return (void)(*(pack<T, N> *)(out + first) = values);
#pragma unroll
  for (int i = 0; i < N - 1; i++)
    if (first + i < count) out[first + i] = values.item[i];
}

// A thread makes one Philox block.
template <class T, int Digits, bool Normal>
__global__ void draw_floats(cudalua_launch_info info, T *out, long long count) {
  const long long number = thread_number();
  const uint4 block = philox(counter_of(number >> 32, number), key_of(info));
  write_pack(out, number * FLOATS_IN_BLOCK<T>, count, floats_of<T, Digits, Normal>(block));
}

// A thread makes Items integers, and so works out the rounds' keys once for all of them.
template <class T, int Items, bool Narrow>
__global__ void draw_integers(cudalua_launch_info info, T *out, long long count, long long low, long long high) {
  constexpr int THREADS = 256, N = sizeof(T) == 8 ? 2 : 4;
  const unsigned long long key = key_of(info);
  const interval<Narrow> range(low, high);
  const long long tile = (long long)blockIdx.x * THREADS * Items;
  const auto offset_of = [](int turn) { return (turn * THREADS + threadIdx.x) * N; };
  unsigned doubts = 0;
#pragma unroll
  for (int turn = 0; turn < Items / N; turn++) {
    pack<T, N> values;
#pragma unroll
    for (int i = 0; i < N; i++) {
      const uint4 block = philox(counter_of(tile >> 32, (unsigned)tile + offset_of(turn) + i), key);
      values.item[i] = (T)range.first_try(block, doubts);
    }
    write_pack(out, tile + offset_of(turn), count, values);
  }
  if (!doubts) return;
#pragma unroll 1
  for (int turn = 0; turn < Items / N; turn++)
    redraw(out, {tile + offset_of(turn), min(tile + offset_of(turn) + N, count)}, key, low, high);
}

} // namespace cudalua
