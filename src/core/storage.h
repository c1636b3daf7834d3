/* Storage is one piece of memory on a device, and the pool is where released storage waits. */
#ifndef CUDALUA_STORAGE_H
#define CUDALUA_STORAGE_H

#include "core/context.h"

/* A buffer holds one reference, and an export another. Storage keeps its usage while in the pool. Its next owner's
   work is thus ordered after its last owner's, and neither allocating nor releasing waits for the device. */
typedef struct cudalua_storage {
  LIST_ENTRY(cudalua_storage) link; /* once released: in the pool, or among the loans that are on their way back */
  cudalua_context *context;
  cudalua_device *device; /* the context's, which an export may outlive */
  char *data;
  size_t capacity; /* 0 for memory that is lent */
  int references;
  bool is_exported;                /* code outside has been given the memory, and may still have work pending on it */
  bool is_pinned;                  /* it is host memory that a GPU can reach, whichever of them its context is for */
  void (*give_back)(void *lender); /* set if the memory is not from the device's own allocator */
  void *lender;
  cudalua_usage *usage; /* `own_usage`, unless the memory is a module's */
  cudalua_usage own_usage;
} cudalua_storage;

/* Each returns storage with one reference. The stream is where it will be used first. */
cudalua_storage *cudalua_storage_allocate(cudalua_stream *stream, size_t bytes, cudalua_error *error);
/* `give_back` is called once nothing holds the memory and no work needs it, but not if this fails. */
cudalua_storage *cudalua_storage_borrow(cudalua_context *context, void *data, void (*give_back)(void *), void *lender,
                                        cudalua_error *error);
/* Host memory that the GPU has locked, for the CPU's context or for that GPU's. */
cudalua_storage *cudalua_storage_pin(cudalua_context *context, cudalua_device *gpu, size_t bytes, cudalua_error *error);

static inline bool cudalua_storage_is_lent(const cudalua_storage *storage) {
  return storage->give_back && !storage->is_pinned;
}

void cudalua_storage_release(cudalua_storage *storage);
/* Waits for its work, and gives the memory up. Whoever still holds the storage finds it empty. */
void cudalua_storage_revoke(cudalua_storage *storage);
/* Gives up the memory and the record of storage that has no work pending. It does not touch the context. */
void cudalua_storage_destroy(cudalua_storage *storage);

/* Does it hold storage for so many bytes? */
bool cudalua_pool_has(const cudalua_context *context, size_t bytes);
/* Gives the pool's memory back to the device. */
void cudalua_pool_trim(cudalua_context *context);

#endif
