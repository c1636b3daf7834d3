/* An access is a command's use of some memory. Ordering, and a graph's hold on what it needs, see nothing else. */
#ifndef CUDALUA_ACCESS_H
#define CUDALUA_ACCESS_H

#include "core/buffer.h"

/* To a range of a buffer, or else to a module: its code, and any variables that it has. All zeros is to nothing. */
typedef struct cudalua_access {
  cudalua_buffer *buffer;
  struct cudalua_module *module;
  cudalua_range range;
  bool writes;
} cudalua_access;

typedef struct cudalua_accesses {
  cudalua_access *items;
  size_t count;
  size_t capacity; /* 0 if the items were not allocated by `cudalua_accesses_add` */
} cudalua_accesses;

/* A list of the arguments, which lasts to the end of the block. */
#define CUDALUA_ACCESSES(...)                                                                                          \
  ((cudalua_accesses){(cudalua_access[]){__VA_ARGS__},                                                                 \
                      sizeof((cudalua_access[]){__VA_ARGS__}) / sizeof(cudalua_access), 0})

static inline cudalua_access cudalua_whole_access(cudalua_buffer *buffer, bool writes) {
  return (cudalua_access){.buffer = buffer, .range = CUDALUA_EVERYWHERE, .writes = writes};
}

/* For a list that began as all zeros, and whose items are in the end given to `free`. */
bool cudalua_accesses_grow(cudalua_accesses *list, cudalua_error *error);
/* Returns the new item, for the caller to fill in. */
static inline cudalua_access *cudalua_accesses_extend(cudalua_accesses *list, cudalua_error *error) {
  if (list->count == list->capacity && !cudalua_accesses_grow(list, error)) return NULL;
  return &list->items[list->count++];
}
static inline bool cudalua_accesses_add(cudalua_accesses *list, cudalua_access access, cudalua_error *error) {
  cudalua_access *item = cudalua_accesses_extend(list, error);
  if (item) *item = access;
  return item != NULL;
}

/* Holds the stream's next work back until it can make these accesses. */
bool cudalua_accesses_order(const cudalua_accesses *list, cudalua_stream *stream, cudalua_error *error);

#endif
