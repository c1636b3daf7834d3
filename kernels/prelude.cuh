// Comes before every source that cudalua compiles. It is parsed each time, so it stays small.
#pragma once

#ifndef __CUDACC_RTC__
#include "cpu/cuda.cuh"
#elif defined(CUDALUA_MAX_THREADS)
#undef __global__
#define __global__ __attribute__((global)) __launch_bounds__(CUDALUA_MAX_THREADS)
#endif

#include "describe.cuh"
