/* The life of buffers. */
#include "core/buffer.h"

#include "core/pending.h"
#include "core/process.h"

#include <stdlib.h>

/* The collector frees arrays in batches, which malloc serves slowly, so the records are kept for reuse. */
static cudalua_buffer *new_buffer(cudalua_context *context, cudalua_error *error) {
  cudalua_buffer *buffer = LIST_FIRST(&context->spare_buffers);
  if (buffer) LIST_REMOVE(buffer, link);
  else if (!(buffer = malloc(sizeof *buffer))) (void)cudalua_fail_memory(error);
  return buffer;
}

static cudalua_buffer *enlist(cudalua_buffer *buffer, cudalua_context *context, size_t bytes) {
  const cudalua_client *client = context->client;
  *buffer = (cudalua_buffer){
      .context = context, .references = 1, .bytes = bytes, .made_in = client->recording ? client->recordings : 0};
  LIST_INSERT_HEAD(&context->buffers, buffer, link);
  return buffer;
}

/* The record is made before the storage, so that a failure never has to give borrowed memory back. */
static cudalua_buffer *attach(cudalua_buffer *buffer, cudalua_storage *storage, size_t bytes) {
  if (!storage) {
    free(buffer);
    return NULL;
  }
  enlist(buffer, storage->context, bytes)->storage = storage;
  return buffer;
}

cudalua_buffer *cudalua_buffer_promise(cudalua_context *context, size_t bytes, cudalua_error *error) {
  cudalua_buffer *buffer = new_buffer(context, error);
  return buffer ? enlist(buffer, context, bytes) : NULL;
}

cudalua_buffer *cudalua_buffer_allocate(cudalua_stream *stream, size_t bytes, cudalua_error *error) {
  cudalua_buffer *buffer = new_buffer(stream->context, error);
  return buffer ? attach(buffer, cudalua_storage_allocate(stream, bytes, error), bytes) : NULL;
}

cudalua_buffer *cudalua_buffer_borrow(cudalua_context *context, void *data, void (*give_back)(void *), void *lender,
                                      cudalua_error *error) {
  cudalua_buffer *buffer = new_buffer(context, error);
  return buffer ? attach(buffer, cudalua_storage_borrow(context, data, give_back, lender, error), 0) : NULL;
}

cudalua_buffer *cudalua_buffer_pin(cudalua_context *context, cudalua_device *gpu, size_t bytes, cudalua_error *error) {
  cudalua_buffer *buffer = new_buffer(context, error);
  return buffer ? attach(buffer, cudalua_storage_pin(context, gpu, bytes, error), 0) : NULL;
}

static void detach(cudalua_buffer *buffer) {
  cudalua_storage *storage = buffer->storage;
  buffer->freed = true;
  buffer->storage = NULL;
  if (storage) cudalua_storage_release(storage);
}

/* A graph needs the memory of its own temporaries at every launch. A root is computed even if it is freed, so that a
   loop that drops its results takes the time that they would. */
static void mark_freed(cudalua_buffer *buffer) {
  const cudalua_client *client = buffer->context->client;
  if (buffer->pending && !buffer->pending->is_root) cudalua_pending_drop(buffer->pending);
  bool is_used = buffer->recorded_in == client->recordings || buffer->pending || buffer->reader_count > 0;
  bool is_own = !(buffer->storage && buffer->storage->give_back);
  buffer->is_temporary = client->recording && buffer->made_in == client->recordings && is_used && is_own;
  buffer->freed = true;
}

/* A host must be able to revoke what it has lent, even while an export holds it. */
static bool keeps_storage_once_freed(const cudalua_buffer *buffer) {
  const cudalua_storage *storage = buffer->storage;
  return buffer->is_temporary || buffer->pending || buffer->reader_count > 0 ||
         (storage && cudalua_storage_is_lent(storage) && storage->is_exported);
}

void cudalua_buffer_release(cudalua_buffer *buffer, bool free_now) {
  if (cudalua_forked) return;
  if (--buffer->references == 0) {
    if (buffer->pending) cudalua_pending_drop(buffer->pending);
    LIST_REMOVE(buffer, link);
    detach(buffer);
    LIST_INSERT_HEAD(&buffer->context->spare_buffers, buffer, link);
    return;
  }
  if (free_now && !buffer->freed) mark_freed(buffer);
  if (buffer->freed && !keeps_storage_once_freed(buffer)) detach(buffer);
}

void cudalua_buffer_revoke(cudalua_buffer *buffer) {
  if (cudalua_forked || !buffer->storage) return;
  cudalua_storage_revoke(buffer->storage);
  detach(buffer);
}

static void destroy_all(cudalua_buffer *first) {
  for (cudalua_buffer *buffer = first, *next; buffer; buffer = next) {
    next = LIST_NEXT(buffer, link);
    detach(buffer);
    free(buffer);
  }
}

void cudalua_buffers_destroy(cudalua_context *context) {
  destroy_all(LIST_FIRST(&context->buffers));
  destroy_all(LIST_FIRST(&context->spare_buffers));
  cudalua_pool_trim(context);
}
