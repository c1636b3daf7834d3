// What a Lua kernel calls under the option `races`; see compiler/back/races.lua. Global and shared memory are the
// business of src/cpu/races. A local array has no other thread to race with, so it only notes what has been written.
#pragma once
#include "cpu/races.h"

namespace cudalua {
namespace races {

template <class T, int N> cudalua_race_array global(const array<T, N> &a, size_t grain, bool is_written) {
  size_t low = (size_t)a.data, high = low + sizeof(T);
  for (int axis = 0; axis < N; axis++) {
    if (a.shape[axis] == 0) return {};
    (a.strides[axis] < 0 ? low : high) += (a.shape[axis] - 1) * a.strides[axis] * sizeof(T);
  }
  return {low, high, grain, false, is_written};
}

inline cudalua_race_array shared(const void *data, size_t bytes, size_t grain) {
  return {(size_t)data, (size_t)data + bytes / grain * grain, grain, true, true};
}

// Some of a struct's bytes, with no padding among them.
struct run {
  unsigned offset, size;
};

// A bit for each grain of a local array. An address outside it counts as written.
template <size_t Bytes, size_t Grain> class local {
  static constexpr size_t WORDS = Bytes / Grain / 64 + 1;
  size_t low;
  unsigned long long words[WORDS];

  bool holds(const void *at) const { return (size_t)at - low < Bytes; }
  size_t grain_of(const void *at) const { return ((size_t)at - low) / Grain; }

public:
  explicit local(const void *data) : low((size_t)data) {}

  bool is_written(const void *at, size_t size) const {
    for (size_t i = 0, grain = grain_of(at); holds(at) && i < size / Grain; i++, grain++)
      if (!(words[grain / 64] >> grain % 64 & 1)) return false;
    return true;
  }
  void mark(const void *at, size_t size) {
    for (size_t i = 0, grain = grain_of(at); holds(at) && i < size / Grain; i++, grain++)
      words[grain / 64] |= 1ULL << grain % 64;
  }
  void renew(const void *at, size_t size) {
    if (size == Bytes) return (void)__builtin_memset(words, 0, sizeof words);
    for (size_t i = 0, grain = grain_of(at); i < size / Grain; i++, grain++) words[grain / 64] &= ~(1ULL << grain % 64);
  }
  void trust(const void *at) {
    if (holds(at)) __builtin_memset(words, -1, sizeof words);
  }
};

// The same for all the local arrays in a heap, where each element's word is followed by a flag for each of its bytes.
class heaped {
  size_t low, bytes;

  bool holds(const void *at) const { return (size_t)at - low < bytes; }
  static char *flags_of(const void *at) { return (char *)at + sizeof(long long); }

public:
  heaped(const long long *memory, size_t words) : low((size_t)memory), bytes(words * sizeof *memory) {}

  bool is_written(const void *at, size_t size) const {
    for (size_t i = 0; holds(at) && i < size; i++)
      if (!flags_of(at)[i]) return false;
    return true;
  }
  void mark(const void *at, size_t size) {
    if (holds(at)) __builtin_memset(flags_of(at), 1, size);
  }
  void renew(const void *at, size_t size) { __builtin_memset((void *)at, 0, size); }
  // Such an array is never passed to other code.
  void trust(const void *) {}
};

// One for each thread. A method that returns false has reported a fault.
class watch {
  cudalua_races *const races;
  const bool *const is_watched;
  unsigned polls = 0;

public:
  watch() : races(cpu::running->races), is_watched(races->is_watched) {}

  void start_call(long long number) { races->start_call(races, number); }

  bool read(unsigned site, const void *at, size_t size) {
    return !is_watched[site] || races->touch(races, site, at, size);
  }
  bool copy(unsigned site, void *to, const void *from, size_t size) {
    return races->write(races, site, to, from, size);
  }
  template <class T, class Value> bool write(unsigned site, T &element, Value value) {
    T stored;
    stored = value;
    return copy(site, &element, &stored, sizeof stored);
  }
  bool report_unwritten(unsigned site) { return races->report_unwritten(races, site); }
  void trust(const void *at) { races->trust(races, at); }

  bool fence(cudalua_race_scope scope) { return races->fence(races, scope); }

  // Another thread of the block must not run during an atomic, or what it publishes would seem to come before it.
  bool start_atomic(unsigned site, const void *at, bool publishes) {
    polls = cpu::idle_polls;
    cpu::idle_polls = 0;
    return !publishes || races->publish(races, site, at);
  }
  bool end_atomic(const void *at, bool acquires) {
    const bool was_idle = cpu::idle_polls != 0, ok = !acquires || races->acquire(races, at);
    cpu::idle_polls = polls;
    if (was_idle) cpu::poll();
    return ok;
  }

  bool syncwarp(unsigned mask) {
    races->enter_warp(races);
    __syncwarp(mask);
    return races->leave_warp(races, mask);
  }
};

} // namespace races
} // namespace cudalua
