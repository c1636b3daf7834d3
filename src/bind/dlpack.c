/* DLPack tensors, in terms of the embedding interface. */
#include "bind/embed.h"
#include "cudalua_dlpack.h"

#include <lauxlib.h>
#include <stdlib.h>

/* DLPack 0.6 has no name for its later code for booleans. */
enum { BOOL_CODE = 6, DTYPES = CUDALUA_COMPLEX128 + 1 };

static const DLDataType dtypes[DTYPES] = {
    [CUDALUA_BOOL] = {BOOL_CODE, 8, 1},          [CUDALUA_INT8] = {kDLInt, 8, 1},
    [CUDALUA_INT16] = {kDLInt, 16, 1},           [CUDALUA_INT32] = {kDLInt, 32, 1},
    [CUDALUA_INT64] = {kDLInt, 64, 1},           [CUDALUA_UINT8] = {kDLUInt, 8, 1},
    [CUDALUA_UINT16] = {kDLUInt, 16, 1},         [CUDALUA_UINT32] = {kDLUInt, 32, 1},
    [CUDALUA_UINT64] = {kDLUInt, 64, 1},         [CUDALUA_FLOAT16] = {kDLFloat, 16, 1},
    [CUDALUA_BFLOAT16] = {kDLBfloat, 16, 1},     [CUDALUA_FLOAT32] = {kDLFloat, 32, 1},
    [CUDALUA_FLOAT64] = {kDLFloat, 64, 1},       [CUDALUA_COMPLEX64] = {kDLComplex, 64, 1},
    [CUDALUA_COMPLEX128] = {kDLComplex, 128, 1},
};

static void delete_tensor(void *context) {
  DLManagedTensor *tensor = context;
  if (tensor->deleter) tensor->deleter(tensor);
}

/* Returns what is wrong, or null. A tensor with no axes becomes an array of one element. */
static const char *read_tensor(const DLTensor *tensor, cudalua_array *array) {
  DLDeviceType place = tensor->device.device_type;
  bool is_on_gpu = place == kDLCUDA || place == kDLCUDAManaged, repeats = false, moves = !tensor->strides;
  int dtype = 0;
  while (dtype < DTYPES && (dtypes[dtype].code != tensor->dtype.code || dtypes[dtype].bits != tensor->dtype.bits))
    dtype++;
  if (dtype == DTYPES || tensor->dtype.lanes != 1) return "the tensor's type matches no dtype";
  if (!is_on_gpu && place != kDLCPU && place != kDLCUDAHost)
    return "the tensor is neither in host memory nor on a CUDA device";
  if (tensor->ndim < 0 || tensor->ndim > CUDALUA_MAX_DIMS) return "the tensor has more axes than an array can";
  *array = (cudalua_array){.data = tensor->data ? (char *)tensor->data + tensor->byte_offset : NULL,
                           .dtype = (cudalua_dtype)dtype,
                           .device = is_on_gpu ? tensor->device.device_id : CUDALUA_CPU,
                           .ndim = tensor->ndim ? tensor->ndim : 1,
                           .shape = {1}};
  for (int axis = 0; axis < tensor->ndim; axis++) {
    repeats |= (array->shape[axis] = tensor->shape[axis]) > 1;
    if (tensor->strides) moves |= (array->strides[axis] = tensor->strides[axis]) != 0;
  }
  return repeats && !moves && array->data ? "the tensor repeats one element: make it contiguous first" : NULL;
}

void cudalua_push_dlpack(lua_State *L, DLManagedTensor *tensor) {
  cudalua_array array;
  const char *problem = tensor ? read_tensor(&tensor->dl_tensor, &array) : "the tensor is NULL";
  if (problem && tensor) delete_tensor(tensor);
  if (problem) luaL_error(L, "cudalua_push_dlpack: %s", problem);
  else cudalua_push_array(L, &array, delete_tensor, tensor);
}

typedef struct exported {
  DLManagedTensor tensor;
  cudalua_array array;
  void *opened;
  void (*close)(void *);
} exported;

static void delete_export(DLManagedTensor *tensor) {
  exported *self = tensor->manager_ctx;
  self->close(self->opened);
  free(self);
}

DLManagedTensor *cudalua_to_dlpack(lua_State *L, int index) {
  const cudalua_embedding *embedding = cudalua_embedding_of(L);
  cudalua_array array;
  void *opened = embedding->open_export(L, index, &array);
  exported *self = malloc(sizeof *self);
  if (!self) {
    embedding->close_export(opened);
    luaL_error(L, "out of host memory");
    return NULL;
  }
  bool is_on_host = array.device == CUDALUA_CPU;
  DLTensor tensor = {array.data,
                     {is_on_host ? kDLCPU : kDLCUDA, is_on_host ? 0 : array.device},
                     array.ndim,
                     dtypes[array.dtype],
                     self->array.shape,
                     self->array.strides,
                     0};
  *self = (exported){{tensor, self, delete_export}, array, opened, embedding->close_export};
  return &self->tensor;
}
