// Keeps what a mask chooses, on the CPU. The steps and their parameters are those of ../filter.cu.
#include "cpu/loops.cuh"
#include "select.cuh"

namespace cudalua {

constexpr int WORD_FLAGS = 64;

// The mask's next flags, side by side. Those from `end` on are false.
struct flag_group {
  unsigned char gathered[WORD_FLAGS];
  const unsigned char *bytes = gathered;

  flag_group(const array<const flag, 1> &mask, long long first, long long end) {
    if (first + WORD_FLAGS <= end && mask.strides[0] == 1) bytes = &mask.data[first].byte;
    else
      for (int i = 0; i < WORD_FLAGS; i++) gathered[i] = first + i < end ? mask(first + i).byte : 0;
  }

  int count() const {
    unsigned char sum = 0;
    for (int i = 0; i < WORD_FLAGS; i++) sum += bytes[i] != 0;
    return sum;
  }

  unsigned long long bits() const {
    unsigned long long all = 0, eight;
    for (int i = 0; i < WORD_FLAGS; i += 8) {
      memcpy(&eight, bytes + i, 8);
      all |= (unsigned long long)bits_of_flags(eight) << i;
    }
    return all;
  }
};

template <class Count> __global__ void count_kept_in_loop(Count *counts, array<const flag, 1> mask) {
  const stretch mine = stretch_of_block<WORD_FLAGS>(mask.shape[0]);
  Count count = 0;
  for (long long first = mine.first; first < mine.end; first += WORD_FLAGS)
    count += flag_group(mask, first, mine.end).count();
  counts[blockIdx.x] = count;
}

template <class Count> __global__ void place_kept_in_loop(Count *counts, int blocks, Count *sum) {
  Count start = 0;
  for (int i = 0; i < blocks; i++) {
    const Count count = counts[i];
    counts[i] = start;
    start += count;
  }
  *sum = start;
}

// The mask is read as words of bits, so that no branch depends on a single flag.
template <class T, class ValueAt>
void keep_in_loop(array<T, 1> out, array<const flag, 1> mask, const long long *starts, ValueAt value_at) {
  const stretch mine = stretch_of_block<WORD_FLAGS>(mask.shape[0]);
  long long at = starts ? starts[blockIdx.x] : 0;
  for (long long first = mine.first; first < mine.end; first += WORD_FLAGS) {
    const flag_group flags(mask, first, mine.end);
    const int count = flags.count();
    // The mask may have been written since it was counted.
    if (at + count > out.shape[0]) return;
    if (count == WORD_FLAGS)
      for (int i = 0; i < WORD_FLAGS; i++) out.data[at++] = value_at(first + i);
    else if (count > 0)
      for (auto bits = flags.bits(); bits; bits &= bits - 1) out.data[at++] = value_at(first + __ffsll(bits) - 1);
  }
}

template <class T>
__global__ void keep_elements_in_loop(array<T, 1> out, array<const flag, 1> mask, const long long *starts,
                                      array<const T, 1> from) {
  keep_in_loop(out, mask, starts, [from](long long i) { return from(i); });
}

template <class Index>
__global__ void keep_indices_in_loop(array<Index, 1> out, array<const flag, 1> mask, const long long *starts) {
  keep_in_loop(out, mask, starts, [](long long i) { return (Index)(i + 1); });
}

} // namespace cudalua
