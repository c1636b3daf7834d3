// Copies a stack of matrices whose source runs down the columns. A tile in shared memory lets both the
// reads and the writes be coalesced.
#include "cast.cuh"

namespace cudalua {

template <class To, class From> __global__ void transpose(array<To, 3> to, array<const From, 3> from) {
  __shared__ To tile[32][33];
  const long long height = to.shape[1], width = to.shape[2], across = (width + 31) / 32, down = (height + 31) / 32;
  const long long n = blockIdx.x / across / down, top = blockIdx.x / across % down * 32,
                  left = blockIdx.x % across * 32;
  const int lane = threadIdx.x % 32, first = threadIdx.x / 32;
  for (int i = first; i < 32; i += 8)
    if (top + lane < height && left + i < width) tile[i][lane] = cast<To>(from(n, top + lane, left + i));
  __syncthreads();
  for (int i = first; i < 32; i += 8)
    if (top + i < height && left + lane < width) to(n, top + i, left + lane) = tile[lane][i];
}

} // namespace cudalua
