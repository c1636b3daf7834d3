// Scans along the middle axis of a contiguous {outer, count, inner}. The order of the operations depends only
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

// The result for a row's tiles before this one. Each tile posts its total, and the last of each group of BLOCK_THREADS
// posts the group's, so no tile waits on a chain of others.
template <class Op, class T> T tiles_before(notice<T> *board, long long tiles, long long tile, T total) {
  const int t = threadIdx.x, place = (int)(tile % BLOCK_THREADS);
  notice<T> *groups = board + tiles;
  if (t == 0) board[tile].post(total);
  T own = t < place ? board[tile - place + t].await() : Op::start(T{}), sum;
  if (place == BLOCK_THREADS - 1) {
    block_prefix<Op>(own, sum);
    if (t == 0) groups[tile / BLOCK_THREADS].post(Op::join(sum, total));
  }
  for (long long group = t; group < tile / BLOCK_THREADS; group += BLOCK_THREADS)
    own = Op::join(groups[group].await(), own);
  block_prefix<Op>(own, sum);
  return sum;
}

// In one pass, with a block for each tile of a row. `state` is zeros, or null if a row is one tile. Blocks take
// their tiles from a counter, so those that one waits for are already running.
template <class Op, class T, class In>
__global__ void CUDALUA_SCAN_BOUNDS scan_rows(T *out, const In *in, long long count, unsigned long long *state) {
  constexpr int ROUNDS = 8, N = 16 / sizeof(T), TILE = BLOCK_THREADS * ROUNDS * N;
  __shared__ unsigned ticket;
  if (threadIdx.x == 0) ticket = state ? (unsigned)atomicAdd(state, 1ULL) : blockIdx.x;
  __syncthreads();
  const unsigned tiles = (unsigned)((count + TILE - 1) / TILE), row = ticket / tiles, tile = ticket % tiles;
  const int size = (int)min((long long)TILE, count - (long long)tile * TILE), lane = threadIdx.x % 32;
  const int first = ((int)threadIdx.x / 32 * 32 * ROUNDS + lane) * N;
  in += row * count + (long long)tile * TILE, out += row * count + (long long)tile * TILE;
  const bool is_whole = size == TILE && is_aligned<N>(in) && is_aligned<N>(out);

  pack<In, N> given[ROUNDS];
  pack<T, N> sums[ROUNDS];
#pragma unroll
  for (int round = 0; round < ROUNDS; round++) {
    const int at = first + round * 32 * N;
    if (is_whole) given[round] = *(const pack<In, N> *)(in + at);
    else
      for (int i = 0; i < N; i++) given[round].item[i] = at + i < size ? in[at + i] : In{};
  }
  T carried = Op::start(T{}), total;
#pragma unroll
  for (int round = 0; round < ROUNDS; round++) {
    T *own = sums[round].item;
    for (int i = 0; i < N; i++)
      own[i] = i ? Op::join(own[i - 1], cast<T>(given[round].item[i])) : cast<T>(given[round].item[0]);
    const T before = Op::join(carried, warp_prefix<Op>(own[N - 1], total));
    for (int i = 0; i < N; i++) own[i] = Op::join(before, own[i]);
    carried = Op::join(carried, total);
  }
  T before = prefix_of_warps<Op>(carried, total);
  if (state)
    before = Op::join(
        tiles_before<Op>((notice<T> *)(state + 1) + row * (tiles + tiles / BLOCK_THREADS + 0LL), tiles, tile, total),
        before);
#pragma unroll
  for (int round = 0; round < ROUNDS; round++) {
    const int at = first + round * 32 * N;
    for (int i = 0; i < N; i++) sums[round].item[i] = Op::join(before, sums[round].item[i]);
    if (is_whole) *(pack<T, N> *)(out + at) = sums[round];
    else
      for (int i = 0; i < N; i++)
        if (at + i < size) out[at + i] = sums[round].item[i];
  }
}

// A block takes as many whole rows as fit in its tile. They pass through shared memory, so that memory is read and
// written in order whatever their length. Each row is shared among `lanes` threads, a power of two up to 32.
template <class Op, class T, class In>
__global__ void scan_short(T *out, const In *in, long long rows, int count, int lanes) {
  constexpr int ITEMS = sizeof(T) == 16 ? 8 : 16, TILE = BLOCK_THREADS * ITEMS;
  __shared__ T padded[TILE + TILE / 32];
  const auto staged = [&](unsigned i) -> T & { return padded[i + i / 32]; };
  const long long first_row = (long long)blockIdx.x * (TILE / count);
  const int t = threadIdx.x, own_rows = (int)min(rows - first_row, (long long)(TILE / count)), size = own_rows * count;
  in += first_row * count, out += first_row * count;
  In given[ITEMS];
#pragma unroll
  for (int k = 0; k < ITEMS; k++) given[k] = k * BLOCK_THREADS + t < size ? in[k * BLOCK_THREADS + t] : In{};
#pragma unroll
  for (int k = 0; k < ITEMS; k++) staged(k * BLOCK_THREADS + t) = cast<T>(given[k]);
  __syncthreads();
  const int share = (count + lanes - 1) / lanes, from = min(t % lanes * share, count);
  for (int turn = 0; turn < own_rows; turn += BLOCK_THREADS / lanes) {
    const int row = turn + t / lanes, start = row * count + from;
    const int end = row < own_rows ? start + min(share, count - from) : start;
    T own = Op::start(T{}), total;
    if (lanes > 1) {
      for (int i = start; i < end; i++) own = Op::join(own, staged(i));
      own = warp_prefix<Op>(own, total, lanes);
    }
    T part = Op::start(T{});
    for (int i = start; i < end; i++) {
      part = Op::join(part, staged(i));
      staged(i) = Op::join(own, part);
    }
  }
  __syncthreads();
#pragma unroll
  for (int k = 0; k < ITEMS; k++)
    if (k * BLOCK_THREADS + t < size) out[k * BLOCK_THREADS + t] = staged(k * BLOCK_THREADS + t);
}

// With a thread for each tile of a column, so that neighbours read neighbouring columns. With no `out`, a thread only
// writes its total. The host scans those, and then has each tile scanned from its offset.
template <class Op, class T, class In>
__global__ void scan_columns(T *out, T *totals, const In *in, long long count, long long inner, long long tile,
                             long long jobs) {
  constexpr int BATCH = 8;
  const long long job = thread_number(), tiles = (count + tile - 1) / tile, start = job / inner % tiles * tile;
  if (job >= jobs) return;
  long long at = (job / inner / tiles * count + start) * inner + job % inner;
  T own = out && start > 0 ? totals[job - inner] : Op::start(T{});
  for (long long left = min(tile, count - start); left > 0; left -= BATCH, at += BATCH * inner) {
    In given[BATCH];
#pragma unroll
    for (int k = 0; k < BATCH; k++) given[k] = k < left ? in[at + k * inner] : In{};
#pragma unroll
    for (int k = 0; k < BATCH; k++) {
      if (k >= left) break;
      own = Op::join(own, cast<T>(given[k]));
      if (out) out[at + k * inner] = own;
    }
  }
  if (!out) totals[job] = own;
}

} // namespace cudalua
