/* DLPack tensors, in terms of the embedding interface. */
#include "bind/dlpack.h"
#include "bind/embed.h"
#include "cudalua_dlpack.h"

#include <lauxlib.h>
#include <stdlib.h>

enum { DTYPES = CUDALUA_COMPLEX128 + 1 };

static const dlpack_dtype dtypes[DTYPES] = {
    [CUDALUA_BOOL] = {DLPACK_BOOL, 8, 1},
    [CUDALUA_INT8] = {DLPACK_INT, 8, 1},
    [CUDALUA_INT16] = {DLPACK_INT, 16, 1},
    [CUDALUA_INT32] = {DLPACK_INT, 32, 1},
    [CUDALUA_INT64] = {DLPACK_INT, 64, 1},
    [CUDALUA_UINT8] = {DLPACK_UINT, 8, 1},
    [CUDALUA_UINT16] = {DLPACK_UINT, 16, 1},
    [CUDALUA_UINT32] = {DLPACK_UINT, 32, 1},
    [CUDALUA_UINT64] = {DLPACK_UINT, 64, 1},
    [CUDALUA_FLOAT16] = {DLPACK_FLOAT, 16, 1},
    [CUDALUA_BFLOAT16] = {DLPACK_BFLOAT, 16, 1},
    [CUDALUA_FLOAT32] = {DLPACK_FLOAT, 32, 1},
    [CUDALUA_FLOAT64] = {DLPACK_FLOAT, 64, 1},
    [CUDALUA_COMPLEX64] = {DLPACK_COMPLEX, 64, 1},
    [CUDALUA_COMPLEX128] = {DLPACK_COMPLEX, 128, 1},
};

static void delete_tensor(void *context) {
  dlpack_managed *tensor = context;
  if (tensor->deleter) tensor->deleter(tensor);
}

/* Returns what is wrong, or null. A tensor with no axes becomes an array of one element. */
static const char *read_tensor(const dlpack_tensor *tensor, cudalua_array *array) {
  int place = tensor->device_type;
  bool is_on_gpu = place == DLPACK_CUDA || place == DLPACK_CUDA_MANAGED, repeats = false, moves = !tensor->strides;
  int dtype = 0;
  while (dtype < DTYPES && (dtypes[dtype].code != tensor->dtype.code || dtypes[dtype].bits != tensor->dtype.bits))
    dtype++;
  if (dtype == DTYPES || tensor->dtype.lanes != 1) return "the tensor's type matches no dtype";
  if (!is_on_gpu && place != DLPACK_CPU && place != DLPACK_CUDA_HOST)
    return "the tensor is neither in host memory nor on a CUDA device";
  if (tensor->ndim < 0 || tensor->ndim > CUDALUA_MAX_DIMS) return "the tensor has more axes than an array can";
  *array = (cudalua_array){.data = tensor->data ? (char *)tensor->data + tensor->byte_offset : NULL,
                           .dtype = (cudalua_dtype)dtype,
                           .device = is_on_gpu ? tensor->device_id : CUDALUA_CPU,
                           .ndim = tensor->ndim ? tensor->ndim : 1,
                           .shape = {1}};
  for (int axis = 0; axis < tensor->ndim; axis++) {
    repeats |= (array->shape[axis] = tensor->shape[axis]) > 1;
    if (tensor->strides) moves |= (array->strides[axis] = tensor->strides[axis]) != 0;
  }
  return repeats && !moves && array->data ? "the tensor repeats one element: make it contiguous first" : NULL;
}

void cudalua_push_dlpack(lua_State *L, struct DLManagedTensor *given) {
  dlpack_managed *tensor = (dlpack_managed *)given;
  cudalua_array array;
  const char *problem = tensor ? read_tensor(&tensor->tensor, &array) : "the tensor is NULL";
  if (problem && tensor) delete_tensor(tensor);
  if (problem) luaL_error(L, "cudalua_push_dlpack: %s", problem);
  else cudalua_push_array(L, &array, delete_tensor, tensor);
}

typedef struct exported {
  dlpack_managed tensor;
  cudalua_array array;
  void *opened;
  void (*close)(void *);
} exported;

static void delete_export(dlpack_managed *tensor) {
  exported *self = tensor->manager;
  self->close(self->opened);
  free(self);
}

struct DLManagedTensor *cudalua_to_dlpack(lua_State *L, int index) {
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
  dlpack_tensor tensor = {array.data,
                          is_on_host ? DLPACK_CPU : DLPACK_CUDA,
                          is_on_host ? 0 : array.device,
                          array.ndim,
                          dtypes[array.dtype],
                          self->array.shape,
                          self->array.strides,
                          0};
  *self = (exported){{tensor, self, delete_export}, array, opened, embedding->close_export};
  return (struct DLManagedTensor *)&self->tensor;
}
