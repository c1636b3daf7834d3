// The reduction engine. One pass folds the middle axis of {outer, count, inner} in chunks, and the host
// repeats it until one chunk is left. The order depends only on the layout, so sums repeat exactly.
#pragma once
#include "pack.cuh"

namespace cudalua {

constexpr int REDUCE_THREADS = 256, REDUCE_ITEMS = 32;

template <class T> struct candidate {
  T value;
  long long index;
};

// Divides in 32 bits where it can, which is several times quicker. Returns the remainder.
inline long long split(long long &number, long long divisor) {
  const long long whole = number;
  number = divisor == 1 ? whole : (whole | divisor) >> 32 ? whole / divisor : (unsigned)whole / (unsigned)divisor;
  return whole - number * divisor;
}

// A team of threads shares a chunk. Its members are neighbours, unless the neighbours in memory belong to different
// results (`across`); each thread may then take `Width` of those, with one load. `indices` holds the last pass's,
// or is null in the first pass.
template <bool Indexed, int Width, class Combine, class In, class T>
void reduce(Combine combine, array<const In, 3> in, const long long *indices, T *out, long long *out_indices, int team,
            bool across) {
  __shared__ candidate<T> partial[REDUCE_THREADS];
  const int t = threadIdx.x, team_bits = __ffs(team) - 1, teams = REDUCE_THREADS >> team_bits,
            span = team * REDUCE_ITEMS;
  const int member = across ? t >> (__ffs(teams) - 1) : t & (team - 1);
  const long long count = in.shape[1], step = in.strides[1],
                  chunks = (count / REDUCE_ITEMS + (count % REDUCE_ITEMS > 0) + team - 1) >> team_bits;
  const long long job = (long long)blockIdx.x * teams + (across ? t & (teams - 1) : t >> team_bits);
  long long outer = job;
  const long long column = split(outer, in.shape[2] / Width) * Width, start = split(outer, chunks) * span;
  const int size = outer < in.shape[0] ? (int)min((long long)span, count - start) : 0;
  const long long base = outer * in.strides[0] + start * step + column * in.strides[2];

  const auto lift = [&](In value, int i, int lane) {
    return candidate<T>{cast<T>(value), !Indexed ? 0 : indices ? indices[base + i * step + lane] : start + i + 1};
  };
  const auto fold = [&](candidate<T> &into, candidate<T> other) {
    if constexpr (Indexed) combine(0, into.value, into.index, other.value, other.index, into.value, into.index);
    else combine(0, into.value, other.value, into.value);
  };

  constexpr int N = 16 / sizeof(In);
  candidate<T> own[Width] = {};
  const auto take = [&](int i, bool is_first) {
    const pack<In, Width> values = *(const pack<In, Width> *)(in.data + base + i * step);
    for (int lane = 0; lane < Width; lane++)
      if (is_first) own[lane] = lift(values.item[lane], i, lane);
      else fold(own[lane], lift(values.item[lane], i, lane));
  };
  if (Width == 1 && size == span && step == 1 && is_aligned<N>(in.data + base)) {
#pragma unroll 8
    for (int round = 0; round < REDUCE_ITEMS / N; round++) {
      const int first = (round * team + member) * N;
      const pack<In, N> values = *(const pack<In, N> *)(in.data + base + first);
      candidate<T> run = lift(values.item[0], first, 0);
      for (int i = 1; i < N; i++) fold(run, lift(values.item[i], first + i, 0));
      if (round == 0) own[0] = run;
      else fold(own[0], run);
    }
  } else if (size == span) {
#pragma unroll 8
    for (int round = 0; round < REDUCE_ITEMS; round++) take(round * team + member, round == 0);
  } else {
#pragma unroll 4
    for (int i = member; i < size; i += team) take(i, i == member);
  }

  for (int lane = 0; lane < Width; lane++) {
    for (int distance = team / 2; distance > 0; distance /= 2) {
      if (member >= distance && member < 2 * distance) partial[t] = own[lane];
      __syncthreads();
      if (member < distance && member + distance < size) fold(own[lane], partial[t + distance * (across ? teams : 1)]);
    }
    if (lane + 1 < Width) __syncthreads();
    if (member > 0 || size == 0) continue;
    out[job * Width + lane] = own[lane].value;
    if (Indexed) out_indices[job * Width + lane] = own[lane].index;
  }
}

} // namespace cudalua
