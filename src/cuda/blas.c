/* Matrix products through cuBLAS, which is loaded at the first one. */
#include "cuda/blas.h"

#include "core/process.h"
#include "cuda/api.h"
#include "cuda/gpu.h"
#include "cuda/library.h"
#include "cuda/nvrtc.h"

#include <dlfcn.h>

enum { CUDALUA_CUBLAS_CONSTANTS(CUDALUA_DECLARE_CONSTANT) };

static struct { CUDALUA_CUBLAS_FUNCTIONS(CUDALUA_DECLARE_FUNCTION) } blas;

static bool judge(void *library, const char *path) {
  (void)path;
#define FIND(name, parameters) (*(void **)&blas.name = dlsym(library, #name)) &&
  return CUDALUA_CUBLAS_FUNCTIONS(FIND) true;
#undef FIND
}

/* NVRTC is known to suit the GPU and the driver, so the cuBLAS of its version is tried first. */
static bool load(cudalua_error *error) {
  const cudalua_nvrtc *nvrtc = cudalua_nvrtc_load(error);
  if (!nvrtc) return false;
  cudalua_text searched = {0};
  const int majors[] = {nvrtc->major, nvrtc->major == 13 ? 12 : cudalua_driver_version() >= 13000 ? 13 : 0, 0};
  bool found = cudalua_library_search("cublas", majors, judge, &searched);
  cudalua_error_set(
      error, CUDALUA_ERROR_GENERAL,
      "a matrix product on a GPU needs cuBLAS, which was not found in %s\n"
      "  install the CUDA toolkit or NVIDIA's cuBLAS package, and set CUDA_HOME to the folder above its lib",
      cudalua_text_string(&searched));
  cudalua_text_free(&searched);
  return found;
}

static int data_type(const cudalua_type *type) {
  switch (type->element) {
  case CUDALUA_ELEMENT_FLOAT16: return CUDA_R_16F;
  case CUDALUA_ELEMENT_BFLOAT16: return CUDA_R_16BF;
  case CUDALUA_ELEMENT_FLOAT32: return CUDA_R_32F;
  case CUDALUA_ELEMENT_FLOAT64: return CUDA_R_64F;
  case CUDALUA_ELEMENT_COMPLEX64: return CUDA_C_32F;
  default: return CUDA_C_64F;
  }
}

typedef struct matrix {
  void *data;
  int operation, leading;
  long long stride;
} matrix;

/* cuBLAS reads a row-major matrix as its transpose, so it is given the product in the other order. */
static matrix describe(const cudalua_strided *stack) {
  const int64_t *shape = stack->layout.shape, *strides = stack->layout.strides;
  bool by_rows = strides[2] == 1 && strides[1] >= shape[2];
  return (matrix){stack->base + stack->layout.offset * (int64_t)stack->type->size, by_rows ? CUBLAS_OP_N : CUBLAS_OP_T,
                  (int)strides[by_rows ? 1 : 2], strides[0]};
}

static int multiply(void *handle, const cudalua_strided operands[3]) {
  /* One and zero, as complex values. cuBLAS reads them with aligned vector loads. */
  static const _Alignas(16) double wide[] = {1, 0, 0, 0};
  static const _Alignas(16) float narrow[] = {1, 0, 0, 0};
  int type = data_type(operands[0].type);
  bool is_wide = type == CUDA_R_64F || type == CUDA_C_64F;
  const void *one = is_wide ? (const void *)wide : narrow, *zero = is_wide ? (const void *)(wide + 2) : narrow + 2;
  const int64_t *shape = operands[0].layout.shape;
  matrix c = describe(&operands[0]), a = describe(&operands[1]), b = describe(&operands[2]);
  return blas.cublasGemmStridedBatchedEx(
      handle, b.operation, a.operation, (int)shape[2], (int)shape[1], (int)operands[1].layout.shape[2], one, b.data,
      type, b.leading, b.stride, a.data, type, a.leading, a.stride, zero, c.data, type, c.leading, c.stride,
      (int)shape[0], is_wide ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
}

static int create(void **handle) {
  void *made = NULL;
  int result = blas.cublasCreate_v2(&made);
  if (result != 0) return result;
  /* Otherwise a 16-bit product may keep its partial sums in 16 bits. */
  result = blas.cublasSetMathMode(made, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION);
  if (result == 0) *handle = made;
  else blas.cublasDestroy_v2(made);
  return result;
}

bool cudalua_blas_multiply(void **handle, void *stream, const cudalua_strided operands[3], cudalua_error *error) {
  static cudalua_setup setup = CUDALUA_SETUP;
  if (!cudalua_set_up(&setup, load, error)) return false;
  int result = *handle ? 0 : create(handle);
  if (result == 0) result = blas.cublasSetStream_v2(*handle, stream);
  if (result == 0) result = multiply(*handle, operands);
  return result == 0 || cudalua_fail(error, "cuBLAS failed with status %d", result);
}

void cudalua_blas_release(void *handle) { blas.cublasDestroy_v2(handle); }
