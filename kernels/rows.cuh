// The engine of formulas with folds (src/core/rows.h). A team of a GPU's threads takes one row through each fold in
// turn, and then stores it. It folds in the order that reduce_along does, so the results have the same bits.
//
// `load` makes a value of an element of each input. An input is what `take` gave for an operand. An element is stored
// by the thread that last loads it, so the output may be an input too.
#pragma once
#include "reduce.cuh"

namespace cudalua {

template <class Index, int N, class Walk> struct row {
  static constexpr int OUTER = Walk::RANK - 1;
  const share<Index, N, OUTER, Walk> own;

  __forceinline__ row(const Walk &walk) : own{walk} {}

  // Only the team's first member gets it.
  template <class Fold> __forceinline__ auto finish(const Fold &fold, typename Fold::item item) const {
    return fold.finish(item, own.walk.settings.population);
  }

  // Gives each member of the team the value of the first.
  template <class T> __forceinline__ T spread(T value) const {
    __shared__ T of_team[CUDALUA_WALK_THREADS / 64];
    if (own.team <= 32) return shuffled(value, [=](unsigned word) { return __shfl_sync(~0U, word, 0, own.team); });
    if (own.member == 0) of_team[threadIdx.x >> own.team_bits] = value;
    __syncthreads();
    return of_team[threadIdx.x >> own.team_bits];
  }

  template <class Output, class Load, class... Operand>
  __forceinline__ void store_left_over(Output to, Load load, Operand... operands) const {
    own.each_left_over([&](Index flat) { own.element_at(to, flat) = load(own.element_at(operands, flat)...); });
  }

  // For an output whose runs are not aligned. Neighbouring threads store neighbouring elements.
  template <class Output, class Load, class... Operand>
  __forceinline__ void store_spread(Output to, Load load, Operand... operands) const {
    constexpr int MANY = 4;
    const int count = own.has_work ? own.count : 0;
    for (int next = own.member; next < count; next += MANY * own.team) {
      decltype(load(own.element_at(operands, 0)...)) batch[MANY];
#pragma unroll
      for (int k = 0; k < MANY; k++)
        batch[k] = load(own.element_at(operands, next + k * own.team < count ? next + k * own.team : next)...);
#pragma unroll
      for (int k = 0; k < MANY; k++)
        if (next + k * own.team < count) own.element_at(to, next + k * own.team) = batch[k];
    }
  }

  // For a result with one value for each row.
  template <class Output, class Load, class... Operand>
  __forceinline__ void store_reduced(Output to, Load load, Operand... operands) const {
    if (own.has_work && own.member == 0) own.element_at(to, 0) = load(own.element_at(operands, 0)...);
  }
};

// A row of any length. Each pass loads it again, from the cache with luck.
template <class Index, int N, class Walk> struct streamed_row : row<Index, N, Walk> {
  using base = row<Index, N, Walk>;
  using base::base;
  using base::own;

  template <class Operand> __forceinline__ Operand take(Operand from) const { return from; }

  template <class Fold, class Load, class... Input>
  __forceinline__ auto fold(Fold fold, Load load, Input... inputs) const {
    return this->finish(fold, own.fold_chunk(fold, load, inputs...));
  }

  template <class Output, class Load, class... Input>
  __forceinline__ void store(Output to, Load load, Input... inputs) const {
    const auto load_at = [&](int at) {
      return load_run<N, base::OUTER>(load, own.walk, own.outer, (Index)at * N, inputs...);
    };
    constexpr int MANY = BATCH<sizeof(load_at(0)), Input...>;
    for (int next = own.member; next < own.runs; next += MANY * own.team) {
      decltype(load_at(0)) batch[MANY];
#pragma unroll
      for (int k = 0; k < MANY; k++) batch[k] = load_at(next + k * own.team < own.runs ? next + k * own.team : next);
#pragma unroll
      for (int k = 0; k < MANY; k++)
        if (next + k * own.team < own.runs) store_aligned(&own.element_at(to, (next + k * own.team) * N), batch[k]);
    }
    this->store_left_over(to, load, inputs...);
  }
};

// A row that fits in its team's registers, at most `Runs` to a thread. Where a thread has no run of its own, it takes
// the row's last. So every pass computes all its values with no branch, and the compiler shares them between passes.
template <class Index, int N, int Runs, class Walk> struct held_row : row<Index, N, Walk> {
  using base = row<Index, N, Walk>;
  using base::base;
  using base::own;

  template <class T, char Lie, int At> struct held {
    operand<const T, Lie, At> from;
    run<T, N> runs[Runs];
  };

  __forceinline__ int place(int k) const { return own.member + k * own.team; }

  template <class T, char Lie, int At> __forceinline__ auto take(operand<const T, Lie, At> from) const {
    held<T, Lie, At> input;
    const Index start = own.outer.offset(own.walk, from);
#pragma unroll
    for (int k = 0; k < Runs; k++)
      input.runs[k] = fetch<N, base::OUTER>(own.walk, from, start, min((Index)place(k), own.count / N - 1) * N);
    return input;
  }

  template <class Load, class... Input> __forceinline__ auto values_of(Load load, const Input &...inputs) const {
    run<run<decltype(load(inputs.runs[0].item[0]...)), N>, Runs> values;
#pragma unroll
    for (int k = 0; k < Runs; k++) {
#pragma unroll
      for (int i = 0; i < N; i++) values.item[k].item[i] = load(inputs.runs[k].item[i]...);
    }
    return values;
  }

  template <class Fold, class Load, class... Input>
  __forceinline__ auto fold(Fold fold, Load load, const Input &...inputs) const {
    const auto values = values_of(load, inputs...);
    auto item = own.fold_run(fold, values.item[0], place(0));
#pragma unroll
    for (int k = 1; k < Runs; k++) {
      const auto with_run = fold(item, own.fold_run(fold, values.item[k], place(k)));
      item = place(k) < own.runs ? with_run : item;
    }
    return this->finish(fold, own.complete(fold, item, load, inputs.from...));
  }

  // A team with no row has folded only a part of the first, and the last step might fault on that.
  template <class Output, class Load, class... Input>
  __forceinline__ void store(Output to, Load load, const Input &...inputs) const {
    if (!own.has_work) return;
    const auto values = values_of(load, inputs...);
#pragma unroll
    for (int k = 0; k < Runs; k++)
      if (place(k) < own.runs) store_aligned(&own.element_at(to, place(k) * N), values.item[k]);
    this->store_left_over(to, load, inputs.from...);
  }
};

} // namespace cudalua
