// For the CPU device's own algorithms. Each block is one thread, which loops over its share of the work. A source that
// includes this is vectorised, with the widest instructions that the machine has; see src/cpu/compile.c.
#pragma once

typedef void cudalua_kernel_has_loops;

// Such a kernel is called once for each block, so inlining it there would only have it compiled twice.
#ifndef __CUDACC_RTC__
#define __global__ __attribute__((noinline)) __global__
#endif
