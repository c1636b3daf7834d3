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
  size_t size, capacity; /* the bytes that were asked for, and that it holds; 0 for memory that is lent */
  int references;
  bool freed;        /* arrays can no longer use it */
  bool is_temporary; /* it was made and freed within one recording, and the graph still needs its memory */
  bool is_exported;  /* code outside has been given its memory */
  bool is_gone;      /* its memory has been given up */
  bool is_read_only;
  bool is_pinned;                  /* it is host memory that a GPU can reach, whichever of them its context is for */
  uint64_t made_in, recorded_in;   /* the numbers of recordings, or 0 */
  cudalua_usage *usage;            /* `own_usage`, unless the memory is a module's */
  void (*give_back)(void *lender); /* set if the memory is borrowed */
  void *lender;
  cudalua_usage own_usage;
} cudalua_buffer;

/* Each returns a buffer with one reference. The stream is where it will be used first. */
cudalua_buffer *cudalua_buffer_allocate(cudalua_stream *stream, size_t bytes, cudalua_error *error);
/* `give_back` is called once no array and no work needs the memory, but not if this fails. */
cudalua_buffer *cudalua_buffer_borrow(cudalua_context *context, void *data, void (*give_back)(void *), void *lender,
                                      cudalua_error *error);
/* Host memory that the GPU has locked, for the CPU's context or for that GPU's. */
cudalua_buffer *cudalua_buffer_pin(cudalua_context *context, cudalua_device *gpu, size_t bytes, cudalua_error *error);
/* Waits for its work, and gives the memory up whoever still holds the buffer. */
void cudalua_buffer_revoke(cudalua_buffer *buffer);
/* Drops a reference. With `free_now`, the memory goes at once, and other holders find the buffer freed. */
void cudalua_buffer_release(cudalua_buffer *buffer, bool free_now);

/* Gives the pool's memory back to the device. */
void cudalua_pool_trim(cudalua_context *context);
/* For a context that is closing, with no work pending. */
void cudalua_buffers_destroy(cudalua_context *context);

#endif
