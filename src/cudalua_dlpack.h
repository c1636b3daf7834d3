/* Exchanges arrays with other libraries through DLPack, with no copy. */
#ifndef CUDALUA_DLPACK_H
#define CUDALUA_DLPACK_H

#include "cudalua.h"

/* A program that has DLPack's header elsewhere includes that itself. */
#if __has_include(<dlpack/dlpack.h>)
#include <dlpack/dlpack.h>
#endif

struct DLManagedTensor;
struct DLManagedTensorVersioned;

#ifdef __cplusplus
extern "C" {
#endif

/* Pushes an array over a tensor whose data is ready, and takes the tensor over: its deleter is called as
   cudalua_push_array calls `release`. */
CUDALUA_API void cudalua_push_dlpack(lua_State *L, struct DLManagedTensor *tensor);

/* A tensor over the array at a stack index, once pending work on it is done. The memory lasts until the tensor's
   deleter is called, on any thread, even if the array is freed or L is closed first. Memory that the host has lent
   lasts only until it is revoked or L is closed. */
CUDALUA_API struct DLManagedTensor *cudalua_to_dlpack(lua_State *L, int index);

/* The same two for DLPack 1.x, whose read-only flag is honoured and set. A tensor of another major version is deleted
   and refused. */
CUDALUA_API void cudalua_push_dlpack_versioned(lua_State *L, struct DLManagedTensorVersioned *tensor);
CUDALUA_API struct DLManagedTensorVersioned *cudalua_to_dlpack_versioned(lua_State *L, int index);

#ifdef __cplusplus
}
#endif

#endif
