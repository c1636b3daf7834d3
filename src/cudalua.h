/* cudalua's interface for a C or C++ program that embeds Lua 5.4. The embedding guide has examples.

   Any number of Lua states may use cudalua, each on one thread at a time. These functions open the module in a
   state that has not opened it, and report mistakes as Lua errors, as the auxiliary library's functions do. */
#ifndef CUDALUA_H
#define CUDALUA_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#include <lua.h>

#define CUDALUA_API __attribute__((visibility("default")))

#define CUDALUA_MAX_DIMS 8
/* The `device` of host memory. */
#define CUDALUA_CPU (-1)
/* A flag: scripts and kernels may not write to the array. */
#define CUDALUA_READONLY 1U

typedef enum cudalua_dtype {
  CUDALUA_BOOL,
  CUDALUA_INT8,
  CUDALUA_INT16,
  CUDALUA_INT32,
  CUDALUA_INT64,
  CUDALUA_UINT8,
  CUDALUA_UINT16,
  CUDALUA_UINT32,
  CUDALUA_UINT64,
  CUDALUA_FLOAT16,
  CUDALUA_BFLOAT16,
  CUDALUA_FLOAT32,
  CUDALUA_FLOAT64,
  CUDALUA_COMPLEX64,
  CUDALUA_COMPLEX128
} cudalua_dtype;

typedef struct cudalua_array {
  void *data; /* the first element, at a multiple of the dtype's size */
  cudalua_dtype dtype;
  int device; /* a CUDA ordinal, or CUDALUA_CPU */
  int ndim;
  int64_t shape[CUDALUA_MAX_DIMS];
  int64_t strides[CUDALUA_MAX_DIMS]; /* in elements; all 0 means contiguous */
  uint32_t flags;
  void *stream; /* the data is ready after this CUstream's or cudaStream_t's work so far; NULL: now */
} cudalua_array;

/* For luaL_requiref(L, "cudalua", luaopen_cudalua, 0). */
CUDALUA_API int luaopen_cudalua(lua_State *L);

/* Pushes an array over the host's memory, with no copy. `release`, unless it is NULL, is called once, on the thread
   that is using L, when no array and no pending work needs the memory; also if this call raises. It must not use L. */
CUDALUA_API void cudalua_push_array(lua_State *L, const cudalua_array *array, void (*release)(void *), void *context);

/* Takes lent memory back now: waits for pending work, invalidates the array and its views, and calls `release`.
   Harmless if the script has freed the array, or if it was revoked before. */
CUDALUA_API void cudalua_revoke_array(lua_State *L, int index);

/* Describes the array at a stack index, once pending work on it is done. The pointer lasts as long as the array.
   Raises if the value is no usable array, or if a kernel has faulted. */
CUDALUA_API void cudalua_check_array(lua_State *L, int index, cudalua_array *out);

/* Pushes a stream object for the host's CUstream or cudaStream_t, which must last while scripts use the object. */
CUDALUA_API void cudalua_push_stream(lua_State *L, int device, void *stream);

#ifdef __cplusplus
}
#endif

#endif
