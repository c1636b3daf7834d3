/* Moves the data of views. */
#include "core/view.h"

#include "core/profile.h"

#include <string.h>

const char *const cudalua_protection_reasons[CUDALUA_PROTECTIONS] = {
    [CUDALUA_PROTECTED_BY_HOST] = "the host has lent it as read-only",
    [CUDALUA_PROTECTED_BROADCAST] = "it is a broadcast view, which is read-only",
    [CUDALUA_PROTECTED_ZEROS] = "it is the imaginary part of a real array, which is read-only",
};

static cudalua_context *context_of(const cudalua_view *view) { return view->buffer->context; }
static bool is_on_host(const cudalua_view *view) { return context_of(view)->device->is_host; }
static cudalua_strided strided(const cudalua_view *view) {
  return (cudalua_strided){view->buffer->storage->data, view->type, view->layout};
}

cudalua_access cudalua_view_access(const cudalua_view *view, bool writes) {
  cudalua_access access;
  cudalua_view_set_access(view, writes, &access);
  return access;
}

static cudalua_access reading(const cudalua_view *view) { return cudalua_view_access(view, false); }
static cudalua_access writing(const cudalua_view *view) { return cudalua_view_access(view, true); }

static bool have_same_strides(const cudalua_layout *a, const cudalua_layout *b) {
  for (int axis = 0; axis < a->ndim; axis++)
    if (a->shape[axis] > 1 && a->strides[axis] != b->strides[axis]) return false;
  return true;
}

bool cudalua_view_is_same(const cudalua_view *a, const cudalua_view *b) {
  return a->buffer == b->buffer && a->type == b->type && a->layout.offset == b->layout.offset &&
         have_same_strides(&a->layout, &b->layout);
}

bool cudalua_view_overlaps(const cudalua_view *a, const cudalua_view *b) {
  if (a->buffer->pending || b->buffer->pending) return a->buffer == b->buffer;
  cudalua_range first = reading(a).range, second = reading(b).range;
  return context_of(a) == context_of(b) && first.start < second.end && second.start < first.end;
}

bool cudalua_view_clashes(const cudalua_view *to, const cudalua_view *from) {
  if (!cudalua_view_overlaps(to, from)) return false;
  cudalua_view spread = *from;
  return !cudalua_layout_broadcast(&spread.layout, &to->layout) || !cudalua_view_is_same(to, &spread);
}

bool cudalua_view_is_one_span(const cudalua_view *to, const cudalua_view *from) {
  return to->type == from->type && cudalua_layout_is_contiguous(&to->layout) &&
         cudalua_layout_is_contiguous(&from->layout);
}

bool cudalua_view_copies_directly(const cudalua_view *to, const cudalua_view *from) {
  return (is_on_host(to) && is_on_host(from)) || cudalua_view_bytes(to) == 0 || cudalua_view_is_one_span(to, from);
}

cudalua_context *cudalua_view_copier(const cudalua_view *to, const cudalua_view *from) {
  return context_of(is_on_host(to) ? from : to);
}

/* The driver would wait inside a copy to or from ordinary memory, where nothing can interrupt it. */
static bool copy_across(const cudalua_view *to, const cudalua_view *from, cudalua_stream *stream,
                        const cudalua_command *command, cudalua_error *error) {
  if (to->buffer->storage->is_pinned || from->buffer->storage->is_pinned)
    return cudalua_submit(stream, command, error) && cudalua_stream_mark(stream, error);
  return cudalua_accesses_order(&command->accesses, stream, error) && cudalua_stream_wait_on(stream, NULL, error) &&
         cudalua_context_deliver(context_of(from), error) && cudalua_submit(stream, command, error) &&
         cudalua_stream_outlast(stream, stream->queued, error);
}

bool cudalua_view_copy(const cudalua_view *to, const cudalua_view *from, cudalua_stream *stream, cudalua_error *error) {
  size_t bytes = cudalua_view_bytes(to);
  if (bytes == 0) return true;
  cudalua_accesses accesses = CUDALUA_ACCESSES(writing(to), reading(from));
  if (stream->context->device->is_host)
    return cudalua_submit(
        stream, &(cudalua_command){CUDALUA_STRIDED, accesses, .strided = {strided(to), strided(from), ""}}, error);
  cudalua_command command = {CUDALUA_COPY, accesses, .copy = {cudalua_view_data(to), cudalua_view_data(from), bytes}};
  return context_of(to) == context_of(from) || stream->context->client->recording
             ? cudalua_submit(stream, &command, error)
             : copy_across(to, from, stream, &command, error);
}

/* The shortest of 1, 2 and 4 bytes that the element is a repetition of; 0 if there is none. */
static size_t period(const cudalua_type *type, const char *element) {
  for (size_t size = 1; size <= 4 && size <= type->size; size *= 2)
    if (type->size % size == 0 && memcmp(element, element + size, type->size - size) == 0) return size;
  return 0;
}

bool cudalua_view_fills_directly(const cudalua_view *view, const void *element) {
  return (is_on_host(view) && view->type->size <= CUDALUA_LARGEST_SCALAR) || cudalua_layout_size(&view->layout) <= 1 ||
         (cudalua_layout_is_contiguous(&view->layout) && period(view->type, element) > 0);
}

bool cudalua_view_fill(const cudalua_view *view, const void *element, cudalua_stream *stream, cudalua_error *error) {
  size_t bytes = cudalua_view_bytes(view), size = period(view->type, element);
  cudalua_command command;
  if (bytes == 0) return true;
  if (size > 0 && cudalua_layout_is_contiguous(&view->layout)) {
    command = (cudalua_command){CUDALUA_FILL, .fill = {cudalua_view_data(view), "", size, bytes / size}};
    memcpy(command.fill.pattern, element, size);
  } else if (bytes == view->type->size) return cudalua_view_store(view, element, stream, error);
  else {
    command = (cudalua_command){CUDALUA_STRIDED, .strided = {strided(view), {.type = view->type}, ""}};
    cudalua_layout_broadcast(&command.strided.from.layout, &view->layout);
    memcpy(command.strided.value, element, view->type->size);
  }
  command.accesses = CUDALUA_ACCESSES(writing(view));
  return cudalua_submit(stream, &command, error);
}

/* For a view whose work is done. The copy cannot be left running, since `to` is the caller's. */
static bool fetch(const cudalua_view *view, void *to, cudalua_stream *idle, cudalua_error *error) {
  cudalua_device *device = idle->context->device;
  size_t bytes = cudalua_view_bytes(view);
  bool is_done, ok = true;
  cudalua_command copy = {CUDALUA_COPY, .copy = {to, cudalua_view_data(view), bytes}};
  if (bytes > 0 && (is_on_host(view) || view->buffer->storage->is_pinned)) memcpy(to, cudalua_view_data(view), bytes);
  else if (bytes > 0)
    ok = cudalua_profile_issue(idle, &copy, error) &&
         device->ops->stream_wait(device, idle->handle, CUDALUA_FOREVER, &is_done, error);
  return cudalua_context_explain(idle->context, ok, error);
}

bool cudalua_view_read(const cudalua_view *view, void *to, cudalua_stream *stream, cudalua_error *error) {
  return cudalua_stream_synchronize(stream, error) && cudalua_usage_synchronize(view->buffer->storage->usage, error) &&
         fetch(view, to, stream, error);
}

static bool await_quietly(const cudalua_view *view, cudalua_error *error) {
  cudalua_stream *stream = context_of(view)->stream;
  return cudalua_context_check_live(stream->context, "wait for the device", error) &&
         cudalua_usage_drain(view->buffer->storage->usage, error) &&
         cudalua_stream_await(stream, stream->queued, error);
}

bool cudalua_view_peek(const cudalua_view *view, void *to, cudalua_error *error) {
  return await_quietly(view, error) && fetch(view, to, context_of(view)->stream, error);
}

bool cudalua_view_check_faults(const cudalua_view *view, cudalua_error *error) {
  const cudalua_usage *usage = view->buffer->storage->usage;
  if (!await_quietly(view, error) || !cudalua_context_check_faults(context_of(view), error)) return false;
  for (int i = 0; i < usage->count; i++)
    if (!cudalua_context_check_faults(usage->uses[i].stream->context, error)) return false;
  return true;
}

bool cudalua_view_write(const cudalua_view *view, const void *from, cudalua_stream *stream, cudalua_error *error) {
  cudalua_client *client = stream->context->client;
  struct cudalua_graph *recording = client->recording;
  cudalua_command command = {CUDALUA_WRITE, CUDALUA_ACCESSES(writing(view)),
                             .copy = {cudalua_view_data(view), from, cudalua_view_bytes(view)}};
  client->recording = NULL;
  bool ok = command.copy.bytes == 0 || cudalua_submit(stream, &command, error);
  client->recording = recording;
  return ok;
}

/* A graph copies the bytes from a buffer of its own. */
bool cudalua_view_store(const cudalua_view *view, const void *from, cudalua_stream *stream, cudalua_error *error) {
  if (!stream->context->client->recording) return cudalua_view_write(view, from, stream, error);
  cudalua_view frozen = *view;
  frozen.layout.offset = 0;
  if (!(frozen.buffer = cudalua_buffer_allocate(stream, cudalua_view_bytes(view), error))) return false;
  cudalua_command command = {CUDALUA_COPY, CUDALUA_ACCESSES(writing(view), reading(&frozen)),
                             .copy = {cudalua_view_data(view), frozen.buffer->storage->data, cudalua_view_bytes(view)}};
  bool ok = cudalua_view_write(&frozen, from, stream, error) && cudalua_submit(stream, &command, error);
  cudalua_buffer_release(frozen.buffer, false);
  return ok;
}
