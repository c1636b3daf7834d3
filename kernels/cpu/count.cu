// Counts values in bins, on the CPU. Each block has its own row of counts, so none needs an atomic.
#include "bins.cuh"
#include "cast.cuh"
#include "cpu/loops.cuh"
#include "stretches.cuh"

namespace cudalua {

// The rows are `pitch` apart.
template <class Rule>
__global__ void count_in_loop(long long *rows, long long pitch, long long bins,
                              array<const typename Rule::value_type, 1> values, typename Rule::limit low,
                              typename Rule::limit high) {
  const Rule bin_of(bins, low, high);
  const stretch mine = stretch_of_block<1>(values.shape[0]);
  long long *counts = rows + blockIdx.x * pitch;
  memset(counts, 0, bins * sizeof *counts);
  for (long long i = mine.first; i < mine.end; i++) {
    const bin_number bin = bin_of(values(i));
    if (bin < (bin_number)bins) counts[bin]++;
  }
}

// The same, with sums of weights in place of counts.
template <class Rule, class Weight>
__global__ void weigh_in_loop(double *rows, long long pitch, long long bins,
                              array<const typename Rule::value_type, 1> values, array<const Weight, 1> weights,
                              typename Rule::limit low, typename Rule::limit high) {
  const Rule bin_of(bins, low, high);
  const stretch mine = stretch_of_block<1>(values.shape[0]);
  double *sums = rows + blockIdx.x * pitch;
  memset(sums, 0, bins * sizeof *sums);
  for (long long i = mine.first; i < mine.end; i++) {
    const bin_number bin = bin_of(values(i));
    if (bin < (bin_number)bins) sums[bin] += cast<double>(weights(i));
  }
}

template <class Count> __global__ void add_counts(Count *counts, long long bins, array<const Count, 2> rows) {
  const stretch mine = stretch_of_block<8>(bins);
  for (long long bin = mine.first; bin < mine.end; bin++) counts[bin] = rows.data[bin];
  for (long long row = 1; row < rows.shape[0]; row++)
    for (long long bin = mine.first; bin < mine.end; bin++) counts[bin] += rows.data[row * rows.strides[0] + bin];
}

} // namespace cudalua
