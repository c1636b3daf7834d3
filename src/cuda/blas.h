/* Matrix products through cuBLAS, which is loaded at the first one. */
#ifndef CUDALUA_BLAS_H
#define CUDALUA_BLAS_H

#include "cuda/device.h"

/* Where cuBLAS is. Null if there is none, which is an error of the kind DECLINED. */
const char *cudalua_blas_path(cudalua_error *error);
/* With the GPU's context current. `handle` starts as null. */
bool cudalua_blas_multiply(cudalua_gpu_device *gpu, void **handle, void *stream, const cudalua_strided operands[3],
                           cudalua_error *error);
void cudalua_blas_release(cudalua_gpu_device *gpu, void *handle);

#endif
