// The elementwise engine. `apply` takes the element's number, then each input's value and each output's
// place. Inputs are the const arrays.
#pragma once
#include "pack.cuh"

namespace cudalua {

template <int N, class T> pack<T, N> fetch(const T *data) { return *(const pack<T, N> *)data; }
template <int N, class T> pack<T, N> fetch(T *) { return {}; }
template <class T, int N> void deposit(const T *, const pack<T, N> &) {}
template <class T, int N> void deposit(T *data, const pack<T, N> &values) { *(pack<T, N> *)data = values; }

// For contiguous arrays. A thread takes N elements, which is 16 bytes of the widest array.
template <int N, class Apply, class... T> void map_dense(Apply apply, long long count, T *...data) {
  const long long first = thread_number() * N;
  if (first + N <= count && (is_aligned<N>(data) && ...)) {
    [&](auto... packs) {
#pragma unroll
      for (int i = 0; i < N; i++) apply(first + i, packs.item[i]...);
      (deposit(data + first, packs), ...);
    }(fetch<N>(data + first)...);
  } else {
#pragma unroll 1
    for (long long i = first; i < first + N && i < count; i++) apply(i, data[i]...);
  }
}

template <class T, int Rank> T &element_at(const array<T, Rank> &view, const long long (&index)[Rank]) {
  long long offset = 0;
  for (int axis = 0; axis < Rank; axis++) offset += index[axis] * view.strides[axis];
  return view.data[offset];
}

// For views of one shape.
template <class Apply, int Rank, class First, class... T>
void map_strided(Apply apply, long long count, array<First, Rank> first, array<T, Rank>... others) {
  const long long number = thread_number();
  if (number >= count) return;
  long long index[Rank], rest = number;
  for (int axis = Rank - 1; axis > 0; axis--) {
    const long long above = count >> 32 ? rest / first.shape[axis] : (unsigned)rest / (unsigned)first.shape[axis];
    index[axis] = rest - above * first.shape[axis];
    rest = above;
  }
  index[0] = rest;
  apply(number, element_at(first, index), element_at(others, index)...);
}

} // namespace cudalua
