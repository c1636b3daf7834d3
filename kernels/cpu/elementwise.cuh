// The CPU's elementwise engine. `apply` is as in kernels/elementwise.cuh.
#pragma once
#include "cpu/rows.cuh"

namespace cudalua {

// A block's work is `rows` stretches of flat indices, `pitch` apart: one long stretch, or the rows of a tile.
struct share {
  long long first, length, rows, pitch;
};

template <class Walk> share share_of_block(const Walk &walk) {
  const cudalua_walk_settings &settings = walk.settings;
  const long long block = blockIdx.x, side = CUDALUA_LOOP_TILE;
  if (!settings.has_tiles) {
    const long long first = block * settings.rounds;
    return {first, min((long long)settings.rounds, settings.inner - first), 1, 0};
  }
  const long long width = walk.axes[settings.rank - 1].extent, height = walk.axes[settings.rank - 2].extent;
  const long long across = (width + side - 1) / side, down = (height + side - 1) / side;
  const long long left = block % across * side, top = block / across % down * side;
  return {(block / across / down * height + top) * width + left, min(side, width - left), min(side, height - top),
          width};
}

// `IsPure` says that no call of `apply` can affect another.
template <bool IsPure, class Apply, class Walk, class... Operand>
void map_loops(Apply apply, const Walk &walk, Operand... operands) {
  const auto visit = [&](long long, long long length, auto... rows) {
    // No store can change a copy, so what it has captured is loaded only once.
    const Apply own = apply;
    if constexpr (IsPure) {
#pragma omp simd
      for (long long i = 0; i < length; i++) own(rows[i]...);
    } else {
      for (long long i = 0; i < length; i++) own(rows[i]...);
    }
  };
  const share work = share_of_block(walk);
  for (long long i = 0; i < work.rows; i++)
    each_row(
        walk, [](auto) { return 0; }, work.first + i * work.pitch, work.length, visit, operands...);
}

} // namespace cudalua
