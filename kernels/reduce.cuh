// The reduction engine. One pass folds the middle axis of {outer, count, inner} in chunks, and the host
// repeats it until one chunk is left. The order depends only on the shape, so sums repeat exactly.
#pragma once
#include "pack.cuh"

namespace cudalua {

constexpr int REDUCE_THREADS = 256, REDUCE_ITEMS = 32;

template <class T> struct candidate {
  T value;
  long long index;
};

// A team of threads shares a chunk. Its members are neighbours, unless the neighbours in memory belong
// to different results (`across`). `indices` holds the last pass's, or is null in the first pass.
template <bool Indexed, class Combine, class In, class T>
void reduce(Combine combine, array<const In, 3> in, const long long *indices, T *out, long long *out_indices, int team,
            bool across) {
  __shared__ candidate<T> partial[REDUCE_THREADS];
  const int teams = REDUCE_THREADS / team, t = threadIdx.x, member = across ? t / teams : t % team;
  const long long count = in.shape[1], inner = in.shape[2], span = team * REDUCE_ITEMS;
  const long long chunks = (count + span - 1) / span;
  const long long job = (long long)blockIdx.x * teams + (across ? t % teams : t / team);
  const long long outer = job / inner / chunks, start = job / inner % chunks * span;
  const int size = outer < in.shape[0] ? (int)min(span, count - start) : 0;
  const long long base = outer * in.strides[0] + start * in.strides[1] + job % inner * in.strides[2];

  const auto lift = [&](In value, int i) {
    return candidate<T>{cast<T>(value), !Indexed ? 0 : indices ? indices[base + i * in.strides[1]] : start + i + 1};
  };
  const auto item = [&](int i) { return lift(in.data[base + i * in.strides[1]], i); };
  const auto fold = [&](candidate<T> &into, candidate<T> other) {
    if constexpr (Indexed) combine(0, into.value, into.index, other.value, other.index, into.value, into.index);
    else combine(0, into.value, other.value, into.value);
  };

  constexpr int N = 16 / sizeof(In);
  candidate<T> own = {};
  if (size == span && in.strides[1] == 1 && is_aligned<N>(in.data + base)) {
#pragma unroll 8
    for (int round = 0; round < REDUCE_ITEMS / N; round++) {
      const int first = (round * team + member) * N;
      const pack<In, N> values = *(const pack<In, N> *)(in.data + base + first);
      candidate<T> run = lift(values.item[0], first);
      for (int i = 1; i < N; i++) fold(run, lift(values.item[i], first + i));
      if (round == 0) own = run;
      else fold(own, run);
    }
  } else if (member < size) {
    own = item(member);
#pragma unroll 4
    for (int i = member + team; i < size; i += team) fold(own, item(i));
  }

  for (int distance = team / 2; distance > 0; distance /= 2) {
    if (member >= distance && member < 2 * distance) partial[t] = own;
    __syncthreads();
    if (member < distance && member + distance < size) fold(own, partial[t + distance * (across ? teams : 1)]);
  }
  if (member > 0 || size == 0) return;
  out[job] = own.value;
  if (Indexed) out_indices[job] = own.index;
}

} // namespace cudalua
