// Gathers rows on a GPU. Whatever the rows' width, neighbouring threads write neighbouring packs of the result.
#include "select.cuh"

namespace cudalua {

constexpr int TAKE_THREADS = 256;

// Moves Turns packs for each thread, from the result's pack `tile` on. All the indices are read before any row is, and
// all the rows before anything is written, so that the loads are in flight together.
template <int N, int Turns, class Offset, class T, class Index>
void take_tile(const cudalua_launch_info &info, T *out, const array<const T, 2> &from,
               const array<const Index, 1> &indices, Offset tile) {
  const Offset width = (Offset)from.shape[1] / N, rows = indices.shape[0], first = tile + threadIdx.x;
  const Offset row_step = width > TAKE_THREADS ? 0 : TAKE_THREADS / (unsigned)width;
  const Offset column_step = TAKE_THREADS - row_step * width;
  const Offset row_stride = from.strides[0], column_stride = N > 1 ? N : from.strides[1];
  Offset row = width == 1 ? first : first / width, column = first - row * width, columns[Turns];
  Index chosen[Turns];
#pragma unroll
  for (int turn = 0; turn < Turns; turn++) {
    chosen[turn] = indices.data[min(row, rows - 1) * (Offset)indices.strides[0]], columns[turn] = column;
    row += row_step, column += column_step;
    if (column >= width) row++, column -= width;
  }
  pack<T, N> values[Turns];
  Index stray = 1;
#pragma unroll
  for (int turn = Turns - 1; turn >= 0; turn--) {
    if (!is_among(chosen[turn], from.shape[0])) stray = chosen[turn], chosen[turn] = 1;
    const Offset offset = ((Offset)chosen[turn] - 1) * row_stride + columns[turn] * column_stride;
    values[turn] = *(const pack<T, N> *)(from.data + offset);
  }
#pragma unroll
  for (int turn = 0; turn < Turns; turn++)
    if (first + turn * TAKE_THREADS < rows * width) ((pack<T, N> *)out + first)[turn * TAKE_THREADS] = values[turn];
  if (stray != 1) report_index(info, stray, from.shape[0]);
}

// `from` has elements. Unless N is 1, its rows are dense, and their width and their stride are multiples of N. An
// `Offset` holds twice any count or offset of elements.
template <class T, class Index, class Offset, int N, int Turns>
__global__ void take_rows(cudalua_launch_info info, T *out, array<const T, 2> from, array<const Index, 1> indices) {
  constexpr Offset TILE = TAKE_THREADS * Turns;
  const Offset tile = (Offset)blockIdx.x * TILE;
  if (N == 1 || is_aligned<N>(from.data)) return take_tile<N, Turns>(info, out, from, indices, tile);
  if constexpr (N > 1) {
#pragma unroll 1
    for (int part = 0; part < N; part++) take_tile<1, Turns>(info, out, from, indices, tile * N + part * TILE);
  }
}

// For an array with no elements, on either device.
template <class Index>
__global__ void check_indices(cudalua_launch_info info, array<const Index, 1> indices, long long rows) {
  if (thread_number() >= indices.shape[0]) return;
  const long long index = indices(thread_number());
  if (!is_among(index, rows)) report_index(info, index, rows);
}

} // namespace cudalua
