// A scan multiplies stretches of a line apart, and a stretch's product of floats can overflow or vanish where the
// running one does not, or the reverse. So each result is checked against the one before it, and a line that fails is
// done again in order. The arrays are those of scan.cu.
#include "cast.cuh"
#include "prefix.cuh"

namespace cudalua {

// How far the order of multiplying may move a result: as a share of it, and among the subnormal numbers.
template <class T> constexpr T SHARE = sizeof(T) == 4 ? 0x1p-13 : 0x1p-42;
template <class T> constexpr T SLACK = sizeof(T) == 4 ? 0x1p-139 : 0x1p-1064;

template <class T> T size_of(T value) { return value < 0 ? -value : value; }
template <class T> T size_of(complex<T> value) { return size_of(value.real) + size_of(value.imag); }

template <class T> bool is_near(T got, T want, T size) {
  if (want - want != 0) return got == want || (got != got && want != want);
  return size_of(got - want) <= SHARE<T> * size + SLACK<T>;
}
template <class T> bool is_near(complex<T> got, complex<T> want, T size) {
  return is_near(got.real, want.real, size) && is_near(got.imag, want.imag, size);
}

// `marks` has a zero for each line.
template <class T, class In>
__global__ void check_products(const T *out, const In *in, unsigned char *marks, long long size, long long count,
                               long long inner) {
  constexpr int CHECKS = 4;
  const long long first = (long long)blockIdx.x * BLOCK_THREADS * CHECKS + threadIdx.x + inner;
  T got[CHECKS], want[CHECKS];
#pragma unroll
  for (int k = 0; k < CHECKS; k++) {
    const long long at = min(first + k * BLOCK_THREADS, size - 1);
    got[k] = out[at], want[k] = running_product::join(out[at - inner], cast<T>(in[at]));
  }
#pragma unroll
  for (int k = 0; k < CHECKS; k++) {
    const long long at = first + k * BLOCK_THREADS;
    if (at >= size || is_near(got[k], want[k], size_of(want[k]))) continue;
    const long long row = at / inner, layer = row / count;
    if (row > layer * count) marks[layer * inner + at - row * inner] = 1;
  }
}

// With a warp for each line. Its lanes load neighbouring values, and then all of them multiply by each in turn.
template <class T, class In>
__global__ void redo_products(T *out, const In *in, const unsigned char *marks, long long lines, long long count,
                              long long inner) {
  const long long line = thread_number() / 32;
  if (line >= lines || !marks[line]) return;
  const long long start = line / inner * count * inner + line % inner;
  const int lane = threadIdx.x % 32;
  const auto load = [&](long long i) { return cast<T>(in[start + min(i, count - 1) * inner]); };
  T product = running_product::start(T{}), next = load(lane);
  for (long long i = lane; i - lane < count; i += 32) {
    const T given = next;
    next = load(i + 32);
    T own = product;
#pragma unroll
    for (int turn = 0; turn < 32; turn++) {
      product = running_product::join(product, from_lane(given, turn));
      if (turn == lane) own = product;
    }
    if (i < count) out[start + i * inner] = own;
  }
}

} // namespace cudalua
