/* A view is what Lua calls an array: a dtype and a layout over a buffer. This file moves their data. */
#ifndef CUDALUA_VIEW_H
#define CUDALUA_VIEW_H

#include "core/command.h"

/* Why a view cannot be written to, if it cannot. Views of it inherit that. */
typedef enum cudalua_protection {
  CUDALUA_WRITABLE,
  CUDALUA_PROTECTED_BY_HOST,
  CUDALUA_PROTECTED_BROADCAST,
  CUDALUA_PROTECTED_ZEROS,
  CUDALUA_PROTECTIONS
} cudalua_protection;

/* Each ends a sentence that starts "cannot write to the array:". */
extern const char *const cudalua_protection_reasons[CUDALUA_PROTECTIONS];

typedef struct cudalua_view {
  cudalua_buffer *buffer;
  const cudalua_type *type;
  cudalua_layout layout;
  cudalua_protection protection;
} cudalua_view;

/* The address of the first element, or null if the buffer is empty. */
static inline char *cudalua_view_data(const cudalua_view *view) {
  char *data = view->buffer->storage->data;
  return data ? data + view->layout.offset * (int64_t)view->type->size : NULL;
}

static inline size_t cudalua_view_bytes(const cudalua_view *view) {
  return (size_t)cudalua_layout_size(&view->layout) * view->type->size;
}

/* Is it all of a buffer from the pool, in order? */
static inline bool cudalua_view_is_whole(const cudalua_view *view) {
  return cudalua_view_bytes(view) == view->buffer->bytes && cudalua_layout_is_contiguous(&view->layout);
}

/* Is each element of one that of the other? They have one shape. */
bool cudalua_view_is_same(const cudalua_view *a, const cudalua_view *b);
/* Might writing to one change the other? Either may be pending. */
bool cudalua_view_overlaps(const cudalua_view *a, const cudalua_view *b);
/* Might writing an element of `to` change another one of `from`, which broadcasts to it? */
bool cudalua_view_clashes(const cudalua_view *to, const cudalua_view *from);

/* An access to the view's own bytes, or to nothing if it is empty. Every launch asks this of every array, so it takes
   one pass over the axes, and writes in place: copying a struct whose fields were just stored stalls the processor. */
static inline void cudalua_view_set_access(const cudalua_view *view, bool writes, cudalua_access *access) {
  *access = (cudalua_access){0};
  const cudalua_layout *layout = &view->layout;
  int64_t lowest = layout->offset, highest = layout->offset;
  for (int axis = 0; axis < layout->ndim; axis++) {
    if (layout->shape[axis] == 0) return;
    int64_t reach = (layout->shape[axis] - 1) * layout->strides[axis];
    if (reach < 0) lowest += reach;
    else highest += reach;
  }
  uintptr_t data = (uintptr_t)view->buffer->storage->data, size = view->type->size;
  access->buffer = view->buffer;
  access->range.start = data + (uintptr_t)lowest * size;
  access->range.end = data + (uintptr_t)(highest + 1) * size;
  access->writes = writes;
}
/* The same, as a value. */
cudalua_access cudalua_view_access(const cudalua_view *view, bool writes);

/* Is the copy that of one run of bytes? The two have one shape. */
bool cudalua_view_is_one_span(const cudalua_view *to, const cudalua_view *from);
/* Can it be made with no kernel? */
bool cudalua_view_copies_directly(const cudalua_view *to, const cudalua_view *from);
/* Whose stream a copy goes on: a GPU's, if either view is on one. */
cudalua_context *cudalua_view_copier(const cudalua_view *to, const cudalua_view *from);
/* For views that copy directly and do not overlap. A copy between devices waits, unless its host end is pinned. */
bool cudalua_view_copy(const cudalua_view *to, const cudalua_view *from, cudalua_stream *stream, cudalua_error *error);

/* Can the view be filled with this element with no kernel? */
bool cudalua_view_fills_directly(const cudalua_view *view, const void *element);
bool cudalua_view_fill(const cudalua_view *view, const void *element, cudalua_stream *stream, cudalua_error *error);

/* Each moves a contiguous view's bytes. Reading waits for the stream and delivers its fault; peeking only waits. */
bool cudalua_view_read(const cudalua_view *view, void *to, cudalua_stream *stream, cudalua_error *error);
bool cudalua_view_peek(const cudalua_view *view, void *to, cudalua_error *error);
/* Waits in the same way, and fails with the fault that a read would raise. */
bool cudalua_view_check_faults(const cudalua_view *view, cudalua_error *error);
/* Storing is work like any other. Writing is for a new array, and happens even while a graph is being recorded. */
bool cudalua_view_store(const cudalua_view *view, const void *from, cudalua_stream *stream, cudalua_error *error);
bool cudalua_view_write(const cudalua_view *view, const void *from, cudalua_stream *stream, cudalua_error *error);

#endif
