/* Device memory: counted buffers, and the pool that released ones wait in. */
#include "core/buffer.h"

#include "core/process.h"

#include <stdlib.h>

enum { SMALLEST = 256, STEP_BITS = 3 };
/* The pool may always hold this much beyond what is in use. */
static const size_t pool_allowance = (size_t)256 << 20;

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
  cudalua_error ignored;
  cudalua_usage_drain(buffer->usage, &ignored);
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

static cudalua_buffer *hand_out(cudalua_buffer *buffer) {
  buffer->references = 1;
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

cudalua_buffer *cudalua_buffer_allocate(cudalua_context *context, size_t bytes, cudalua_error *error) {
  size_t capacity;
  cudalua_buffer *buffer = LIST_FIRST(&context->pool[size_class(bytes, &capacity)]);
  if (buffer && bytes > 0) {
    LIST_REMOVE(buffer, link);
    context->pooled -= capacity;
    return hand_out(buffer);
  }
  buffer = new_buffer(context, error);
  if (!buffer) return NULL;
  buffer->capacity = bytes > 0 ? capacity : 0;
  if (bytes == 0 || take_from_device(buffer, bytes, error)) return hand_out(buffer);
  free(buffer);
  return NULL;
}

cudalua_buffer *cudalua_buffer_borrow(cudalua_context *context, void *data, cudalua_usage *usage,
                                      void (*give_back)(void *), void *lender, cudalua_error *error) {
  cudalua_buffer *buffer = new_buffer(context, error);
  if (!buffer) return NULL;
  buffer->data = data;
  buffer->usage = usage;
  buffer->give_back = give_back;
  buffer->lender = lender;
  return hand_out(buffer);
}

/* Other programs need the host's memory too, so the CPU device pools only a part of it. */
static bool suits_pool(const cudalua_buffer *buffer) {
  const cudalua_context *context = buffer->context;
  size_t capacity;
  size_class(buffer->capacity, &capacity);
  return capacity == buffer->capacity &&
         (!context->device->is_host || context->pooled + capacity <= context->total_memory / 8);
}

static void put_in_pool(cudalua_buffer *pooled) {
  size_t capacity;
  LIST_INSERT_HEAD(&pooled->context->pool[size_class(pooled->capacity, &capacity)], pooled, link);
  pooled->context->pooled += capacity;
}

/* While views still refer to the buffer, the memory moves to the pool under a new record. */
static void free_memory(cudalua_buffer *buffer) {
  cudalua_error ignored;
  cudalua_buffer *heir = NULL;
  buffer->freed = true;
  if (buffer->give_back) buffer->give_back(buffer->lender);
  else if (suits_pool(buffer) && (heir = new_buffer(buffer->context, &ignored))) {
    heir->data = buffer->data;
    heir->capacity = buffer->capacity;
    heir->own_usage = buffer->own_usage;
    put_in_pool(heir);
  } else if (buffer->data) give_to_device(buffer);
}

void cudalua_buffer_release(cudalua_buffer *buffer, bool free_now) {
  if (cudalua_forked) return;
  bool last = --buffer->references == 0;
  if (last) LIST_REMOVE(buffer, link);
  if (!buffer->freed && (last || free_now)) {
    buffer->context->in_use -= buffer->capacity;
    if (last && suits_pool(buffer)) {
      put_in_pool(buffer);
      return;
    }
    free_memory(buffer);
  }
  if (last) free(buffer);
}

void cudalua_buffers_destroy(cudalua_context *context) {
  for (cudalua_buffer *buffer = LIST_FIRST(&context->buffers), *next; buffer; buffer = next) {
    next = LIST_NEXT(buffer, link);
    buffer->references = 1;
    cudalua_buffer_release(buffer, true);
  }
  cudalua_pool_trim(context);
}
