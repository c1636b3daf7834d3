// Stands in for <cuda_bf16.h> on the CPU device.
#pragma once
#include "cpu/toolkit/cuda_fp16.h"

#define CUDALUA_ONE __nv_bfloat16
#define CUDALUA_TWO __nv_bfloat162
#define CUDALUA_ONE_RAW __nv_bfloat16_raw
#define CUDALUA_TWO_RAW __nv_bfloat162_raw
#define CUDALUA_FRACTION CUDALUA_BFLOAT16_FRACTION
#define CUDALUA_NAMED(before, after) before##bfloat16##after
#include "cpu/toolkit/halves.h"

typedef __nv_bfloat16 nv_bfloat16;
typedef __nv_bfloat162 nv_bfloat162;

inline __nv_bfloat162 __bfloat162bfloat162(__nv_bfloat16 both) { return {both, both}; }

#define CUDART_ZERO_BF16 __ushort_as_bfloat16(0)
#define CUDART_ONE_BF16 __ushort_as_bfloat16(0x3f80)
#define CUDART_MAX_NORMAL_BF16 __ushort_as_bfloat16(0x7f7f)
#define CUDART_INF_BF16 __ushort_as_bfloat16(0x7f80)
#define CUDART_NAN_BF16 __ushort_as_bfloat16(0x7fff)
