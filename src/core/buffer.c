/* Device memory: counted buffers, and the pool that released ones wait in. */
#include "core/buffer.h"

#include "core/loan.h"
#include "core/process.h"

#include <stdlib.h>

enum { SMALLEST = 256, STEP_BITS = 3 };
/* The pool may always hold this much beyond what is in use. */
static const size_t pool_allowance = (size_t)256 << 20;

/* A sanitizer sees an overrun only past the end of an allocation, so its builds do not round sizes up. Only the
   buffers that happen to have a class's size are then pooled. */
#ifndef CUDALUA_EXACT_BUFFERS
#define CUDALUA_EXACT_BUFFERS 0
#endif

/* Eight sizes to each doubling, so that rounding up wastes at most an eighth. */
static int size_class(size_t bytes, size_t *capacity) {
  size_t below = (bytes < SMALLEST ? SMALLEST : bytes) - 1;
  int shift = 63 - __builtin_clzll(below) - STEP_BITS;
  size_t steps = below >> shift;
  *capacity = (steps + 1) << shift;
  return (shift << STEP_BITS) + (int)(steps & ((1 << STEP_BITS) - 1));
}

static void give_to_device(cudalua_buffer *buffer) {
  cudalua_device *device = buffer->context->device;
  cudalua_usage_finish(buffer->usage);
  device->ops->release(device, buffer->data, buffer->capacity);
}

void cudalua_pool_trim(cudalua_context *context) {
  for (int index = 0; index < CUDALUA_SIZE_CLASSES; index++) {
    for (cudalua_buffer *buffer = LIST_FIRST(&context->pool[index]), *next; buffer; buffer = next) {
      next = LIST_NEXT(buffer, link);
      give_to_device(buffer);
      free(buffer);
    }
    LIST_INIT(&context->pool[index]);
  }
  context->pooled = 0;
}

static cudalua_buffer *new_buffer(cudalua_context *context, cudalua_error *error) {
  cudalua_buffer *buffer = calloc(1, sizeof *buffer);
  if (!buffer) return (void)cudalua_fail_memory(error), NULL;
  buffer->context = context;
  buffer->usage = &buffer->own_usage;
  return buffer;
}

static cudalua_buffer *hand_out(cudalua_buffer *buffer, size_t bytes) {
  buffer->size = bytes;
  const cudalua_client *client = buffer->context->client;
  buffer->references = 1;
  buffer->freed = buffer->is_gone = buffer->is_temporary = false;
  buffer->made_in = client->recording ? client->recordings : 0;
  buffer->recorded_in = 0;
  buffer->context->in_use += buffer->capacity;
  LIST_INSERT_HEAD(&buffer->context->buffers, buffer, link);
  return buffer;
}

static void explain_shortage(cudalua_context *context, size_t bytes, cudalua_error *error) {
  cudalua_device *device = context->device;
  size_t available, total;
  if (!device->ops->memory(device, &available, &total, error)) return;
  cudalua_error_set(error, CUDALUA_ERROR_MEMORY,
                    "out of memory on %s: asked for %s, with %s in use by arrays and %s of %s free\n"
                    "  free arrays that are no longer needed, or use a narrower dtype",
                    device->label, cudalua_format_size(bytes).text, cudalua_format_size(context->in_use).text,
                    cudalua_format_size(available).text, cudalua_format_size(total).text);
}

static bool take_from_device(cudalua_buffer *buffer, size_t bytes, cudalua_error *error) {
  cudalua_context *context = buffer->context;
  cudalua_device *device = context->device;
  void *data = NULL;
  if (context->pooled > context->in_use + buffer->capacity + pool_allowance) cudalua_pool_trim(context);
  bool ok = device->ops->allocate(device, buffer->capacity, &data, error);
  if (!ok && error->kind == CUDALUA_ERROR_MEMORY) {
    cudalua_pool_trim(context);
    if (bytes > pool_allowance) buffer->capacity = bytes;
    ok = device->ops->allocate(device, buffer->capacity, &data, error);
    if (!ok && error->kind == CUDALUA_ERROR_MEMORY) explain_shortage(context, bytes, error);
  }
  buffer->data = data;
  return cudalua_context_explain(context, ok, error);
}

/* A buffer that another stream is still using would tie the two streams together, so it is the last choice. */
static cudalua_buffer *choose(const struct cudalua_buffers *list, const cudalua_stream *stream) {
  enum { MOST_TRIES = 8 };
  cudalua_buffer *buffer = LIST_FIRST(list);
  for (int tries = 1; buffer && tries < MOST_TRIES && cudalua_usage_is_pending(buffer->usage, stream); tries++)
    buffer = LIST_NEXT(buffer, link);
  return buffer;
}

cudalua_buffer *cudalua_buffer_allocate(cudalua_stream *stream, size_t bytes, cudalua_error *error) {
  cudalua_context *context = stream->context;
  size_t capacity;
  cudalua_buffer *buffer = choose(&context->pool[size_class(bytes, &capacity)], stream);
  bool is_rounded = bytes > 0 && !CUDALUA_EXACT_BUFFERS;
  if (buffer && (is_rounded || bytes == capacity)) {
    LIST_REMOVE(buffer, link);
    context->pooled -= capacity;
    return hand_out(buffer, bytes);
  }
  buffer = new_buffer(context, error);
  if (!buffer) return NULL;
  buffer->capacity = is_rounded ? capacity : bytes;
  if (bytes == 0 || take_from_device(buffer, bytes, error)) return hand_out(buffer, bytes);
  free(buffer);
  return NULL;
}

cudalua_buffer *cudalua_buffer_borrow(cudalua_context *context, void *data, void (*give_back)(void *), void *lender,
                                      cudalua_error *error) {
  cudalua_buffer *buffer = new_buffer(context, error);
  if (!buffer) return NULL;
  buffer->data = data;
  buffer->give_back = give_back;
  buffer->lender = lender;
  return hand_out(buffer, 0);
}

typedef struct pin {
  cudalua_device *gpu;
  void *data;
  size_t bytes;
} pin;

static void unpin(void *lender) {
  pin *self = lender;
  self->gpu->ops->release_mapped(self->gpu, self->data, self->bytes);
  free(self);
}

cudalua_buffer *cudalua_buffer_pin(cudalua_context *context, cudalua_device *gpu, size_t bytes, cudalua_error *error) {
  pin *self = malloc(sizeof *self);
  if (!self) return (void)cudalua_fail_memory(error), NULL;
  *self = (pin){gpu, NULL, bytes};
  cudalua_loans_sweep(context->client);
  if (bytes > context->total_memory) cudalua_error_set(error, CUDALUA_ERROR_MEMORY, "%s", "");
  else if (gpu->ops->allocate_mapped(gpu, bytes, &self->data, error)) {
    cudalua_buffer *buffer = cudalua_buffer_borrow(context, self->data, unpin, self, error);
    if (!buffer) return unpin(self), NULL;
    buffer->is_pinned = true;
    if (context->device != gpu) context->in_use += buffer->capacity = bytes;
    return buffer;
  }
  if (error->kind == CUDALUA_ERROR_MEMORY) explain_shortage(context, bytes, error);
  free(self);
  return NULL;
}

/* Other programs need the host's memory too, so the CPU device pools only a part of it. Code outside may still have
   work pending on memory that it was given. */
static bool suits_pool(const cudalua_buffer *buffer) {
  const cudalua_context *context = buffer->context;
  size_t capacity;
  size_class(buffer->capacity, &capacity);
  return capacity == buffer->capacity && !buffer->give_back && !buffer->is_exported &&
         (!context->device->is_host || context->pooled + capacity <= context->total_memory / 8);
}

static void give_up_now(cudalua_buffer *buffer) {
  if (buffer->give_back) {
    cudalua_usage_finish(buffer->usage);
    buffer->give_back(buffer->lender);
  } else if (buffer->data) give_to_device(buffer);
}

/* Takes a record that nothing else refers to. */
static void dispose(cudalua_buffer *buffer) {
  cudalua_context *context = buffer->context;
  size_t capacity;
  if (suits_pool(buffer)) {
    LIST_INSERT_HEAD(&context->pool[size_class(buffer->capacity, &capacity)], buffer, link);
    context->pooled += capacity;
  } else if (buffer->give_back && cudalua_usage_poll(buffer->usage))
    LIST_INSERT_HEAD(&context->client->returning, buffer, link);
  else {
    give_up_now(buffer);
    free(buffer);
  }
}

/* While views still refer to the buffer, the memory leaves under a new record. */
static void dispose_shared(cudalua_buffer *buffer) {
  cudalua_buffer *heir = malloc(sizeof *heir);
  if (!heir) {
    give_up_now(buffer);
    return;
  }
  *heir = *buffer;
  if (buffer->usage == &buffer->own_usage) heir->usage = &heir->own_usage;
  dispose(heir);
}

static bool take_memory(cudalua_buffer *buffer) {
  if (buffer->is_gone) return false;
  buffer->context->in_use -= buffer->capacity;
  return buffer->freed = buffer->is_gone = true;
}

static bool is_own_to_recording(const cudalua_buffer *buffer) {
  const cudalua_client *client = buffer->context->client;
  return client->recording && buffer->made_in == client->recordings && buffer->recorded_in == client->recordings;
}

void cudalua_buffer_release(cudalua_buffer *buffer, bool free_now) {
  if (cudalua_forked) return;
  if (--buffer->references == 0) {
    LIST_REMOVE(buffer, link);
    if (take_memory(buffer)) dispose(buffer);
    else free(buffer);
  } else if (free_now) {
    buffer->freed = true;
    buffer->is_temporary = is_own_to_recording(buffer) && !buffer->give_back;
    if (!buffer->is_temporary && !buffer->is_exported && take_memory(buffer)) dispose_shared(buffer);
  }
}

void cudalua_buffer_revoke(cudalua_buffer *buffer) {
  if (!cudalua_forked && take_memory(buffer)) give_up_now(buffer);
}

void cudalua_buffers_destroy(cudalua_context *context) {
  for (cudalua_buffer *buffer = LIST_FIRST(&context->buffers), *next; buffer; buffer = next) {
    next = LIST_NEXT(buffer, link);
    cudalua_buffer_revoke(buffer);
    free(buffer);
  }
  cudalua_pool_trim(context);
}
