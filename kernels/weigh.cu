// Sums weights in bins, on a GPU. While they fit, a block has its own sums in shared memory, in several copies so that
// the lanes of a warp seldom meet. With no copies, the weights go straight to the result.
#include "atomic.cuh"
#include "bins.cuh"
#include "cast.cuh"
#include "stretches.cuh"

namespace cudalua {

constexpr int WEIGH_THREADS = 512;

#define CUDALUA_WEIGH_BOUNDS __launch_bounds__(WEIGH_THREADS)

// `sums` starts at zero. `copies` is 0, or a power of two up to 32.
template <class Rule, class Weight>
__global__ void CUDALUA_WEIGH_BOUNDS weigh_values(double *sums, long long bins, int copies,
                                                  array<const typename Rule::value_type, 1> values,
                                                  array<const Weight, 1> weights, typename Rule::limit low,
                                                  typename Rule::limit high) {
  constexpr int IN_FLIGHT = 4;
  extern __shared__ double own_sums[];
  for (int slot = threadIdx.x; slot < bins * copies; slot += WEIGH_THREADS) own_sums[slot] = 0;
  __syncthreads();

  // A thread keeps a sum to itself for as long as its values stay in one bin.
  bin_number held_bin = NO_BIN;
  double held = 0;
  const auto release = [&] {
    if (held_bin >= (bin_number)bins) return;
    if (copies) atomic::add(&own_sums[(int)held_bin * copies + (threadIdx.x & (copies - 1))], held);
    else atomic::add(&sums[held_bin], held);
  };
  const Rule bin_of(bins, low, high);
  const stretch mine = stretch_of_block<WEIGH_THREADS>(values.shape[0]);
#pragma unroll 1
  for (long long first = mine.first + threadIdx.x; first < mine.end; first += IN_FLIGHT * WEIGH_THREADS) {
    typename Rule::value_type items[IN_FLIGHT];
    Weight amounts[IN_FLIGHT];
#pragma unroll
    for (int i = 0; i < IN_FLIGHT; i++) {
      const long long at = min(first + i * WEIGH_THREADS, mine.end - 1);
      items[i] = values(at), amounts[i] = weights(at);
    }
#pragma unroll
    for (int i = 0; i < IN_FLIGHT; i++) {
      if (first + i * WEIGH_THREADS >= mine.end) break;
      const bin_number bin = bin_of(items[i]);
      if (bin != held_bin) {
        release();
        held_bin = bin, held = 0;
      }
      held += cast<double>(amounts[i]);
    }
  }
  release();

  __syncthreads();
  for (int bin = threadIdx.x; copies && bin < bins; bin += WEIGH_THREADS) {
    double sum = 0;
    for (int copy = 0; copy < copies; copy++) sum += own_sums[bin * copies + ((copy + bin) & (copies - 1))];
    if (sum != 0) atomic::add(&sums[bin], sum);
  }
}

} // namespace cudalua
