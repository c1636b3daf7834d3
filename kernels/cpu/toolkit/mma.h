// Stands in for <mma.h> on the CPU device. Each lane owns a stretch of one row of the accumulator, and loads the row
// of A and the columns of B that it needs, so lanes exchange nothing.
#pragma once
#include "cpu/toolkit/cuda_bf16.h"
#include "shims/type_traits.h"

namespace nvcuda {
namespace wmma {

struct matrix_a;
struct matrix_b;
struct accumulator;
struct row_major;
struct col_major;
enum layout_t { mem_row_major, mem_col_major };

// Where this lane's stretch of an M by N accumulator lies.
template <int M, int N> struct share {
  static constexpr int width = M * N / 32;
  static int row() { return cudalua::cpu::lane() * width / N; }
  static int column() { return cudalua::cpu::lane() * width % N; }
};

template <class T, int Count> struct elements {
  using element_type = T;
  static constexpr int num_elements = Count;
  T x[Count];
};

template <class Use, int M, int N, int K, class T, class Layout = void> struct fragment;
template <int M, int N, int K, class T, class Layout> struct fragment<matrix_a, M, N, K, T, Layout> : elements<T, K> {};
template <int M, int N, int K, class T, class Layout>
struct fragment<matrix_b, M, N, K, T, Layout> : elements<T, share<M, N>::width * K> {};
template <int M, int N, int K, class T> struct fragment<accumulator, M, N, K, T> : elements<T, share<M, N>::width> {};

inline layout_t layout_of(row_major *) { return mem_row_major; }
inline layout_t layout_of(col_major *) { return mem_col_major; }
inline size_t offset_of(size_t row, size_t column, unsigned leading, layout_t layout) {
  return layout == mem_row_major ? row * leading + column : column * leading + row;
}

// The warp meets before and after each access, since other lanes may use the same memory.
template <class Access> void together(int count, Access access) {
  __syncwarp();
  for (int i = 0; i < count; i++) access(i);
  __syncwarp();
}

template <class T, int Count, class Value> void fill_fragment(elements<T, Count> &to, Value value) {
  for (T &element : to.x) element = value;
}

template <int M, int N, int K, class T, class Layout>
void load_matrix_sync(fragment<matrix_a, M, N, K, T, Layout> &to, const T *from, unsigned leading) {
  together(K, [&](int k) { to.x[k] = from[offset_of(share<M, N>::row(), k, leading, layout_of((Layout *)0))]; });
}
template <int M, int N, int K, class T, class Layout>
void load_matrix_sync(fragment<matrix_b, M, N, K, T, Layout> &to, const T *from, unsigned leading) {
  together(to.num_elements, [&](int i) {
    to.x[i] = from[offset_of(i % K, share<M, N>::column() + i / K, leading, layout_of((Layout *)0))];
  });
}
template <int M, int N, int K, class T>
void load_matrix_sync(fragment<accumulator, M, N, K, T> &to, const T *from, unsigned leading, layout_t layout) {
  together(to.num_elements,
           [&](int i) { to.x[i] = from[offset_of(share<M, N>::row(), share<M, N>::column() + i, leading, layout)]; });
}
template <int M, int N, int K, class T>
void store_matrix_sync(T *to, const fragment<accumulator, M, N, K, T> &from, unsigned leading, layout_t layout) {
  together(from.num_elements,
           [&](int i) { to[offset_of(share<M, N>::row(), share<M, N>::column() + i, leading, layout)] = from.x[i]; });
}

template <int M, int N, int K, class D, class T, class LayoutA, class LayoutB, class C>
void mma_sync(fragment<accumulator, M, N, K, D> &d, const fragment<matrix_a, M, N, K, T, LayoutA> &a,
              const fragment<matrix_b, M, N, K, T, LayoutB> &b, const fragment<accumulator, M, N, K, C> &c) {
  using Sum = std::conditional_t<std::is_integral_v<C>, int, double>;
  for (int i = 0; i < d.num_elements; i++) {
    Sum sum = c.x[i];
    for (int k = 0; k < K; k++) sum += (Sum)a.x[k] * (Sum)b.x[i * K + k];
    d.x[i] = sum;
  }
}

} // namespace wmma
} // namespace nvcuda
