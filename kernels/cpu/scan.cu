// Scans along the middle axis of a contiguous {outer, count, inner}, on the CPU device. The axis is cut into tiles, and
// the columns into strips; a job is one tile of one strip. Neither depends on the machine, so results repeat exactly.
#include "cast.cuh"
#include "cpu/loops.cuh"
#include "running.cuh"

namespace cudalua {

constexpr int STRIP = 1024;

template <class Op, class T, class In> void scan_run(T *out, T *total, T before, const In *in, long long size) {
  T own = Op::start(T{});
  if (!out) {
    for (long long i = 0; i < size; i++) own = Op::join(own, cast<T>(in[i]));
    *total = own;
    return;
  }
#pragma GCC unroll 4
  for (long long i = 0; i < size; i++) {
    own = Op::join(own, cast<T>(in[i]));
    out[i] = Op::join(before, own);
  }
}

template <class Op, class T, class In>
void scan_strip(T *out, T *total, const T *before, const In *in, long long size, long long inner, int width) {
  T own[STRIP], offset[STRIP];
  for (int j = 0; j < width; j++) own[j] = Op::start(T{}), offset[j] = before ? before[j] : own[j];
  for (long long at = 0; at < size * inner; at += inner) {
    if (!out)
      for (int j = 0; j < width; j++) own[j] = Op::join(own[j], cast<T>(in[at + j]));
    else
      for (int j = 0; j < width; j++) {
        own[j] = Op::join(own[j], cast<T>(in[at + j]));
        out[at + j] = Op::join(offset[j], own[j]);
      }
  }
  if (!out) memcpy(total, own, width * sizeof(T));
}

// With no `out`, only each tile's total is written. The host scans those, and then has each tile scanned from its
// offset. Keeping a tile's own result apart from its offset keeps a long sum of floats accurate.
template <class Op, class T, class In>
__global__ void scan_tiles(T *out, T *totals, const In *in, long long outer, long long count, long long inner,
                           long long tile) {
  const long long tiles = (count + tile - 1) / tile, strips = (inner + STRIP - 1) / STRIP;
  const long long jobs = outer * tiles * strips, share = (jobs + gridDim.x - 1) / gridDim.x, first = blockIdx.x * share;
  long long strip = first % strips, part = first / strips % tiles, layer = first / strips / tiles;
  for (long long left = min(share, jobs - first); left > 0; left--) {
    const long long column = strip * STRIP, at = (layer * count + part * tile) * inner + column;
    const long long size = min(tile, count - part * tile);
    T *const to = out ? out + at : nullptr;
    T *const total = totals ? totals + (layer * tiles + part) * inner + column : nullptr;
    const T *before = out && part > 0 ? total - inner : nullptr;
    if (inner == 1) scan_run<Op>(to, total, before ? *before : Op::start(T{}), in + at, size);
    else scan_strip<Op>(to, total, before, in + at, size, inner, (int)min((long long)STRIP, inner - column));
    if (++strip < strips) continue;
    strip = 0;
    if (++part < tiles) continue;
    part = 0;
    layer++;
  }
}

} // namespace cudalua
