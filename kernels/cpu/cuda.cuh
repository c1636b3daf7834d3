// CUDA C++ for a host compiler. System headers cost hundreds of milliseconds, so none is included.
// __global__, __device__, __constant__, __managed__ and __shared__ are rewritten after preprocessing instead.
#pragma once

#define __CUDACC__ 1
#define __host__
#define __forceinline__ inline
#define __noinline__ __attribute__((noinline))
#define __grid_constant__
#define __restrict__
#define __restrict
#define __launch_bounds__(...)
#define __maxnreg__(...)
#define __cluster_dims__(...) _Pragma("GCC error \"__cluster_dims__ needs a GPU: the cpu device has no clusters\"")
#define __align__(n) __attribute__((aligned(n)))
#define __builtin_assume(condition) ((void)0)
#define NULL __null
#undef linux
#undef unix

// Tells the toolchain which options the compiler takes.
#ifdef __clang__
typedef void cudalua_compiler_is_clang;
#endif

typedef decltype(sizeof 0) size_t;
typedef long ptrdiff_t;
typedef long clock_t;

extern "C" {
int printf(const char *, ...);
int snprintf(char *, size_t, const char *, ...);
void *malloc(size_t);
void free(void *);
void *memcpy(void *, const void *, size_t);
void *memset(void *, int, size_t);
}

inline void *operator new(size_t size) { return malloc(size); }
inline void *operator new[](size_t size) { return malloc(size); }
inline void *operator new(size_t, void *place) noexcept { return place; }
inline void operator delete(void *memory) noexcept { free(memory); }
inline void operator delete[](void *memory) noexcept { free(memory); }
inline void operator delete(void *memory, size_t) noexcept { free(memory); }
inline void operator delete[](void *memory, size_t) noexcept { free(memory); }

// The part of the standard library that NVRTC has built in.
namespace std {
template <class T> struct remove_reference { using type = T; };
template <class T> struct remove_reference<T &> { using type = T; };
template <class T> struct remove_reference<T &&> { using type = T; };
template <class T> constexpr typename remove_reference<T>::type &&move(T &&value) noexcept {
  return static_cast<typename remove_reference<T>::type &&>(value);
}
template <class T> constexpr T &&forward(typename remove_reference<T>::type &value) noexcept {
  return static_cast<T &&>(value);
}

template <class T> class initializer_list {
  const T *items = nullptr;
  size_t count = 0;
  constexpr initializer_list(const T *items, size_t count) : items(items), count(count) {}

public:
  constexpr initializer_list() noexcept {}
  constexpr size_t size() const noexcept { return count; }
  constexpr const T *begin() const noexcept { return items; }
  constexpr const T *end() const noexcept { return items + count; }
};
} // namespace std

#include "cpu/vectors.cuh"

#include "cpu/threads.cuh"

#include "cpu/intrinsics.cuh"

#include "cpu/atomics.cuh"
#include "cpu/math.cuh"
#include "cpu/warp.cuh"
