// Compiles only if cudalua's declarations agree with NVIDIA's headers.
#include <cuda.h>
#include <nvJitLink.h>
#include <nvrtc.h>

#include "agree.h"
#include "cuda/api.h"

#define FUNCTION(name, parameters) static_assert(same((int(*) parameters) nullptr, (decltype(&name))nullptr), #name);
#define CONSTANT(name, value) static_assert(name == value, #name);

CUDALUA_DRIVER_FUNCTIONS(FUNCTION)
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
