// The elementwise engines of a GPU. `apply` takes an element of each array that is read, and a place for each that is
// written. Every engine loads all of a thread's elements before it applies or stores any, so that they are in flight
// together, and so that an array may be read and written at once.
#pragma once
#include "runs.cuh"

namespace cudalua {

// Each overload for an array that is written gives room for its results, and each for one that is read stores nothing.

template <int N, int First, class Index, class Walk, class T, char Lie, int At>
__forceinline__ run<T, N> fetch(const Walk &, operand<T, Lie, At>, Index, Index) {
  return {};
}

template <class Walk, class T, char Lie, int At, class Index, int N>
__forceinline__ void deposit(const Walk &, operand<const T, Lie, At>, Index, const run<T, N> &) {}

template <class Walk, class T, char Lie, int At, class Index, int N>
__forceinline__ void deposit(const Walk &walk, operand<T, Lie, At> to, Index first, const run<T, N> &values) {
  using place = position<Index, 0, Walk::RANK>;
  if constexpr (Lie == CUDALUA_DENSE) store_aligned(&element(walk, to, first), values);
  else if constexpr (Lie == CUDALUA_ROWS)
    store_aligned(&element(walk, to, place(walk, first).offset(walk, to)), values);
  else {
#pragma unroll
    for (int i = 0; i < N; i++) element(walk, to, place(walk, first + i).offset(walk, to)) = values.item[i];
  }
}

// For an output whose runs are aligned. A thread takes one run.
template <class Index, int N, class Apply, class Walk, class... Operand>
__forceinline__ void map_runs(Apply apply, const Walk &walk, Operand... operands) {
  const Index count = walk.settings.inner;
  const Index first = ((Index)blockIdx.x * CUDALUA_WALK_THREADS + (Index)threadIdx.x) * N - walk.settings.lead;
  if (first >= 0 && first + N <= count) {
    [&](auto... runs) {
#pragma unroll
      for (int i = 0; i < N; i++) apply(runs.item[i]...);
      (deposit(walk, operands, first, runs), ...);
    }(fetch<N, 0>(walk, operands, (Index)0, first)...);
  } else if constexpr (N > 1) {
#pragma unroll 1
    for (Index flat = first < 0 ? 0 : first; flat < first + N && flat < count; flat++) {
      const position<Index, 0, Walk::RANK> at(walk, flat);
      apply(element(walk, operands, at.offset(walk, operands))...);
    }
  }
}

// For a thread whose N elements are not neighbours. `offset_of` takes an operand and which of them is meant.

template <int N, class Walk, class T, char Lie, int At, class Offset>
__forceinline__ run<T, N> gather(const Walk &walk, operand<const T, Lie, At> from, Offset offset_of) {
  run<T, N> values;
#pragma unroll
  for (int i = 0; i < N; i++) values.item[i] = element(walk, from, offset_of(from, i));
  return values;
}

template <int N, class Walk, class T, char Lie, int At, class Offset>
__forceinline__ run<T, N> gather(const Walk &, operand<T, Lie, At>, Offset) {
  return {};
}

template <class Walk, class T, char Lie, int At, class Index>
__forceinline__ void put(const Walk &, operand<const T, Lie, At>, Index, const T &) {}

template <class Walk, class T, char Lie, int At, class Index>
__forceinline__ void put(const Walk &walk, operand<T, Lie, At> to, Index offset, const T &value) {
  element(walk, to, offset) = value;
}

// For any output. Neighbouring threads take neighbouring elements, N times over. Past the end they load the last again.
template <class Index, int N, class Apply, class Walk, class... Operand>
__forceinline__ void map_spread(Apply apply, const Walk &walk, Operand... operands) {
  const Index last = walk.settings.inner - 1, first = (Index)blockIdx.x * (CUDALUA_WALK_THREADS * N) + threadIdx.x;
  const auto offset_of = [&](auto of, int i) {
    return position<Index, 0, Walk::RANK>(walk, min(first + i * CUDALUA_WALK_THREADS, last)).offset(walk, of);
  };
  [&](auto... runs) {
#pragma unroll
    for (int i = 0; i < N; i++) {
      if (first + i * CUDALUA_WALK_THREADS > last) break;
      apply(runs.item[i]...);
      (put(walk, operands, offset_of(operands, i), runs.item[i]), ...);
    }
  }(gather<N>(walk, operands, offset_of)...);
}

// A block's square of the last two axes. A thread's elements lie in one column of it.
template <class Index, int Side, class Walk> struct tile {
  static constexpr int DOWN = Walk::RANK - 2, ALONG = Walk::RANK - 1;
  static constexpr int STEP = CUDALUA_WALK_THREADS / Side, ITEMS = Side / STEP;
  const Walk &walk;
  const int lane = threadIdx.x % Side, row = threadIdx.x / Side;
  const unsigned across = (walk.axes[ALONG].extent + Side - 1) / Side,
                 down = (walk.axes[DOWN].extent + Side - 1) / Side;
  const Index top = (Index)(blockIdx.x / across % down) * Side, left = (Index)(blockIdx.x % across) * Side;
  const int height = min((Index)walk.axes[DOWN].extent - top, (Index)Side);
  const int width = min((Index)walk.axes[ALONG].extent - left, (Index)Side);
  const position<Index, 0, DOWN> plane = {walk, (Index)(blockIdx.x / across / down)};

  __forceinline__ bool has(int i) const { return lane < width && row + i * STEP < height; }

  // Beyond the edge, it is that of the edge.
  template <class T, char Lie, int At> __forceinline__ Index offset(operand<T, Lie, At> of, int y, int x) const {
    const long long *strides = walk.operands[At].strides;
    const Index down_stride = Lie == CUDALUA_TRANSPOSED ? 1 : strides[DOWN];
    const Index along_stride = Lie == CUDALUA_ROWS_SHIFTED ? 1 : strides[ALONG];
    return plane.offset(walk, of) + (top + min(y, height - 1)) * down_stride +
           (left + min(x, width - 1)) * along_stride;
  }

  template <class T, char Lie, int At> __forceinline__ auto load(operand<T, Lie, At> from) const {
    return gather<ITEMS>(walk, from, [&](auto of, int i) { return offset(of, row + i * STEP, lane); });
  }

  // It is read down its columns, and turned in shared memory.
  template <class T, int At> __forceinline__ run<T, ITEMS> load(operand<const T, CUDALUA_TRANSPOSED, At> from) const {
    __shared__ T turned[Side][Side + 1];
    run<T, ITEMS> values = gather<ITEMS>(walk, from, [&](auto of, int i) { return offset(of, lane, row + i * STEP); });
#pragma unroll
    for (int i = 0; i < ITEMS; i++) turned[row + i * STEP][lane] = values.item[i];
    __syncthreads();
#pragma unroll
    for (int i = 0; i < ITEMS; i++) values.item[i] = turned[lane][row + i * STEP];
    return values;
  }
};

// For inputs that run down the columns of the output.
template <class Index, int Side, class Apply, class Walk, class... Operand>
__forceinline__ void map_tiles(Apply apply, const Walk &walk, Operand... operands) {
  using square = tile<Index, Side, Walk>;
  const square own = {walk};
  [&](auto... runs) {
#pragma unroll
    for (int i = 0; i < square::ITEMS; i++) {
      if (!own.has(i)) break;
      apply(runs.item[i]...);
      (put(walk, operands, own.offset(operands, own.row + i * square::STEP, own.lane), runs.item[i]), ...);
    }
  }(own.load(operands)...);
}

} // namespace cudalua
