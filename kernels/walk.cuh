// A walk as its kernel's last parameter; see walk_abi.h.
#pragma once
#include "walk_abi.h"

namespace cudalua {

template <int Rank, int Count> struct walk {
  static constexpr int RANK = Rank;
  cudalua_walk_settings settings;
  cudalua_walk_axis axes[Rank];
  struct {
    void *data;
    long long strides[Rank];
  } operands[Count];
};

// Names one of a walk's arrays. `T` is const for those that are read.
template <class T, char Lie, int At> struct operand {};

template <class Walk, class T, char Lie, int At, class Index>
__forceinline__ decltype(auto) element(const Walk &walk, operand<T, Lie, At>, Index offset) {
  if constexpr (Lie == CUDALUA_COUNTER) return (long long)offset;
  else return ((T *)walk.operands[At].data)[offset];
}

} // namespace cudalua
