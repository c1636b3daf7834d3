/* A buffer is what an array and all its views name. It lasts as long as any of them, but its storage goes as soon as
   the array is freed, which the views then find, and no pending result has yet to read it. */
#ifndef CUDALUA_BUFFER_H
#define CUDALUA_BUFFER_H

#include "core/storage.h"

typedef struct cudalua_buffer {
  LIST_ENTRY(cudalua_buffer) link;
  cudalua_context *context;
  cudalua_storage *storage;        /* null only while it is pending, or once it is freed */
  struct cudalua_pending *pending; /* what it has in place of contents; see core/pending.h */
  LIST_HEAD(, cudalua_reader) readers;
  int reader_count, references;
  size_t bytes;                  /* 0 for memory that is not the pool's */
  bool freed;                    /* arrays can no longer use it */
  bool is_temporary;             /* it was made and freed within a recording, whose graph needs its storage */
  bool stays;                    /* its address may have been kept, so it must keep its storage */
  bool is_exposed;               /* it may even be written there, with no command to show it */
  uint64_t made_in, recorded_in; /* the numbers of recordings, or 0 */
  size_t recorded_as;            /* its place among the accesses of the graph that recorded it last */
} cudalua_buffer;

/* Each returns a buffer with one reference, on new storage from the function of the same name in core/storage.h. */
cudalua_buffer *cudalua_buffer_allocate(cudalua_stream *stream, size_t bytes, cudalua_error *error);
cudalua_buffer *cudalua_buffer_borrow(cudalua_context *context, void *data, void (*give_back)(void *), void *lender,
                                      cudalua_error *error);
cudalua_buffer *cudalua_buffer_pin(cudalua_context *context, cudalua_device *gpu, size_t bytes, cudalua_error *error);

/* One whose storage is left for later. */
cudalua_buffer *cudalua_buffer_promise(cudalua_context *context, size_t bytes, cudalua_error *error);

/* Does it change only by commands that name it? */
static inline bool cudalua_buffer_is_private(const cudalua_buffer *buffer) {
  return !buffer->is_exposed && !(buffer->storage && buffer->storage->give_back);
}
/* Could it be given other storage unnoticed? */
static inline bool cudalua_buffer_is_movable(const cudalua_buffer *buffer) {
  return cudalua_buffer_is_private(buffer) && !buffer->stays && !buffer->recorded_in;
}

/* Drops a reference. With `free_now`, other holders find the buffer freed. */
void cudalua_buffer_release(cudalua_buffer *buffer, bool free_now);
/* Frees it, waits for its work, and gives the memory up even if it has been exported. */
void cudalua_buffer_revoke(cudalua_buffer *buffer);
/* May a graph that recorded it still run? */
static inline bool cudalua_buffer_can_replay(const cudalua_buffer *buffer) {
  return !buffer->freed || buffer->is_temporary;
}

/* For a context that is closing, with no work pending. */
void cudalua_buffers_destroy(cudalua_context *context);

#endif
