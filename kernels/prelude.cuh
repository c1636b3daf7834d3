// Comes before every source that cudalua compiles. It is parsed each time, so it stays small.
#pragma once

#ifndef __CUDACC_RTC__
#include "cpu/cuda.cuh"
#elif defined(CUDALUA_MAX_THREADS)
#undef __global__
#define __global__ __attribute__((global)) __launch_bounds__(CUDALUA_MAX_THREADS)
#endif

// NVRTC before 12.2 calls these for pow with an int, and does not define them.
#ifdef CUDALUA_LACKS_POWI
inline __device__ __attribute__((used)) double powi(double x, int n) {
  double power = 1;
  for (unsigned bits = n < 0 ? 0u - n : n; bits; bits >>= 1, x *= x)
    if (bits & 1) power *= x;
  return n < 0 ? 1 / power : power;
}
inline __device__ __attribute__((used)) float powif(float x, int n) { return powi(x, n); }
#endif

#include "describe.cuh"
