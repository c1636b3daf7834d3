/* The life of streams, their marks, and waiting for them. */
#include "core/context.h"
#include "core/process.h"
#include "core/profile.h"
#include "core/stall.h"

#include <stdlib.h>

/* Milliseconds between looks for an interruption. */
enum { PATIENCE = 100 };

static cudalua_device *device_of(const cudalua_stream *stream) { return stream->context->device; }

static cudalua_stream *add_stream(cudalua_context *context, bool is_borrowed, cudalua_error *error) {
  cudalua_stream *stream = calloc(1, sizeof *stream);
  if (!stream) return (void)cudalua_fail_memory(error), NULL;
  if (!is_borrowed && !context->device->ops->stream_create(context->device, &stream->handle, error)) {
    free(stream);
    return NULL;
  }
  stream->context = context;
  stream->is_borrowed = is_borrowed;
  LIST_INSERT_HEAD(&context->streams, stream, link);
  return stream;
}

static cudalua_stream *take_stream(cudalua_context *context, bool is_borrowed, cudalua_error *error) {
  cudalua_stream *stream;
  bool is_done = false;
  LIST_FOREACH (stream, &context->streams, link)
    if (stream->references == 0 && stream->is_borrowed == is_borrowed &&
        cudalua_stream_query(stream, &is_done, error) && is_done)
      break;
  if (!stream) stream = add_stream(context, is_borrowed, error);
  if (!stream) return NULL;
  stream->references = 1;
  stream->leader = NULL;
  return stream;
}

cudalua_stream *cudalua_stream_open(cudalua_context *context, cudalua_error *error) {
  return take_stream(context, false, error);
}

cudalua_stream *cudalua_stream_borrow(cudalua_context *context, void *handle, cudalua_error *error) {
  cudalua_stream *stream;
  LIST_FOREACH (stream, &context->streams, link)
    if (stream->is_borrowed && stream->handle == handle) break;
  if (stream) stream->references++;
  else if ((stream = take_stream(context, true, error))) stream->handle = handle;
  return stream;
}

void cudalua_streams_abandon(cudalua_context *context) {
  cudalua_stream *stream;
  cudalua_error ignored;
  LIST_FOREACH (stream, &context->streams, link) {
    if (stream->finished < stream->queued) cudalua_stream_await(stream, stream->queued, &ignored);
    stream->finished = stream->queued;
  }
}

void cudalua_streams_destroy(cudalua_context *context) {
  cudalua_device *device = context->device;
  for (cudalua_stream *stream = LIST_FIRST(&context->streams), *next; stream; stream = next) {
    next = LIST_NEXT(stream, link);
    for (int i = 0; i < CUDALUA_MARKS; i++)
      if (stream->marks[i].event) device->ops->event_destroy(device, stream->marks[i].event);
    if (!stream->is_borrowed) device->ops->stream_destroy(device, stream->handle);
    free(stream);
  }
}

/* The earliest mark that covers a ticket. Tickets after a borrowed stream's last mark are of work that failed. */
static const cudalua_mark *find_mark(const cudalua_stream *stream, uint64_t ticket) {
  const cudalua_mark *mark = NULL;
  uint64_t count = stream->mark_count;
  for (uint64_t i = count > CUDALUA_MARKS ? count - CUDALUA_MARKS : 0; i < count; i++) {
    mark = &stream->marks[i % CUDALUA_MARKS];
    if (mark->ticket >= ticket) return mark;
  }
  return stream->is_borrowed ? mark : NULL;
}

bool cudalua_stream_mark(cudalua_stream *stream, cudalua_error *error) {
  cudalua_device *device = device_of(stream);
  uint64_t marked = stream->marks[(stream->mark_count - 1) % CUDALUA_MARKS].ticket;
  if (stream->queued == stream->finished || stream->queued == marked) return true;
  cudalua_mark *mark = &stream->marks[stream->mark_count % CUDALUA_MARKS];
  bool ok = (mark->event || device->ops->event_create(device, false, &mark->event, error)) &&
            device->ops->event_record(device, mark->event, stream->handle, error);
  if (!ok) return cudalua_context_explain(stream->context, false, error);
  mark->ticket = stream->queued;
  stream->mark_count++;
  return true;
}

bool cudalua_stream_follow(cudalua_stream *stream, cudalua_stream *leader, uint64_t ticket, cudalua_error *error) {
  cudalua_device *device = device_of(stream);
  if (leader == stream || ticket <= leader->finished || (stream->leader == leader && ticket <= stream->leader_ticket))
    return true;
  if (device->ops != device_of(leader)->ops)
    return cudalua_stream_await(leader, ticket, error) && cudalua_context_deliver(leader->context, error);
  if (!leader->is_borrowed && !find_mark(leader, ticket) && !cudalua_stream_mark(leader, error)) return false;
  const cudalua_mark *mark = find_mark(leader, ticket);
  if (!mark) return true;
  if (!device->ops->stream_follow(device, stream->handle, mark->event, error))
    return cudalua_context_explain(stream->context, false, error);
  stream->follows++;
  stream->leader = leader;
  stream->leader_ticket = mark->ticket;
  return true;
}

static bool wait_once(const cudalua_stream *stream, void *event, int patience, bool *is_done, cudalua_error *error) {
  cudalua_device *device = device_of(stream);
  bool ok = event ? device->ops->event_wait(device, event, patience, is_done, error)
                  : device->ops->stream_wait(device, stream->handle, patience, is_done, error);
  return cudalua_context_explain(stream->context, ok, error);
}

static bool pause_unless(bool is_done, cudalua_error *error) {
  return is_done || cudalua_fail_as(error, CUDALUA_ERROR_PAUSED, "the device is still busy");
}

static int patience_of(const cudalua_stream *stream) {
  return stream->context->client->pauses ? PATIENCE : CUDALUA_FOREVER;
}

bool cudalua_stream_wait_on(const cudalua_stream *stream, void *event, cudalua_error *error) {
  bool is_done, is_profiled = stream->context->client->profile != NULL;
  int64_t start = is_profiled ? cudalua_track_now() : 0;
  if (!cudalua_check_not_forked(error) || !wait_once(stream, event, patience_of(stream), &is_done, error)) return false;
  if (is_profiled) cudalua_profile_wait(stream->context, start, !is_done);
  return pause_unless(is_done, error);
}

bool cudalua_stream_await_room(const cudalua_stream *stream, cudalua_error *error) {
  cudalua_device *device = device_of(stream);
  return !device->ops->stream_has_room ||
         pause_unless(device->ops->stream_has_room(device, stream->handle, patience_of(stream)), error);
}

static void note_finished(cudalua_stream *stream, uint64_t ticket) {
  if (ticket > stream->finished) stream->finished = ticket;
}

bool cudalua_stream_await(cudalua_stream *stream, uint64_t ticket, cudalua_error *error) {
  if (ticket <= stream->finished) return true;
  const cudalua_mark *mark = find_mark(stream, ticket);
  if ((mark || !stream->is_borrowed) && !cudalua_stream_wait_on(stream, mark ? mark->event : NULL, error)) return false;
  note_finished(stream, mark && mark->ticket >= ticket ? mark->ticket : stream->queued);
  return true;
}

bool cudalua_stream_outlast(cudalua_stream *stream, uint64_t ticket, cudalua_error *error) {
  if (cudalua_stream_await(stream, ticket, error)) return true;
  if (error->kind != CUDALUA_ERROR_PAUSED) return false;
  cudalua_client *client = stream->context->client;
  cudalua_watch_stalls();
  cudalua_stall_begin();
  client->pauses = false;
  bool ok = cudalua_stream_await(stream, ticket, error);
  client->pauses = true;
  cudalua_stall_end();
  return ok;
}

bool cudalua_stream_synchronize(cudalua_stream *stream, cudalua_error *error) {
  if (!cudalua_context_check_live(stream->context, "wait for the device", error) ||
      !cudalua_stream_wait_on(stream, NULL, error))
    return false;
  stream->finished = stream->queued;
  return cudalua_context_deliver(stream->context, error);
}

bool cudalua_stream_query(cudalua_stream *stream, bool *is_done, cudalua_error *error) {
  bool is_returned = stream->is_borrowed && stream->references == 0;
  const cudalua_mark *mark = is_returned ? find_mark(stream, stream->queued) : NULL;
  *is_done = true;
  if ((mark || !is_returned) && !wait_once(stream, mark ? mark->event : NULL, CUDALUA_NO_WAIT, is_done, error))
    return false;
  if (*is_done) stream->finished = stream->queued;
  return true;
}

bool cudalua_usage_poll(const cudalua_usage *usage) {
  for (const struct cudalua_use *use = usage->uses; use < usage->uses + usage->count; use++) {
    cudalua_stream *stream = use->stream;
    const cudalua_mark *mark = find_mark(stream, use->all.ticket);
    bool is_done = true;
    cudalua_error ignored;
    if (use->all.ticket <= stream->finished || (!mark && stream->is_borrowed)) continue;
    if (!wait_once(stream, mark ? mark->event : NULL, CUDALUA_NO_WAIT, &is_done, &ignored) || !is_done) return true;
    note_finished(stream, use->all.ticket);
  }
  return false;
}
