// The operations of cuda.atomic. Each returns the old value. lua/cudalua/base/atomic_rules.lua says which
// dtypes each takes; what the hardware lacks is a compare-and-swap loop.
#pragma once
#include "fault.cuh"

namespace cudalua {
namespace atomic {

template <int Size> struct word_of { using type = unsigned long long; };
template <> struct word_of<4> { using type = unsigned; };
template <> struct word_of<2> { using type = unsigned short; };
template <class T> using word = typename word_of<sizeof(T)>::type;

template <class To, class From> To bit_cast(From value) {
  To result;
  memcpy(&result, &value, sizeof result);
  return result;
}

template <class Word> Word swap_word(Word *address, Word expected, Word value) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 700
  if constexpr (sizeof(Word) == 2) {
    unsigned *whole = (unsigned *)((size_t)address & ~(size_t)3), shift = (size_t)address & 2 ? 16 : 0;
    unsigned seen = load_now(whole), old;
    do {
      old = seen;
      if ((Word)(old >> shift) != expected) break;
    } while ((seen = atomicCAS(whole, old, (old & ~(0xffffU << shift)) | (unsigned)value << shift)) != old);
    return (Word)(old >> shift);
  } else
#endif
    return atomicCAS(address, expected, value);
}

template <class T> T cas(T *address, T expected, T value) {
  return bit_cast<T>(swap_word((word<T> *)address, bit_cast<word<T>>(expected), bit_cast<word<T>>(value)));
}

template <class T, class Update> T update(T *address, Update next) {
  word<T> seen = load_now((word<T> *)address), old, wanted;
  do {
    old = seen;
    wanted = bit_cast<word<T>>(T(next(bit_cast<T>(old))));
  } while (wanted != old && (seen = swap_word((word<T> *)address, old, wanted)) != old);
  return bit_cast<T>(old);
}

// A load and a store order the thread's other accesses around them, so that they can pass a flag.
template <class T> T load(T *address) {
  const T value = load_now(address);
  __threadfence();
  return value;
}
template <class T> T exch(T *address, T value) {
  return bit_cast<T>(atomicExch((word<T> *)address, bit_cast<word<T>>(value)));
}
template <class T> T store(T *address, T value) {
  __threadfence();
  return exch(address, value);
}

template <class T> T add(T *address, T value) { return (T)atomicAdd((word<T> *)address, (word<T>)value); }
inline float add(float *address, float value) { return atomicAdd(address, value); }
inline double add(double *address, double value) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 600
  return update(address, [=](double old) { return old + value; });
#else
  return atomicAdd(address, value);
#endif
}
inline float16 add(float16 *address, float16 value) {
  return update(address, [=](float old) { return old + (float)value; });
}
inline bfloat16 add(bfloat16 *address, bfloat16 value) {
  return update(address, [=](float old) { return old + (float)value; });
}

template <class T> T sub(T *address, T value) { return add(address, T(-value)); }
inline int sub(int *address, int value) { return add(address, (int)(0 - (unsigned)value)); }
inline long long sub(long long *address, long long value) {
  return add(address, (long long)(0 - (unsigned long long)value));
}

template <class T> T min(T *address, T value) { return atomicMin(address, value); }
template <class T> T max(T *address, T value) { return atomicMax(address, value); }
template <class T> T nanmin(T *address, T value) { return min(address, value); }
template <class T> T nanmax(T *address, T value) { return max(address, value); }

#define CUDALUA_FLOAT_EXTREME(NAME, T, REPLACES)                                                                       \
  inline T NAME(T *address, T value) {                                                                                 \
    return update(address, [=](T old) { return REPLACES ? value : old; });                                             \
  }
#define CUDALUA_FLOAT_EXTREMES(T)                                                                                      \
  CUDALUA_FLOAT_EXTREME(min, T, (value < old || value != value))                                                       \
  CUDALUA_FLOAT_EXTREME(max, T, (value > old || value != value))                                                       \
  CUDALUA_FLOAT_EXTREME(nanmin, T, (value < old || old != old))                                                        \
  CUDALUA_FLOAT_EXTREME(nanmax, T, (value > old || old != old))
CUDALUA_FLOAT_EXTREMES(float)
CUDALUA_FLOAT_EXTREMES(double)
#undef CUDALUA_FLOAT_EXTREMES
#undef CUDALUA_FLOAT_EXTREME

template <class T> T band(T *address, T value) { return (T)atomicAnd((word<T> *)address, (word<T>)value); }
template <class T> T bor(T *address, T value) { return (T)atomicOr((word<T> *)address, (word<T>)value); }
template <class T> T bxor(T *address, T value) { return (T)atomicXor((word<T> *)address, (word<T>)value); }

inline unsigned inc(unsigned *address, unsigned limit) { return atomicInc(address, limit); }
inline unsigned dec(unsigned *address, unsigned limit) { return atomicDec(address, limit); }
template <class T> T inc(T *address, T limit) {
  return update(address, [=](T old) { return old >= limit ? 0 : old + 1; });
}
template <class T> T dec(T *address, T limit) {
  return update(address, [=](T old) { return old == 0 || old > limit ? limit : old - 1; });
}

} // namespace atomic
} // namespace cudalua
