// Running sums along the middle axis of a contiguous {outer, count, inner}, a tile at a time. The host
// first has the tiles' totals written, scans those, and then has each tile scanned from its offset.
#include "cast.cuh"
#include "pack.cuh"

namespace cudalua {

constexpr int SCAN_THREADS = 256, SCAN_ITEMS = 8;

template <class T> T plus(T a, T b) { return a + b; }
inline long long plus(long long a, long long b) { return (long long)((unsigned long long)a + (unsigned long long)b); }
template <class T> complex<T> plus(complex<T> a, complex<T> b) { return {a.real + b.real, a.imag + b.imag}; }

// A block takes a tile of one row. With no `out`, it only writes its total; otherwise `totals` is scanned, or null.
template <class T, class In> __global__ void scan_rows(T *out, T *totals, const In *in, long long count) {
  constexpr int TILE = SCAN_THREADS * SCAN_ITEMS;
  __shared__ T tile[TILE + TILE / 32], sums[2][SCAN_THREADS];
  const auto slot = [&](int i) -> T & { return tile[i + i / 32]; };
  const long long tiles = (count + TILE - 1) / TILE, start = blockIdx.x % tiles * TILE;
  const long long base = blockIdx.x / tiles * count + start;
  const int t = threadIdx.x, size = (int)min((long long)TILE, count - start);
  for (int i = t; i < TILE; i += SCAN_THREADS) slot(i) = i < size ? cast<T>(in[base + i]) : T{};
  __syncthreads();
  T own = slot(t * SCAN_ITEMS);
  for (int i = 1; i < SCAN_ITEMS; i++) own = slot(t * SCAN_ITEMS + i) = plus(own, slot(t * SCAN_ITEMS + i));
  int side = 0;
  for (int distance = 1;; distance *= 2, side ^= 1) {
    sums[side][t] = own;
    __syncthreads();
    if (distance == SCAN_THREADS) break;
    if (t >= distance) own = plus(sums[side][t - distance], own);
  }
  if (!out && t == SCAN_THREADS - 1) totals[blockIdx.x] = own;
  for (int i = t; out && i < size; i += SCAN_THREADS) {
    const T value = i < SCAN_ITEMS ? slot(i) : plus(sums[side][i / SCAN_ITEMS - 1], slot(i));
    out[base + i] = start > 0 ? plus(totals[blockIdx.x - 1], value) : value;
  }
}

// The same with a thread for each tile of 64, so that neighbours read neighbouring columns.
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
