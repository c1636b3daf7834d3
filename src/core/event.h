/* Timed events, which users record on streams. */
#ifndef CUDALUA_EVENT_H
#define CUDALUA_EVENT_H

#include "core/context.h"

typedef struct cudalua_event {
  LIST_ENTRY(cudalua_event) link;
  cudalua_stream *stream;
  uint64_t ticket;
  void *handle;
} cudalua_event;

cudalua_event *cudalua_event_record(cudalua_stream *stream, cudalua_error *error);
void cudalua_event_destroy(cudalua_event *event);
/* For a context that is closing. */
void cudalua_events_destroy(cudalua_context *context);

/* Waits, and fails with the pending fault if there is one. */
bool cudalua_event_synchronize(const cudalua_event *event, cudalua_error *error);
bool cudalua_event_query(const cudalua_event *event, bool *is_done, cudalua_error *error);
/* Holds the stream's later work back until the event is reached. */
bool cudalua_event_precede(const cudalua_event *event, cudalua_stream *stream, cudalua_error *error);
/* Waits for both. */
bool cudalua_event_interval(const cudalua_event *earlier, const cudalua_event *later, double *seconds,
                            cudalua_error *error);

#endif
