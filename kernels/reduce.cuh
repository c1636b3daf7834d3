// The reduction engines of a GPU. One pass folds each result's values in chunks, and the host makes more passes until
// one chunk is left. A team of threads shares a chunk. The order of folding follows from the walk's settings alone,
// never from how the arrays lie, so a formula's sum has the bits of the sum of its result.
//
// `load` makes a value of an element of each input, and `fold` is one of folds.cuh. The output is the first operand.
#pragma once
#include "folds.cuh"
#include "runs.cuh"

namespace cudalua {

// How many runs a thread loads before it folds any.
template <int Bytes, class... Input>
constexpr int BATCH = sizeof...(Input) > 2 ? 1 : (Bytes < 16 ? 8 : 4) / (sizeof...(Input) == 2 ? 2 : 1);

template <int N, int First, class Load, class Index, class Outer, class Walk, class... Input>
__forceinline__ auto load_run(Load load, const Walk &walk, const Outer &outer, Index first, Input... inputs) {
  return [&](auto... runs) {
    run<decltype(load(runs.item[0]...)), N> values;
#pragma unroll
    for (int i = 0; i < N; i++) values.item[i] = load(runs.item[i]...);
    return values;
  }(fetch<N, First>(walk, inputs, outer.offset(walk, inputs), first)...);
}

// `move` is a shuffle of one word.
template <class T, class Move> __forceinline__ T shuffled(T value, Move move) {
  unsigned words[(sizeof(T) + 3) / 4] = {};
  memcpy(words, &value, sizeof value);
#pragma unroll
  for (unsigned &word : words) word = move(word);
  memcpy(&value, words, sizeof value);
  return value;
}

// For a team of neighbouring threads, of which the first `active` have an item. Its first member gets the result.
template <class Fold, class Item> __forceinline__ Item fold_team(const Fold &fold, Item own, int team, int active) {
  __shared__ Item of_warp[CUDALUA_WALK_THREADS / 32];
  const int member = threadIdx.x & (team - 1), warp = threadIdx.x / 32;
  for (int distance = min(team, 32) / 2; distance > 0; distance /= 2) {
    const Item other = shuffled(own, [=](unsigned word) { return __shfl_down_sync(~0U, word, distance); });
    if (member % 32 < distance && member + distance < active) own = fold(own, other);
  }
  if (team <= 32) return own;
  if (member % 32 == 0) of_warp[warp] = own;
  __syncthreads();
  for (int next = 1; member == 0 && 32 * next < active; next++) own = fold(own, of_warp[warp + next]);
  return own;
}

// A thread's share of a chunk of the inner axes. The members of a team take runs in turn, and the first also takes what
// is left over.
template <class Index, int N, int Outer, class Walk> struct share {
  const Walk &walk;
  const int team = walk.settings.team, team_bits = __ffs(team) - 1, member = threadIdx.x & (team - 1);
  const Index job = (Index)blockIdx.x * (CUDALUA_WALK_THREADS >> team_bits) + (Index)(threadIdx.x >> team_bits);
  const Index chunks = walk.settings.chunks, result = chunks == 1 ? job : job / chunks, chunk = job - result * chunks;
  const bool has_work = result < (Index)walk.settings.outer;
  const Index count = walk.settings.inner, first_run = chunk * team * walk.settings.rounds;
  const int runs = has_work ? min(count / N - first_run, (Index)(team *walk.settings.rounds)) : 0;
  const position<Index, 0, Outer> outer = {walk, has_work ? result : 0};

  template <class Fold, class Values>
  __forceinline__ auto fold_run(const Fold &fold, const Values &values, int at) const {
    const Index first = (first_run + at) * N;
    auto folded = fold.lift(values.item[0], first);
#pragma unroll
    for (int i = 1; i < N; i++) folded = fold(folded, fold.lift(values.item[i], first + i));
    return folded;
  }

  template <class Operand> __forceinline__ decltype(auto) element_at(Operand of, Index flat) const {
    return element(walk, of, outer.offset(walk, of) + position<Index, Outer, Walk::RANK>(walk, flat).offset(walk, of));
  }

  template <class Visit> __forceinline__ void each_left_over(Visit visit) const {
    if (N == 1 || !has_work || member > 0 || chunk < chunks - 1) return;
#pragma unroll 1
    for (Index flat = count / N * N; flat < count; flat++) visit(flat);
  }

  // Takes what this thread has made of its runs. The team's first member gets the chunk's item.
  template <class Fold, class Load, class... Input>
  __forceinline__ auto complete(const Fold &fold, typename Fold::item own, Load load, Input... inputs) const {
    each_left_over([&](Index flat) {
      const auto item = fold.lift(load(element_at(inputs, flat)...), flat);
      own = flat == 0 ? item : fold(own, item);
    });
    return fold_team(fold, own, team, min(runs, team));
  }

  template <class Fold, class Load, class... Input>
  __forceinline__ auto fold_chunk(const Fold &fold, Load load, Input... inputs) const {
    using values = decltype(load_run<N, Outer>(load, walk, outer, count, inputs...));
    constexpr int MANY = BATCH<sizeof(values), Input...>;
    typename Fold::item own = {};
    for (int next = member; next < runs; next += MANY * team) {
      values batch[MANY];
#pragma unroll
      for (int k = 0; k < MANY; k++)
        batch[k] = load_run<N, Outer>(load, walk, outer, (first_run + min(next + k * team, runs - 1)) * N, inputs...);
#pragma unroll
      for (int k = 0; k < MANY; k++) {
        if (next + k * team >= runs) break;
        const auto folded = fold_run(fold, batch[k], next + k * team);
        own = k == 0 && next == member ? folded : fold(own, folded);
      }
    }
    return complete(fold, own, load, inputs...);
  }
};

// The inner axes are folded.
template <class Index, int N, int Outer, class Fold, class Load, class Walk, class... Input>
__forceinline__ void reduce_along(Fold fold, Load load, const Walk &walk, Input... inputs) {
  const share<Index, N, Outer, Walk> own = {walk};
  const auto item = own.fold_chunk(fold, load, inputs...);
  if (own.has_work && own.member == 0)
    deliver(fold, walk, own.chunk * walk.settings.outer, own.outer.offset(walk, fold_output()), item);
}

// The outer axes are folded. A thread takes a run of results, and the members of its team take rows in turn.
template <class Index, int N, int Outer, class Fold, class Load, class Walk, class... Input>
__forceinline__ void reduce_across(Fold fold, Load load, const Walk &walk, Input... inputs) {
  const cudalua_walk_settings &settings = walk.settings;
  const int team = settings.team, lane_bits = __ffs(CUDALUA_WALK_THREADS) - __ffs(team), lanes = 1 << lane_bits;
  const int member = threadIdx.x >> lane_bits;
  const unsigned strips = ((Index)settings.inner / N + lanes - 1) >> lane_bits;
  const Index chunk = settings.chunks == 1 ? 0 : blockIdx.x / strips, first_row = chunk * team * settings.rounds;
  const Index first =
      ((((Index)blockIdx.x - chunk * (Index)strips) << lane_bits) + (Index)(threadIdx.x & (lanes - 1))) * N;
  const int rows =
      first < (Index)settings.inner ? min((Index)settings.outer - first_row, (Index)(team * settings.rounds)) : 0;
  const auto load_row = [&](int row) {
    return load_run<N, Outer>(load, walk, position<Index, 0, Outer>(walk, first_row + row), first, inputs...);
  };

  using item = typename Fold::item;
  constexpr int MANY = BATCH<sizeof(load_row(0)), Input...>;
  item own[N] = {};
  for (int next = member; next < rows; next += MANY * team) {
    decltype(load_row(0)) batch[MANY];
#pragma unroll
    for (int k = 0; k < MANY; k++) batch[k] = load_row(min(next + k * team, rows - 1));
#pragma unroll
    for (int k = 0; k < MANY; k++) {
      if (next + k * team >= rows) break;
#pragma unroll
      for (int i = 0; i < N; i++) {
        const item lifted = fold.lift(batch[k].item[i], first_row + next + k * team);
        own[i] = k == 0 && next == member ? lifted : fold(own[i], lifted);
      }
    }
  }

  __shared__ item partial[N][CUDALUA_WALK_THREADS];
  for (int distance = team / 2; distance > 0; distance /= 2) {
#pragma unroll
    for (int i = 0; i < N; i++)
      if (member >= distance && member < 2 * distance) partial[i][threadIdx.x] = own[i];
    __syncthreads();
#pragma unroll
    for (int i = 0; i < N; i++)
      if (member < distance && member + distance < rows)
        own[i] = fold(own[i], partial[i][threadIdx.x + distance * lanes]);
  }
  if (member > 0 || rows == 0) return;
  // Along one axis, a run's results are neighbours.
  if (Outer == Walk::RANK - 1 && settings.chunks == 1) {
    using result = decltype(fold.finish(own[0], 1));
    run<result, N> results;
#pragma unroll
    for (int i = 0; i < N; i++) results.item[i] = fold.finish(own[i], settings.population);
    return store_aligned((result *)walk.operands[0].data + first, results);
  }
#pragma unroll
  for (int i = 0; i < N; i++) {
    const Index offset = position<Index, Outer, Walk::RANK>(walk, first + i).offset(walk, fold_output());
    deliver(fold, walk, chunk * settings.inner, offset, own[i]);
  }
}

} // namespace cudalua
