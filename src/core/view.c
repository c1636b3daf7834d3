/* Moves the data of views. */
#include "core/view.h"

#include <string.h>

static cudalua_context *context_of(const cudalua_view *view) { return view->buffer->context; }
static bool is_on_host(const cudalua_view *view) { return context_of(view)->device->is_host; }
static cudalua_strided strided(const cudalua_view *view) {
  return (cudalua_strided){view->buffer->data, view->type, view->layout};
}

static void byte_bounds(const cudalua_view *view, uintptr_t *start, uintptr_t *end) {
  int64_t lowest, highest;
  cudalua_layout_bounds(&view->layout, &lowest, &highest);
  *start = (uintptr_t)view->buffer->data + (uintptr_t)lowest * view->type->size;
  *end = (uintptr_t)view->buffer->data + (uintptr_t)(highest + 1) * view->type->size;
}

bool cudalua_view_overlaps(const cudalua_view *a, const cudalua_view *b) {
  if (context_of(a) != context_of(b) || cudalua_view_bytes(a) == 0 || cudalua_view_bytes(b) == 0) return false;
  uintptr_t a_start, a_end, b_start, b_end;
  byte_bounds(a, &a_start, &a_end);
  byte_bounds(b, &b_start, &b_end);
  return a_start < b_end && b_start < a_end;
}

bool cudalua_view_copies_directly(const cudalua_view *to, const cudalua_view *from) {
  return (is_on_host(to) && is_on_host(from)) || cudalua_view_bytes(to) == 0 ||
         (to->type == from->type && cudalua_layout_is_contiguous(&to->layout) &&
          cudalua_layout_is_contiguous(&from->layout));
}

bool cudalua_view_copy(const cudalua_view *to, const cudalua_view *from, cudalua_error *error) {
  size_t bytes = cudalua_view_bytes(to);
  if (bytes == 0) return true;
  cudalua_context *context = context_of(is_on_host(to) ? from : to);
  cudalua_device *device = context->device;
  cudalua_stream *stream = &context->stream;
  bool crosses = context_of(to) != context_of(from);
  if (crosses && !cudalua_stream_synchronize(&context_of(from)->stream, error)) return false;
  if (!cudalua_usage_claim(to->buffer->usage, stream, error) ||
      !cudalua_usage_claim(from->buffer->usage, stream, error))
    return false;
  cudalua_strided target = strided(to), source = strided(from);
  bool ok = device->is_host ? device->ops->copy_strided(device, stream->handle, &target, &source, NULL, error)
                            : device->ops->copy(device, stream->handle, cudalua_view_data(to), cudalua_view_data(from),
                                                bytes, error);
  return cudalua_context_explain(context, ok, error) && (!crosses || cudalua_stream_drain(stream, error));
}

/* The shortest of 1, 2 and 4 bytes that the element is a repetition of; 0 if there is none. */
static size_t period(const cudalua_type *type, const char *element) {
  for (size_t size = 1; size <= 4 && size <= type->size; size *= 2)
    if (type->size % size == 0 && memcmp(element, element + size, type->size - size) == 0) return size;
  return 0;
}

bool cudalua_view_fills_directly(const cudalua_view *view, const void *element) {
  return is_on_host(view) || cudalua_view_bytes(view) == 0 ||
         (cudalua_layout_is_contiguous(&view->layout) && period(view->type, element) > 0);
}

bool cudalua_view_fill(const cudalua_view *view, const void *element, cudalua_error *error) {
  size_t bytes = cudalua_view_bytes(view);
  if (bytes == 0) return true;
  cudalua_context *context = context_of(view);
  cudalua_device *device = context->device;
  if (!cudalua_usage_claim(view->buffer->usage, &context->stream, error)) return false;
  cudalua_span pattern = {element, period(view->type, element)};
  if (pattern.size > 0 && cudalua_layout_is_contiguous(&view->layout)) {
    bool ok = device->ops->fill(device, context->stream.handle, cudalua_view_data(view), pattern, bytes / pattern.size,
                                error);
    return cudalua_context_explain(context, ok, error);
  }
  cudalua_strided target = strided(view), source = {.type = view->type};
  cudalua_layout_broadcast(&source.layout, &view->layout);
  return device->ops->copy_strided(device, context->stream.handle, &target, &source, element, error);
}

bool cudalua_view_multiply(const cudalua_view *c, const cudalua_view *a, const cudalua_view *b, cudalua_error *error) {
  cudalua_context *context = context_of(c);
  cudalua_stream *stream = &context->stream;
  const cudalua_strided operands[] = {strided(c), strided(a), strided(b)};
  return cudalua_usage_claim(c->buffer->usage, stream, error) && cudalua_usage_claim(a->buffer->usage, stream, error) &&
         cudalua_usage_claim(b->buffer->usage, stream, error) &&
         context->device->ops->multiply(context->device, stream->handle, &context->matrix_library, operands, error);
}

static bool transfer(const cudalua_view *view, void *to, const void *from, cudalua_error *error) {
  cudalua_context *context = context_of(view);
  cudalua_device *device = context->device;
  size_t bytes = cudalua_view_bytes(view);
  return bytes == 0 || (cudalua_usage_claim(view->buffer->usage, &context->stream, error) &&
                        cudalua_context_explain(
                            context, device->ops->copy(device, context->stream.handle, to, from, bytes, error), error));
}

bool cudalua_view_peek(const cudalua_view *view, void *to, cudalua_error *error) {
  return transfer(view, to, cudalua_view_data(view), error) && cudalua_stream_drain(&context_of(view)->stream, error);
}

bool cudalua_view_read(const cudalua_view *view, void *to, cudalua_error *error) {
  return transfer(view, to, cudalua_view_data(view), error) &&
         cudalua_stream_synchronize(&context_of(view)->stream, error);
}

bool cudalua_view_write(const cudalua_view *view, const void *from, cudalua_error *error) {
  return transfer(view, cudalua_view_data(view), from, error) && cudalua_stream_drain(&context_of(view)->stream, error);
}
