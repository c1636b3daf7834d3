/* Lists of accesses, and their ordering. */
#include "core/access.h"

#include "core/module.h"

#include <stdlib.h>

bool cudalua_accesses_grow(cudalua_accesses *list, cudalua_error *error) {
  size_t capacity = 2 * list->capacity + 8;
  cudalua_access *items = realloc(list->items, capacity * sizeof *items);
  if (!items) return cudalua_fail_memory(error);
  list->items = items;
  list->capacity = capacity;
  return true;
}

/* Launches from one module are ordered only if they share its variables, which any of them may write. */
static bool order(const cudalua_access *access, cudalua_stream *stream, cudalua_error *error) {
  if (access->buffer)
    return cudalua_usage_claim(access->buffer->storage->usage, stream, &access->range, access->writes, error);
  if (access->module && access->module->has_variables)
    return cudalua_usage_claim(&access->module->usage, stream, &CUDALUA_EVERYWHERE, true, error);
  return true;
}

bool cudalua_accesses_order(const cudalua_accesses *list, cudalua_stream *stream, cudalua_error *error) {
  for (size_t i = 0; i < list->count; i++)
    if (!order(&list->items[i], stream, error)) return false;
  return true;
}
