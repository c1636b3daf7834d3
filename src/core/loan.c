/* Memory that crosses the library's edge. */
#include "core/loan.h"

#include <stdatomic.h>
#include <stdlib.h>

/* One for each exported storage. */
struct cudalua_export {
  LIST_ENTRY(cudalua_export) link;
  atomic_int holders; /* the client, and each opening */
  cudalua_storage *storage;
};

cudalua_export *cudalua_export_open(cudalua_storage *storage, cudalua_error *error) {
  cudalua_client *client = storage->context->client;
  cudalua_export *self;
  cudalua_loans_sweep(client);
  LIST_FOREACH (self, &client->exports, link)
    if (self->storage == storage) break;
  if (!self) {
    self = calloc(1, sizeof *self);
    if (!self) return (void)cudalua_fail_memory(error), NULL;
    self->holders = 1;
    self->storage = storage;
    storage->references++;
    storage->is_exported = true;
    LIST_INSERT_HEAD(&client->exports, self, link);
  }
  self->holders++;
  return self;
}

/* The client is a holder until it closes, so the last one finds nothing else that refers to the storage. */
void cudalua_export_close(cudalua_export *self) {
  if (--self->holders > 0) return;
  cudalua_storage_destroy(self->storage);
  free(self);
}

static void take_back_exports(cudalua_client *client) {
  for (cudalua_export *self = LIST_FIRST(&client->exports), *next; self; self = next) {
    next = LIST_NEXT(self, link);
    if (self->holders > 1) continue;
    LIST_REMOVE(self, link);
    cudalua_storage_release(self->storage);
    free(self);
  }
}

static void give_back(cudalua_client *client, bool waits) {
  for (cudalua_storage *storage = LIST_FIRST(&client->returning), *next; storage; storage = next) {
    next = LIST_NEXT(storage, link);
    if (waits) cudalua_usage_finish(storage->usage);
    else if (cudalua_usage_poll(storage->usage)) continue;
    LIST_REMOVE(storage, link);
    cudalua_storage_destroy(storage);
  }
}

void cudalua_loans_sweep(cudalua_client *client) {
  take_back_exports(client);
  give_back(client, false);
}

void cudalua_loans_finish(cudalua_client *client) { give_back(client, true); }

void cudalua_loans_close(cudalua_client *client) {
  for (cudalua_export *self = LIST_FIRST(&client->exports), *next; self; self = next) {
    next = LIST_NEXT(self, link);
    if (cudalua_storage_is_lent(self->storage)) cudalua_storage_revoke(self->storage);
    cudalua_export_close(self);
  }
  LIST_INIT(&client->exports);
  cudalua_loans_finish(client);
}
