// Stands in for <cooperative_groups.h> on the CPU device. A tile or a coalesced group is a mask of one warp's lanes.
#pragma once
// The toolkit's header brings these along.
#include "cpu/toolkit/cuda_fp16.h"
#include "shims/limits.h"
#include "shims/stdint.h"

namespace cooperative_groups {

// Any group, with its kind forgotten.
class thread_group {
public:
  thread_group(unsigned long long rank, unsigned long long count, void (*barrier)(unsigned), unsigned mask = 0)
      : rank(rank), count(count), barrier(barrier), mask(mask) {}
  unsigned long long thread_rank() const { return rank; }
  unsigned long long num_threads() const { return count; }
  unsigned long long size() const { return count; }
  void sync() const { barrier(mask); }

  // The lanes of this thread's tile, when the group is cut into tiles of `size`.
  unsigned tile_mask(unsigned size) const {
    if (!mask) return ~0U >> (32 - size) << (cudalua::cpu::lane() & -size);
    return ~0U << lane_of(rank / size * size) & ~(~0ULL << lane_of((rank / size + 1) * size));
  }
  unsigned warp_mask() const { return mask ? mask : ~0U; }

protected:
  // 32 for a rank beyond the last.
  unsigned lane_of(unsigned long long member) const {
    if (member >= count) return 32;
    const unsigned first = __builtin_ctz(mask);
    if (mask >> first == ~0U >> (32 - count)) return first + member;
    unsigned rest = mask;
    for (; member > 0; member--) rest &= rest - 1;
    return __builtin_ctz(rest);
  }

  unsigned long long rank, count;
  void (*barrier)(unsigned);
  unsigned mask; // 0 for a block or a grid
};

class thread_block : public thread_group {
public:
  thread_block() : thread_group(thread_rank(), size(), [](unsigned) { sync(); }) {}
  static void sync() { __syncthreads(); }
  static unsigned thread_rank() { return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x; }
  static unsigned num_threads() { return blockDim.x * blockDim.y * blockDim.z; }
  static unsigned size() { return num_threads(); }
  static dim3 group_index() { return blockIdx; }
  static dim3 thread_index() { return threadIdx; }
  static dim3 dim_threads() { return blockDim; }
  static dim3 group_dim() { return blockDim; }
};

// Not derived from thread_group, so that only a kernel that may sync its grid refers to the grid's barrier.
class grid_group {
public:
  void sync() const { cudalua::cpu::sync_grid(); }
  bool is_valid() const { return true; }
  static unsigned long long block_rank() {
    return (1ULL * blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  }
  static unsigned long long num_blocks() { return 1ULL * gridDim.x * gridDim.y * gridDim.z; }
  static unsigned long long thread_rank() { return block_rank() * thread_block::size() + thread_block::thread_rank(); }
  static unsigned long long num_threads() { return num_blocks() * thread_block::size(); }
  static unsigned long long size() { return num_threads(); }
  static dim3 block_index() { return blockIdx; }
  static dim3 dim_blocks() { return gridDim; }
  static dim3 group_dim() { return gridDim; }
  operator thread_group() const {
    return {thread_rank(), size(), [](unsigned) { cudalua::cpu::sync_grid(); }};
  }
};

class coalesced_group : public thread_group {
public:
  explicit coalesced_group(unsigned mask, unsigned place = 0, unsigned places = 1)
      : thread_group(__popc(mask & ~(~0U << cudalua::cpu::lane())), __popc(mask), __syncwarp, mask), place(place),
        places(places) {}
  unsigned thread_rank() const { return rank; }
  unsigned num_threads() const { return count; }
  unsigned size() const { return count; }
  unsigned meta_group_rank() const { return place; }
  unsigned meta_group_size() const { return places; }

  template <class T> T shfl(T value, unsigned source) const { return read(value, source % count); }
  template <class T> T shfl_up(T value, unsigned delta) const { return read(value, rank - delta); }
  template <class T> T shfl_down(T value, unsigned delta) const { return read(value, rank + delta); }
  int any(int holds) const { return __any_sync(mask, holds); }
  int all(int holds) const { return __all_sync(mask, holds); }
  unsigned ballot(int holds) const { return by_rank(__ballot_sync(mask, holds)); }
  template <class T> unsigned match_any(T value) const { return by_rank(__match_any_sync(mask, value)); }
  template <class T> unsigned match_all(T value, int &same) const {
    return by_rank(__match_all_sync(mask, value, &same));
  }

protected:
  // Another member's value, or this thread's own if there is no such member.
  template <class T> T read(T value, unsigned long long member) const {
    const unsigned source = lane_of(member < count ? member : rank);
    unsigned long long words[(sizeof(T) + 7) / 8] = {};
    __builtin_memcpy(words, &value, sizeof value);
    for (unsigned long long &word : words) word = cudalua::cpu::shuffle(mask, word, source);
    __builtin_memcpy(&value, words, sizeof value);
    return value;
  }

  unsigned by_rank(unsigned lanes) const {
    unsigned ranks = 0;
    for (unsigned rest = mask, member = 0; rest; rest &= rest - 1, member++)
      ranks |= (lanes >> __builtin_ctz(rest) & 1) << member;
    return ranks;
  }

  unsigned place, places; // among the parent's tiles
};

template <unsigned Size, class Parent = void> class thread_block_tile : public coalesced_group {
  static_assert(Size > 0 && (Size & (Size - 1)) == 0, "a tile's size must be a power of 2");
  static_assert(Size <= 32, "a tile of more than 32 threads needs a GPU: the cpu device cannot run it");

public:
  explicit thread_block_tile(const coalesced_group &lanes) : coalesced_group(lanes) {}
  template <class Other> thread_block_tile(const thread_block_tile<Size, Other> &tile) : coalesced_group(tile) {}
  static constexpr unsigned num_threads() { return Size; }
  static constexpr unsigned size() { return Size; }
  template <class T> T shfl_xor(T value, unsigned bits) const { return read(value, rank ^ bits); }
};

// A GPU may need shared memory for large tiles.
template <unsigned MostThreads = 1024> struct block_tile_memory {};

inline thread_block this_thread_block() { return {}; }
template <unsigned N> thread_block this_thread_block(block_tile_memory<N> &) { return {}; }
inline grid_group this_grid() { return {}; }

// As with __activemask, the threads that reach one place in the source together are coalesced.
inline coalesced_group coalesced_threads(int place) {
  return coalesced_group((unsigned)cudalua::cpu::wait(CUDALUA_WAIT_ACTIVE, 0, place));
}
#define coalesced_threads() coalesced_threads(__COUNTER__)

inline coalesced_group tiled_partition(const thread_group &parent, unsigned size) {
  if (size == 0 || size > 32 || (size & (size - 1))) cudalua::cpu::stop("a tile's size must be a power of 2, up to 32");
  return coalesced_group(parent.tile_mask(size) & parent.warp_mask(), parent.thread_rank() / size,
                         (parent.size() + size - 1) / size);
}
template <unsigned Size, class Parent> thread_block_tile<Size> tiled_partition(const Parent &parent) {
  return thread_block_tile<Size>(tiled_partition(parent, Size));
}
inline thread_block_tile<1> this_thread() { return tiled_partition<1>(this_thread_block()); }

template <class Label> coalesced_group labeled_partition(const coalesced_group &parent, Label label) {
  return coalesced_group(__match_any_sync(parent.warp_mask(), label));
}
inline coalesced_group binary_partition(const coalesced_group &parent, bool holds) {
  return labeled_partition(parent, holds);
}

template <class Group> void sync(const Group &group) { group.sync(); }
template <class Group> void synchronize(const Group &group) { group.sync(); }
template <class Group> auto thread_rank(const Group &group) { return group.thread_rank(); }
template <class Group> auto group_size(const Group &group) { return group.size(); }

template <class Group, class Function, class... Arguments>
void invoke_one(const Group &group, Function &&function, Arguments &&...arguments) {
  if (group.thread_rank() == 0) function(std::forward<Arguments>(arguments)...);
}

} // namespace cooperative_groups
