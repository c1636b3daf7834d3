// Gathers along any axis, and scatters rows, on the CPU. The parameters are those of ../gather.cu.
#include "cpu/loops.cuh"
#include "select.cuh"

namespace cudalua {

// A block writes a stretch of the result's elements, in runs along the last axis.
template <class T, class Index>
__global__ void gather_in_loop(cudalua_launch_info info, T *out, array<const T, 3> from, array<const Index, 3> indices,
                               int axis) {
  const long long rows = indices.shape[1], columns = indices.shape[2];
  const long long extent = from.shape[axis], stride = from.strides[axis];
  const long long row_stride = axis == 1 ? 0 : from.strides[1], column_stride = axis == 1 ? from.strides[2] : 0;
  const stretch mine = stretch_of_block<64>(indices.shape[0] * rows * columns);
  long long plane = mine.first / columns / rows, row = mine.first / columns % rows, column = mine.first % columns;
  for (long long at = mine.first; at < mine.end; column = 0) {
    const long long count = min(columns - column, mine.end - at), index_stride = indices.strides[2];
    const Index *chosen = &indices(plane, row, column);
    const T *start = from.data + plane * from.strides[0] + row * row_stride + column * column_stride;
    if (index_stride == 0 && is_among(*chosen, extent)) {
      start += (*chosen - 1LL) * stride;
      for (long long i = 0; i < count; i++) out[at + i] = start[i * column_stride];
    } else {
      for (long long i = 0; i < count; i++) {
        const long long index = chosen[i * index_stride];
        if (__builtin_expect(!is_among(index, extent), 0)) return report_place(info, index, extent);
        out[at + i] = start[(index - 1) * stride + i * column_stride];
      }
    }
    at += count;
    if (++row == rows) plane++, row = 0;
  }
}

// For a last axis that is too short to be worth a loop. The runs are along the middle one instead.
template <class T, class Index, int Width>
__global__ void gather_narrow_in_loop(cudalua_launch_info info, T *out, array<const T, 3> from,
                                      array<const Index, 3> indices, int axis) {
  const long long rows = indices.shape[1], extent = from.shape[axis], stride = from.strides[axis];
  const long long row_stride = axis == 1 ? 0 : from.strides[1], column_stride = axis == 1 ? from.strides[2] : 0;
  const long long index_row_stride = indices.strides[1], index_stride = indices.strides[2];
  const stretch mine = stretch_of_block<64>(indices.shape[0] * rows);
  long long plane = mine.first / rows, row = mine.first % rows;
  for (long long at = mine.first; at < mine.end; plane++, row = 0) {
    const Index *chosen = &indices(plane, row, 0);
    const T *start = from.data + plane * from.strides[0] + row * row_stride;
    for (const long long end = min(at + rows - row, mine.end); at < end;
         at++, chosen += index_row_stride, start += row_stride) {
#pragma GCC unroll 4
      for (int i = 0; i < Width; i++) {
        const long long index = chosen[i * index_stride];
        if (__builtin_expect(!is_among(index, extent), 0)) return report_place(info, index, extent);
        out[at * Width + i] = start[(index - 1) * stride + i * column_stride];
      }
    }
  }
}

// The blocks divide the indices if one store writes a row. Otherwise they divide the columns, and each goes through
// all the indices in order, so that a row never mixes those of a repeated index.
template <class T, class Index>
__global__ void scatter_in_loop(cudalua_launch_info info, array<T, 2> to, array<const T, 2> from,
                                array<const Index, 1> indices) {
  const long long extent = to.shape[0], width = to.shape[1];
  if (width == 1) {
    const stretch mine = stretch_of_block<64>(indices.shape[0]);
    for (long long row = mine.first; row < mine.end; row++) {
      const long long index = indices(row);
      if (__builtin_expect(!is_among(index, extent), 0)) report_place(info, index, extent);
      else to(index - 1, 0) = from(row, 0);
    }
    return;
  }
  const stretch mine = stretch_of_block<16>(width);
  for (long long row = 0; row < indices.shape[0]; row++) {
    const long long index = indices(row);
    if (__builtin_expect(!is_among(index, extent), 0)) report_place(info, index, extent);
    else
      for (long long column = mine.first; column < mine.end; column++) to(index - 1, column) = from(row, column);
  }
}

} // namespace cudalua
