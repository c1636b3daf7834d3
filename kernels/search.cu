// `searchsorted` on a GPU, with a thread for each value.
#include "pack.cuh"
#include "search.cuh"

namespace cudalua {

template <bool IsRight, class Key, class Sorted, class Value>
__global__ void search_sorted(long long *out, array<const Sorted, 1> sorted, array<const Value, 1> values) {
  search_some<IsRight, Key, 1>(out, sorted, values, thread_number(), 1);
}

} // namespace cudalua
