// What the matrix products of both devices share.
//
// Each kernel takes stacks a {count, rows, depth} and b {count, depth, columns}, with any strides, and fills
// a contiguous c {pieces, count, rows, columns}. A piece is the product over `length` of the depth. Several make work
// for more threads where the results are few, and a reduction then adds them up.
#pragma once
#include "cast.cuh"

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

// Where a result is in c, or a tile among c's tiles.
struct product_place {
  long long piece, n, row, column;
};

// For places that are numbered in row-major order.
inline product_place place_of(unsigned long long number, unsigned long long count, unsigned long long rows,
                              unsigned long long columns) {
  const unsigned long long line = number / columns, matrix = line / rows, piece = matrix / count;
  return {(long long)piece, (long long)(matrix - piece * count), (long long)(line - matrix * rows),
          (long long)(number - line * columns)};
}

} // namespace cudalua
