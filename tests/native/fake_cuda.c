/* A driver and an NVRTC that compute nothing, for injecting faults. Preloaded, it also stands in front of
   dlopen, so that the machine's real libraries can be hidden. It is set up through the environment:

     FAKE_DRIVER   the CUDA version (13000), or "none"     FAKE_GPUS     how many (1)
     FAKE_ARCH     their architecture (90)                 FAKE_MEMORY   their bytes (1 GiB)
     FAKE_NVRTC    its major version, or "none"; if unset, the real one is used
     FAKE_CUBLAS   "none" hides it; "float32" multiplies those; any other value gives one that computes nothing
                   cuSOLVER and cuFFT are hidden or faked with it
     FAKE_OPENBLAS "none" hides it, and LAPACK         FAKE_FFTW     "none" hides it
     FAKE_LOG      if set, launches, products and the lives of plans are printed
     FAKE_ONLY     a folder: NVIDIA's libraries elsewhere are hidden, but for the driver. A copy of this file
                   there stands for the library that it is named after
     FAKE_LOCAL    the bytes of local memory that every kernel needs
     FAKE_CLUSTER  the width of the cluster that every kernel needs; -1 if launches must give one
     FAKE_ROOM     the calls that allocate inside the driver fail while less than this many bytes are free
     FAKE_SHARES   1 if the GPU shares the host's page tables
     FAKE_NCCL     "none" hides it; any other value gives one that moves nothing
     FAKE_FAIL     "function=code": every call of it fails FAKE_MISSING  a function that is not there */
#include "cuda/api.h"

#include <dlfcn.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#pragma GCC diagnostic ignored "-Wmissing-prototypes"
#pragma GCC visibility push(default)

enum { CUDALUA_DRIVER_CONSTANTS(CUDALUA_DECLARE_CONSTANT) };

typedef struct gpu {
  size_t allocated;
} gpu;

static gpu gpus[8];
static _Thread_local gpu *current[8];
static _Thread_local int depth;

static long setting(const char *name, long otherwise) {
  const char *value = getenv(name);
  return value ? strtol(value, NULL, 10) : otherwise;
}

static bool setting_is(const char *name, const char *wanted) {
  const char *value = getenv(name);
  return value && strcmp(value, wanted) == 0;
}

static bool lacks_room(const char *function) {
  static const char needy[] = "cuLaunchKernel cuStreamCreate cuEventCreate cuModuleLoadDataEx cuModuleGetFunction "
                              "cuGraphInstantiateWithFlags cuGraphLaunch cuMemsetD8Async cuMemsetD32Async "
                              "cublasCreate_v2 cublasGemmStridedBatchedEx cusolverDnDgetrf";
  return strstr(needy, function) && setting("FAKE_MEMORY", 1 << 30) - (long)gpus[0].allocated < setting("FAKE_ROOM", 0);
}

static int outcome(const char *function) {
  if (lacks_room(function)) return CUDA_ERROR_OUT_OF_MEMORY;
  const char *plan = getenv("FAKE_FAIL");
  size_t length = strlen(function);
  return plan && strncmp(plan, function, length) == 0 && plan[length] == '=' ? (int)strtol(plan + length + 1, NULL, 10)
                                                                             : 0;
}

void *dlopen(const char *file, int mode) {
  void *(*real)(const char *, int) = (void *(*)(const char *, int))dlsym(RTLD_NEXT, "dlopen");
  const char *variable = !file                         ? NULL
                         : strstr(file, "libcuda.so")  ? "FAKE_DRIVER"
                         : strstr(file, "libnvrtc.so") ? "FAKE_NVRTC"
                                                       : NULL;
  if (file && (strstr(file, "libcublas.so") || strstr(file, "libcusolver.so") || strstr(file, "libcufft.so")))
    variable = "FAKE_CUBLAS";
  if (file && strstr(file, "libnccl.so")) variable = "FAKE_NCCL";
  if (file && (strstr(file, "libopenblas") || strstr(file, "liblapack")) && setting_is("FAKE_OPENBLAS", "none"))
    return real("libhidden.so", mode);
  if (file && strstr(file, "libfftw3") && setting_is("FAKE_FFTW", "none")) return real("libhidden.so", mode);
  const char *only = getenv("FAKE_ONLY");
  if (only && variable && !getenv(variable) && !strstr(file, only)) return real("libhidden.so", mode);
  Dl_info self;
  if (!variable || !getenv(variable) || !dladdr(gpus, &self)) return real(file, mode);
  return real(setting_is(variable, "none") ? "libhidden.so" : self.dli_fname, mode);
}

int cuDriverGetVersion(int *version) {
  *version = (int)setting("FAKE_DRIVER", 13000);
  return outcome("cuDriverGetVersion");
}

int cuInit(unsigned flags) {
  (void)flags;
  return setting("FAKE_GPUS", 1) == 0 ? CUDA_ERROR_NO_DEVICE : outcome("cuInit");
}

int cuGetErrorName(int code, const char **name) {
  *name = code == CUDA_ERROR_ILLEGAL_ADDRESS ? "CUDA_ERROR_ILLEGAL_ADDRESS" : "CUDA_ERROR_INJECTED";
  return 0;
}

int cuGetErrorString(int code, const char **meaning) {
  *meaning = code == CUDA_ERROR_ILLEGAL_ADDRESS ? "an illegal memory access was encountered" : "an injected fault";
  return 0;
}

int cuDeviceGetCount(int *count) {
  *count = (int)setting("FAKE_GPUS", 1);
  return outcome("cuDeviceGetCount");
}

int cuDeviceGetName(char *name, int size, int device) {
  (void)device;
  snprintf(name, (size_t)size, "Fake GPU");
  return 0;
}

int cuDeviceGetAttribute(int *value, int attribute, int device) {
  (void)device;
  int architecture = (int)setting("FAKE_ARCH", 90);
  if (attribute == CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH) return *value = architecture >= 90, 0;
  *value = attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR   ? architecture / 10
           : attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR ? architecture % 10
           : attribute == CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES
               ? (int)setting("FAKE_SHARES", 0)
           : attribute == CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LINEAR_WIDTH    ? 4096
           : attribute == CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X                    ? INT32_MAX
           : attribute == CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN ? 49152
                                                                                : 1024;
  return 0;
}

int cuFuncGetAttribute(int *value, int attribute, void *function) {
  (void)function;
  int cluster = (int)setting("FAKE_CLUSTER", 0);
  if (attribute == CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET) return *value = cluster != 0, 0;
  if (attribute == CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH && cluster > 0) return *value = cluster, 0;
  *value = attribute == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK ? 1024
           : attribute == CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES    ? (int)setting("FAKE_LOCAL", 0)
                                                                : 0;
  return 0;
}

int cuDeviceGet(int *device, int ordinal) {
  *device = ordinal;
  return outcome("cuDeviceGet");
}

int cuDeviceGetUuid(char *identity, int device) {
  memset(identity, device, 16);
  return 0;
}

int cuDevicePrimaryCtxRetain(void **context, int device) {
  *context = outcome("cuDevicePrimaryCtxRetain") ? NULL : &gpus[device];
  return outcome("cuDevicePrimaryCtxRetain");
}

int cuCtxGetCurrent(void **context) {
  *context = current[depth];
  return 0;
}

int cuCtxPushCurrent(void *context) {
  current[++depth] = context;
  return 0;
}

int cuCtxPopCurrent(void **context) {
  *context = current[depth--];
  return 0;
}

int cuMemGetInfo(size_t *available, size_t *total) {
  *total = (size_t)setting("FAKE_MEMORY", 1 << 30);
  *available = *total - current[depth]->allocated;
  return outcome("cuMemGetInfo");
}

/* A stream, an event, a module or a graph, or the header of some memory. */
typedef struct owned {
  _Alignas(256) gpu *owner;
  size_t bytes;
} owned;

static int make(void **handle, size_t bytes) {
  if (posix_memalign(handle, sizeof(owned), sizeof(owned) + bytes) != 0) return CUDA_ERROR_OUT_OF_MEMORY;
  *(owned *)*handle = (owned){current[depth], bytes};
  return 0;
}

/* Using another GPU's handle is a bug that no caller may survive, since some ignore errors. */
static int check(const char *function, const void *handle, const gpu *owner) {
  if ((uintptr_t)handle < sizeof(owned) || ((const owned *)handle)->owner == owner) return outcome(function);
  fprintf(stderr, "%s was given a handle of another GPU\n", function);
  abort();
}

static int destroy(const char *function, void *handle) {
  if (current[depth]) check(function, handle, current[depth]);
  free(handle);
  return 0;
}

int cuMemAlloc(void **data, size_t bytes) {
  if (outcome("cuMemAlloc")) return outcome("cuMemAlloc");
  if (current[depth]->allocated + bytes > (size_t)setting("FAKE_MEMORY", 1 << 30) || make(data, bytes) != 0)
    return CUDA_ERROR_OUT_OF_MEMORY;
  current[depth]->allocated += bytes;
  *data = (owned *)*data + 1;
  if (bytes < 1 << 20) memset(*data, 0, bytes); /* counts that kernels would have written are read back */
  return 0;
}

int cuMemFree(void *data) {
  ((owned *)data)[-1].owner->allocated -= ((owned *)data)[-1].bytes;
  return destroy("cuMemFree", (owned *)data - 1);
}

int cuMemHostAlloc(void **data, size_t bytes, unsigned flags) {
  (void)flags;
  if (posix_memalign(data, sizeof(owned), bytes) != 0) return CUDA_ERROR_OUT_OF_MEMORY;
  if (bytes < 1 << 20) memset(*data, 0, bytes);
  return 0;
}

int cuMemFreeHost(void *data) {
  free(data);
  return 0;
}

int cuMemcpyAsync(void *to, const void *from, size_t bytes, void *stream) {
  memcpy(to, from, bytes);
  return check("cuMemcpyAsync", stream, current[depth]);
}

#define FILL(name, T)                                                                                                  \
  int name(void *to, T value, size_t count, void *stream) {                                                            \
    for (size_t i = 0; i < count; i++) ((T *)to)[i] = value;                                                           \
    return check(#name, stream, current[depth]);                                                                       \
  }
FILL(cuMemsetD8Async, unsigned char)
FILL(cuMemsetD16Async, unsigned short)
FILL(cuMemsetD32Async, unsigned)

/* Each ignores its arguments after the first. */
#define OWNED(create, free)                                                                                            \
  int create(void **handle) { return outcome(#create) ? outcome(#create) : make(handle, 0); }                          \
  int free(void *handle) { return destroy(#free, handle); }
OWNED(cuStreamCreate, cuStreamDestroy)
OWNED(cuEventCreate, cuEventDestroy)
OWNED(cuModuleLoadDataEx, cuModuleUnload)
OWNED(cuGraphInstantiateWithFlags, cuGraphExecDestroy)

/* A CUDA array is as many bytes as it could need. With FAKE_LOG, what is asked of textures is printed. */
int cuArray3DCreate(void **array, const cudalua_cu_array *shape) {
  if (getenv("FAKE_LOG"))
    printf("array %zu %zu %zu of %u x format %d\n", shape->Width, shape->Height, shape->Depth, shape->NumChannels,
           shape->Format);
  size_t bytes =
      shape->Width * (shape->Height + !shape->Height) * (shape->Depth + !shape->Depth) * shape->NumChannels * 4;
  return outcome("cuArray3DCreate") ? outcome("cuArray3DCreate") : cuMemAlloc(array, bytes);
}

int cuArrayDestroy(void *array) {
  if (getenv("FAKE_LOG")) puts("array destroyed");
  return cuMemFree(array);
}

int cuMemcpy3DAsync(const cudalua_cu_copy *copy, void *stream) {
  if (getenv("FAKE_LOG")) printf("copy %zu %zu %zu\n", copy->WidthInBytes, copy->Height, copy->Depth);
  memcpy(copy->dstArray, copy->srcDevice, copy->srcPitch * copy->srcHeight * copy->Depth);
  return check("cuMemcpy3DAsync", stream, current[depth]);
}

int cuTexObjectCreate(void **handle, const cudalua_cu_resource *resource, const cudalua_cu_sampling *sampling) {
  if (getenv("FAKE_LOG"))
    printf("texture of kind %d, address %d, filter %d, flags %u\n", resource->resType, sampling->addressMode[2],
           sampling->filterMode, sampling->flags);
  return outcome("cuTexObjectCreate") ? outcome("cuTexObjectCreate") : make(handle, 0);
}

int cuTexObjectDestroy(void *handle) { return destroy("cuTexObjectDestroy", handle); }

int cuModuleGetFunction(void **function, void *module) {
  *function = module;
  return check("cuModuleGetFunction", module, current[depth]);
}

/* All variables share a little memory. */
int cuModuleGetGlobal(void **data, size_t *bytes, void *module) {
  static _Alignas(256) char memory[4096];
  *data = memory;
  *bytes = sizeof memory;
  return check("cuModuleGetGlobal", module, current[depth]);
}

int cuEventRecord(void *event, void *stream) {
  return check("cuEventRecord", event, current[depth]) | check("cuEventRecord", stream, current[depth]);
}

int cuLaunchKernel(const owned *function, unsigned x, unsigned y, unsigned z, unsigned width, unsigned height,
                   unsigned layers, unsigned shared, void *stream) {
  (void)x, (void)y, (void)z, (void)width, (void)height, (void)layers, (void)shared;
  if (getenv("FAKE_LOG") && !outcome("cuLaunchKernel")) printf("launch on %d\n", (int)(function->owner - gpus));
  return check("cuLaunchKernel", stream, function->owner);
}

int cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, void *function, int threads, size_t shared) {
  (void)function;
  *blocks = shared > 0 ? 1 : 2048 / threads;
  return outcome("cuOccupancyMaxActiveBlocksPerMultiprocessor");
}

int cuOccupancyMaxActiveClusters(int *clusters, void *function, const cudalua_launch_config *config) {
  (void)function;
  const unsigned *sides = config->attributes[0].value;
  *clusters = 10;
  return sides[0] * sides[1] * sides[2] > 16 ? CUDA_ERROR_INVALID_CLUSTER_SIZE
                                             : outcome("cuOccupancyMaxActiveClusters");
}

int cuLaunchCooperativeKernel(void) {
  if (getenv("FAKE_LOG")) puts("cooperative launch");
  return outcome("cuLaunchCooperativeKernel");
}

int cuLaunchKernelEx(const cudalua_launch_config *config, const owned *function) {
  const unsigned *sides = config->attributes[0].value;
  bool is_cooperative = config->attribute_count > 1 && config->attributes[1].id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE;
  if (getenv("FAKE_LOG"))
    printf("%u blocks in %sclusters of %u %u %u\n", config->grid[0], is_cooperative ? "cooperative " : "", sides[0],
           sides[1], sides[2]);
  return check("cuLaunchKernelEx", config->stream, function->owner);
}

/* Every other function of the driver only succeeds or fails. */
#define STUB(name, parameters)                                                                                         \
  static int stub_##name(void) { return outcome(#name); }
CUDALUA_DRIVER_FUNCTIONS(STUB)

int cuGetProcAddress_v2(const char *name, void **address, int version, unsigned long long flags, int *status) {
  (void)version, (void)flags, (void)status;
  Dl_info self;
  *address = dladdr(gpus, &self) ? dlsym(dlopen(self.dli_fname, RTLD_NOW), name) : NULL;
#define FIND(function, parameters)                                                                                     \
  if (!*address && strcmp(name, #function) == 0) *address = (void *)stub_##function;
  CUDALUA_DRIVER_FUNCTIONS(FIND)
  if (setting_is("FAKE_MISSING", name)) *address = NULL;
  return 0;
}

static int own_major(void) {
  Dl_info self;
  return dladdr(gpus, &self) && strstr(self.dli_fname, ".so.12") ? 12 : (int)setting("FAKE_NVRTC", 13);
}

int nvrtcVersion(int *major, int *minor) {
  *major = own_major();
  *minor = 0;
  return 0;
}

int nvrtcGetNumSupportedArchs(int *count) {
  *count = 2;
  return 0;
}

int nvrtcGetSupportedArchs(int *architectures) {
  architectures[0] = own_major() == 12 ? 50 : 75;
  architectures[1] = 90;
  return 0;
}

const char *nvrtcGetErrorString(int code) {
  (void)code;
  return "NVRTC_ERROR_INJECTED";
}

#define REFUSE(name)                                                                                                   \
  int name(void) { return 11; }
REFUSE(nvrtcCreateProgram)
REFUSE(nvrtcDestroyProgram)
REFUSE(nvrtcAddNameExpression)
REFUSE(nvrtcCompileProgram)
REFUSE(nvrtcGetLoweredName)
REFUSE(nvrtcGetProgramLogSize)
REFUSE(nvrtcGetProgramLog)
REFUSE(nvrtcGetPTXSize)
REFUSE(nvrtcGetPTX)
REFUSE(nvrtcGetCUBINSize)
REFUSE(nvrtcGetCUBIN)
REFUSE(nvrtcGetLTOIRSize)
REFUSE(nvrtcGetLTOIR)

int cublasCreate_v2(void **handle) {
  *handle = gpus;
  return outcome("cublasCreate_v2");
}

/* Matrices run down their columns, unless they are turned. */
static float element(const float *matrix, int is_turned, long leading, long row, long column) {
  return is_turned ? matrix[row * leading + column] : matrix[column * leading + row];
}

int cublasGemmStridedBatchedEx(void *handle, int a_turned, int b_turned, int rows, int columns, int terms,
                               const float *alpha, const float *a, int a_type, int a_leading, long long a_stride,
                               const float *b, int b_type, int b_leading, long long b_stride, const float *beta,
                               float *c, int c_type, int c_leading, long long c_stride, int count) {
  enum { INVALID_VALUE = 7 };
  if (setting_is("FAKE_CUBLAS", "float32")) {
    if (handle != gpus || a_type || b_type || c_type || *beta != 0 || a_leading < (a_turned ? terms : rows) ||
        b_leading < (b_turned ? columns : terms) || c_leading < rows)
      return INVALID_VALUE;
    for (long at = 0; at < (long)count * columns * rows; at++) {
      long n = at / rows / columns, j = at / rows % columns, i = at % rows;
      float sum = 0;
      for (long k = 0; k < terms; k++)
        sum +=
            element(a + n * a_stride, a_turned, a_leading, i, k) * element(b + n * b_stride, b_turned, b_leading, k, j);
      c[n * c_stride + j * c_leading + i] = *alpha * sum;
    }
    printf("%d of %d x %d\n", count, columns, rows);
  }
  if (getenv("FAKE_LOG") && !outcome("cublasGemmStridedBatchedEx")) puts("product");
  return outcome("cublasGemmStridedBatchedEx");
}

const char *cublasGetStatusName(int status) { return status == 13 ? "CUBLAS_STATUS_EXECUTION_FAILED" : "OTHER"; }
const char *cublasGetStatusString(int status) { return status == 13 ? "the function failed to launch" : "other"; }

#define EXPORTED_STUB(name, parameters)                                                                                \
  int name(void) { return outcome(#name); }
EXPORTED_STUB(cublasSetMathMode, )
EXPORTED_STUB(cublasSetStream_v2, )
CUDALUA_NCCL_FUNCTIONS(EXPORTED_STUB)

int cusolverDnCreate(void **handle) {
  *handle = gpus;
  return outcome("cusolverDnCreate");
}

#define SOLVER(name) EXPORTED_STUB(cusolverDn##name, )
#define SIZED(name) SOLVER(name) SOLVER(name##_bufferSize)
/* clang-format off */
#define FORMS(T, expand, eigen)                                                                                        \
  SIZED(T##getrf) SIZED(T##potrf) SIZED(T##geqrf) SIZED(T##gesvd) SIZED(T##gesvdjBatched) SIZED(T##expand)             \
  SIZED(T##eigen##d) SIZED(T##eigen##jBatched) SOLVER(T##getrs) SOLVER(T##potrfBatched)                                \
  EXPORTED_STUB(cublas##T##getrfBatched, ) EXPORTED_STUB(cublas##T##getrsBatched, )                                    \
  EXPORTED_STUB(cublas##T##geqrfBatched, )
FORMS(S, orgqr, syev) FORMS(D, orgqr, syev) FORMS(C, ungqr, heev) FORMS(Z, ungqr, heev)
SOLVER(SetStream) SOLVER(CreateSyevjInfo) SOLVER(DestroySyevjInfo) SOLVER(CreateGesvdjInfo) SOLVER(DestroyGesvdjInfo)

#define FFT(name) EXPORTED_STUB(cufft##name, )
FFT(SetStream) FFT(SetWorkArea) FFT(SetAutoAllocation)
FFT(ExecC2C) FFT(ExecZ2Z) FFT(ExecR2C) FFT(ExecD2Z) FFT(ExecC2R) FFT(ExecZ2D)
    /* clang-format on */

    /* Each plan takes a mebibyte of the first GPU's memory. */
    enum {
      PLAN_BYTES = 1 << 20
    };

int cufftCreate(int *plan) {
  static int count;
  if (outcome("cufftCreate")) return outcome("cufftCreate");
  *plan = ++count;
  gpus[0].allocated += PLAN_BYTES;
  if (getenv("FAKE_LOG")) printf("made plan %d\n", *plan);
  return 0;
}

int cufftMakePlanMany64(void) { return outcome("cufftMakePlanMany64"); }

int cufftDestroy(int plan) {
  gpus[0].allocated -= PLAN_BYTES;
  if (getenv("FAKE_LOG")) printf("destroyed plan %d\n", plan);
  return 0;
}

const char *ncclGetErrorString(int code) { return nvrtcGetErrorString(code); }
