// CUDA's atomic functions. Each takes exactly the types that it takes on a GPU, and is a template,
// so that a source's own overload (the usual one for double, say) does not clash with it.
#pragma once

namespace cudalua {
namespace cpu {

template <class T, class... Allowed> struct one_of {};
template <class T, class... Rest> struct one_of<T, T, Rest...> { using type = T; };
template <class T, class First, class... Rest> struct one_of<T, First, Rest...> : one_of<T, Rest...> {};

template <class T> using atomic_word = typename one_of<T, int, unsigned>::type;
template <class T> using atomic_unsigned = typename one_of<T, unsigned>::type;
template <class T> using atomic_integer = typename one_of<T, int, unsigned, long long, unsigned long long>::type;
template <class T> using atomic_sum = typename one_of<T, int, unsigned, unsigned long long, float, double>::type;
template <class T> using atomic_swap = typename one_of<T, int, unsigned, unsigned long long, float>::type;
template <class T> using atomic_bits = typename one_of<T, unsigned short, int, unsigned, unsigned long long>::type;

// An update that changes nothing is how a spinning thread looks.
template <class T, class Update> T update(T *address, Update next) {
  T old, wanted;
  __atomic_load(address, &old, __ATOMIC_ACQUIRE);
  do {
    wanted = next(old);
    if (__builtin_memcmp(&wanted, &old, sizeof old) == 0) {
      poll();
      break;
    }
  } while (!__atomic_compare_exchange(address, &old, &wanted, true, __ATOMIC_SEQ_CST, __ATOMIC_ACQUIRE));
  return old;
}

} // namespace cpu
} // namespace cudalua

#define CUDALUA_ATOMIC(NAME, TYPES, NEXT)                                                                              \
  template <class T> T NAME(T *address, cudalua::cpu::TYPES<T> value) {                                                \
    return cudalua::cpu::update(address, [=](T old) -> T { return NEXT; });                                            \
  }
#define CUDALUA_CAS(NAME)                                                                                              \
  template <class T> T NAME(T *address, cudalua::cpu::atomic_bits<T> expected, cudalua::cpu::atomic_bits<T> value) {   \
    return cudalua::cpu::update(address, [=](T old) { return old == expected ? value : old; });                        \
  }
#define CUDALUA_ATOMICS(SCOPE)                                                                                         \
  CUDALUA_ATOMIC(atomicAdd##SCOPE, atomic_sum, old + value)                                                            \
  CUDALUA_ATOMIC(atomicSub##SCOPE, atomic_word, old - value)                                                           \
  CUDALUA_ATOMIC(atomicExch##SCOPE, atomic_swap, value)                                                                \
  CUDALUA_ATOMIC(atomicMin##SCOPE, atomic_integer, value < old ? value : old)                                          \
  CUDALUA_ATOMIC(atomicMax##SCOPE, atomic_integer, value > old ? value : old)                                          \
  CUDALUA_ATOMIC(atomicAnd##SCOPE, atomic_integer, (old & value))                                                      \
  CUDALUA_ATOMIC(atomicOr##SCOPE, atomic_integer, old | value)                                                         \
  CUDALUA_ATOMIC(atomicXor##SCOPE, atomic_integer, old ^ value)                                                        \
  CUDALUA_ATOMIC(atomicInc##SCOPE, atomic_unsigned, old >= value ? 0 : old + 1)                                        \
  CUDALUA_ATOMIC(atomicDec##SCOPE, atomic_unsigned, old == 0 || old > value ? value : old - 1)                         \
  CUDALUA_CAS(atomicCAS##SCOPE)

CUDALUA_ATOMICS()
CUDALUA_ATOMICS(_block)
CUDALUA_ATOMICS(_system)
#undef CUDALUA_ATOMICS
#undef CUDALUA_CAS
#undef CUDALUA_ATOMIC
