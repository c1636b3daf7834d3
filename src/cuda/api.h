/* The parts of the CUDA Driver API, NVRTC, nvJitLink and NCCL that cudalua calls, so that building needs no
   toolkit. tests/native/check_declarations.cc compares them with NVIDIA's headers. */
#ifndef CUDALUA_CUDA_API_H
#define CUDALUA_CUDA_API_H

#include <stddef.h>

/* The driver is asked for each function as it was in this version, because later ones change some. */
#define CUDALUA_DRIVER_API_VERSION 12000

/* CUDA_ARRAY3D_DESCRIPTOR */
typedef struct cudalua_cu_array {
  size_t Width, Height, Depth;
  int Format;
  unsigned NumChannels, Flags;
} cudalua_cu_array;

/* CUDA_MEMCPY3D */
typedef struct cudalua_cu_copy {
  size_t srcXInBytes, srcY, srcZ, srcLOD;
  int srcMemoryType;
  const void *srcHost, *srcDevice;
  void *srcArray, *reserved0;
  size_t srcPitch, srcHeight;
  size_t dstXInBytes, dstY, dstZ, dstLOD;
  int dstMemoryType;
  void *dstHost, *dstDevice, *dstArray, *reserved1;
  size_t dstPitch, dstHeight;
  size_t WidthInBytes, Height, Depth;
} cudalua_cu_copy;

/* CUDA_RESOURCE_DESC */
typedef struct cudalua_cu_resource {
  int resType;
  union {
    struct {
      void *hArray;
    } array;
    struct {
      void *devPtr;
      int format;
      unsigned numChannels;
      size_t sizeInBytes;
    } linear;
    int reserved[32];
  } res;
  unsigned flags;
} cudalua_cu_resource;

/* CUDA_TEXTURE_DESC */
typedef struct cudalua_cu_sampling {
  int addressMode[3], filterMode;
  unsigned flags;
  int unused[21];
} cudalua_cu_sampling;

#define CUDALUA_DRIVER_CONSTANTS(X)                                                                                    \
  X(CUDA_SUCCESS, 0)                                                                                                   \
  X(CUDA_ERROR_OUT_OF_MEMORY, 2)                                                                                       \
  X(CUDA_ERROR_STUB_LIBRARY, 34)                                                                                       \
  X(CUDA_ERROR_NO_DEVICE, 100)                                                                                         \
  X(CUDA_ERROR_NOT_READY, 600)                                                                                         \
  X(CU_EVENT_DISABLE_TIMING, 2)                                                                                        \
  X(CU_STREAM_CAPTURE_MODE_RELAXED, 2)                                                                                 \
  X(CU_POINTER_ATTRIBUTE_DEVICE_POINTER, 3)                                                                            \
  X(CU_LIMIT_PRINTF_FIFO_SIZE, 1)                                                                                      \
  X(CU_STREAM_NON_BLOCKING, 1)                                                                                         \
  X(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_WIDTH, 21)                                                                   \
  X(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_WIDTH, 22)                                                                   \
  X(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_HEIGHT, 23)                                                                  \
  X(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_WIDTH, 24)                                                                   \
  X(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_HEIGHT, 25)                                                                  \
  X(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_DEPTH, 26)                                                                   \
  X(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LINEAR_WIDTH, 69)                                                            \
  X(CU_AD_FORMAT_UNSIGNED_INT8, 1)                                                                                     \
  X(CU_AD_FORMAT_UNSIGNED_INT16, 2)                                                                                    \
  X(CU_AD_FORMAT_UNSIGNED_INT32, 3)                                                                                    \
  X(CU_AD_FORMAT_SIGNED_INT8, 8)                                                                                       \
  X(CU_AD_FORMAT_SIGNED_INT16, 9)                                                                                      \
  X(CU_AD_FORMAT_SIGNED_INT32, 10)                                                                                     \
  X(CU_AD_FORMAT_HALF, 16)                                                                                             \
  X(CU_AD_FORMAT_FLOAT, 32)                                                                                            \
  X(CU_RESOURCE_TYPE_ARRAY, 0)                                                                                         \
  X(CU_RESOURCE_TYPE_LINEAR, 2)                                                                                        \
  X(CU_TR_ADDRESS_MODE_WRAP, 0)                                                                                        \
  X(CU_TR_ADDRESS_MODE_CLAMP, 1)                                                                                       \
  X(CU_TR_ADDRESS_MODE_MIRROR, 2)                                                                                      \
  X(CU_TR_ADDRESS_MODE_BORDER, 3)                                                                                      \
  X(CU_TR_FILTER_MODE_POINT, 0)                                                                                        \
  X(CU_TR_FILTER_MODE_LINEAR, 1)                                                                                       \
  X(CU_TRSF_READ_AS_INTEGER, 1)                                                                                        \
  X(CU_TRSF_NORMALIZED_COORDINATES, 2)                                                                                 \
  X(CU_MEMORYTYPE_ARRAY, 3)                                                                                            \
  X(CU_MEMORYTYPE_UNIFIED, 4)                                                                                          \
  X(CU_MEMHOSTALLOC_PORTABLE, 1)                                                                                       \
  X(CU_MEMHOSTALLOC_DEVICEMAP, 2)                                                                                      \
  X(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 1)                                                                      \
  X(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X, 2)                                                                            \
  X(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y, 3)                                                                            \
  X(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z, 4)                                                                            \
  X(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X, 5)                                                                             \
  X(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y, 6)                                                                             \
  X(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z, 7)                                                                             \
  X(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 16)                                                                      \
  X(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, 39)                                                            \
  X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75)                                                                  \
  X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76)                                                                  \
  X(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, 97)                                                         \
  X(CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES, 100)                                             \
  X(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 0)                                                                        \
  X(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, 1)                                                                            \
  X(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, 3)                                                                             \
  X(CU_FUNC_ATTRIBUTE_NUM_REGS, 4)                                                                                     \
  X(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 8)                                                                \
  X(CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET, 10)                                                                    \
  X(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH, 11)                                                                      \
  X(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT, 12)                                                                     \
  X(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH, 13)                                                                      \
  X(CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 14)                                                           \
  X(CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH, 120)                                                                           \
  X(CU_LAUNCH_ATTRIBUTE_COOPERATIVE, 2)                                                                                \
  X(CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, 4)                                                                          \
  X(CUDA_ERROR_INVALID_CLUSTER_SIZE, 912)                                                                              \
  X(CU_JIT_ERROR_LOG_BUFFER, 5)                                                                                        \
  X(CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, 6)                                                                             \
  CUDALUA_FATAL_ERRORS(X)

/* Each of these ends the context for the whole process. */
#define CUDALUA_FATAL_ERRORS(X)                                                                                        \
  X(CUDA_ERROR_CONTAINED, 226)                                                                                         \
  X(CUDA_ERROR_ILLEGAL_ADDRESS, 700)                                                                                   \
  X(CUDA_ERROR_LAUNCH_TIMEOUT, 702)                                                                                    \
  X(CUDA_ERROR_ASSERT, 710)                                                                                            \
  X(CUDA_ERROR_HARDWARE_STACK_ERROR, 714)                                                                              \
  X(CUDA_ERROR_ILLEGAL_INSTRUCTION, 715)                                                                               \
  X(CUDA_ERROR_MISALIGNED_ADDRESS, 716)                                                                                \
  X(CUDA_ERROR_INVALID_ADDRESS_SPACE, 717)                                                                             \
  X(CUDA_ERROR_INVALID_PC, 718)                                                                                        \
  X(CUDA_ERROR_LAUNCH_FAILED, 719)                                                                                     \
  X(CUDA_ERROR_TENSOR_MEMORY_LEAK, 721)                                                                                \
  X(CUDA_ERROR_MPS_CLIENT_TERMINATED, 810)                                                                             \
  X(CUDA_ERROR_EXTERNAL_DEVICE, 911)

/* CUlaunchAttribute and CUlaunchConfig. */
typedef struct cudalua_launch_attribute {
  long long id; /* an int, and padding */
  unsigned value[16];
} cudalua_launch_attribute;

typedef struct cudalua_launch_config {
  unsigned grid[3], block[3], shared_bytes;
  void *stream;
  cudalua_launch_attribute *attributes;
  unsigned attribute_count;
} cudalua_launch_config;

/* Each returns a CUresult. Handles are `void *`, and so are device addresses, which have the same size. */
#define CUDALUA_DRIVER_FUNCTIONS(X)                                                                                    \
  X(cuInit, (unsigned))                                                                                                \
  X(cuGetErrorName, (int, const char **))                                                                              \
  X(cuGetErrorString, (int, const char **))                                                                            \
  X(cuDeviceGetCount, (int *))                                                                                         \
  X(cuDeviceGet, (int *, int))                                                                                         \
  X(cuDeviceGetName, (char *, int, int))                                                                               \
  X(cuDeviceGetUuid, (void *, int))                                                                                    \
  X(cuDeviceGetAttribute, (int *, int, int))                                                                           \
  X(cuDevicePrimaryCtxRetain, (void **, int))                                                                          \
  X(cuCtxGetCurrent, (void **))                                                                                        \
  X(cuCtxPushCurrent, (void *))                                                                                        \
  X(cuCtxPopCurrent, (void **))                                                                                        \
  X(cuCtxGetLimit, (size_t *, int))                                                                                    \
  X(cuCtxSetLimit, (int, size_t))                                                                                      \
  X(cuThreadExchangeStreamCaptureMode, (int *))                                                                        \
  X(cuMemGetInfo, (size_t *, size_t *))                                                                                \
  X(cuMemAlloc, (void **, size_t))                                                                                     \
  X(cuMemFree, (void *))                                                                                               \
  X(cuMemHostAlloc, (void **, size_t, unsigned))                                                                       \
  X(cuMemFreeHost, (void *))                                                                                           \
  X(cuMemcpyAsync, (void *, const void *, size_t, void *))                                                             \
  X(cuMemsetD8Async, (void *, unsigned char, size_t, void *))                                                          \
  X(cuMemsetD16Async, (void *, unsigned short, size_t, void *))                                                        \
  X(cuMemsetD32Async, (void *, unsigned, size_t, void *))                                                              \
  X(cuArray3DCreate, (void **, const cudalua_cu_array *))                                                              \
  X(cuArrayDestroy, (void *))                                                                                          \
  X(cuMemcpy3DAsync, (const cudalua_cu_copy *, void *))                                                                \
  X(cuTexObjectCreate, (unsigned long long *, const cudalua_cu_resource *, const cudalua_cu_sampling *, const void *)) \
  X(cuTexObjectDestroy, (unsigned long long))                                                                          \
  X(cuStreamCreate, (void **, unsigned))                                                                               \
  X(cuStreamDestroy, (void *))                                                                                         \
  X(cuStreamSynchronize, (void *))                                                                                     \
  X(cuStreamQuery, (void *))                                                                                           \
  X(cuStreamWaitEvent, (void *, void *, unsigned))                                                                     \
  X(cuEventCreate, (void **, unsigned))                                                                                \
  X(cuEventDestroy, (void *))                                                                                          \
  X(cuEventRecord, (void *, void *))                                                                                   \
  X(cuEventQuery, (void *))                                                                                            \
  X(cuEventSynchronize, (void *))                                                                                      \
  X(cuEventElapsedTime, (float *, void *, void *))                                                                     \
  X(cuStreamBeginCapture, (void *, int))                                                                               \
  X(cuStreamEndCapture, (void *, void **))                                                                             \
  X(cuGraphInstantiateWithFlags, (void **, void *, unsigned long long))                                                \
  X(cuGraphDestroy, (void *))                                                                                          \
  X(cuGraphLaunch, (void *, void *))                                                                                   \
  X(cuGraphExecDestroy, (void *))                                                                                      \
  X(cuPointerGetAttribute, (void *, int, const void *))                                                                \
  X(cuModuleLoadDataEx, (void **, const void *, unsigned, int *, void **))                                             \
  X(cuModuleUnload, (void *))                                                                                          \
  X(cuModuleGetFunction, (void **, void *, const char *))                                                              \
  X(cuModuleGetGlobal, (void **, size_t *, void *, const char *))                                                      \
  X(cuFuncGetAttribute, (int *, int, void *))                                                                          \
  X(cuLaunchCooperativeKernel,                                                                                         \
    (void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void *, void **))                   \
  X(cuOccupancyMaxActiveBlocksPerMultiprocessor, (int *, void *, int, size_t))                                         \
  X(cuOccupancyMaxActiveClusters, (int *, void *, const cudalua_launch_config *))                                      \
  X(cuLaunchKernelEx, (const cudalua_launch_config *, void *, void **, void **))                                       \
  X(cuFuncSetAttribute, (void *, int, int))                                                                            \
  X(cuLaunchKernel,                                                                                                    \
    (void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void *, void **, void **))

#define CUDALUA_NVRTC_CONSTANTS(X)                                                                                     \
  X(NVRTC_SUCCESS, 0)                                                                                                  \
  X(NVRTC_ERROR_INVALID_OPTION, 5)                                                                                     \
  X(NVRTC_ERROR_COMPILATION, 6)

/* Each returns an nvrtcResult. */
#define CUDALUA_NVRTC_FUNCTIONS(X)                                                                                     \
  X(nvrtcVersion, (int *, int *))                                                                                      \
  X(nvrtcGetNumSupportedArchs, (int *))                                                                                \
  X(nvrtcGetSupportedArchs, (int *))                                                                                   \
  X(nvrtcCreateProgram, (void **, const char *, const char *, int, const char *const *, const char *const *))          \
  X(nvrtcDestroyProgram, (void **))                                                                                    \
  X(nvrtcAddNameExpression, (void *, const char *))                                                                    \
  X(nvrtcCompileProgram, (void *, int, const char *const *))                                                           \
  X(nvrtcGetLoweredName, (void *, const char *, const char **))                                                        \
  X(nvrtcGetProgramLogSize, (void *, size_t *))                                                                        \
  X(nvrtcGetProgramLog, (void *, char *))                                                                              \
  X(nvrtcGetPTXSize, (void *, size_t *))                                                                               \
  X(nvrtcGetPTX, (void *, char *))                                                                                     \
  X(nvrtcGetCUBINSize, (void *, size_t *))                                                                             \
  X(nvrtcGetCUBIN, (void *, char *))                                                                                   \
  X(nvrtcGetLTOIRSize, (void *, size_t *))                                                                             \
  X(nvrtcGetLTOIR, (void *, char *))

#define CUDALUA_LINKER_CONSTANTS(X)                                                                                    \
  X(NVJITLINK_INPUT_CUBIN, 1)                                                                                          \
  X(NVJITLINK_INPUT_PTX, 2)                                                                                            \
  X(NVJITLINK_INPUT_LTOIR, 3)                                                                                          \
  X(NVJITLINK_INPUT_FATBIN, 4)                                                                                         \
  X(NVJITLINK_INPUT_OBJECT, 5)                                                                                         \
  X(NVJITLINK_INPUT_LIBRARY, 6)

/* Each returns an nvJitLinkResult. */
#define CUDALUA_LINKER_FUNCTIONS(X)                                                                                    \
  X(nvJitLinkCreate, (void **, unsigned, const char **))                                                               \
  X(nvJitLinkDestroy, (void **))                                                                                       \
  X(nvJitLinkAddData, (void *, int, const void *, size_t, const char *))                                               \
  X(nvJitLinkComplete, (void *))                                                                                       \
  X(nvJitLinkGetLinkedCubinSize, (void *, size_t *))                                                                   \
  X(nvJitLinkGetLinkedCubin, (void *, void *))                                                                         \
  X(nvJitLinkGetLinkedPtxSize, (void *, size_t *))                                                                     \
  X(nvJitLinkGetLinkedPtx, (void *, char *))                                                                           \
  X(nvJitLinkGetErrorLogSize, (void *, size_t *))                                                                      \
  X(nvJitLinkGetErrorLog, (void *, char *))

#define CUDALUA_NCCL_CONSTANTS(X)                                                                                      \
  X(ncclSum, 0)                                                                                                        \
  X(ncclProd, 1)                                                                                                       \
  X(ncclMax, 2)                                                                                                        \
  X(ncclMin, 3)                                                                                                        \
  X(ncclUint8, 1)                                                                                                      \
  X(ncclInt32, 2)                                                                                                      \
  X(ncclUint32, 3)                                                                                                     \
  X(ncclInt64, 4)                                                                                                      \
  X(ncclUint64, 5)                                                                                                     \
  X(ncclFloat32, 7)                                                                                                    \
  X(ncclFloat64, 8)

typedef struct cudalua_nccl_id {
  char bytes[128];
} cudalua_nccl_id;

/* Each returns an ncclResult_t. */
#define CUDALUA_NCCL_FUNCTIONS(X)                                                                                      \
  X(ncclGetUniqueId, (cudalua_nccl_id *))                                                                              \
  X(ncclCommInitRank, (void **, int, cudalua_nccl_id, int))                                                            \
  X(ncclGroupStart, (void))                                                                                            \
  X(ncclGroupEnd, (void))                                                                                              \
  X(ncclSend, (const void *, size_t, int, int, void *, void *))                                                        \
  X(ncclRecv, (void *, size_t, int, int, void *, void *))                                                              \
  X(ncclBroadcast, (const void *, void *, size_t, int, int, void *, void *))                                           \
  X(ncclAllReduce, (const void *, void *, size_t, int, int, void *, void *))                                           \
  X(ncclAllGather, (const void *, void *, size_t, int, void *, void *))

#define CUDALUA_DECLARE_CONSTANT(name, value) name = (value),
/* NOLINTNEXTLINE(bugprone-macro-parentheses): these are a declarator's parts */
#define CUDALUA_DECLARE_FUNCTION(name, parameters) int(*name) parameters;

#endif
