// A Lua thread's heap, for the tables, strings and calls that could not be dissolved at compile time.
//
// An address counts words of 8 bytes. One above 0 is in the thread's own heap, and a negative one is in the data that
// the host has packed for all threads. 0 is none. Objects are taken from the bottom and frames from the top.
//
// Each turn of a loop, and each call, sets a mark. At its end, all that lies above the mark is given back, unless a
// value that lives on points there. Storing an address from above a mark in an object below it moves the mark up.
#pragma once
#include "fault.cuh"

namespace cudalua {

using word = long long;

// A GPU interleaves the words of a warp's heaps, so that threads which do the same touch neighbouring memory.
#ifdef __CUDACC_RTC__
constexpr int HEAP_LANES = 32;
#else
constexpr int HEAP_LANES = 1;
#endif

constexpr int HIGHEST_ADDRESS = 0x7fffffff;

// Where the compiler knows that an address is.
enum space { OWN, PACKED, EITHER };

inline int low_half(word pair) { return (int)pair; }
inline int high_half(word pair) { return (int)(pair >> 32); }
inline word pair_of(int low, int high) { return (word)((unsigned long long)high << 32 | (unsigned)low); }

template <class T> word to_word(T value) { return (word)value; }
inline word to_word(double value) { return __double_as_longlong(value); }
inline word to_word(float value) { return __float_as_int(value); }
template <class T> T from_word(word bits) { return (T)bits; }
template <> inline double from_word<double>(word bits) { return __longlong_as_double(bits); }
template <> inline float from_word<float>(word bits) { return __int_as_float((int)bits); }

#ifdef __CUDACC_RTC__
// The launch has a slot of heaps for each block that may run at once. If it has more blocks, they take turns.
class heap_claim {
  unsigned *lock = nullptr, *users = nullptr;

public:
  word *memory;

  heap_claim(const cudalua_launch_info &info, int words) {
    const unsigned threads = blockDim.x * blockDim.y * blockDim.z;
    const unsigned thread = threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
    unsigned slot = blockIdx.x + gridDim.x * (blockIdx.y + gridDim.y * blockIdx.z);
    if (info.heap_locks) {
      __shared__ unsigned claimed[2];
      if (thread == 0) {
        slot %= info.heap_slots;
        while (atomicExch(info.heap_locks + slot, 1U)) slot = slot + 1 == info.heap_slots ? 0 : slot + 1;
        __threadfence();
        claimed[0] = slot, claimed[1] = threads;
      }
      __syncthreads();
      slot = claimed[0], users = claimed + 1, lock = info.heap_locks + slot;
    }
    const unsigned long long warp = (unsigned long long)slot * ((threads + 31) / 32) + thread / 32;
    memory = info.heaps + warp * words * HEAP_LANES + thread % 32;
  }

  // Each thread calls this once, also if it faults.
  void leave() const {
    if (!lock) return;
    __threadfence();
    if (atomicSub(users, 1U) == 1) atomicExch(lock, 0U);
  }
};
#else
struct heap_claim {
  word *memory;

  heap_claim(const cudalua_launch_info &, int words) : memory((word *)malloc(words * sizeof(word))) {
    if (!memory) cpu::stop("out of host memory for the thread's heap");
  }
  void leave() const { free(memory); }
};
#endif

// Leaves the claim at the kernel's end.
struct heap_tenure {
  const heap_claim &claim;
  ~heap_tenure() { claim.leave(); }
};

// Small enough to pass in registers, for the functions that are not inlined.
struct memory {
  word *own;
  const word *packed;

  word &at(int address) const { return own[(word)address * HEAP_LANES]; }

  template <space Space = EITHER> word load(int address) const {
    if (Space == OWN) return at(address);
    if (Space == PACKED) return packed[address & HIGHEST_ADDRESS];
    return *(address < 0 ? packed + (address & HIGHEST_ADDRESS) : &at(address));
  }

  // Downwards, if the ranges overlap.
  void copy(int to, int from, int count) const {
    for (int i = 0; i < count; i++) at(to + i) = at(from + i);
  }
};

struct heap : memory {
  int top = 1, limit;
  int oldest = HIGHEST_ADDRESS; // the lowest object that has been given a higher address; see `recall`
  int text_end = 0;             // the byte after the latest string, which can therefore grow where it is

  int list_at = 0; // the table whose first word was read last, and that word; see tables.cuh
  word list = 0;

  // A kernel that takes no heap may still read a word at address 0, and ignore it.
  heap(word *own, int words, const word *packed) : memory{own ? own : (word *)packed, packed}, limit(words) {}

  // 0 if there is no room.
  int allocate(word count) {
    if (count > limit - top) return 0;
    top += (int)count, list_at = 0;
    return top - (int)count;
  }

  // Copies the captured tables that the thread changes. The first packed word says where they are.
  bool adopt() {
    const int start = low_half(packed[0]), count = high_half(packed[0]);
    if (!allocate(count)) return false;
    for (int i = 0; i < count; i++) at(1 + i) = packed[start + i];
    return true;
  }

  template <class T> void store(int address, T value) const { at(address) = to_word(value); }
  template <class T, space Space> T fetch(int address) const { return from_word<T>(load<Space>(address)); }

  // An array whose elements each start a word.
  template <class Pointer> Pointer elements(int address) const { return (Pointer)&at(address); }

  int mark() const { return top; }

  // For when an object has been given an address.
  template <class... Mark> void keep(int holder, int address, Mark &...marks) {
    if (address > holder && holder < oldest) oldest = holder;
    // An inner scope that began after the address may still give its bytes back, so no mark passes its mark.
    [[maybe_unused]] int end = top;
    ((end = marks > address && marks < end ? marks : end), ...);
    ((marks = holder < marks && address >= marks ? end : marks), ...);
  }

  template <class... Address> void release(int mark, Address... living) {
    if (mark < top && ((living < mark) && ...)) top = mark;
  }

  // A recursive call cannot see its caller's marks. So the caller forgets `oldest` before it, and asks afterwards.
  int forget() {
    const int before = oldest;
    oldest = HIGHEST_ADDRESS;
    return before;
  }
  template <class... Mark> void recall(int before, Mark &...marks) {
    keep(oldest, top, marks...);
    if (before < oldest) oldest = before;
  }

  bool push_frame(int count) {
    if (count > limit - top) return false;
    limit -= count;
    return true;
  }
  word &frame(int position) const { return at(limit + position); }
  void pop_frame(int count) { limit += count; }
};

} // namespace cudalua
