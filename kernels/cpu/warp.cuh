// Warp shuffles, votes and reductions, built on the worker's rendezvous of a warp's lanes.
#pragma once

namespace cudalua {
namespace cpu {

inline int lane() { return (int)(running->current % 32); }

template <class T> unsigned long long widen(T value) {
  static_assert(sizeof(T) <= 8, "a warp operation takes at most 8 bytes");
  unsigned long long bits = 0;
  __builtin_memcpy(&bits, &value, sizeof value);
  return bits;
}

template <class T> T shuffle(unsigned mask, T value, int source) {
  const unsigned long long bits = wait(CUDALUA_WAIT_SHUFFLE, mask, widen(value), (unsigned)source);
  __builtin_memcpy(&value, &bits, sizeof value);
  return value;
}

template <class T, class Combine> T reduce_lanes(unsigned mask, T value, Combine combine) {
  const unsigned present = (unsigned)wait(CUDALUA_WAIT_BALLOT, mask, 1);
  T result = shuffle(mask, value, __builtin_ctz(present));
  for (unsigned rest = present & (present - 1); rest; rest &= rest - 1)
    result = combine(result, shuffle(mask, value, __builtin_ctz(rest)));
  return result;
}

} // namespace cpu
} // namespace cudalua

template <class T> T __shfl_sync(unsigned mask, T value, int source, int width = 32) {
  return cudalua::cpu::shuffle(mask, value, (cudalua::cpu::lane() & -width) | (source & (width - 1)));
}
template <class T> T __shfl_up_sync(unsigned mask, T value, unsigned delta, int width = 32) {
  const int lane = cudalua::cpu::lane(), source = lane - (int)(delta % 32);
  return cudalua::cpu::shuffle(mask, value, source < (lane & -width) ? lane : source);
}
template <class T> T __shfl_down_sync(unsigned mask, T value, unsigned delta, int width = 32) {
  const int lane = cudalua::cpu::lane(), source = lane + (int)(delta % 32);
  return cudalua::cpu::shuffle(mask, value, source > (lane | (width - 1)) ? lane : source);
}
template <class T> T __shfl_xor_sync(unsigned mask, T value, int bits, int width = 32) {
  const int lane = cudalua::cpu::lane(), source = lane ^ (bits & 31);
  return cudalua::cpu::shuffle(mask, value, source > (lane | (width - 1)) ? lane : source);
}

inline unsigned __ballot_sync(unsigned mask, int holds) {
  return (unsigned)cudalua::cpu::wait(CUDALUA_WAIT_BALLOT, mask, holds != 0);
}
inline void __syncwarp(unsigned mask = ~0U) { __ballot_sync(mask, 0); }
inline int __any_sync(unsigned mask, int holds) { return __ballot_sync(mask, holds) != 0; }
inline int __all_sync(unsigned mask, int holds) { return __ballot_sync(mask, !holds) == 0; }
inline int __uni_sync(unsigned mask, int holds) { return __all_sync(mask, holds) | !__any_sync(mask, holds); }

template <class T> unsigned __match_any_sync(unsigned mask, T value) {
  return (unsigned)cudalua::cpu::wait(CUDALUA_WAIT_MATCH, mask, cudalua::cpu::widen(value));
}
template <class T> unsigned __match_all_sync(unsigned mask, T value, int *same) {
  const unsigned present = __ballot_sync(mask, 1);
  *same = __match_any_sync(mask, value) == present;
  return *same ? mask : 0;
}

#define __activemask() ((unsigned)cudalua::cpu::wait(CUDALUA_WAIT_ACTIVE, 0, __COUNTER__))

#define CUDALUA_REDUCE(NAME, RESULT)                                                                                   \
  template <class T> T __reduce_##NAME##_sync(unsigned mask, T value) {                                                \
    return cudalua::cpu::reduce_lanes(mask, value, [](T a, T b) { return RESULT; });                                   \
  }
CUDALUA_REDUCE(add, a + b)
CUDALUA_REDUCE(min, b < a ? b : a)
CUDALUA_REDUCE(max, b > a ? b : a)
CUDALUA_REDUCE(and, (a & b))
CUDALUA_REDUCE(or, a | b)
CUDALUA_REDUCE(xor, a ^ b)
#undef CUDALUA_REDUCE
