// Copies a stack of matrices whose source runs down the columns. A tile in shared memory lets both the
// reads and the writes be coalesced.
#include "cast.cuh"

namespace cudalua {

template <class To, class From, int Side> __global__ void transpose(array<To, 3> to, array<const From, 3> from) {
  constexpr int STEP = 256 / Side;
  __shared__ To tile[Side][Side + 1];
  const unsigned across = (unsigned)((to.shape[2] + Side - 1) / Side),
                 down = (unsigned)((to.shape[1] + Side - 1) / Side);
  const long long n = blockIdx.x / across / down, top = (long long)(blockIdx.x / across % down) * Side;
  const long long left = (long long)(blockIdx.x % across) * Side;
  const int height = (int)min(to.shape[1] - top, (long long)Side),
            width = (int)min(to.shape[2] - left, (long long)Side);
  const int lane = threadIdx.x % Side, first = threadIdx.x / Side;
  const From *source = &from(n, top + lane, left + first);
  To *target = &to(n, top + first, left + lane);
  From values[Side / STEP];
#pragma unroll
  for (int i = 0; i < Side; i += STEP)
    values[i / STEP] = lane < height && first + i < width ? source[i * from.strides[2]] : From{};
#pragma unroll
  for (int i = 0; i < Side; i += STEP) tile[first + i][lane] = cast<To>(values[i / STEP]);
  __syncthreads();
#pragma unroll
  for (int i = 0; i < Side; i += STEP)
    if (first + i < height && lane < width) target[i * to.strides[1]] = tile[lane][first + i];
}

} // namespace cudalua
