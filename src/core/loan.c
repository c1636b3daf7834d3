/* Memory that crosses the library's edge. */
#include "core/loan.h"

#include <stdatomic.h>
#include <stdlib.h>

/* One for each exported buffer. */
struct cudalua_export {
  LIST_ENTRY(cudalua_export) link;
  atomic_int holders; /* the client, and each opening */
  cudalua_buffer *buffer;
  /* The memory, once the client has closed and left it to the other holders. */
  cudalua_device *device;
  void *data, *lender;
  size_t capacity;
  void (*give_back)(void *);
};

cudalua_export *cudalua_export_open(cudalua_buffer *buffer, cudalua_error *error) {
  cudalua_client *client = buffer->context->client;
  cudalua_export *self;
  cudalua_loans_sweep(client);
  LIST_FOREACH (self, &client->exports, link)
    if (self->buffer == buffer) break;
  if (!self) {
    self = calloc(1, sizeof *self);
    if (!self) return (void)cudalua_fail_memory(error), NULL;
    self->holders = 1;
    self->buffer = buffer;
    buffer->references++;
    buffer->is_exported = true;
    LIST_INSERT_HEAD(&client->exports, self, link);
  }
  self->holders++;
  return self;
}

void cudalua_export_close(cudalua_export *self) {
  if (--self->holders > 0) return;
  if (self->give_back) self->give_back(self->lender);
  else if (self->data) self->device->ops->release(self->device, self->data, self->capacity);
  free(self);
}

static void take_back_exports(cudalua_client *client) {
  for (cudalua_export *self = LIST_FIRST(&client->exports), *next; self; self = next) {
    next = LIST_NEXT(self, link);
    if (self->holders > 1) continue;
    LIST_REMOVE(self, link);
    cudalua_buffer_release(self->buffer, false);
    free(self);
  }
}

static void give_back(cudalua_client *client, bool waits) {
  for (cudalua_buffer *buffer = LIST_FIRST(&client->returning), *next; buffer; buffer = next) {
    next = LIST_NEXT(buffer, link);
    if (waits) cudalua_usage_finish(buffer->usage);
    else if (cudalua_usage_poll(buffer->usage)) continue;
    LIST_REMOVE(buffer, link);
    buffer->give_back(buffer->lender);
    free(buffer);
  }
}

void cudalua_loans_sweep(cudalua_client *client) {
  take_back_exports(client);
  give_back(client, false);
}

void cudalua_loans_finish(cudalua_client *client) { give_back(client, true); }

static void bequeath(cudalua_export *self) {
  cudalua_buffer *buffer = self->buffer;
  if (buffer->is_gone || (buffer->give_back && !buffer->is_pinned)) return;
  buffer->is_gone = true;
  self->device = buffer->context->device;
  self->data = buffer->data;
  self->capacity = buffer->capacity;
  self->give_back = buffer->give_back;
  self->lender = buffer->lender;
}

void cudalua_loans_close(cudalua_client *client) {
  for (cudalua_export *self = LIST_FIRST(&client->exports), *next; self; self = next) {
    next = LIST_NEXT(self, link);
    bequeath(self);
    cudalua_export_close(self);
  }
  LIST_INIT(&client->exports);
  cudalua_loans_finish(client);
}
