/* Tracks the pending work on a resource, and orders new work after it. */
#include "core/context.h"

typedef struct cudalua_use use;

static bool is_pending(const use *self) { return self->ticket > self->stream->finished; }
static bool overlap(cudalua_range a, cudalua_range b) { return a.start < b.end && b.start < a.end; }
static bool covers(cudalua_range a, cudalua_range b) { return a.start <= b.start && b.end <= a.end; }

static cudalua_range hull(cudalua_range a, cudalua_range b) {
  return (cudalua_range){a.start < b.start ? a.start : b.start, a.end > b.end ? a.end : b.end};
}

/* With no room for another stream, the new work takes the place of the oldest, and so has to follow it. */
static cudalua_range make_room(const cudalua_usage *usage, const cudalua_stream *stream, cudalua_range range) {
  if (usage->count < CUDALUA_USES) return range;
  for (int i = 0; i < usage->count; i++)
    if (usage->uses[i].stream == stream || !is_pending(&usage->uses[i])) return range;
  return hull(range, usage->uses[0].range);
}

bool cudalua_usage_claim(cudalua_usage *usage, cudalua_stream *stream, cudalua_range range, cudalua_error *error) {
  range = make_room(usage, stream, range);
  for (const use *other = usage->uses; other < usage->uses + usage->count; other++)
    if (other->stream != stream && overlap(range, other->range) &&
        !cudalua_stream_follow(stream, other->stream, other->ticket, error))
      return false;
  use own = {stream, ++stream->queued, range};
  int kept = 0;
  for (const use *other = usage->uses; other < usage->uses + usage->count; other++) {
    if (!is_pending(other)) continue;
    if (other->stream == stream) own.range = hull(range, other->range);
    else if (!covers(range, other->range)) usage->uses[kept++] = *other;
  }
  usage->uses[kept] = own;
  usage->count = kept + 1;
  return true;
}

bool cudalua_usage_is_pending(const cudalua_usage *usage, const cudalua_stream *except) {
  for (int i = 0; i < usage->count; i++)
    if (usage->uses[i].stream != except && is_pending(&usage->uses[i])) return true;
  return false;
}

bool cudalua_usage_drain(const cudalua_usage *usage, cudalua_error *error) {
  for (int i = 0; i < usage->count; i++)
    if (!cudalua_stream_await(usage->uses[i].stream, usage->uses[i].ticket, error)) return false;
  return true;
}

bool cudalua_usage_settle(const cudalua_usage *usage, cudalua_error *error) {
  if (!cudalua_usage_drain(usage, error)) return false;
  for (int i = 0; i < usage->count; i++)
    if (!cudalua_context_deliver(usage->uses[i].stream->context, error)) return false;
  return true;
}

void cudalua_usage_finish(const cudalua_usage *usage) {
  for (const use *each = usage->uses; each < usage->uses + usage->count; each++) {
    cudalua_error ignored;
    cudalua_stream_outlast(each->stream, each->ticket, &ignored);
  }
}
