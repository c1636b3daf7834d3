// Stands in for <cuda_fp16.h> on the CPU device.
#pragma once

#define CUDALUA_ONE __half
#define CUDALUA_TWO __half2
#define CUDALUA_ONE_RAW __half_raw
#define CUDALUA_TWO_RAW __half2_raw
#define CUDALUA_FRACTION CUDALUA_FLOAT16_FRACTION
#define CUDALUA_NAMED(before, after) before##half##after
#include "cpu/toolkit/halves.h"

typedef __half half, __nv_half, nv_half;
typedef __half2 half2, __nv_half2, nv_half2;

inline __half2 __half2half2(__half both) { return {both, both}; }

#define CUDART_ZERO_FP16 __ushort_as_half(0)
#define CUDART_ONE_FP16 __ushort_as_half(0x3c00)
#define CUDART_MAX_NORMAL_FP16 __ushort_as_half(0x7bff)
#define CUDART_INF_FP16 __ushort_as_half(0x7c00)
#define CUDART_NAN_FP16 __ushort_as_half(0x7fff)
