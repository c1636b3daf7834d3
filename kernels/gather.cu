// Gathers along any axis, and scatters rows, on a GPU. Neighbouring threads have neighbouring elements of the array
// that is not indexed. An `Offset` holds twice any count or offset of elements.
#include "select.cuh"

namespace cudalua {

constexpr int GATHER_THREADS = 256;

// A position among three axes, which moves on without dividing.
template <class Offset> struct position {
  Offset plane, row, column;

  position(Offset number, Offset rows, Offset columns)
      : plane(number / columns / rows), row(number / columns % rows), column(number % columns) {}

  void advance(const position &step, Offset rows, Offset columns) {
    plane += step.plane, row += step.row, column += step.column;
    if (column >= columns) row++, column -= columns;
    if (row >= rows) plane++, row -= rows;
  }

  Offset offset(Offset plane_stride, Offset row_stride, Offset column_stride) const {
    return plane * plane_stride + row * row_stride + column * column_stride;
  }
};

// `out` has the shape of `indices`. Each index replaces its own position along `axis`, 1 or 2, of `from`, which has
// elements. All of a thread's indices are read before any element is, so that the loads are in flight together.
template <class T, class Index, class Offset, int Turns>
__global__ void gather(cudalua_launch_info info, T *out, array<const T, 3> from, array<const Index, 3> indices,
                       int axis) {
  const Offset planes = indices.shape[0], rows = indices.shape[1], columns = indices.shape[2];
  const Offset first = (Offset)blockIdx.x * (GATHER_THREADS * Turns) + threadIdx.x;
  const long long extent = axis == 1 ? from.shape[1] : from.shape[2];
  const Offset stride = axis == 1 ? from.strides[1] : from.strides[2];
  const position<Offset> step(GATHER_THREADS, rows, columns);
  position<Offset> at(first, rows, columns);
  Index chosen[Turns];
  Offset starts[Turns];
#pragma unroll
  for (int turn = 0; turn < Turns; turn++, at.advance(step, rows, columns)) {
    at.plane = min(at.plane, planes - 1);
    chosen[turn] = indices.data[at.offset(indices.strides[0], indices.strides[1], indices.strides[2])];
    starts[turn] = at.offset(from.strides[0], axis == 1 ? 0 : from.strides[1], axis == 1 ? from.strides[2] : 0);
  }
  T values[Turns];
  Index stray = 1;
#pragma unroll
  for (int turn = Turns - 1; turn >= 0; turn--) {
    if (!is_among(chosen[turn], extent)) stray = chosen[turn], chosen[turn] = 1;
    values[turn] = from.data[starts[turn] + ((Offset)chosen[turn] - 1) * stride];
  }
#pragma unroll
  for (int turn = 0; turn < Turns; turn++)
    if (first + turn * GATHER_THREADS < planes * rows * columns) (out + first)[turn * GATHER_THREADS] = values[turn];
  if (stray != 1) report_place(info, stray, extent);
}

// Several threads write a row, so where indices repeat, they must first agree whose it is. Rows that no index names
// are left with no owner.
template <class Index, class Offset>
__global__ void claim_rows(cudalua_launch_info, array<Offset, 1> owners, array<const Index, 1> indices) {
  if (thread_number() >= indices.shape[0]) return;
  const long long index = indices(thread_number());
  if (is_among(index, owners.shape[0])) owners.data[index - 1] = (Offset)thread_number();
}

// Each row of `from`, which has elements, goes to the row of `to` that its index names. `owners` may be null.
template <class T, class Index, class Offset, int Turns>
__global__ void scatter(cudalua_launch_info info, array<T, 2> to, array<const T, 2> from, array<const Index, 1> indices,
                        const Offset *owners) {
  const Offset rows = from.shape[0], width = from.shape[1];
  const Offset first = (Offset)blockIdx.x * (GATHER_THREADS * Turns) + threadIdx.x;
  Offset row[Turns], column[Turns];
  Index chosen[Turns];
  T values[Turns];
#pragma unroll
  for (int turn = 0; turn < Turns; turn++) {
    const Offset number = min(first + turn * GATHER_THREADS, rows * width - 1);
    row[turn] = width == 1 ? number : number / width, column[turn] = number - row[turn] * width;
    chosen[turn] = indices.data[row[turn] * (Offset)indices.strides[0]];
    values[turn] = from.data[row[turn] * (Offset)from.strides[0] + column[turn] * (Offset)from.strides[1]];
  }
  Index stray = 1;
#pragma unroll
  for (int turn = 0; turn < Turns; turn++) {
    if (first + turn * GATHER_THREADS >= rows * width) break;
    const Offset target = (Offset)(chosen[turn] - 1ULL);
    if (!is_among(chosen[turn], to.shape[0])) stray = chosen[turn];
    else if (!owners || owners[target] == row[turn])
      to.data[target * (Offset)to.strides[0] + column[turn] * (Offset)to.strides[1]] = values[turn];
  }
  if (stray != 1) report_place(info, stray, to.shape[0]);
}

// For a gather or a scatter that moves nothing, on either device.
template <class Index>
__global__ void check_places(cudalua_launch_info info, array<const Index, 1> indices, long long extent) {
  if (thread_number() >= indices.shape[0]) return;
  const long long index = indices(thread_number());
  if (!is_among(index, extent)) report_place(info, index, extent);
}

} // namespace cudalua
