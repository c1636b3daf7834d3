/* Times a stream's work with events. */
#include "core/track.h"

#include "core/process.h"
#include "core/storage.h"

#include <stdlib.h>

enum { NO_WORK = -1 };

typedef struct cudalua_stamp {
  struct cudalua_stamp *next;
  void *event;
  int row; /* of the work that it ends */
} stamp;

static cudalua_device *device_of(const cudalua_track *track) { return track->stream->context->device; }

int64_t cudalua_track_now(void) { return (int64_t)(cudalua_clock() * 1e9); }

/* It goes on an idle stream, before any timed work, so the device reaches it at once. */
static bool record_origin(cudalua_origin *origin, cudalua_context *context, cudalua_error *error) {
  cudalua_device *device = context->device;
  cudalua_stream *idle = cudalua_stream_open(context, error);
  if (!idle) return false;
  bool ok = device->ops->event_create(device, true, &origin->event, error) &&
            device->ops->event_record(device, origin->event, idle->handle, error);
  origin->time = cudalua_track_now();
  cudalua_stream_release(idle);
  return ok;
}

const cudalua_origin *cudalua_origin_of(cudalua_origin **list, cudalua_context *context, cudalua_error *error) {
  for (const cudalua_origin *origin = *list; origin; origin = origin->next)
    if (origin->device == context->device) return origin;
  cudalua_origin *origin = calloc(1, sizeof *origin);
  if (!origin) return (void)cudalua_fail_memory(error), NULL;
  origin->device = context->device;
  if (!record_origin(origin, context, error)) {
    cudalua_origins_destroy(origin);
    return NULL;
  }
  origin->next = *list;
  return *list = origin;
}

void cudalua_origins_destroy(cudalua_origin *list) {
  for (cudalua_origin *origin = list, *next; origin; origin = next) {
    next = origin->next;
    if (origin->event) origin->device->ops->event_destroy(origin->device, origin->event);
    free(origin);
  }
}

static void keep_spare(cudalua_track *track, stamp *spare) {
  spare->next = track->spare;
  track->spare = spare;
}

static bool provide_spare(cudalua_track *track, cudalua_error *error) {
  if (track->spare) return true;
  cudalua_device *device = device_of(track);
  stamp *made = calloc(1, sizeof *made);
  if (!made) return cudalua_fail_memory(error);
  bool ok = device->ops->event_create(device, true, &made->event, error);
  if (ok) keep_spare(track, made);
  else free(made);
  return ok;
}

static bool record(cudalua_track *track, int row, cudalua_error *error) {
  cudalua_device *device = device_of(track);
  if (!provide_spare(track, error)) return false;
  stamp *taken = track->spare;
  if (!device->ops->event_record(device, taken->event, track->stream->handle, error)) return false;
  track->spare = taken->next;
  taken->next = NULL;
  taken->row = row;
  if (track->last) track->last->next = taken;
  else track->first = taken;
  track->last = taken;
  track->follows = track->stream->follows;
  return true;
}

static void destroy_stamps(cudalua_device *device, stamp *first) {
  for (stamp *each = first, *next; each; each = next) {
    next = each->next;
    device->ops->event_destroy(device, each->event);
    free(each);
  }
}

void cudalua_track_clear(cudalua_track *track) {
  destroy_stamps(device_of(track), track->first);
  destroy_stamps(device_of(track), track->spare);
}

/* For a first stamp that has been reached. The origin is on another stream, and so may be a moment behind it. */
static bool find_time(cudalua_track *track, cudalua_error *error) {
  cudalua_device *device = device_of(track);
  bool is_reached;
  double seconds;
  if (!device->ops->event_wait(device, track->origin->event, CUDALUA_FOREVER, &is_reached, error) ||
      !device->ops->event_interval(device, track->origin->event, track->first->event, &seconds, error))
    return false;
  track->first_time = track->origin->time + (int64_t)(seconds * 1e9);
  track->has_time = true;
  return true;
}

/* Moves on from the first stamp to the second. Both have been reached. */
static bool advance(cudalua_track *track, cudalua_tally *tally, cudalua_error *error) {
  cudalua_device *device = device_of(track);
  stamp *earlier = track->first, *later = earlier->next;
  double seconds;
  if (!device->ops->event_interval(device, earlier->event, later->event, &seconds, error)) return false;
  cudalua_timed_span span = {later->row, track->number, track->first_time, seconds > 0 ? (int64_t)(seconds * 1e9) : 0};
  track->first = later;
  track->first_time += span.duration;
  keep_spare(track, earlier);
  return span.row == NO_WORK || cudalua_tally_add(tally, span, 1) || cudalua_fail(error, "out of host memory");
}

bool cudalua_track_collect(cudalua_track *track, cudalua_tally *tally, cudalua_error *error) {
  cudalua_device *device = device_of(track);
  while (track->first && track->first->next) {
    bool is_reached;
    if (!device->ops->event_wait(device, track->first->next->event, CUDALUA_NO_WAIT, &is_reached, error)) return false;
    if (!is_reached) break;
    if (!track->has_time && !find_time(track, error)) return false;
    if (!advance(track, tally, error)) return false;
  }
  return true;
}

/* Will the next work start at the last stamp? Not if the stream is idle, or has since been told to wait for another,
   or is a host's, which may have work of its own in between. */
static bool goes_straight_on(const cudalua_track *track) {
  return track->first != track->last && track->follows == track->stream->follows && !track->stream->is_borrowed;
}

bool cudalua_track_begin(cudalua_track *track, cudalua_tally *tally, cudalua_error *error) {
  if (!cudalua_track_collect(track, tally, error)) return false;
  if (!goes_straight_on(track) && !record(track, NO_WORK, error)) return false;
  /* A shortage can be mended now, but not once the work is queued. */
  return provide_spare(track, error);
}

/* The operation cannot begin again now, so a driver that is short of memory is given the pool's here. */
bool cudalua_track_end(cudalua_track *track, int row, cudalua_error *error) {
  if (record(track, row, error)) return true;
  if (error->kind != CUDALUA_ERROR_MEMORY) return false;
  cudalua_pool_trim(track->stream->context);
  return record(track, row, error);
}
