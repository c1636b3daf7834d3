// Stands in for reduce.h, scan.h and memcpy_async.h of <cooperative_groups/...> on the CPU device.
#pragma once
#include "cpu/toolkit/cooperative_groups.h"

namespace cooperative_groups {

#define CUDALUA_OPERATION(NAME, RESULT)                                                                                \
  template <class T> struct NAME {                                                                                     \
    T operator()(T a, T b) const { return RESULT; }                                                                    \
  };
CUDALUA_OPERATION(plus, a + b)
CUDALUA_OPERATION(less, b < a ? b : a)
CUDALUA_OPERATION(greater, a < b ? b : a)
CUDALUA_OPERATION(bit_and, (a & b))
CUDALUA_OPERATION(bit_or, a | b)
CUDALUA_OPERATION(bit_xor, a ^ b)
#undef CUDALUA_OPERATION

template <class T, class Combine = plus<T>>
auto inclusive_scan(const coalesced_group &group, T value, Combine combine = {}) {
  auto total = static_cast<decltype(combine(value, value))>(value);
  for (unsigned step = 1; step < group.size(); step *= 2) {
    const auto before = group.shfl_up(total, step);
    if (group.thread_rank() >= step) total = combine(before, total);
  }
  return total;
}

template <class T, class Combine = plus<T>>
auto exclusive_scan(const coalesced_group &group, T value, Combine combine = {}) {
  auto before = group.shfl_up(inclusive_scan(group, value, combine), 1);
  return group.thread_rank() == 0 ? decltype(before){} : before;
}

template <class T, class Combine> auto reduce(const coalesced_group &group, T value, Combine combine) {
  return group.shfl(inclusive_scan(group, value, combine), group.size() - 1);
}

// Each thread copies its share at once, so to wait is only to meet the others.
template <class Group> void memcpy_async(const Group &group, void *to, const void *from, size_t bytes) {
  const size_t share = (bytes + group.size() - 1) / group.size(), start = share * group.thread_rank();
  if (start < bytes) memcpy((char *)to + start, (const char *)from + start, min(share, bytes - start));
}
template <class Group, class T> void memcpy_async(const Group &group, T *to, size_t room, const T *from, size_t count) {
  memcpy_async(group, to, from, min(room, count) * sizeof(T));
}
template <class Group> void wait(const Group &group) { group.sync(); }
template <unsigned Stage, class Group> void wait_prior(const Group &group) { group.sync(); }

} // namespace cooperative_groups
