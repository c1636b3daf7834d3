// How a Lua kernel's thread stops with a fault. It does not trap, because a trap would end the context.
#pragma once

namespace cudalua {

[[noreturn]] __forceinline__ void stop() {
#ifdef __CUDACC_RTC__
  asm volatile("exit;");
  __builtin_unreachable();
#else
  cpu::stop(nullptr);
#endif
}

template <class T> T load_now(const T *address) {
#ifdef __CUDACC_RTC__
  return *(const volatile T *)address;
#else
  T value;
  __atomic_load(address, &value, __ATOMIC_ACQUIRE);
  cpu::poll();
  return value;
#endif
}

// For a thread that may be waiting for one that has faulted.
__forceinline__ void stop_after_fault(cudalua_status *status) {
  if (status && load_now(&status->claimed)) stop();
}

// The same, for one that has something to give back first.
template <class Leave> __forceinline__ void stop_after_fault(cudalua_status *status, Leave leave) {
  if (!load_now(&status->claimed)) return;
  leave();
  stop();
}

// Starts a failed check's own code. Without it, NVIDIA's compilers move that code's assignments ahead of the check,
// where every thread pays for them.
__forceinline__ void stay_apart() {
#ifdef __CUDA_ARCH__
  asm volatile("");
#endif
}

template <class T> long long fault_word(T value) { return (long long)value; }
inline long long fault_word(double value) { return __double_as_longlong(value); }
inline long long fault_word(float value) { return fault_word((double)value); }

// Sets a flag that the host reads, after all that this thread has written. With a whole fence anywhere in a kernel,
// NVIDIA's assembler has each atomic wait for its result, even one that is not used.
__forceinline__ void publish(unsigned *flag) {
#if __CUDA_ARCH__ >= 700
  asm volatile("st.release.sys.u32 [%0], 1;" : : "l"(flag) : "memory");
#else
  __threadfence_system();
  *(volatile unsigned *)flag = 1;
#endif
}

// A call costs the code around it registers, so a kernel has this inline. A function on elements is itself inlined
// many times over, and asks for a call.
#ifndef CUDALUA_FAULT_INLINING
#define CUDALUA_FAULT_INLINING __forceinline__
#endif

template <class... Word>
CUDALUA_FAULT_INLINING void record_fault(cudalua_status *status, unsigned caller, const char *text, const char *ending,
                                         Word... words) {
  if (load_now(&status->claimed) || atomicExch(&status->claimed, 1U)) return;
  cudalua_fault *fault = status->fault;
  fault->has_place = *text++ == '1';
  fault->caller = caller;
  fault->block[0] = blockIdx.x, fault->block[1] = blockIdx.y, fault->block[2] = blockIdx.z;
  fault->thread[0] = threadIdx.x, fault->thread[1] = threadIdx.y, fault->thread[2] = threadIdx.z;
  [[maybe_unused]] long long *value = fault->values;
  ((*value++ = words), ...);
  char *to = fault->text;
#pragma unroll 1
  while (*text) *to++ = *text++;
#pragma unroll 1
  while ((*to++ = *ending++)) continue;
  publish(&fault->ready);
}

#ifdef CUDALUA_FOREIGN
inline cudalua_launch_info foreign_launch(unsigned long long key) {
  unsigned shared_bytes;
  asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(shared_bytes));
  return {nullptr, shared_bytes, 0, key, nullptr};
}
#endif

// `text` starts with 1 if a file and a line come next, and otherwise with 0. With `ending`, it fits the record. Code
// that runs outside cudalua has no record.
template <class... Word>
[[noreturn]] __forceinline__ void fault(cudalua_status *status, unsigned caller, const char *text, const char *ending,
                                        Word... words) {
#ifdef CUDALUA_FOREIGN
  printf("%s\n", text + 1);
  __trap();
#else
  record_fault(status, caller, text, ending, words...);
#endif
  stop();
}

} // namespace cudalua
