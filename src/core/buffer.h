/* Device memory: counted buffers, and the pool that released ones wait in. */
#ifndef CUDALUA_BUFFER_H
#define CUDALUA_BUFFER_H

#include "core/context.h"

/* A buffer keeps its usage while in the pool. Its next owner's work is thus ordered after its last
   owner's, and neither allocating nor releasing waits for the device. */
typedef struct cudalua_buffer {
  LIST_ENTRY(cudalua_buffer) link;
  cudalua_context *context;
  char *data;
  size_t capacity;
  int references;
  bool freed;
  cudalua_usage *usage; /* `own_usage`, unless the memory is borrowed */
  cudalua_usage own_usage;
  void (*give_back)(void *lender); /* set if the memory is borrowed */
  void *lender;
} cudalua_buffer;

/* Each returns a buffer with one reference. */
cudalua_buffer *cudalua_buffer_allocate(cudalua_context *context, size_t bytes, cudalua_error *error);
cudalua_buffer *cudalua_buffer_borrow(cudalua_context *context, void *data, cudalua_usage *usage,
                                      void (*give_back)(void *), void *lender, cudalua_error *error);
/* Drops a reference. With `free_now`, the memory goes at once, and other holders find the buffer freed. */
void cudalua_buffer_release(cudalua_buffer *buffer, bool free_now);

/* Gives the pool's memory back to the device. */
void cudalua_pool_trim(cudalua_context *context);
/* For a context that is closing, with no work pending. */
void cudalua_buffers_destroy(cudalua_context *context);

#endif
