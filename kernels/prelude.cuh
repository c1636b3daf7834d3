// Comes before every source that cudalua compiles. It is parsed each time, so it stays small.
#pragma once

#ifndef __CUDACC_RTC__
#include "cpu/cuda.cuh"
#elif defined(CUDALUA_MAX_THREADS)
#undef __global__
#define __global__ __attribute__((global)) __launch_bounds__(CUDALUA_MAX_THREADS)
#endif

// NVRTC before 12.2 compiles pow with an int exponent to a call of a function that does not exist.
#if defined(__CUDACC_RTC__) && __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ < 1202
template <class A, class B> __device__ auto cudalua_pow(A x, B y) -> decltype(pow(x, y)) { return pow(x, y); }
inline __device__ float cudalua_pow(float x, int n) { return powf(x, n); }
inline __device__ double cudalua_pow(double x, int n) { return pow(x, (double)n); }
#define pow cudalua_pow
#endif

// NVRTC 13.4 and 13.5 crash on some loops with branch hints, from sm_100 on.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 1000
#define __builtin_expect(value, expected) (value)
#endif

#include "describe.cuh"
