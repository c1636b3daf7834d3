// What both devices' kernels that select share: checking indices, and reading masks.
#pragma once
#include "fault.cuh"
#include "pack.cuh"
#include "stretches.cuh"

namespace cudalua {

// Indices start at 1.
inline bool is_among(long long index, long long rows) {
  return (unsigned long long)index - 1 < (unsigned long long)rows;
}

inline void report_index(const cudalua_launch_info &info, long long index, long long rows) {
  record_fault(info.status, info.caller, "0index %d is out of range: 'take' has %d rows to choose from",
               "\n  in kernel 'take', %t", index, rows);
}

inline void report_place(const cudalua_launch_info &info, long long index, long long extent) {
  record_fault(info.status, info.caller, "0index %d is out of range for an axis of extent %d", "\n  in %t", index,
               extent);
}

// A bit for each byte that is not 0. The product gathers the bytes' top bits.
inline unsigned bits_of_flags(unsigned long long bytes) {
  constexpr unsigned long long LOW_BITS = 0x7f7f7f7f7f7f7f7fULL;
  const unsigned long long tops = (((bytes & LOW_BITS) + LOW_BITS) | bytes) & ~LOW_BITS;
  return (unsigned)(tops * 0x0002040810204081ULL >> 56);
}

} // namespace cudalua
