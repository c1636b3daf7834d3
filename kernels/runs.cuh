// How a GPU's thread finds its place in a walk, and loads a run of neighbouring elements with few instructions.
// `Index` is an int where every offset fits one.
#pragma once
#include "walk.cuh"

namespace cudalua {

// A flat index, as one index for each of the axes from `First` up to `Last`.
template <class Index, int First, int Last> struct position {
  Index along[Last - First];

  template <class Walk> __forceinline__ position(const Walk &walk, Index flat) {
#pragma unroll
    for (int axis = Last - 1; axis > First; axis--) {
      const cudalua_walk_axis by = walk.axes[axis];
      const Index above =
          sizeof(Index) == 4 ? (__umulhi(flat, by.magic) + (unsigned)flat) >> by.shift : flat / by.extent;
      along[axis - First] = flat - above * (Index)by.extent;
      flat = above;
    }
    along[0] = flat;
  }

  template <class Walk, class T, char Lie, int At>
  __forceinline__ Index offset(const Walk &walk, operand<T, Lie, At>) const {
    Index sum = 0;
#pragma unroll
    for (int axis = First; axis < Last; axis++) sum += along[axis - First] * (Index)walk.operands[At].strides[axis];
    return sum;
  }
};

template <class T, int N> struct run { T item[N]; };

// What one instruction moves.
template <int Bytes> struct alignas(Bytes) piece { unsigned words[Bytes / 4]; };
template <> struct piece<2> { unsigned short word; };

template <int N, class T> constexpr int PIECE_BYTES = N * sizeof(T) < 16 ? N * sizeof(T) : 16;

template <int N, class T> __forceinline__ run<T, N> load_aligned(const T *start) {
  run<T, N> values;
  if constexpr (N == 1) values.item[0] = *start;
  else {
    using moved = piece<PIECE_BYTES<N, T>>;
#pragma unroll
    for (int i = 0; i < (int)(sizeof values / sizeof(moved)); i++) {
      const moved bytes = ((const moved *)start)[i];
      memcpy((char *)&values + i * sizeof bytes, &bytes, sizeof bytes);
    }
  }
  return values;
}

template <int N, class T> __forceinline__ void store_aligned(T *start, const run<T, N> &values) {
  if constexpr (N == 1) *start = values.item[0];
  else {
    using moved = piece<PIECE_BYTES<N, T>>;
#pragma unroll
    for (int i = 0; i < (int)(sizeof values / sizeof(moved)); i++) {
      moved bytes;
      memcpy(&bytes, (const char *)&values + i * sizeof bytes, sizeof bytes);
      ((moved *)start)[i] = bytes;
    }
  }
}

template <int N, class T> __forceinline__ run<T, N> load_spaced(const T *start, long long stride) {
  run<T, N> values;
#pragma unroll
  for (int i = 0; i < N; i++) values.item[i] = start[i * stride];
  return values;
}

// Small elements come from the aligned words that hold them. Such a word never crosses the end of a page.
template <int N, class T> __forceinline__ run<T, N> load_shifted(const T *start) {
  if constexpr (sizeof(T) >= 4 || N * sizeof(T) < 8) return load_spaced<N>(start, 1);
  else {
    constexpr int WORDS = N * sizeof(T) / 4;
    const int early = (size_t)start % 4;
    const unsigned *aligned = (const unsigned *)((const char *)start - early);
    unsigned words[WORDS + 1];
#pragma unroll
    for (int i = 0; i < WORDS; i++) words[i] = aligned[i];
    words[WORDS] = early ? aligned[WORDS] : 0;
#pragma unroll
    for (int i = 0; i < WORDS; i++) words[i] = __funnelshift_r(words[i], words[i + 1], 8 * early);
    run<T, N> values;
    memcpy(&values, words, sizeof values);
    return values;
  }
}

// The N elements from flat index `first` of the axes from `First` on. `base` is the offset along the other axes.
template <int N, int First, class Index, class Walk, class T, char Lie, int At>
__forceinline__ run<T, N> fetch(const Walk &walk, operand<const T, Lie, At> from, Index base, Index first) {
  constexpr int LAST = Walk::RANK - 1;
  using place = position<Index, First, Walk::RANK>;
  if constexpr (Lie == CUDALUA_DENSE) return load_aligned<N>(&element(walk, from, base + first));
  else if constexpr (Lie == CUDALUA_DENSE_SHIFTED) return load_shifted<N>(&element(walk, from, base + first));
  else if constexpr (Lie == CUDALUA_REPEATED && First == LAST) return load_spaced<N>(&element(walk, from, base), 0);
  else {
    if constexpr (Lie != CUDALUA_COUNTER) {
      const place at(walk, first);
      const T *start = &element(walk, from, base + at.offset(walk, from));
      if constexpr (Lie == CUDALUA_ROWS) return load_aligned<N>(start);
      else if (N == 1 || First == LAST || at.along[LAST - First] + N <= (Index)walk.axes[LAST].extent) {
        if constexpr (Lie == CUDALUA_ROWS_SHIFTED) return load_shifted<N>(start);
        else return load_spaced<N>(start, Lie == CUDALUA_REPEATED ? 0 : walk.operands[At].strides[LAST]);
      }
    }
    run<T, N> values;
#pragma unroll
    for (int i = 0; i < N; i++) values.item[i] = element(walk, from, base + place(walk, first + i).offset(walk, from));
    return values;
  }
}

} // namespace cudalua
