// Fills arrays with random numbers. A thread makes one Philox block: four narrow floats, or two doubles.
#include "cast.cuh"
#include "pack.cuh"
#include "random.cuh"

namespace cudalua {

// `Digits` is the dtype's precision. A uniform value is cut to it, so that it cannot round up to 1.
template <class T, int Digits, bool Normal>
__global__ void draw_floats(cudalua_launch_info info, T *out, long long count) {
  constexpr int N = sizeof(T) == 8 ? 2 : 4;
  const long long number = thread_number();
  const uint4 block = philox({0, (unsigned)number, 0, (unsigned)(number >> 32) << 22}, key_of(info));
  const unsigned words[] = {block.x, block.y, block.z, block.w};
  const auto unit = [&](int i) {
    if constexpr (N == 2) return unit_double((unsigned long long)words[2 * i + 1] << 32 | words[2 * i]);
    else return unit_float(Normal ? words[i] : words[i] & ~0U << (32 - Digits));
  };
  pack<T, N> values;
  for (int i = 0; i < N; i += 2) {
    auto first = unit(i), second = unit(i + 1);
    if (Normal) normal_pair(first, second, first, second);
    values.item[i] = first, values.item[i + 1] = second;
  }
  if ((number + 1) * N <= count) ((pack<T, N> *)out)[number] = values;
  else
    for (int i = 0; i < N; i++)
      if (number * N + i < count) out[number * N + i] = values.item[i];
}

template <class T>
__global__ void draw_integers(cudalua_launch_info info, T *out, long long count, long long low, long long high) {
  if (thread_number() < count) out[thread_number()] = (T)generator(key_of(info), thread_number()).between(low, high);
}

} // namespace cudalua
