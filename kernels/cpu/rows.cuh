// How the CPU follows a walk: as pieces of rows, each of which is one plain loop. The rank is not compiled in.
#pragma once
#include "cpu/loops.cuh"
#include "walk.cuh"

namespace cudalua {

// A flat index, as one index for each of the axes from `first` up to `last`.
template <class Walk> struct odometer {
  const Walk &walk;
  const int first, last;
  long long along[Walk::RANK];

  odometer(const Walk &walk, int first, int last, long long flat) : walk(walk), first(first), last(last) {
    for (int axis = last - 1; axis > first; axis--) {
      along[axis] = flat % walk.axes[axis].extent;
      flat /= walk.axes[axis].extent;
    }
    along[first] = flat;
  }

  template <class T, char Lie, int At> long long offset(operand<T, Lie, At>) const {
    long long sum = 0;
    for (int axis = first; axis < last; axis++) sum += along[axis] * walk.operands[At].strides[axis];
    return sum;
  }

  long long rest_of_row() const { return walk.axes[last - 1].extent - along[last - 1]; }

  // By no more than the rest of the row.
  void advance(long long count) {
    along[last - 1] += count;
    for (int axis = last - 1; axis > first && along[axis] == walk.axes[axis].extent; axis--) {
      along[axis] = 0;
      along[axis - 1]++;
    }
  }
};

// One array's elements along the last axis, from an offset on.
template <class T, char Lie> struct row {
  T *data;
  long long start, stride;

  __forceinline__ decltype(auto) operator[](long long i) const {
    if constexpr (Lie == CUDALUA_COUNTER) return start + i * stride;
    else return data[start + (Lie == CUDALUA_ROWS_SHIFTED ? i : Lie == CUDALUA_REPEATED ? 0 : i * stride)];
  }
};

template <class Walk, class T, char Lie, int At>
__forceinline__ row<T, Lie> row_of(const Walk &walk, operand<T, Lie, At>, long long start) {
  return {(T *)walk.operands[At].data, start, walk.operands[At].strides[walk.settings.rank - 1]};
}

// Calls `visit` for each piece of a row in a stretch of the inner axes: with how many elements of the stretch came
// before it, its length, and each operand's row. `base` gives an operand's offset along the outer axes.
template <class Walk, class Base, class Visit, class... Operand>
__forceinline__ void each_row(const Walk &walk, Base base, long long first, long long count, Visit visit,
                              Operand... operands) {
  odometer<Walk> at(walk, walk.settings.outer_rank, walk.settings.rank, first);
  for (long long done = 0, length; done < count; done += length, at.advance(length)) {
    length = min(at.rest_of_row(), count - done);
    visit(done, length, row_of(walk, operands, base(operands) + at.offset(operands))...);
  }
}

} // namespace cudalua
