/* Streams, and the ordering of work that touches the same memory on several of them. */
#ifndef CUDALUA_STREAM_H
#define CUDALUA_STREAM_H

#include "core/device.h"

#include <sys/queue.h>

#define CUDALUA_MARKS 16
#define CUDALUA_USES 8

typedef struct cudalua_context cudalua_context;

/* An event that follows the stream's work up to a ticket. */
typedef struct cudalua_mark {
  void *event;
  uint64_t ticket;
} cudalua_mark;

/* Work on a stream is numbered with tickets, so that work known to be done needs no further wait. A stream lasts
   as long as its context, since usages point to it; one that nothing holds is handed out again.

   A host may destroy a stream that it has lent as soon as the script stops using it. So all work on a borrowed
   stream is marked, and later waits use those marks. */
typedef struct cudalua_stream {
  LIST_ENTRY(cudalua_stream) link;
  cudalua_context *context;
  void *handle;
  int references;
  bool is_borrowed;
  uint64_t queued, finished;
  cudalua_mark marks[CUDALUA_MARKS]; /* the latest, in a ring */
  uint64_t mark_count;
  const struct cudalua_stream *leader; /* this stream already follows that one up to `leader_ticket` */
  uint64_t leader_ticket;
  uint64_t follows; /* how often it has been told to wait for an event */
} cudalua_stream;

/* Each returns a stream with one more reference. */
cudalua_stream *cudalua_stream_open(cudalua_context *context, cudalua_error *error);
cudalua_stream *cudalua_stream_borrow(cudalua_context *context, void *handle, cudalua_error *error);
static inline void cudalua_stream_release(cudalua_stream *stream) { stream->references--; }
/* For a context that is closing: takes all its work for done, then destroys its streams. */
void cudalua_streams_abandon(cudalua_context *context);
void cudalua_streams_destroy(cudalua_context *context);

/* Lets other streams wait for the work so far, and for nothing later. */
bool cudalua_stream_mark(cudalua_stream *stream, cudalua_error *error);
/* Holds the stream's later work back until the leader has reached a ticket. Between kinds of device, the host waits. */
bool cudalua_stream_follow(cudalua_stream *stream, cudalua_stream *leader, uint64_t ticket, cudalua_error *error);
/* Waits for work up to a ticket, and leaves any fault pending. */
bool cudalua_stream_await(cudalua_stream *stream, uint64_t ticket, cudalua_error *error);
/* The same, with no pause, for an operation that could not be begun again. */
bool cudalua_stream_outlast(cudalua_stream *stream, uint64_t ticket, cudalua_error *error);
/* Holds a script back that queues work faster than the device runs it. */
bool cudalua_stream_await_room(const cudalua_stream *stream, cudalua_error *error);
/* Waits for all its work, and fails with the pending fault if there is one. */
bool cudalua_stream_synchronize(cudalua_stream *stream, cudalua_error *error);
bool cudalua_stream_query(cudalua_stream *stream, bool *is_done, cudalua_error *error);
/* Waits for the event if there is one, or else for the stream. */
bool cudalua_stream_wait_on(const cudalua_stream *stream, void *event, cudalua_error *error);

/* The addresses from `start` up to `end`. */
typedef struct cudalua_range {
  uintptr_t start, end;
} cudalua_range;
#define CUDALUA_EVERYWHERE ((cudalua_range){0, UINTPTR_MAX})

/* Some of one stream's work on a resource: the last ticket, and the hull of the addresses. */
typedef struct cudalua_work {
  uint64_t ticket;
  cudalua_range range;
} cudalua_work;

/* The pending work on a resource, for each stream that has some. */
typedef struct cudalua_usage {
  int count;
  struct cudalua_use {
    cudalua_stream *stream;
    cudalua_work all, writes;
  } uses[CUDALUA_USES];
} cudalua_usage;

/* Call before queueing work on a range. It is ordered after what other streams write there and, if it writes, after
   what they read. */
bool cudalua_usage_claim(cudalua_usage *usage, cudalua_stream *stream, const cudalua_range *range, bool writes,
                         cudalua_error *error);
/* May there be work on a stream other than `except`, which may be null? This asks no device. */
bool cudalua_usage_is_pending(const cudalua_usage *usage, const cudalua_stream *except);
/* The same for all streams, asking their devices. */
bool cudalua_usage_poll(const cudalua_usage *usage);
/* Waits for the resource's work. Only `synchronize` delivers the faults of the devices that it waited for. */
bool cudalua_usage_drain(const cudalua_usage *usage, cudalua_error *error);
bool cudalua_usage_synchronize(const cudalua_usage *usage, cudalua_error *error);
/* Waits with no interruption and no failure, for memory that is about to be given up. */
void cudalua_usage_finish(const cudalua_usage *usage);

#endif
