/* Tracks the pending work on a resource, and orders new work after it. */
#include "core/context.h"

typedef struct cudalua_use use;

static bool is_pending(const use *self) { return self->all.ticket > self->stream->finished; }
static bool overlap(cudalua_range a, cudalua_range b) { return a.start < b.end && b.start < a.end; }
static bool covers(cudalua_range a, cudalua_range b) { return a.start <= b.start && b.end <= a.end; }

static cudalua_range hull(cudalua_range a, cudalua_range b) {
  return (cudalua_range){a.start < b.start ? a.start : b.start, a.end > b.end ? a.end : b.end};
}

/* Adds the stream's latest ticket to its work, and forgets what is known to be done. */
static void extend(cudalua_work *work, const cudalua_stream *stream, const cudalua_range *range) {
  work->range = work->ticket > stream->finished ? hull(*range, work->range) : *range;
  work->ticket = stream->queued;
}

static inline void add_work(use *own, const cudalua_range *range, bool writes) {
  own->stream->queued++;
  extend(&own->all, own->stream, range);
  if (writes) extend(&own->writes, own->stream, range);
}

static bool has_room(const cudalua_usage *usage, const cudalua_stream *stream) {
  for (int i = 0; i < usage->count; i++)
    if (usage->uses[i].stream == stream || !is_pending(&usage->uses[i])) return true;
  return usage->count < CUDALUA_USES;
}

static bool follow_others(const cudalua_usage *usage, cudalua_stream *stream, cudalua_range range, bool writes,
                          cudalua_error *error) {
  for (const use *other = usage->uses; other < usage->uses + usage->count; other++) {
    const cudalua_work *conflict = writes ? &other->all : &other->writes;
    if (overlap(range, conflict->range) && !cudalua_stream_follow(stream, other->stream, conflict->ticket, error))
      return false;
  }
  return true;
}

/* Out of line, so that the usual claim, of a resource that one stream uses, pays nothing for it. */
__attribute__((noinline)) static bool claim_among_streams(cudalua_usage *usage, cudalua_stream *stream,
                                                          cudalua_range range, bool writes, cudalua_error *error) {
  /* With no room for another stream, the new work stands for the oldest too, as if it overwrote all of that. */
  if (!has_room(usage, stream)) {
    range = hull(range, usage->uses[0].all.range);
    writes = true;
  }
  if (!follow_others(usage, stream, range, writes, error)) return false;
  /* Work that a write covers is forgotten: whatever would have to follow it will follow the write. */
  use own = {.stream = stream};
  int kept = 0;
  for (const use *other = usage->uses; other < usage->uses + usage->count; other++) {
    if (other->stream == stream) own = *other;
    else if (is_pending(other) && !(writes && covers(range, other->all.range))) usage->uses[kept++] = *other;
  }
  add_work(&own, &range, writes);
  usage->uses[kept] = own;
  usage->count = kept + 1;
  return true;
}

bool cudalua_usage_claim(cudalua_usage *usage, cudalua_stream *stream, const cudalua_range *range, bool writes,
                         cudalua_error *error) {
  if (usage->count != 1 || usage->uses[0].stream != stream)
    return claim_among_streams(usage, stream, *range, writes, error);
  add_work(&usage->uses[0], range, writes);
  return true;
}

bool cudalua_usage_is_pending(const cudalua_usage *usage, const cudalua_stream *except) {
  for (int i = 0; i < usage->count; i++)
    if (usage->uses[i].stream != except && is_pending(&usage->uses[i])) return true;
  return false;
}

bool cudalua_usage_drain(const cudalua_usage *usage, cudalua_error *error) {
  for (int i = 0; i < usage->count; i++)
    if (!cudalua_stream_await(usage->uses[i].stream, usage->uses[i].all.ticket, error)) return false;
  return true;
}

bool cudalua_usage_synchronize(const cudalua_usage *usage, cudalua_error *error) {
  if (!cudalua_usage_drain(usage, error)) return false;
  for (int i = 0; i < usage->count; i++)
    if (!cudalua_context_deliver(usage->uses[i].stream->context, error)) return false;
  return true;
}

void cudalua_usage_finish(const cudalua_usage *usage) {
  for (const use *each = usage->uses; each < usage->uses + usage->count; each++) {
    cudalua_error ignored;
    cudalua_stream_outlast(each->stream, each->all.ticket, &ignored);
  }
}
