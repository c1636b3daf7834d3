// A GPU's matrix products, for integers, for tiny matrices, and where there is no cuBLAS. See products.cuh.
#include "pack.cuh"
#include "products.cuh"

namespace cudalua {

// A block is a square of threads with this side, and takes this much of the depth in each step.
constexpr int SIDE = 16;

// One step's part of an operand, in shared memory: Each * SIDE lines, which are rows of a or columns of b. A thread's
// lines are SIDE apart, so that neighbours read and write neighbouring elements; here they lie together, so that one
// instruction moves several. The spare pack keeps the depths in different banks.
template <class Sum, int Each> struct panel {
  static constexpr int WIDTH = Each * sizeof(Sum) <= 16 ? Each : 16 / sizeof(Sum);
  pack<Sum, WIDTH> packs[SIDE][Each / WIDTH * SIDE + 1];

  void put(int k, int line, const Sum (&values)[Each]) {
#pragma unroll
    for (int i = 0; i < Each; i += WIDTH) {
      pack<Sum, WIDTH> some;
#pragma unroll
      for (int j = 0; j < WIDTH; j++) some.item[j] = values[i + j];
      packs[k][i / WIDTH * SIDE + line] = some;
    }
  }

  void get(int k, int line, Sum (&values)[Each]) const {
#pragma unroll
    for (int i = 0; i < Each; i += WIDTH) {
      const pack<Sum, WIDTH> some = packs[k][i / WIDTH * SIDE + line];
#pragma unroll
      for (int j = 0; j < WIDTH; j++) values[i + j] = some.item[j];
    }
  }
};

// A thread's share of filling the panels. Neighbouring threads go the way that the operand's memory does.
template <class T, class Sum, int Each> struct panel_filler {
  const T *next;
  long long line_stride, depth_stride;
  int k, line, lines;
  Sum values[Each];

  panel_filler(const T *corner, long long lines_left, long long line_step, long long depth_step)
      : line_stride(line_step * SIDE), depth_stride(depth_step * SIDE) {
    const bool runs_deep = llabs(depth_step) <= llabs(line_step);
    k = runs_deep ? threadIdx.x % SIDE : threadIdx.x / SIDE;
    line = runs_deep ? threadIdx.x / SIDE : threadIdx.x % SIDE;
    lines = (int)min(lines_left, (long long)Each * SIDE) - line;
    next = corner + line * line_step + k * depth_step;
  }

  // What lies outside the operand counts as zero.
  void load(long long depth_left) {
    const int wanted = k < depth_left ? lines : 0;
#pragma unroll
    for (int i = 0; i < Each; i++) values[i] = i * SIDE < wanted ? cast<Sum>(next[i * line_stride]) : Sum{};
    next += depth_stride;
  }
};

// A block of 256 takes a tile of the results, and a thread Down x Across of those. The next step's elements are loaded
// while this one's are multiplied.
template <class T, class Sum, class Out, int Down, int Across>
__launch_bounds__(SIDE *SIDE, sizeof(typename widened<Sum>::type) <= 8 ? 2 : 1) __global__
    void tiled_products(array<Out, 4> c, array<const T, 3> a, array<const T, 3> b, long long length) {
  using Total = typename widened<Sum>::type;
  constexpr bool has_runs = sizeof(Total) > sizeof(Sum);
  constexpr int HEIGHT = Down * SIDE, WIDTH = Across * SIDE;
  __shared__ panel<Sum, Down> left;
  __shared__ panel<Sum, Across> right;
  const long long rows = c.shape[2], columns = c.shape[3];
  const product_place at =
      place_of(blockIdx.x, c.shape[1], (rows + HEIGHT - 1) / HEIGHT, (columns + WIDTH - 1) / WIDTH);
  const long long top = at.row * HEIGHT, first = at.column * WIDTH, start = at.piece * length;
  const long long depth = min(length, a.shape[2] - start);
  const int y = threadIdx.x / SIDE, x = threadIdx.x % SIDE;
  panel_filler<T, Sum, Down> from_a(&a(at.n, top, start), rows - top, a.strides[1], a.strides[2]);
  panel_filler<T, Sum, Across> from_b(&b(at.n, start, first), columns - first, b.strides[2], b.strides[1]);
  Sum sums[Down * Across] = {};
  Total totals[Down * Across] = {};
  from_a.load(depth);
  from_b.load(depth);
  for (long long done = SIDE; done < depth + SIDE; done += SIDE) {
    left.put(from_a.k, from_a.line, from_a.values);
    right.put(from_b.k, from_b.line, from_b.values);
    __syncthreads();
    from_a.load(depth - done);
    from_b.load(depth - done);
#pragma unroll
    for (int k = 0; k < SIDE; k++) {
      Sum column[Down], row[Across];
      left.get(k, y, column);
      right.get(k, x, row);
#pragma unroll
      for (int i = 0; i < Down * Across; i++) multiply_add(sums[i], column[i / Across], row[i % Across]);
    }
    __syncthreads();
    if (has_runs && done % PRODUCT_RUN == 0) {
#pragma unroll
      for (int i = 0; i < Down * Across; i++) {
        add_to(totals[i], sums[i]);
        sums[i] = {};
      }
    }
  }
  Out *corner = &c(at.piece, at.n, top + y, first + x);
#pragma unroll
  for (int i = 0; i < Down * Across; i++) {
    const int row = i / Across * SIDE, column = i % Across * SIDE;
    add_to(totals[i], sums[i]);
    if (top + y + row < rows && first + x + column < columns)
      corner[row * c.strides[2] + column] = cast<Out>(totals[i]);
  }
}

template <class T> T from_other_lane(T value, int distance) { return __shfl_xor_sync(~0U, value, distance); }
template <class T> complex<T> from_other_lane(complex<T> value, int distance) {
  return {from_other_lane(value.real, distance), from_other_lane(value.imag, distance)};
}

// For matrices that would leave most of a tile empty. 2^lane_bits neighbouring threads share a result, and take its
// terms in turn, so that they load neighbouring elements.
template <class T, class Sum, class Out>
__global__ void thin_products(array<Out, 4> c, array<const T, 3> a, array<const T, 3> b, long long length,
                              int lane_bits) {
  const int lanes = 1 << lane_bits, lane = threadIdx.x & (lanes - 1);
  const long long result = thread_number() >> lane_bits;
  const product_place at = place_of(result, c.shape[1], c.shape[2], c.shape[3]);
  const bool is_wanted = at.piece < c.shape[0];
  const long long start = at.piece * length + lane, end = min((at.piece + 1) * length, a.shape[2]);
  const long long a_step = a.strides[2] * lanes, b_step = b.strides[1] * lanes;
  const T *from_a = &a(at.n, at.row, start), *from_b = &b(at.n, start, at.column);
  typename widened<Sum>::type total = {};
  for (long long left = is_wanted ? (end - start + lanes - 1) >> lane_bits : 0; left > 0; left -= PRODUCT_RUN) {
    const int terms = (int)min(left, (long long)PRODUCT_RUN);
    Sum sum = {};
#pragma unroll 8
    for (int k = 0; k < terms; k++, from_a += a_step, from_b += b_step)
      multiply_add(sum, cast<Sum>(*from_a), cast<Sum>(*from_b));
    add_to(total, sum);
  }
  for (int distance = lanes / 2; distance > 0; distance /= 2) add_to(total, from_other_lane(total, distance));
  if (is_wanted && lane == 0) c.data[result] = cast<Out>(total);
}

} // namespace cudalua
