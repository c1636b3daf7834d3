/* Matrix products through cuBLAS, which is loaded at the first one. */
#include "cuda/blas.h"

#include "core/process.h"
#include "cuda/api.h"
#include "cuda/gpu.h"
#include "cuda/library.h"
#include "cuda/nvrtc.h"
#include "cuda/places.h"

enum { CUDALUA_CUBLAS_CONSTANTS(CUDALUA_DECLARE_CONSTANT) };

static struct {
  CUDALUA_CUBLAS_FUNCTIONS(CUDALUA_DECLARE_FUNCTION)
  const char *(*cublasGetStatusName)(int), *(*cublasGetStatusString)(int);
} blas;

#define SYMBOL(name, parameters) {#name, (void **)&blas.name},
static const cudalua_symbol symbols[] = {CUDALUA_CUBLAS_FUNCTIONS(SYMBOL) SYMBOL(cublasGetStatusName, )
                                             SYMBOL(cublasGetStatusString, ){0}};
static cudalua_library library = {.symbols = symbols};
static bool is_present;

static bool find(const char *file, const cudalua_nvrtc *nvrtc) {
  return cudalua_library_find(&library, (const char *const[]){file, NULL}, nvrtc->path);
}

/* NVRTC is known to suit the GPUs and the driver, so the cuBLAS of its version is tried first. Its absence is
   remembered too, since every product asks. */
static bool look(cudalua_error *error) {
  enum { OLDEST_FOR_13 = 75 };
  const cudalua_nvrtc *nvrtc = cudalua_nvrtc_load(error);
  if (!nvrtc) return false;
  if (nvrtc->major > 12) is_present = find("libcublas.so.13", nvrtc) || find("libcublas.so.12", nvrtc);
  else
    is_present =
        find("libcublas.so.12", nvrtc) ||
        (cudalua_driver_version() >= 13000 && !cudalua_has_gpu_before(OLDEST_FOR_13) && find("libcublas.so.13", nvrtc));
  return true;
}

static bool load(cudalua_error *error) {
  static cudalua_setup setup = CUDALUA_SETUP;
  return cudalua_set_up(&setup, look, error) &&
         (is_present || cudalua_fail_as(error, CUDALUA_ERROR_DECLINED, "no cuBLAS that suits this machine was found"));
}

const char *cudalua_blas_path(cudalua_error *error) {
  if (load(error)) return library.path;
  if (error->kind != CUDALUA_ERROR_DECLINED) return NULL;
  cudalua_error_append(error, " beside NVRTC or in ");
  cudalua_places_describe(error);
  return NULL;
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
  if (result != CUBLAS_STATUS_SUCCESS) return result;
  /* Otherwise a 16-bit product may keep its partial sums in 16 bits. */
  result = blas.cublasSetMathMode(made, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION);
  if (result == CUBLAS_STATUS_SUCCESS) *handle = made;
  else blas.cublasDestroy_v2(made);
  return result;
}

/* Destroying a handle waits for the whole context, which ruins any capture on another thread. So a handle that one
   Lua state has finished with is kept for the next. */
static pthread_mutex_t spares_lock = PTHREAD_MUTEX_INITIALIZER;

static int acquire(cudalua_gpu_device *gpu, void **handle) {
  pthread_mutex_lock(&spares_lock);
  if (gpu->spare_blas_count > 0) *handle = gpu->spare_blas[--gpu->spare_blas_count];
  pthread_mutex_unlock(&spares_lock);
  return *handle ? CUBLAS_STATUS_SUCCESS : create(handle);
}

void cudalua_blas_release(cudalua_gpu_device *gpu, void *handle) {
  pthread_mutex_lock(&spares_lock);
  bool has_room = gpu->spare_blas_count < CUDALUA_SPARE_BLAS;
  if (has_room) gpu->spare_blas[gpu->spare_blas_count++] = handle;
  pthread_mutex_unlock(&spares_lock);
  if (!has_room) blas.cublasDestroy_v2(handle);
}

/* cuBLAS loads its kernels as it needs them, and reports a lack of memory for that under several statuses. So any
   failure but a refusal is worth another try. */
bool cudalua_blas_multiply(cudalua_gpu_device *gpu, void **handle, void *stream, const cudalua_strided operands[3],
                           cudalua_error *error) {
  if (!load(error)) return false;
  int result = *handle ? CUBLAS_STATUS_SUCCESS : acquire(gpu, handle);
  if (result == CUBLAS_STATUS_SUCCESS) result = blas.cublasSetStream_v2(*handle, stream);
  if (result == CUBLAS_STATUS_SUCCESS) result = multiply(*handle, operands);
  bool is_refusal = result == CUBLAS_STATUS_NOT_SUPPORTED || result == CUBLAS_STATUS_ARCH_MISMATCH;
  return result == CUBLAS_STATUS_SUCCESS ||
         cudalua_fail_as(error, is_refusal ? CUDALUA_ERROR_DECLINED : CUDALUA_ERROR_MEMORY, "cuBLAS failed: %s (%s)",
                         blas.cublasGetStatusString(result), blas.cublasGetStatusName(result));
}
