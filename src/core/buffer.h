/* A buffer is what an array and all its views name. It lasts as long as any of them, but its storage goes as soon as
   the array is freed, which the views then find. */
#ifndef CUDALUA_BUFFER_H
#define CUDALUA_BUFFER_H

#include "core/storage.h"

typedef struct cudalua_buffer {
  LIST_ENTRY(cudalua_buffer) link;
  cudalua_context *context;
  cudalua_storage *storage; /* never null before the buffer is freed */
  int references;
  bool freed; /* arrays can no longer use it */
  bool is_read_only;
  uint64_t made_in, recorded_in; /* the numbers of recordings, or 0 */
  size_t recorded_as;            /* its place among the accesses of the graph that recorded it last */
} cudalua_buffer;

/* Each returns a buffer with one reference, on new storage from the function of the same name in core/storage.h. */
cudalua_buffer *cudalua_buffer_allocate(cudalua_stream *stream, size_t bytes, cudalua_error *error);
cudalua_buffer *cudalua_buffer_borrow(cudalua_context *context, void *data, void (*give_back)(void *), void *lender,
                                      cudalua_error *error);
cudalua_buffer *cudalua_buffer_pin(cudalua_context *context, cudalua_device *gpu, size_t bytes, cudalua_error *error);

/* Drops a reference. With `free_now`, other holders find the buffer freed. */
void cudalua_buffer_release(cudalua_buffer *buffer, bool free_now);
/* Frees it, waits for its work, and gives the memory up even if it has been exported. */
void cudalua_buffer_revoke(cudalua_buffer *buffer);
/* May a graph that recorded it still run? One that was made and freed within the recording keeps its storage. */
bool cudalua_buffer_can_replay(const cudalua_buffer *buffer);

/* For a context that is closing, with no work pending. */
void cudalua_buffers_destroy(cudalua_context *context);

#endif
