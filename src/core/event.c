/* Timed events. */
#include "core/event.h"

#include "core/process.h"

#include <stdlib.h>

static cudalua_context *context_of(const cudalua_event *event) { return event->stream->context; }

cudalua_event *cudalua_event_record(cudalua_stream *stream, cudalua_error *error) {
  cudalua_context *context = stream->context;
  cudalua_device *device = context->device;
  if (!cudalua_context_check_live(context, "record an event", error) || !cudalua_stream_await_room(stream, error))
    return NULL;
  cudalua_event *event = calloc(1, sizeof *event);
  if (!event) return (void)cudalua_fail_memory(error), NULL;
  event->stream = stream;
  event->ticket = stream->queued;
  LIST_INSERT_HEAD(&context->events, event, link);
  bool ok = device->ops->event_create(device, true, &event->handle, error) &&
            device->ops->event_record(device, event->handle, stream->handle, error);
  if (cudalua_context_explain(context, ok, error)) return event;
  cudalua_event_destroy(event);
  return NULL;
}

void cudalua_event_destroy(cudalua_event *event) {
  if (cudalua_forked) return;
  cudalua_device *device = context_of(event)->device;
  if (event->handle) device->ops->event_destroy(device, event->handle);
  LIST_REMOVE(event, link);
  free(event);
}

void cudalua_events_destroy(cudalua_context *context) {
  for (cudalua_event *event = LIST_FIRST(&context->events), *next; event; event = next) {
    next = LIST_NEXT(event, link);
    cudalua_event_destroy(event);
  }
}

bool cudalua_event_synchronize(const cudalua_event *event, cudalua_error *error) {
  cudalua_stream *stream = event->stream;
  if (!cudalua_context_check_live(stream->context, "wait for the device", error) ||
      !cudalua_stream_wait_on(stream, event->handle, error))
    return false;
  if (event->ticket > stream->finished) stream->finished = event->ticket;
  return cudalua_context_deliver(stream->context, error);
}

bool cudalua_event_query(const cudalua_event *event, bool *is_done, cudalua_error *error) {
  cudalua_device *device = context_of(event)->device;
  bool ok = device->ops->event_wait(device, event->handle, CUDALUA_NO_WAIT, is_done, error);
  return cudalua_context_explain(context_of(event), ok, error);
}

bool cudalua_event_precede(const cudalua_event *event, cudalua_stream *stream, cudalua_error *error) {
  cudalua_device *device = stream->context->device;
  if (!cudalua_context_check_live(stream->context, "wait for an event", error)) return false;
  if (device->ops != context_of(event)->device->ops) return cudalua_event_synchronize(event, error);
  stream->follows++;
  return cudalua_context_explain(stream->context,
                                 device->ops->stream_follow(device, stream->handle, event->handle, error), error);
}

bool cudalua_event_interval(const cudalua_event *earlier, const cudalua_event *later, double *seconds,
                            cudalua_error *error) {
  cudalua_device *device = context_of(later)->device, *other = context_of(earlier)->device;
  if (other != device)
    return cudalua_fail(error, "the events are on %s and on %s, which have no clock in common", device->label,
                        other->label);
  return cudalua_event_synchronize(earlier, error) && cudalua_event_synchronize(later, error) &&
         device->ops->event_interval(device, earlier->handle, later->handle, seconds, error);
}
