// Gathers rows on the CPU.
#include "cpu/loops.cuh"
#include "select.cuh"

namespace cudalua {

constexpr int ROWS_AHEAD = 16;

template <class T> void copy_row(T *to, const T *from, long long count, long long stride) {
  if (stride == 1) return (void)memcpy(to, from, count * sizeof(T));
  for (long long i = 0; i < count; i++) to[i] = from[i * stride];
}

// The index need not be valid.
template <class T> void prefetch_row(const array<const T, 2> &from, long long index) {
#ifndef __CUDACC_RTC__
  const size_t row = (size_t)from.data + (index - 1) * from.strides[0] * sizeof(T);
  __builtin_prefetch((const void *)row);
  __builtin_prefetch((const void *)(row + (from.shape[1] - 1) * from.strides[1] * sizeof(T)));
#endif
}

// For rows that are too narrow to be worth a call each. `from` has rows.
template <class T, class Index, int Width>
__global__ void take_narrow_in_loop(cudalua_launch_info info, T *out, array<const T, 2> from,
                                    array<const Index, 1> indices) {
  const stretch mine = stretch_of_block<64>(indices.shape[0]);
  for (long long row = mine.first; row < mine.end; row++) {
    const long long index = indices(row);
    if (Width > 1 && row + ROWS_AHEAD < mine.end) prefetch_row(from, indices(row + ROWS_AHEAD));
    if (__builtin_expect(!is_among(index, from.shape[0]), 0)) report_index(info, index, from.shape[0]);
    else
#pragma GCC unroll 4
      for (int column = 0; column < Width; column++) out[row * Width + column] = from(index - 1, column);
  }
}

// `from` has elements. A block writes a stretch of the result's elements, so a few long rows are shared out too.
template <class T, class Index>
__global__ void take_in_loop(cudalua_launch_info info, T *out, array<const T, 2> from, array<const Index, 1> indices) {
  const long long rows = from.shape[0], width = from.shape[1];
  const stretch mine = stretch_of_block<64>(indices.shape[0] * width);
  long long row = mine.first / width, column = mine.first % width;
  for (long long at = mine.first; at < mine.end; row++, column = 0) {
    const long long index = indices(row), count = min(width - column, mine.end - at);
    if (row + ROWS_AHEAD < indices.shape[0]) prefetch_row(from, indices(row + ROWS_AHEAD));
    if (is_among(index, rows)) copy_row(out + at, &from(index - 1, column), count, from.strides[1]);
    else report_index(info, index, rows);
    at += count;
  }
}

} // namespace cudalua
