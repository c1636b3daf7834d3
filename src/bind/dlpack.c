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

static void delete_versioned(void *context) {
  dlpack_versioned *tensor = context;
  if (tensor->deleter) tensor->deleter(tensor);
}

/* Returns what is wrong, or null. A tensor with no axes becomes an array of one element. */
static const char *read_tensor(const dlpack_tensor *tensor, bool is_read_only, cudalua_array *array) {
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
                           .shape = {1},
                           .flags = is_read_only ? CUDALUA_READONLY : 0};
  for (int axis = 0; axis < tensor->ndim; axis++) {
    repeats |= (array->shape[axis] = tensor->shape[axis]) > 1;
    if (tensor->strides) moves |= (array->strides[axis] = tensor->strides[axis]) != 0;
  }
  if (!repeats || moves || !array->data) return NULL;
  array->flags |= CUDALUA_REPEATS;
  return is_read_only ? NULL : "the tensor repeats one element: make it contiguous first";
}

void cudalua_push_dlpack(lua_State *L, struct DLManagedTensor *given) {
  dlpack_managed *tensor = (dlpack_managed *)given;
  cudalua_array array;
  const char *problem = tensor ? read_tensor(&tensor->tensor, false, &array) : "the tensor is NULL";
  if (problem && tensor) delete_tensor(tensor);
  if (problem) luaL_error(L, "cudalua_push_dlpack: %s", problem);
  else cudalua_push_array(L, &array, delete_tensor, tensor);
}

void cudalua_push_dlpack_versioned(lua_State *L, struct DLManagedTensorVersioned *given) {
  dlpack_versioned *tensor = (dlpack_versioned *)given;
  if (tensor && tensor->major != DLPACK_MAJOR) {
    /* Only the version and the deleter are where they would be in version 1. */
    lua_Integer major = tensor->major, minor = tensor->minor;
    delete_versioned(tensor);
    luaL_error(L, "cudalua_push_dlpack_versioned: the tensor has version %I.%I of DLPack, and only 1.x can be read",
               major, minor);
    return;
  }
  cudalua_array array;
  const char *problem =
      tensor ? read_tensor(&tensor->tensor, tensor->flags & DLPACK_READ_ONLY, &array) : "the tensor is NULL";
  if (problem && tensor) delete_versioned(tensor);
  if (problem) luaL_error(L, "cudalua_push_dlpack_versioned: %s", problem);
  else cudalua_push_array(L, &array, delete_versioned, tensor);
}

typedef struct exported {
  union {
    dlpack_managed plain;
    dlpack_versioned versioned;
  };
  cudalua_array array;
  void *opened;
  void (*close)(void *);
} exported;

static void free_export(exported *self) {
  self->close(self->opened);
  free(self);
}

static void delete_plain_export(dlpack_managed *tensor) { free_export(tensor->manager); }
static void delete_versioned_export(dlpack_versioned *tensor) { free_export(tensor->manager); }

static exported *new_export(lua_State *L, int index, bool may_be_read_only) {
  const cudalua_embedding *embedding = cudalua_embedding_of(L);
  bool takes_any = may_be_read_only && cudalua_embedding_has(L, offsetof(cudalua_embedding, open_any_export));
  cudalua_array array;
  void *opened = takes_any ? embedding->open_any_export(L, index, &array) : embedding->open_export(L, index, &array);
  exported *self = malloc(sizeof *self);
  if (!self) {
    embedding->close_export(opened);
    luaL_error(L, "out of host memory");
    __builtin_unreachable();
  }
  *self = (exported){.array = array, .opened = opened, .close = embedding->close_export};
  return self;
}

/* The tensor points at the array's shape and strides. */
static dlpack_tensor tensor_over(cudalua_array *array) {
  bool is_on_host = array->device == CUDALUA_CPU;
  return (dlpack_tensor){.data = array->data,
                         .device_type = is_on_host ? DLPACK_CPU : DLPACK_CUDA,
                         .device_id = is_on_host ? 0 : array->device,
                         .ndim = array->ndim,
                         .dtype = dtypes[array->dtype],
                         .shape = array->shape,
                         .strides = array->strides};
}

struct DLManagedTensor *cudalua_to_dlpack(lua_State *L, int index) {
  exported *self = new_export(L, index, false);
  self->plain = (dlpack_managed){tensor_over(&self->array), self, delete_plain_export};
  return (struct DLManagedTensor *)&self->plain;
}

struct DLManagedTensorVersioned *cudalua_to_dlpack_versioned(lua_State *L, int index) {
  exported *self = new_export(L, index, true);
  self->versioned = (dlpack_versioned){.major = DLPACK_MAJOR,
                                       .minor = DLPACK_MINOR,
                                       .manager = self,
                                       .deleter = delete_versioned_export,
                                       .flags = self->array.flags & CUDALUA_READONLY ? DLPACK_READ_ONLY : 0,
                                       .tensor = tensor_over(&self->array)};
  return (struct DLManagedTensorVersioned *)&self->versioned;
}
