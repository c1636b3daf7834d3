// The CPU device's matrix products, for integers, for 16-bit floats, for tiny matrices, and where there is no
// OpenBLAS. See products.cuh.
#include "cpu/loops.cuh"
#include "products.cuh"

namespace cudalua {

constexpr int WIDEST_VECTOR = 32;
template <class T, int Bytes = WIDEST_VECTOR> struct vector_of { typedef T type __attribute__((vector_size(Bytes))); };

template <class T> constexpr bool is_boolean = false;
template <> constexpr bool is_boolean<flag> = true;

// A complex product is made as a real one that is twice as deep and twice as wide: (p, q) times the rows (r, s) and
// (-s, r) is (pr - qs, ps + qr).
template <class T> struct parts_of { using type = T; };
template <class T> struct parts_of<complex<T>> { using type = T; };

template <class T> T real_part(T value, int) { return value; }
template <class T> T real_part(complex<T> value, int k) { return k ? value.imag : value.real; }
template <class T> T real_part(T value, int, int) { return value; }
template <class T> T real_part(complex<T> value, int k, int column) {
  return k == column ? value.real : k ? -value.imag : value.imag;
}

// Stores an element of b in its row of reals, or its two rows.
template <class Row, class Sum> void put_right(Row *rows, int j, Sum value) {
  using Real = typename parts_of<Sum>::type;
  constexpr int PARTS = sizeof(Sum) / sizeof(Real);
#pragma GCC unroll 4
  for (int i = 0; i < PARTS * PARTS; i++)
    ((Real *)rows[i / PARTS])[j * PARTS + i % PARTS] = real_part(value, i / PARTS, i % PARTS);
}

// One tile of the results, a run of the depth at a time. Each run's elements are converted and laid out in the order
// in which `multiply_strips` reads them, which makes its speed the same for any strides.
template <class T, class Sum, int Height, int Width> struct product_tile {
  using Real = typename parts_of<Sum>::type;
  using Vector = typename vector_of<Real>::type;
  using Total = typename widened<Sum>::type;
  static constexpr int PARTS = sizeof(Sum) / sizeof(Real), LANES = sizeof(Vector) / sizeof(Real);
  // A strip of each operand gives as many sums as the registers hold.
  static constexpr int ROWS = 4, VECTORS = 2, REALS = VECTORS * LANES, COLUMNS = REALS / PARTS;
  static constexpr int RUN = PRODUCT_RUN * sizeof(float) / sizeof(Sum);

  Real left[Height / ROWS][RUN * PARTS][ROWS];
  alignas(Vector) Real right[Width / COLUMNS][RUN * PARTS][REALS];
  Total totals[Height][Width];

  void read_left(const T *corner, long long down, long long deep, int height, int depth) {
    for (int top = 0; top < height; top += ROWS) {
      // Rows past the last repeat it, and their results are dropped.
      const T *rows[ROWS];
      for (int i = 0; i < ROWS; i++) rows[i] = corner + min(top + i, height - 1) * down;
      for (int k = 0; k < depth; k++)
#pragma GCC unroll 8
        for (int i = 0; i < ROWS * PARTS; i++)
          left[top / ROWS][k * PARTS + i / ROWS][i % ROWS] = real_part(cast<Sum>(rows[i % ROWS][k * deep]), i / ROWS);
    }
  }

  void read_right(const T *corner, long long deep, long long along, int width, int depth) {
    for (int first = 0; first < width; first += COLUMNS)
      for (int k = 0; k < depth; k++) {
        Real(*strip)[REALS] = &right[first / COLUMNS][k * PARTS];
        const T *row = corner + k * deep + first * along;
        if (along == 1 && first + COLUMNS <= width) {
#pragma omp simd
          for (int j = 0; j < COLUMNS; j++) put_right(strip, j, cast<Sum>(row[j]));
        } else
          for (int j = 0; j < COLUMNS; j++) put_right(strip, j, first + j < width ? cast<Sum>(row[j * along]) : Sum{});
      }
  }

  void multiply_strips(int top, int first, int depth) {
    Vector sums[ROWS * VECTORS] = {};
    for (int k = 0; k < depth * PARTS; k++) {
      const Real *column = left[top / ROWS][k];
      const Vector *row = (const Vector *)right[first / COLUMNS][k];
#pragma GCC unroll 8
      for (int i = 0; i < ROWS * VECTORS; i++) sums[i] += column[i / VECTORS] * row[i % VECTORS];
    }
    using RealTotal = typename parts_of<Total>::type;
#pragma GCC unroll 8
    for (int i = 0; i < ROWS * VECTORS; i++) {
      RealTotal *total = (RealTotal *)&totals[top + i / VECTORS][first] + i % VECTORS * LANES;
      const Vector sum = sums[i];
#pragma omp simd
      for (int j = 0; j < LANES; j++) total[j] += sum[j];
    }
  }

  bool has_zero(int height, int width) const {
    int zeros = 0;
    for (int i = 0; i < height && zeros == 0; i++)
#pragma omp simd reduction(+ : zeros)
      for (int j = 0; j < width; j++) zeros += totals[i][j] == 0;
    return zeros > 0;
  }

  // Whole strips are added to.
  void clear(int height, int width) {
    for (int i = 0; i < (height + ROWS - 1) / ROWS * ROWS; i++)
      for (int first = 0; first < width; first += COLUMNS)
        __builtin_memset(&totals[i][first], 0, sizeof(Total[COLUMNS]));
  }
};

// Each block takes `share` tiles. The depth is not 0.
template <class T, class Sum, class Out, int Height, int Width>
__global__ void blocked_products(array<Out, 4> c, array<const T, 3> a, array<const T, 3> b, long long length,
                                 long long share) {
  using Tile = product_tile<T, Sum, Height, Width>;
  static_assert(sizeof(Tile) <= 400 << 10, "a tile must fit on the stack");
  Tile tile;
  const long long down = (c.shape[2] + Height - 1) / Height, across = (c.shape[3] + Width - 1) / Width;
  const long long last = min((blockIdx.x + 1) * share, c.shape[0] * c.shape[1] * down * across);
  for (long long number = blockIdx.x * share; number < last; number++) {
    const product_place at = place_of(number, c.shape[1], down, across);
    const long long top = at.row * Height, first = at.column * Width;
    const long long start = at.piece * length, end = min(start + length, a.shape[2]);
    const int height = min(c.shape[2] - top, (long long)Height), width = min(c.shape[3] - first, (long long)Width);
    tile.clear(height, width);
    // Booleans start with short runs, since their first few terms often settle a whole tile.
    long long run = is_boolean<T> ? 8 : Tile::RUN;
    for (long long k = start; k < end; k += run, run = min(2 * run, (long long)Tile::RUN)) {
      const int depth = min(end - k, run);
      tile.read_left(&a(at.n, top, k), a.strides[1], a.strides[2], height, depth);
      tile.read_right(&b(at.n, k, first), b.strides[1], b.strides[2], width, depth);
      for (int j = 0; j < width; j += Tile::COLUMNS)
        for (int i = 0; i < height; i += Tile::ROWS) tile.multiply_strips(i, j, depth);
      if constexpr (is_boolean<T>)
        if (!tile.has_zero(height, width)) break;
    }
    for (int i = 0; i < height; i++) {
      Out *row = &c(at.piece, at.n, top + i, first);
#pragma omp simd
      for (int j = 0; j < width; j++) row[j] = cast<Out>(tile.totals[i][j]);
    }
  }
}

// A matrix b of few columns and at most Depth rows, kept in vectors.
template <class T, class Sum, int Columns, int Depth> struct small_matrix {
  using Real = typename parts_of<Sum>::type;
  static constexpr int PARTS = sizeof(Sum) / sizeof(Real), BYTES = Columns * sizeof(Sum);
  using Vector = typename vector_of<Real, (BYTES > 16 ? WIDEST_VECTOR : 16)>::type;
  static constexpr int LANES = sizeof(Vector) / sizeof(Real), VECTORS = (BYTES - 1) / sizeof(Vector) + 1;

  Vector rows[Depth * PARTS][VECTORS] = {};

  void read(const T *corner, long long deep, long long along, int depth) {
    for (int k = 0; k < depth; k++) {
      const T *row = corner + k * deep;
      if (PARTS == 1 && sizeof(T) == sizeof(Sum) && along == 1) __builtin_memcpy(rows[k], row, BYTES);
      else
        for (int j = 0; j < Columns; j++) put_right(&rows[k * PARTS], j, cast<Sum>(row[j * along]));
    }
  }

  template <class Out> void multiply(const T *row, long long deep, int depth, Out *results, long long along) const {
    Vector sums[VECTORS] = {};
    for (int k = 0; k < depth; k++) {
      const Sum weight = cast<Sum>(row[k * deep]);
#pragma GCC unroll 16
      for (int i = 0; i < PARTS * VECTORS; i++)
        sums[i % VECTORS] += real_part(weight, i / VECTORS) * rows[k * PARTS + i / VECTORS][i % VECTORS];
    }
    if (sizeof(Out) == sizeof(Sum) && along == 1) return (void)__builtin_memcpy(results, sums, BYTES);
#pragma GCC unroll 16
    for (int j = 0; j < Columns; j++) results[j * along] = cast<Out>(((const Sum *)sums)[j]);
  }
};

// Such a matrix is read once for many rows of a. Each block takes `share` stretches of Height rows. There is one piece,
// and here c may have any strides.
template <class T, class Sum, class Out, int Columns, int Depth, int Height>
__global__ void small_products(array<Out, 4> c, array<const T, 3> a, array<const T, 3> b, long long, long long share) {
  const long long down = (c.shape[2] + Height - 1) / Height, last = min((blockIdx.x + 1) * share, c.shape[1] * down);
  const int depth = a.shape[2];
  small_matrix<T, Sum, Columns, Depth> right;
  for (long long number = blockIdx.x * share; number < last; number++) {
    const long long n = down == 1 ? number : number / down, top = (number - n * down) * Height;
    const T *row = &a(n, top, 0);
    Out *results = &c(0, n, top, 0);
    right.read(&b(n, 0, 0), b.strides[1], b.strides[2], depth);
    for (int i = min(c.shape[2] - top, (long long)Height); i > 0; i--, row += a.strides[1], results += c.strides[2])
      right.multiply(row, a.strides[2], depth, results, c.strides[3]);
  }
}

template <class Sum, class T>
void strided_sum(Sum &result, const T *a, long long a_step, const T *b, long long b_step, int terms) {
  Sum sum = {};
  for (int k = 0; k < terms; k++) multiply_add(sum, cast<Sum>(a[k * a_step]), cast<Sum>(b[k * b_step]));
  result = sum;
}

// Contiguous terms go into the lanes of a vector.
template <class Sum, class T> void contiguous_sum(Sum &result, const T *a, const T *b, int terms) {
  Sum sum = 0;
#pragma omp simd reduction(+ : sum)
  for (int k = 0; k < terms; k++) sum += cast<Sum>(a[k]) * cast<Sum>(b[k]);
  result = sum;
}

template <class T> void contiguous_sum(complex<T> &result, const complex<T> *a, const complex<T> *b, int terms) {
  T real = 0, imag = 0;
#pragma omp simd reduction(+ : real, imag)
  for (int k = 0; k < terms; k++) {
    real += a[k].real * b[k].real - a[k].imag * b[k].imag;
    imag += a[k].real * b[k].imag + a[k].imag * b[k].real;
  }
  result = {real, imag};
}

template <class Sum, class T>
auto long_sum(const T *a, long long a_step, const T *b, long long b_step, long long terms) {
  constexpr int FEWEST_LANES = 4, BOOLEAN_RUN = 64;
  const bool is_contiguous = a_step == 1 && b_step == 1;
  const long long run = is_boolean<T> ? BOOLEAN_RUN : is_contiguous ? FEWEST_LANES * PRODUCT_RUN : PRODUCT_RUN;
  typename widened<Sum>::type total = {};
  for (long long done = 0; done < terms; done += run) {
    Sum sum;
    if (is_contiguous) contiguous_sum(sum, a + done, b + done, min(terms - done, run));
    else strided_sum(sum, a + done * a_step, a_step, b + done * b_step, b_step, min(terms - done, run));
    add_to(total, sum);
    if constexpr (is_boolean<T>)
      if (total != 0) break;
  }
  return total;
}

// For matrices that would leave most of a strip empty. Each block takes `share` results, one after another.
template <class T, class Sum, class Out>
__global__ void dot_products(array<Out, 4> c, array<const T, 3> a, array<const T, 3> b, long long length,
                             long long share) {
  const long long last = min((blockIdx.x + 1) * share, c.shape[0] * c.strides[0]);
  for (long long result = blockIdx.x * share; result < last; result++) {
    const product_place at = place_of(result, c.shape[1], c.shape[2], c.shape[3]);
    const long long start = at.piece * length, terms = min(length, a.shape[2] - start);
    const T *row = &a(at.n, at.row, start), *column = &b(at.n, start, at.column);
    c.data[result] = cast<Out>(long_sum<Sum>(row, a.strides[2], column, b.strides[1], terms));
  }
}

template <int Rows, class Sum, class T>
void add_rows(Sum *sums, int width, const T *weight, long long weight_step, const T *row, long long row_step) {
  Sum weights[Rows];
  for (int k = 0; k < Rows; k++) weights[k] = cast<Sum>(weight[k * weight_step]);
#pragma omp simd
  for (int j = 0; j < width; j++)
#pragma GCC unroll 4
    for (int k = 0; k < Rows; k++) multiply_add(sums[j], weights[k], cast<Sum>(row[k * row_step + j]));
}

// For few rows times a matrix whose rows are contiguous: a row of results is a weighted sum of that matrix's rows.
// Each block takes `share` stretches of Width results. Here c may have any strides.
template <class T, class Sum, class Out, int Width>
__global__ void row_products(array<Out, 4> c, array<const T, 3> a, array<const T, 3> b, long long length,
                             long long share) {
  const long long across = (c.shape[3] + Width - 1) / Width;
  const long long last = min((blockIdx.x + 1) * share, c.shape[0] * c.shape[1] * c.shape[2] * across);
  for (long long number = blockIdx.x * share; number < last; number++) {
    const product_place at = place_of(number, c.shape[1], c.shape[2], across);
    const long long first = at.column * Width, start = at.piece * length, end = min(start + length, a.shape[2]);
    const int width = min(c.shape[3] - first, (long long)Width);
    typename widened<Sum>::type totals[Width];
    Sum sums[Width];
    for (int j = 0; j < width; j++) totals[j] = {};
    for (long long run = start; run < end; run += PRODUCT_RUN) {
      for (int j = 0; j < width; j++) sums[j] = {};
      const long long run_end = min(run + PRODUCT_RUN, end);
      long long k = run;
      for (; k + 4 <= run_end; k += 4)
        add_rows<4>(sums, width, &a(at.n, at.row, k), a.strides[2], &b(at.n, k, first), b.strides[1]);
      for (; k < run_end; k++) add_rows<1>(sums, width, &a(at.n, at.row, k), 0, &b(at.n, k, first), 0);
#pragma omp simd
      for (int j = 0; j < width; j++) add_to(totals[j], sums[j]);
    }
    Out *results = &c(at.piece, at.n, at.row, first);
    for (int j = 0; j < width; j++) results[j * c.strides[3]] = cast<Out>(totals[j]);
  }
}

} // namespace cudalua
