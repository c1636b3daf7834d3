// Stable sorting of long rows: a radix sort, a byte at a time. One kernel counts every digit of each row. Then each
// pass reads the data once, as a tile learns where its elements go from the tiles before it (Adinets and Merrill's
// Onesweep). A row skips the bytes in which all of its keys agree.
#include "fault.cuh"
#include "keys.cuh"
#include "prefix.cuh"

namespace cudalua {

constexpr int DIGITS = 256;
static_assert(DIGITS == BLOCK_THREADS, "each thread looks after one digit");

// What is known of a row. It starts as zeros.
template <int Bytes> struct census {
  unsigned long long varying; // the bits in which its keys differ
  unsigned long long tickets[Bytes], counts[Bytes][DIGITS];
};

// A block takes `share` elements of a row.
template <class T>
__global__ void count_digits(unsigned long long *state, const T *input, long long count, int share, bool descending) {
  constexpr int BYTES = sizeof(T), BATCH = 8;
  using Bits = bits_of<T>;
  __shared__ unsigned tallies[BYTES][DIGITS];
  const ordering<T> order(descending);
  const unsigned shares = (unsigned)((count + share - 1) / share), row = blockIdx.x / shares;
  const long long start = (long long)(blockIdx.x % shares) * share;
  const int t = threadIdx.x, size = (int)min((long long)share, count - start);
  const Bits *in = (const Bits *)input + row * count, first = order.key(in[0]);
  for (int byte = 0; byte < BYTES; byte++) tallies[byte][t] = 0;
  __syncthreads();
  unsigned long long varying = 0;
  for (int at = t; at < size; at += BATCH * BLOCK_THREADS) {
    Bits batch[BATCH];
#pragma unroll
    for (int k = 0; k < BATCH; k++) batch[k] = at + k * BLOCK_THREADS < size ? in[start + at + k * BLOCK_THREADS] : 0;
#pragma unroll
    for (int k = 0; k < BATCH; k++) {
      if (at + k * BLOCK_THREADS >= size) break;
      const Bits key = order.key(batch[k]);
      varying |= key ^ first;
      for (int byte = 0; byte < BYTES; byte++) atomicAdd(&tallies[byte][key >> 8 * byte & 255], 1U);
    }
  }
  __syncthreads();
  census<BYTES> &found = ((census<BYTES> *)state)[row];
  for (int lanes = 1; lanes < 32; lanes *= 2) varying |= __shfl_xor_sync(~0U, varying, lanes);
  if (t % 32 == 0) atomicOr(&found.varying, varying);
  for (int byte = 0; byte < BYTES; byte++)
    if (tallies[byte][t]) atomicAdd(&found.counts[byte][t], (unsigned long long)tallies[byte][t]);
}

// A bit for each byte that needs a pass. There is always one, which writes the result.
template <int Bytes> unsigned passes_for(unsigned long long varying) {
  unsigned passes = 0;
  for (int byte = 0; byte < Bytes; byte++) passes |= (unsigned)((varying >> 8 * byte & 255) != 0) << byte;
  return passes ? passes : 1;
}

// A GPU's match instruction takes a turn for each different value, so eight votes are quicker there.
inline unsigned lanes_with_digit(unsigned digit) {
#ifdef __CUDA_ARCH__
  unsigned same = ~0U;
#pragma unroll
  for (int bit = 0; bit < 8; bit++) {
    unsigned agree;
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; vote.ballot.sync.b32 %0, p, 0xffffffff; @!p not.b32 %0, %0; }"
                 : "=r"(agree)
                 : "r"(digit & 1U << bit));
    same &= agree;
  }
  return same;
#else
  return __match_any_sync(~0U, digit);
#endif
}

// Adds a digit from each lane to the warp's tally, and returns how many of the same came before this lane's.
inline unsigned rank_in_warp(unsigned short *tally, unsigned digit) {
  const unsigned same = lanes_with_digit(digit), lane = threadIdx.x % 32;
  const unsigned rank = tally[digit] + __popc(same & ((1U << lane) - 1));
  __syncwarp();
  if (same >> lane == 1) tally[digit] = (unsigned short)(rank + 1);
  __syncwarp();
  return rank;
}

// Without this, NVIDIA's compiler sees how a word will be unpacked, and spends a register on each of its fields.
inline void keep_packed(unsigned &word) {
#ifdef __CUDA_ARCH__
  asm volatile("" : "+r"(word));
#endif
}

// What a tile tells later ones of a digit: first its own count, and then where its elements end in the row. A word
// holds the number above a stage that rises with each post, so one zeroed board serves every pass with no fence.
struct bulletin {
  unsigned long long *word;
  unsigned counted; // this pass's first stage

  void post(unsigned long long number, bool is_end) const {
#ifdef __CUDA_ARCH__
    *(volatile unsigned long long *)word = number << 8 | (counted + is_end);
#else
    atomicExch(word, number << 8 | (counted + is_end));
#endif
  }

  // Where the elements of the tiles before this one end. Several are read at once, to share the wait for memory.
  long long look_back(int tile) const {
    constexpr int WINDOW = 2;
    long long sum = 0;
    for (int back = 1;; back += WINDOW) {
      unsigned long long seen[WINDOW];
#pragma unroll
      for (int k = 0; k < WINDOW; k++) seen[k] = load_now(word - (long long)min(back + k, tile) * DIGITS);
#pragma unroll
      for (int k = 0; k < WINDOW; k++) {
        while ((seen[k] & 255) < counted) seen[k] = load_now(word - (long long)(back + k) * DIGITS);
        sum += seen[k] >> 8;
        if ((seen[k] & 255) > counted) return sum;
      }
    }
  }
};

// One pass, with a block for each tile of a row. Elements go to and fro between the `even` and `odd` arrays, so that
// the last pass writes to `even`, or with an Index, only to `indices`. A tile is sorted in shared memory first, so
// that each digit's elements leave in one run. `state` has each row's census, and then each tile's bulletins.
template <class T, class Index, int Items>
__global__ void __launch_bounds__(BLOCK_THREADS, 3)
    move_digits(T *even, T *odd, void *even_origins, void *odd_origins, long long *indices, const T *input,
                unsigned long long *state, long long count, int byte, bool descending) {
  constexpr int SIZE = BLOCK_THREADS * Items;
  using Bits = bits_of<T>;
  __shared__ unsigned short tallies[BLOCK_WARPS][DIGITS];
  __shared__ long long offsets[DIGITS];
  __shared__ Bits staged[SIZE];
  __shared__ Index origins[IS_INDEX<Index> ? SIZE : 1];
  __shared__ unsigned ticket;
  const int t = threadIdx.x, first = t / 32 * 32 * Items + t % 32;
  const unsigned tiles = (unsigned)((count + SIZE - 1) / SIZE), row = blockIdx.x / tiles;
  census<sizeof(T)> *const censuses = (census<sizeof(T)> *)state, &known = censuses[row];
  const unsigned passes = passes_for<sizeof(T)>(known.varying);
  // Tiles are taken from a counter, so those that one waits for are already running.
  if (t == 0) ticket = (unsigned)atomicAdd(&known.tickets[byte], 1ULL);
  if (!(passes >> byte & 1)) return;
  for (int warp = 0; warp < BLOCK_WARPS; warp++) tallies[warp][t] = 0;
  __syncthreads();

  const int tile = ticket, later = __popc(passes >> byte) - 1;
  const bool is_first = (passes & ((1U << byte) - 1)) == 0;
  const long long start = (long long)tile * SIZE, base = row * count + start;
  const int size = (int)min((long long)SIZE, count - start);
  const ordering<T> order(descending);
  const auto digit_of = [&](Bits bits) { return (unsigned)(order.key(bits) >> 8 * byte) & 255; };
  const Bits *in = (const Bits *)(is_first ? input : later % 2 ? even : odd) + base + first;
  Bits values[Items];
  unsigned places[Items];
  // What pads the row's last tile has the last key, and so stays at its end.
#pragma unroll
  for (int k = 0; k < Items; k++) values[k] = 32 * k < size - first ? in[32 * k] : order.value(order.LAST);
#pragma unroll
  for (int k = 0; k < Items; k++) {
    const unsigned digit = digit_of(values[k]);
    places[k] = rank_in_warp(tallies[t / 32], digit) << 8 | digit;
    keep_packed(places[k]);
  }
  __syncthreads();

  unsigned long long *board = (unsigned long long *)(censuses + gridDim.x / tiles);
  const bulletin news = {board + ((long long)row * tiles + tile) * DIGITS + t, 2U * byte + 1};
  unsigned own = 0, all;
  for (int warp = 0; warp < BLOCK_WARPS; warp++) own += tallies[warp][t];
  if (tile > 0) news.post(own, false);
  const unsigned run_start = block_prefix(own, all);
  for (unsigned warp = 0, next = run_start; warp < BLOCK_WARPS; warp++) {
    const unsigned found = tallies[warp][t];
    tallies[warp][t] = (unsigned short)next;
    next += found;
  }
  __syncthreads();
#pragma unroll
  for (int k = 0; k < Items; k++) {
    places[k] = tallies[t / 32][places[k] & 255] + (places[k] >> 8);
    staged[places[k]] = values[k];
  }
  if constexpr (IS_INDEX<Index>) {
    const Index *old = (const Index *)(later % 2 ? even_origins : odd_origins) + base + first;
    Index given[Items];
#pragma unroll
    for (int k = 0; k < Items; k++)
      given[k] = !is_first && 32 * k < size - first ? old[32 * k] : Index(start + first + 32 * k);
#pragma unroll
    for (int k = 0; k < Items; k++) origins[places[k]] = given[k];
  }
  long long total;
  const long long before = tile > 0 ? news.look_back(tile) : block_prefix((long long)known.counts[byte][t], total);
  news.post(before + own, true);
  offsets[t] = row * count + before - run_start;
  __syncthreads();

  Bits *out = (Bits *)(later % 2 ? odd : even);
#pragma unroll 8
  for (int i = t; i < size; i += BLOCK_THREADS) {
    const Bits value = staged[i];
    const long long place = offsets[digit_of(value)] + i;
    if constexpr (IS_INDEX<Index>) {
      if (later == 0) indices[place] = origins[i] + 1LL;
      else out[place] = value, ((Index *)(later % 2 ? odd_origins : even_origins))[place] = origins[i];
    } else out[place] = value;
  }
}

} // namespace cudalua
