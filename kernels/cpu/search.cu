// `searchsorted` on the CPU.
#include "cpu/loops.cuh"
#include "search.cuh"
#include "stretches.cuh"

namespace cudalua {

template <bool IsRight, class Key, class Sorted, class Value>
__global__ void search_in_loop(long long *out, array<const Sorted, 1> sorted, array<const Value, 1> values) {
  constexpr int BATCH = 16;
  const stretch mine = stretch_of_block<BATCH>(values.shape[0]);
  for (long long first = mine.first; first < mine.end; first += BATCH)
    search_some<IsRight, Key, BATCH>(out, sorted, values, first, 1);
}

} // namespace cudalua
