// The CPU's reduction engines; see kernels/reduce.cuh. Values are first loaded into a buffer, so that the order of
// folding does not depend on where the arrays' rows end.
#pragma once
#include "cpu/rows.cuh"
#include "folds.cuh"

namespace cudalua {

template <class T, class Make, class Walk, class... Input>
__forceinline__ void fill_buffer(T *buffer, Make make, const Walk &walk, const odometer<Walk> &outer, long long first,
                                 int count, Input... inputs) {
  const auto visit = [&](long long done, long long length, auto... rows) {
    // As in `map_loops`, copies stay in registers.
    const Make own = make;
    T *const start = buffer + done;
#pragma omp simd
    for (long long i = 0; i < length; i++) start[i] = own(done + i, rows[i]...);
  };
  each_row(
      walk, [&](auto of) { return outer.offset(of); }, first, count, visit, inputs...);
}

// Folds the upper half onto the lower until one item is left. That keeps a float sum's error small.
template <class Fold, class Item> Item fold_halves(const Fold &fold, Item *items, int count) {
  for (; count > 1; count -= count / 2) {
    Item *__restrict lower = items;
    const Item *__restrict upper = items + count - count / 2;
    for (int i = 0; i < count / 2; i++) lower[i] = fold(lower[i], upper[i]);
  }
  return items[0];
}

template <class Fold, class Load, class Walk, class... Input>
typename Fold::item fold_chunk(const Fold &fold, Load load, const Walk &walk, const odometer<Walk> &outer,
                               long long first, long long end, Input... inputs) {
  typename Fold::item items[CUDALUA_LOOP_STRETCH], stretches[CUDALUA_LOOP_STRETCH];
  int count = 0;
  for (; first < end; first += CUDALUA_LOOP_STRETCH) {
    const int length = min(end - first, (long long)CUDALUA_LOOP_STRETCH);
    const auto make = [=](long long i, auto... elements) { return fold.lift(load(elements...), first + i); };
    fill_buffer(items, make, walk, outer, first, length, inputs...);
    stretches[count++] = fold_halves(fold, items, length);
  }
  return fold_halves(fold, stretches, count);
}

// The extreme value of each stretch is quick to find. Only the best stretch is then searched for its place.
template <class Order, class T, class Load, class Walk, class... Input>
auto fold_chunk(const place_of<Order, T> &, Load load, const Walk &walk, const odometer<Walk> &outer, long long first,
                long long end, Input... inputs) -> decltype((T)load(element(walk, inputs, 0)...), candidate<T>()) {
  T values[CUDALUA_LOOP_STRETCH];
  const auto load_stretch = [&](long long start) {
    const int length = min(end - start, (long long)CUDALUA_LOOP_STRETCH);
    const auto make = [=](long long, auto... elements) { return cast<T>(load(elements...)); };
    fill_buffer(values, make, walk, outer, start, length, inputs...);
    return length;
  };
  candidate<T> best = {};
  for (long long start = first; start < end; start += CUDALUA_LOOP_STRETCH) {
    const T value = fold_halves(extreme<Order, T, T>(), values, load_stretch(start));
    if (start == first || Order::precedes(value, best.value)) best = {value, start};
  }
  const int length = load_stretch(best.index);
  int at = 0;
  while (at < length - 1 && Order::precedes(best.value, values[at])) at++;
  return {best.value, best.index + at};
}

// The inner axes are folded. A block takes some chunks, each of `rounds` values.
template <class Fold, class Load, class Walk, class... Input>
void loop_along(Fold fold, Load load, const Walk &walk, Input... inputs) {
  const cudalua_walk_settings &settings = walk.settings;
  const long long first_job = (long long)blockIdx.x * settings.team;
  for (long long job = first_job; job < min(first_job + settings.team, settings.outer * settings.chunks); job++) {
    const long long result = settings.chunks == 1 ? job : job / settings.chunks, chunk = job - result * settings.chunks;
    const long long first = chunk * settings.rounds, end = min(first + settings.rounds, settings.inner);
    const odometer<Walk> outer(walk, 0, settings.outer_rank, result);
    const auto item = fold_chunk(fold, load, walk, outer, first, end, inputs...);
    deliver(fold, walk, chunk * settings.outer, outer.offset(fold_output()), item);
  }
}

// The outer axes are folded. A block takes `rounds` rows of one stretch of the results.
template <class Fold, class Load, class Walk, class... Input>
void loop_across(Fold fold, Load load, const Walk &walk, Input... inputs) {
  const cudalua_walk_settings &settings = walk.settings;
  const long long strips = (settings.inner + CUDALUA_LOOP_STRETCH - 1) / CUDALUA_LOOP_STRETCH;
  const long long chunk = blockIdx.x / strips, first = blockIdx.x % strips * CUDALUA_LOOP_STRETCH;
  const long long first_row = chunk * settings.rounds, end = min(first_row + settings.rounds, settings.outer);
  const int length = min(settings.inner - first, (long long)CUDALUA_LOOP_STRETCH);
  typename Fold::item own[CUDALUA_LOOP_STRETCH], items[CUDALUA_LOOP_STRETCH];
  odometer<Walk> outer(walk, 0, settings.outer_rank, first_row);
  for (long long index = first_row; index < end; index++, outer.advance(1)) {
    const auto make = [=](long long, auto... elements) { return fold.lift(load(elements...), index); };
    fill_buffer(index == first_row ? own : items, make, walk, outer, first, length, inputs...);
    for (int i = 0; index > first_row && i < length; i++) own[i] = fold(own[i], items[i]);
  }
  const auto visit = [&](long long done, long long count, auto offsets) {
    for (long long i = 0; i < count; i++) deliver(fold, walk, chunk * settings.inner, offsets[i], own[done + i]);
  };
  each_row(
      walk, [](auto) { return 0; }, first, length, visit, operand<const char, CUDALUA_COUNTER, 0>());
}

} // namespace cudalua
