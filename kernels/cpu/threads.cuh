// A thread's position, block barriers, and the loop over a block's threads. The loop is compiled with
// the kernel, so a thread that never waits costs no call and no stack of its own.
#pragma once
#include "cpu/runtime.h"

// Sources that are linked together share the thread's state.
#ifdef CUDALUA_LINKED
#define CUDALUA_THREAD_STATE __attribute__((visibility("hidden"))) inline thread_local
#else
#define CUDALUA_THREAD_STATE static thread_local
#endif

CUDALUA_THREAD_STATE uint3 threadIdx, blockIdx;
CUDALUA_THREAD_STATE dim3 blockDim(0, 0, 0), gridDim(0, 0, 0);
constexpr int warpSize = 32;

namespace cudalua {
namespace cpu {

CUDALUA_THREAD_STATE cudalua_cpu_block *running;
CUDALUA_THREAD_STATE unsigned idle_polls;

inline unsigned long long wait(int what, unsigned mask = 0, unsigned long long value = 0, unsigned source = 0) {
  const uint3 mine = threadIdx;
  const unsigned long long result = running->wait(running, what, mask, value, source);
  threadIdx = mine;
  return result;
}

// Called where a thread may be spinning on memory that another thread of its block has yet to write.
inline void poll() {
  if (++idle_polls % 64 == 0) wait(CUDALUA_WAIT_POLL);
}

// A barrier for every live thread of the grid. A kernel that can reach this symbol is launched cooperatively.
__attribute__((noinline, visibility("hidden"))) inline void sync_grid() {
  wait(CUDALUA_WAIT_BARRIER, 0, 0, CUDALUA_CPU_WHOLE_GRID);
}

[[noreturn]] inline void stop(const char *why) {
  running->stop(running, why);
  __builtin_unreachable();
}

[[noreturn]] inline void fail_assertion(const char *condition, const char *file, int line) {
  char why[400];
  snprintf(why, sizeof why, "assertion '%s' failed at line %d of %s", condition, line, file);
  stop(why);
}

inline char &dynamic_shared() { return *static_cast<char *>(running->dynamic_shared); }

template <class Body> inline void each_thread(cudalua_cpu_block *block, Body body) {
  running = block;
  blockIdx = {block->index[0], block->index[1], block->index[2]};
  gridDim = {block->grid[0], block->grid[1], block->grid[2]};
  const uint3 size = blockDim = {block->size[0], block->size[1], block->size[2]};
  const unsigned count = block->count;
  unsigned id = block->started;
  uint3 at = {id % size.x, id / size.x % size.y, id / size.x / size.y};
  // A thread that waited comes back only once every other has started, and so leaves the loop.
  while (block->started < count) {
    block->current = id;
    block->started = ++id;
    threadIdx = at;
    body();
    if (++at.x < size.x) continue;
    at.x = 0;
    if (++at.y < size.y) continue;
    at.y = 0;
    at.z++;
  }
}

template <int...> struct indices {};
template <int N, int... I> struct count_to : count_to<N - 1, N - 1, I...> {};
template <int... I> struct count_to<0, I...> : indices<I...> {};

template <class... A> struct caller {
  using numbered = count_to<sizeof...(A)>;

  template <void (*Kernel)(A...), int... I> static void run_numbered(cudalua_cpu_block *block, indices<I...>) {
    [block](A... arguments) {
      each_thread(block, [&] { Kernel(arguments...); });
    }(*static_cast<A *>(block->arguments[I])...);
  }
  template <void (*Kernel)(A...)> static void run(cudalua_cpu_block *block) { run_numbered<Kernel>(block, numbered()); }

  template <int... I> static void call_numbered(void (*kernel)(), void *const *arguments, indices<I...>) {
    reinterpret_cast<void (*)(A...)>(kernel)(*static_cast<A *>(arguments[I])...);
  }
  static void call(void (*kernel)(), void *const *arguments) { call_numbered(kernel, arguments, numbered()); }
};
template <class... A> caller<A...> caller_of(void (*)(A...));
template <class... A> constexpr auto address_of(void (*kernel)(A...)) { return kernel; }

} // namespace cpu
} // namespace cudalua

// Runs a kernel that was described by a later compile. Those that cudalua writes are described at once.
#ifndef CUDALUA_GENERATED
extern "C" __attribute__((visibility("default"), weak)) void cudalua_cpu_run_indirect(cudalua_cpu_block *block) {
  cudalua::cpu::each_thread(block, [block] { block->call(block->kernel, block->arguments); });
}
#endif

// The rows of a module's `cudalua_cpu_symbols`.
#define CUDALUA_CPU_KERNEL(...)                                                                                        \
  {(const void *)cudalua::cpu::address_of(__VA_ARGS__),                                                                \
   &cudalua::describe::signature<decltype(cudalua::describe::parameters(__VA_ARGS__))>,                                \
   decltype(cudalua::cpu::caller_of(__VA_ARGS__))::run<__VA_ARGS__>,                                                   \
   decltype(cudalua::cpu::caller_of(__VA_ARGS__))::call},
#define CUDALUA_CPU_VARIABLE(...)                                                                                      \
  {(const void *)&__VA_ARGS__, &cudalua::describe::signature<decltype(cudalua::describe::contents(&__VA_ARGS__))>,     \
   nullptr, nullptr},

#ifdef NDEBUG
#define assert(...) ((void)0)
#else
#define assert(...) ((__VA_ARGS__) ? (void)0 : cudalua::cpu::fail_assertion(#__VA_ARGS__, __FILE__, __LINE__))
#endif

[[noreturn]] inline void __trap() { cudalua::cpu::stop("__trap() was called"); }
inline void __nanosleep(unsigned) { cudalua::cpu::wait(CUDALUA_WAIT_POLL); }

inline void __syncthreads() { cudalua::cpu::wait(CUDALUA_WAIT_BARRIER); }
inline int __syncthreads_count(int holds) { return (int)cudalua::cpu::wait(CUDALUA_WAIT_BARRIER, 0, holds != 0); }
inline int __syncthreads_or(int holds) { return __syncthreads_count(holds) != 0; }
inline int __syncthreads_and(int holds) { return __syncthreads_count(!holds) == 0; }

inline void __threadfence() {
  __atomic_thread_fence(__ATOMIC_SEQ_CST);
  cudalua::cpu::poll();
}
inline void __threadfence_block() { __threadfence(); }
inline void __threadfence_system() { __threadfence(); }
