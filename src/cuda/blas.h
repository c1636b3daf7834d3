/* Matrix products through cuBLAS. The GPU's context is current. */
#ifndef CUDALUA_BLAS_H
#define CUDALUA_BLAS_H

#include "core/strided.h"

bool cudalua_blas_multiply(void **handle, void *stream, const cudalua_strided operands[3], cudalua_error *error);
void cudalua_blas_release(void *handle);

#endif
