/* Compiles only if cudalua's own declarations agree with DLPack's header. */
#include "bind/dlpack.h"

#include <dlpack/dlpack.h>
#include <stddef.h>

#define SAME(ours, theirs) _Static_assert((size_t)(ours) == (size_t)(theirs), #ours " is not " #theirs);
#define SAME_FIELD(ours, theirs)                                                                                       \
  SAME(offsetof(dlpack_managed, ours), offsetof(DLManagedTensor, theirs))                                              \
  SAME(sizeof((dlpack_managed){0}.ours), sizeof((DLManagedTensor){0}.theirs))

SAME(sizeof(dlpack_managed), sizeof(DLManagedTensor))
SAME_FIELD(tensor.data, dl_tensor.data)
SAME_FIELD(tensor.device_type, dl_tensor.device.device_type)
SAME_FIELD(tensor.device_id, dl_tensor.device.device_id)
SAME_FIELD(tensor.ndim, dl_tensor.ndim)
SAME_FIELD(tensor.dtype.code, dl_tensor.dtype.code)
SAME_FIELD(tensor.dtype.bits, dl_tensor.dtype.bits)
SAME_FIELD(tensor.dtype.lanes, dl_tensor.dtype.lanes)
SAME_FIELD(tensor.shape, dl_tensor.shape)
SAME_FIELD(tensor.strides, dl_tensor.strides)
SAME_FIELD(tensor.byte_offset, dl_tensor.byte_offset)
SAME_FIELD(manager, manager_ctx)
SAME_FIELD(deleter, deleter)
SAME(DLPACK_CPU, kDLCPU)
SAME(DLPACK_CUDA, kDLCUDA)
SAME(DLPACK_CUDA_HOST, kDLCUDAHost)
SAME(DLPACK_CUDA_MANAGED, kDLCUDAManaged)
SAME(DLPACK_INT, kDLInt)
SAME(DLPACK_UINT, kDLUInt)
SAME(DLPACK_FLOAT, kDLFloat)
SAME(DLPACK_BFLOAT, kDLBfloat)
SAME(DLPACK_COMPLEX, kDLComplex)
#ifdef DLPACK_MAJOR_VERSION
SAME(DLPACK_BOOL, kDLBool)
#define SAME_VERSIONED_FIELD(ours, theirs)                                                                             \
  SAME(offsetof(dlpack_versioned, ours), offsetof(DLManagedTensorVersioned, theirs))                                   \
  SAME(sizeof((dlpack_versioned){0}.ours), sizeof((DLManagedTensorVersioned){0}.theirs))
SAME(sizeof(dlpack_versioned), sizeof(DLManagedTensorVersioned))
SAME_VERSIONED_FIELD(major, version.major)
SAME_VERSIONED_FIELD(minor, version.minor)
SAME_VERSIONED_FIELD(manager, manager_ctx)
SAME_VERSIONED_FIELD(deleter, deleter)
SAME_VERSIONED_FIELD(flags, flags)
SAME_VERSIONED_FIELD(tensor, dl_tensor)
SAME(DLPACK_MAJOR, DLPACK_MAJOR_VERSION)
SAME(DLPACK_READ_ONLY, DLPACK_FLAG_BITMASK_READ_ONLY)
#endif
