// A plain blocked matrix product, for the CPU device and for integers. A thread takes 4 x 4 results.
#include "cast.cuh"
#include "pack.cuh"

namespace cudalua {

template <class T> void multiply_add(T &sum, T a, T b) { sum += a * b; }
template <class T> void multiply_add(complex<T> &sum, complex<T> a, complex<T> b) {
  sum.real += a.real * b.real - a.imag * b.imag;
  sum.imag += a.real * b.imag + a.imag * b.real;
}

template <class T, class Sum> __global__ void matmul(array<T, 3> c, array<const T, 3> a, array<const T, 3> b) {
  const long long height = c.shape[1], width = c.shape[2], across = (width + 3) / 4, down = (height + 3) / 4;
  const long long n = thread_number() / across / down, top = thread_number() / across % down * 4;
  const long long left = thread_number() % across * 4;
  if (n >= c.shape[0]) return;
  Sum sums[4][4] = {};
  for (long long k = 0; k < a.shape[2]; k++) {
    Sum column[4], row[4];
    for (int i = 0; i < 4; i++) {
      column[i] = cast<Sum>(a(n, min(top + i, height - 1), k));
      row[i] = cast<Sum>(b(n, k, min(left + i, width - 1)));
    }
    for (int i = 0; i < 16; i++) multiply_add(sums[i / 4][i % 4], column[i / 4], row[i % 4]);
  }
  for (int i = 0; i < 16; i++)
    if (top + i / 4 < height && left + i % 4 < width) c(n, top + i / 4, left + i % 4) = cast<T>(sums[i / 4][i % 4]);
}

} // namespace cudalua
