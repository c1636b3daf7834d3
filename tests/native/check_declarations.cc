// Compiles only if cudalua's declarations agree with NVIDIA's headers.
#include <cuda.h>
#include <nvJitLink.h>
#include <nvrtc.h>

#include "agree.h"
#include "cuda/api.h"

#define FUNCTION(name, parameters) static_assert(same((int(*) parameters) nullptr, (decltype(&name))nullptr), #name);
#define CONSTANT(name, value) static_assert(name == value, #name);

CUDALUA_DRIVER_FUNCTIONS(FUNCTION)
// The functions' parameters have had the sizes of these structs compared.
#define MEMBER(Ours, Theirs, name)                                                                                     \
  static_assert(offsetof(Ours, name) == offsetof(Theirs, name) &&                                                      \
                    sizeof(((Ours *)0)->name) == sizeof(((Theirs *)0)->name),                                          \
                #name);
MEMBER(cudalua_cu_array, CUDA_ARRAY3D_DESCRIPTOR, Width)
MEMBER(cudalua_cu_array, CUDA_ARRAY3D_DESCRIPTOR, Height)
MEMBER(cudalua_cu_array, CUDA_ARRAY3D_DESCRIPTOR, Depth)
MEMBER(cudalua_cu_array, CUDA_ARRAY3D_DESCRIPTOR, Format)
MEMBER(cudalua_cu_array, CUDA_ARRAY3D_DESCRIPTOR, NumChannels)
MEMBER(cudalua_cu_copy, CUDA_MEMCPY3D, srcMemoryType)
MEMBER(cudalua_cu_copy, CUDA_MEMCPY3D, srcDevice)
MEMBER(cudalua_cu_copy, CUDA_MEMCPY3D, srcPitch)
MEMBER(cudalua_cu_copy, CUDA_MEMCPY3D, srcHeight)
MEMBER(cudalua_cu_copy, CUDA_MEMCPY3D, dstMemoryType)
MEMBER(cudalua_cu_copy, CUDA_MEMCPY3D, dstArray)
MEMBER(cudalua_cu_copy, CUDA_MEMCPY3D, WidthInBytes)
MEMBER(cudalua_cu_copy, CUDA_MEMCPY3D, Height)
MEMBER(cudalua_cu_copy, CUDA_MEMCPY3D, Depth)
MEMBER(cudalua_cu_resource, CUDA_RESOURCE_DESC, resType)
MEMBER(cudalua_cu_resource, CUDA_RESOURCE_DESC, res.array.hArray)
MEMBER(cudalua_cu_resource, CUDA_RESOURCE_DESC, res.linear.devPtr)
MEMBER(cudalua_cu_resource, CUDA_RESOURCE_DESC, res.linear.format)
MEMBER(cudalua_cu_resource, CUDA_RESOURCE_DESC, res.linear.numChannels)
MEMBER(cudalua_cu_resource, CUDA_RESOURCE_DESC, res.linear.sizeInBytes)
MEMBER(cudalua_cu_sampling, CUDA_TEXTURE_DESC, addressMode)
MEMBER(cudalua_cu_sampling, CUDA_TEXTURE_DESC, filterMode)
MEMBER(cudalua_cu_sampling, CUDA_TEXTURE_DESC, flags)

static_assert(offsetof(cudalua_launch_config, block) == offsetof(CUlaunchConfig, blockDimX));
static_assert(offsetof(cudalua_launch_config, shared_bytes) == offsetof(CUlaunchConfig, sharedMemBytes));
static_assert(offsetof(cudalua_launch_config, stream) == offsetof(CUlaunchConfig, hStream));
static_assert(offsetof(cudalua_launch_config, attributes) == offsetof(CUlaunchConfig, attrs));
static_assert(offsetof(cudalua_launch_config, attribute_count) == offsetof(CUlaunchConfig, numAttrs));
static_assert(sizeof(cudalua_launch_attribute) == sizeof(CUlaunchAttribute));
static_assert(offsetof(cudalua_launch_attribute, value) == offsetof(CUlaunchAttribute, value.clusterDim.x));
static_assert(offsetof(cudalua_launch_attribute, value) == offsetof(CUlaunchAttribute, value.cooperative));
CUDALUA_NVRTC_FUNCTIONS(FUNCTION)
CUDALUA_NVRTC_CONSTANTS(CONSTANT)
CUDALUA_LINKER_FUNCTIONS(FUNCTION)
CUDALUA_LINKER_CONSTANTS(CONSTANT)
#if __has_include(<nccl.h>)
#include <nccl.h>
CUDALUA_NCCL_FUNCTIONS(FUNCTION)
CUDALUA_NCCL_CONSTANTS(CONSTANT)
#endif
// Some of the fatal errors are newer than CUDA 12's headers.
#if CUDA_VERSION >= 13000
CUDALUA_DRIVER_CONSTANTS(CONSTANT)
#endif
