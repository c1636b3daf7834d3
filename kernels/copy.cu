// Copies between arrays of one shape, whatever their strides and dtypes.
#include "cast.cuh"

namespace cudalua {

template <class To, class From, int N> __global__ void copy(array<To, N> to, array<const From, N> from) {
  long long size = 1;
  for (int axis = 0; axis < N; axis++) size *= to.shape[axis];
  const long long step = (long long)gridDim.x * blockDim.x;
  for (long long i = (long long)blockIdx.x * blockDim.x + threadIdx.x; i < size; i += step) {
    long long rest = i, to_offset = 0, from_offset = 0;
    for (int axis = N - 1; axis >= 0; axis--) {
      long long at = axis == 0 ? rest : rest % to.shape[axis];
      rest /= to.shape[axis];
      to_offset += at * to.strides[axis];
      from_offset += at * from.strides[axis];
    }
    to.data[to_offset] = cast<To>(from.data[from_offset]);
  }
}

} // namespace cudalua
