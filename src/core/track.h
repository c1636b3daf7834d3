/* A track times one stream's work for a profile, with a queue of stamps: timed events, each recorded after the one
   before. A piece of work takes the time from the stamp before it to the stamp after it. Work that is queued behind
   other work starts as that ends, so one stamp serves both:

     stamp, a, stamp, b, stamp, (the stream is idle), stamp, c, stamp

   Stamps that have been reached are read and used again. So a track holds no more of them than the device's queue
   holds work, and it never has to wait. */
#ifndef CUDALUA_TRACK_H
#define CUDALUA_TRACK_H

#include "core/tally.h"

/* An event whose time on the host's clock is known. A device's tracks share one, so that they line up. */
typedef struct cudalua_origin {
  struct cudalua_origin *next;
  cudalua_device *device;
  void *event;
  int64_t time;
} cudalua_origin;

/* A new one needs only its first four fields. */
typedef struct cudalua_track {
  struct cudalua_track *next;
  cudalua_stream *stream;
  const cudalua_origin *origin;
  int number;
  struct cudalua_stamp *first, *last, *spare;
  bool has_time;
  int64_t first_time; /* on the host's clock, once it has one */
  uint64_t follows;   /* the stream's, at the last stamp */
} cudalua_track;

/* The host's clock, in nanoseconds. */
int64_t cudalua_track_now(void);

/* Finds a device's origin in a list, or adds it. */
const cudalua_origin *cudalua_origin_of(cudalua_origin **list, cudalua_context *context, cudalua_error *error);
void cudalua_origins_destroy(cudalua_origin *list);

void cudalua_track_clear(cudalua_track *track);
/* Call these just before and just after work is queued. With no work after all, leave out the second. */
bool cudalua_track_begin(cudalua_track *track, cudalua_tally *tally, cudalua_error *error);
bool cudalua_track_end(cudalua_track *track, int row, cudalua_error *error);
/* Adds the work that has finished to the tally. */
bool cudalua_track_collect(cudalua_track *track, cudalua_tally *tally, cudalua_error *error);

#endif
