// Matrix products, for the CPU device, for integers, and where there is no cuBLAS.
#include "cast.cuh"
#include "pack.cuh"

namespace cudalua {

// A float32 sum stops growing once its terms are 2^-24 of it, so terms are summed in runs, and the runs in a wider
// type.
constexpr int PRODUCT_RUN = 256;
template <class T> struct widened { using type = T; };
template <> struct widened<float> { using type = double; };
template <> struct widened<complex<float>> { using type = complex<double>; };

template <class T> void multiply_add(T &sum, T a, T b) { sum += a * b; }
template <class T> void multiply_add(complex<T> &sum, complex<T> a, complex<T> b) {
  sum.real += a.real * b.real - a.imag * b.imag;
  sum.imag += a.real * b.imag + a.imag * b.real;
}

template <class Total, class T> void add_to(Total &total, T run) { total += run; }
template <class Total, class T> void add_to(complex<Total> &total, complex<T> run) {
  total.real += run.real;
  total.imag += run.imag;
}

// A thread takes 4 x 4 results.
template <class T, class Sum> __global__ void matmul(array<T, 3> c, array<const T, 3> a, array<const T, 3> b) {
  const long long height = c.shape[1], width = c.shape[2], depth = a.shape[2];
  const long long across = (width + 3) / 4, down = (height + 3) / 4;
  const long long n = thread_number() / across / down, top = thread_number() / across % down * 4;
  const long long left = thread_number() % across * 4;
  if (n >= c.shape[0]) return;
  typename widened<Sum>::type totals[4][4] = {};
  for (long long start = 0; start < depth; start += PRODUCT_RUN) {
    Sum sums[4][4] = {};
    for (long long k = start; k < min(start + PRODUCT_RUN, depth); k++) {
      Sum column[4], row[4];
      for (int i = 0; i < 4; i++) {
        column[i] = cast<Sum>(a(n, min(top + i, height - 1), k));
        row[i] = cast<Sum>(b(n, k, min(left + i, width - 1)));
      }
      for (int i = 0; i < 16; i++) multiply_add(sums[i / 4][i % 4], column[i / 4], row[i % 4]);
    }
    for (int i = 0; i < 16; i++) add_to(totals[i / 4][i % 4], sums[i / 4][i % 4]);
  }
  for (int i = 0; i < 16; i++)
    if (top + i / 4 < height && left + i % 4 < width) c(n, top + i / 4, left + i % 4) = cast<T>(totals[i / 4][i % 4]);
}

// For a few results with long sums, which a reduction then finishes. `parts` is {count, rows, columns, threads}. A
// thread sums `run` terms, and `lanes` neighbours take theirs in turn, so that they load neighbouring elements.
template <class T, class Sum>
__global__ void partial_products(array<Sum, 4> parts, array<const T, 3> a, array<const T, 3> b, int run, int lanes) {
  const long long part = thread_number() % parts.shape[3], result = thread_number() / parts.shape[3];
  const long long column = result % parts.shape[2], row = result / parts.shape[2] % parts.shape[1];
  const long long n = result / parts.shape[2] / parts.shape[1];
  if (n >= parts.shape[0]) return;
  const long long start = part / lanes * lanes * run, end = min(start + lanes * run, a.shape[2]);
  Sum sum = {};
#pragma unroll 8
  for (long long k = start + part % lanes; k < end; k += lanes)
    multiply_add(sum, cast<Sum>(a(n, row, k)), cast<Sum>(b(n, k, column)));
  parts(n, row, column, part) = sum;
}

} // namespace cudalua
