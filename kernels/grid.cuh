// cuda.syncgrid: a barrier over a cooperative launch that, unlike the toolkit's, lets threads return or fault.
#pragma once
#include "fault.cuh"

namespace cudalua {

#ifdef __CUDACC_RTC__
// One for each thread. The word that blocks meet at holds three counts: the blocks that have arrived,
// the blocks whose threads have all returned, and the barriers that have been passed.
class grid_barrier {
  using word = unsigned long long;
  static constexpr word ARRIVED = 1, LEFT = 1ULL << 20, PASSED = 1ULL << 40;
  cudalua_status *status;
  unsigned *threads, *claims, passed = 0;

  word report(word news) {
    const word blocks = (word)gridDim.x * gridDim.y * gridDim.z;
    __threadfence();
    const word now = atomicAdd(&status->grid_barrier, news) + news;
    const word arrived = now % LEFT, left = now % PASSED / LEFT;
    if (left == blocks) atomicExch(&status->grid_barrier, 0);
    else if (arrived + left == blocks) atomicAdd(&status->grid_barrier, PASSED - arrived);
    return now / PASSED;
  }

public:
  explicit grid_barrier(cudalua_status *status) : status(status) {
    __shared__ unsigned counts[2];
    threads = counts, claims = counts + 1;
    if (threadIdx.x + threadIdx.y + threadIdx.z == 0) *threads = blockDim.x * blockDim.y * blockDim.z, *claims = 0;
    __syncthreads();
  }

  ~grid_barrier() {
    __threadfence();
    if (atomicSub(threads, 1U) == 1) report(LEFT);
  }

  // The first of the block's threads to claim this barrier speaks for the block.
  void wait() {
    __syncthreads();
    passed++;
    if (atomicExch(claims, passed) != passed) {
      const word before = report(ARRIVED);
      while (load_now(&status->grid_barrier) / PASSED == before && !load_now(&status->claimed)) continue;
      __threadfence();
    }
    __syncthreads();
    stop_after_fault(status);
  }
};
#else
class grid_barrier {
  cudalua_status *status;

public:
  explicit grid_barrier(cudalua_status *status) : status(status) {}

  void wait() {
    cpu::sync_grid();
    stop_after_fault(status);
  }
};
#endif

} // namespace cudalua
