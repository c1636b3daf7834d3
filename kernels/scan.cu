// Running sums along the middle axis of a contiguous {outer, count, inner}. The order of the additions depends only
// on the shape, so results repeat exactly.
#include "cast.cuh"
#include "fault.cuh"
#include "prefix.cuh"

namespace cudalua {

// Waiting threads that ask without pause slow the memory system down for those that they wait for.
inline void pause() {
#if __CUDA_ARCH__ >= 700
  __nanosleep(200);
#endif
}

// A block spends most of its time waiting, so as many as can be share a multiprocessor.
#if __CUDA_ARCH__ >= 800
#define CUDALUA_SCAN_BOUNDS __launch_bounds__(BLOCK_THREADS, 5)
#else
#define CUDALUA_SCAN_BOUNDS
#endif

// A value that one block leaves for others. Each word has 32 bits of it and a flag, so no fence is needed.
template <class T> struct notice {
  static constexpr int WORDS = sizeof(T) / 4;
  unsigned long long words[WORDS];

  void post(T value) {
    unsigned parts[WORDS];
    memcpy(parts, &value, sizeof value);
    for (int i = 0; i < WORDS; i++) atomicExch(&words[i], 1ULL << 32 | parts[i]);
  }

  T await() const {
    unsigned parts[WORDS];
    for (int i = 0; i < WORDS; i++) {
      unsigned long long word;
      while (!((word = load_now(&words[i])) >> 32)) pause();
      parts[i] = (unsigned)word;
    }
    T value;
    memcpy(&value, parts, sizeof value);
    return value;
  }
};

// The sum of a row's tiles before this one. Each tile posts its total, and the last of each group of BLOCK_THREADS
// posts the group's, so no tile waits on a chain of others.
template <class T> T sum_before(notice<T> *board, long long tiles, long long tile, T total) {
  const int t = threadIdx.x, place = (int)(tile % BLOCK_THREADS);
  notice<T> *groups = board + tiles;
  if (t == 0) board[tile].post(total);
  T own = t < place ? board[tile - place + t].await() : T{}, sum;
  if (place == BLOCK_THREADS - 1) {
    block_prefix(own, sum);
    if (t == 0) groups[tile / BLOCK_THREADS].post(plus(sum, total));
  }
  for (long long group = t; group < tile / BLOCK_THREADS; group += BLOCK_THREADS)
    own = plus(groups[group].await(), own);
  block_prefix(own, sum);
  return sum;
}

// In one pass, with a block for each tile of a row. `state` is zeros, or null if a row is one tile. Blocks take
// their tiles from a counter, so those that one waits for are already running.
template <class T, class In, int Rounds>
__global__ void CUDALUA_SCAN_BOUNDS scan_rows(T *out, const In *in, long long count, unsigned long long *state) {
  constexpr int N = 16 / sizeof(T), TILE = BLOCK_THREADS * Rounds * N;
  __shared__ unsigned ticket;
  if (threadIdx.x == 0) ticket = state ? (unsigned)atomicAdd(state, 1ULL) : blockIdx.x;
  __syncthreads();
  const unsigned tiles = (unsigned)((count + TILE - 1) / TILE), row = ticket / tiles, tile = ticket % tiles;
  const int size = (int)min((long long)TILE, count - (long long)tile * TILE), lane = threadIdx.x % 32;
  const int first = ((int)threadIdx.x / 32 * 32 * Rounds + lane) * N;
  in += row * count + (long long)tile * TILE, out += row * count + (long long)tile * TILE;
  const bool is_whole = size == TILE && is_aligned<N>(in) && is_aligned<N>(out);

  pack<In, N> given[Rounds];
  pack<T, N> sums[Rounds];
#pragma unroll
  for (int round = 0; round < Rounds; round++) {
    const int at = first + round * 32 * N;
    if (is_whole) given[round] = *(const pack<In, N> *)(in + at);
    else
      for (int i = 0; i < N; i++) given[round].item[i] = at + i < size ? in[at + i] : In{};
  }
  T carried = {}, total;
#pragma unroll
  for (int round = 0; round < Rounds; round++) {
    T *own = sums[round].item;
    for (int i = 0; i < N; i++)
      own[i] = i ? plus(own[i - 1], cast<T>(given[round].item[i])) : cast<T>(given[round].item[0]);
    const T before = plus(carried, warp_prefix(own[N - 1], total));
    for (int i = 0; i < N; i++) own[i] = plus(before, own[i]);
    carried = plus(carried, total);
  }
  T before = prefix_of_warps(carried, total);
  if (state)
    before = plus(
        sum_before((notice<T> *)(state + 1) + row * (tiles + tiles / BLOCK_THREADS + 0LL), tiles, tile, total), before);
#pragma unroll
  for (int round = 0; round < Rounds; round++) {
    const int at = first + round * 32 * N;
    for (int i = 0; i < N; i++) sums[round].item[i] = plus(before, sums[round].item[i]);
    if (is_whole) *(pack<T, N> *)(out + at) = sums[round];
    else
      for (int i = 0; i < N; i++)
        if (at + i < size) out[at + i] = sums[round].item[i];
  }
}

// With a thread for each tile of 64, so that neighbours read neighbouring columns. With no `out`, a thread only
// writes its total. The host scans those, and then has each tile scanned from its offset.
template <class T, class In>
__global__ void scan_columns(T *out, T *totals, const In *in, long long count, long long inner, long long jobs) {
  constexpr int TILE = 64;
  const long long job = thread_number(), tiles = (count + TILE - 1) / TILE, start = job / inner % tiles * TILE;
  if (job >= jobs) return;
  const long long base = (job / inner / tiles * count + start) * inner + job % inner;
  T own = out && start > 0 ? totals[job - inner] : T{};
  for (int i = 0; i < TILE && start + i < count; i++) {
    own = plus(own, cast<T>(in[base + i * inner]));
    if (out) out[base + i * inner] = own;
  }
  if (!out) totals[job] = own;
}

} // namespace cudalua
