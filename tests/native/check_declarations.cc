// Compiles only if cudalua's declarations agree with NVIDIA's headers.
#include <cublas_v2.h>
#include <cuda.h>
#include <nvJitLink.h>
#include <nvrtc.h>

#include "cuda/api.h"

#include <type_traits>

// What a calling convention sees of a type: handles and device addresses are 8-byte words, enums are ints.
template <class T> constexpr bool is_word = std::is_pointer_v<T> || std::is_same_v<T, CUdeviceptr>;

template <class Ours, class Theirs> constexpr bool agree() {
  if constexpr (std::is_pointer_v<Ours> && std::is_pointer_v<Theirs>) {
    using A = std::remove_cv_t<std::remove_pointer_t<Ours>>;
    using B = std::remove_cv_t<std::remove_pointer_t<Theirs>>;
    if constexpr (std::is_void_v<A>) return true;
    else return agree<A, B>();
  } else if constexpr (std::is_enum_v<Theirs>) return sizeof(Ours) == sizeof(Theirs) && std::is_integral_v<Ours>;
  else if constexpr (std::is_class_v<Ours>) return sizeof(Ours) == sizeof(Theirs);
  else return std::is_same_v<Ours, Theirs> || (is_word<Ours> && is_word<Theirs>);
}

template <class Result, class... Ours, class... Theirs> constexpr bool same(int (*)(Ours...), Result (*)(Theirs...)) {
  if constexpr (sizeof...(Ours) != sizeof...(Theirs)) return false;
  else return agree<int, Result>() && (agree<Ours, Theirs>() && ...);
}

#define FUNCTION(name, parameters) static_assert(same((int(*) parameters) nullptr, (decltype(&name))nullptr), #name);
#define CONSTANT(name, value) static_assert(name == value, #name);

CUDALUA_DRIVER_FUNCTIONS(FUNCTION)
CUDALUA_NVRTC_FUNCTIONS(FUNCTION)
CUDALUA_NVRTC_CONSTANTS(CONSTANT)
CUDALUA_LINKER_FUNCTIONS(FUNCTION)
CUDALUA_LINKER_CONSTANTS(CONSTANT)
CUDALUA_CUBLAS_CONSTANTS(CONSTANT)
#if __has_include(<nccl.h>)
#include <nccl.h>
CUDALUA_NCCL_FUNCTIONS(FUNCTION)
CUDALUA_NCCL_CONSTANTS(CONSTANT)
#endif
// C++ sees an older overload of cuBLAS's product too, so the one with a cublasComputeType_t is picked out first.
template <class... A> using returning_status = cublasStatus_t (*)(A...);
using product =
    returning_status<cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int, int, const void *, const void *,
                     cudaDataType, int, long long, const void *, cudaDataType, int, long long, const void *, void *,
                     cudaDataType, int, long long, int, cublasComputeType_t, cublasGemmAlgo_t>;
namespace blas {
using ::cublasCreate_v2, ::cublasDestroy_v2, ::cublasSetStream_v2;
std::remove_pointer_t<decltype(static_cast<product>(::cublasGemmStridedBatchedEx))> cublasGemmStridedBatchedEx;
CUDALUA_CUBLAS_FUNCTIONS(FUNCTION)
} // namespace blas
// Some of the fatal errors are newer than CUDA 12's headers.
#if CUDA_VERSION >= 13000
CUDALUA_DRIVER_CONSTANTS(CONSTANT)
#endif
