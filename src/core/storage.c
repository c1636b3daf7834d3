/* Storage is one piece of memory on a device, and the pool is where released storage waits. */
#include "core/storage.h"

#include "core/loan.h"

#include <stdlib.h>

enum { SMALLEST = 256, STEP_BITS = 3 };
/* The pool may always hold this much beyond what is in use. */
static const size_t pool_allowance = (size_t)256 << 20;

/* A sanitizer sees an overrun only past the end of an allocation, so its builds do not round sizes up. Only the
   storage that happens to have a class's size is then pooled. */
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

static void give_up_memory(const cudalua_storage *storage) {
  if (storage->give_back) storage->give_back(storage->lender);
  else if (storage->data) storage->device->ops->release(storage->device, storage->data, storage->capacity);
}

void cudalua_storage_destroy(cudalua_storage *storage) {
  give_up_memory(storage);
  free(storage);
}

bool cudalua_pool_has(const cudalua_context *context, size_t bytes) {
  size_t capacity;
  return !LIST_EMPTY(&context->pool[size_class(bytes, &capacity)]);
}

void cudalua_pool_trim(cudalua_context *context) {
  for (int index = 0; index < CUDALUA_SIZE_CLASSES; index++) {
    for (cudalua_storage *storage = LIST_FIRST(&context->pool[index]), *next; storage; storage = next) {
      next = LIST_NEXT(storage, link);
      cudalua_usage_finish(storage->usage);
      cudalua_storage_destroy(storage);
    }
    LIST_INIT(&context->pool[index]);
  }
  context->pooled = 0;
}

static cudalua_storage *new_storage(cudalua_context *context, cudalua_error *error) {
  cudalua_storage *storage = calloc(1, sizeof *storage);
  if (!storage) return (void)cudalua_fail_memory(error), NULL;
  storage->context = context;
  storage->device = context->device;
  storage->usage = &storage->own_usage;
  return storage;
}

static cudalua_storage *hand_out(cudalua_storage *storage) {
  storage->references = 1;
  storage->context->in_use += storage->capacity;
  return storage;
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

static bool take_from_device(cudalua_storage *storage, size_t bytes, cudalua_error *error) {
  cudalua_context *context = storage->context;
  cudalua_device *device = context->device;
  void *data = NULL;
  if (context->pooled > context->in_use + storage->capacity + pool_allowance) cudalua_pool_trim(context);
  bool ok = device->ops->allocate(device, storage->capacity, &data, error);
  if (!ok && error->kind == CUDALUA_ERROR_MEMORY) {
    cudalua_pool_trim(context);
    if (bytes > pool_allowance) storage->capacity = bytes;
    ok = device->ops->allocate(device, storage->capacity, &data, error);
    if (!ok && error->kind == CUDALUA_ERROR_MEMORY) explain_shortage(context, bytes, error);
  }
  storage->data = data;
  return cudalua_context_explain(context, ok, error);
}

/* Storage that another stream is still using would tie the two streams together, so it is the last choice. */
static cudalua_storage *choose(const struct cudalua_storages *list, const cudalua_stream *stream) {
  enum { MOST_TRIES = 8 };
  cudalua_storage *storage = LIST_FIRST(list);
  for (int tries = 1; storage && tries < MOST_TRIES && cudalua_usage_is_pending(storage->usage, stream); tries++)
    storage = LIST_NEXT(storage, link);
  return storage;
}

cudalua_storage *cudalua_storage_allocate(cudalua_stream *stream, size_t bytes, cudalua_error *error) {
  cudalua_context *context = stream->context;
  size_t capacity;
  cudalua_storage *storage = choose(&context->pool[size_class(bytes, &capacity)], stream);
  bool is_rounded = bytes > 0 && !CUDALUA_EXACT_BUFFERS;
  if (storage && (is_rounded || bytes == capacity)) {
    LIST_REMOVE(storage, link);
    context->pooled -= capacity;
    return hand_out(storage);
  }
  storage = new_storage(context, error);
  if (!storage) return NULL;
  /* A GPU's engines read small elements by whole words. */
  storage->capacity = is_rounded ? capacity : context->device->is_host ? bytes : (bytes + 3) / 4 * 4;
  if (bytes == 0 || take_from_device(storage, bytes, error)) return hand_out(storage);
  free(storage);
  return NULL;
}

cudalua_storage *cudalua_storage_borrow(cudalua_context *context, void *data, void (*give_back)(void *), void *lender,
                                        cudalua_error *error) {
  cudalua_storage *storage = new_storage(context, error);
  if (!storage) return NULL;
  storage->data = data;
  storage->give_back = give_back;
  storage->lender = lender;
  return hand_out(storage);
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

cudalua_storage *cudalua_storage_pin(cudalua_context *context, cudalua_device *gpu, size_t bytes,
                                     cudalua_error *error) {
  pin *self = malloc(sizeof *self);
  if (!self) return (void)cudalua_fail_memory(error), NULL;
  *self = (pin){gpu, NULL, bytes};
  cudalua_loans_sweep(context->client);
  if (bytes > context->total_memory) cudalua_error_set(error, CUDALUA_ERROR_MEMORY, "%s", "");
  else if (gpu->ops->allocate_mapped(gpu, bytes, &self->data, error)) {
    cudalua_storage *storage = cudalua_storage_borrow(context, self->data, unpin, self, error);
    if (!storage) return unpin(self), NULL;
    storage->is_pinned = true;
    if (context->device != gpu) context->in_use += storage->capacity = bytes;
    return storage;
  }
  if (error->kind == CUDALUA_ERROR_MEMORY) explain_shortage(context, bytes, error);
  free(self);
  return NULL;
}

/* Other programs need the host's memory too, so the CPU device pools only a part of it. */
static bool suits_pool(const cudalua_storage *storage) {
  const cudalua_context *context = storage->context;
  size_t capacity;
  size_class(storage->capacity, &capacity);
  return capacity == storage->capacity && !storage->give_back && !storage->is_exported &&
         (!context->device->is_host || context->pooled + capacity <= context->total_memory / 8);
}

void cudalua_storage_release(cudalua_storage *storage) {
  if (--storage->references > 0) return;
  cudalua_context *context = storage->context;
  context->in_use -= storage->capacity;
  size_t capacity;
  if (suits_pool(storage)) {
    LIST_INSERT_HEAD(&context->pool[size_class(storage->capacity, &capacity)], storage, link);
    context->pooled += capacity;
  } else if (storage->give_back && cudalua_usage_poll(storage->usage)) {
    LIST_INSERT_HEAD(&context->client->returning, storage, link);
  } else {
    cudalua_usage_finish(storage->usage);
    cudalua_storage_destroy(storage);
  }
}

void cudalua_storage_revoke(cudalua_storage *storage) {
  cudalua_usage_finish(storage->usage);
  storage->usage = &storage->own_usage;
  give_up_memory(storage);
  storage->context->in_use -= storage->capacity;
  storage->capacity = 0;
  storage->data = NULL;
  storage->give_back = NULL;
}
