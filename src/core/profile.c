/* Names what a client does, and hands it to the profile's tracks and tally. */
#include "core/profile.h"

#include "core/process.h"

#include <stdlib.h>

bool cudalua_profile_open(cudalua_client *client, cudalua_error *error) {
  client->profile = calloc(1, sizeof *client->profile);
  if (!client->profile) return cudalua_fail_memory(error);
  client->profile->waiting_row = client->profile->paused_row = -1;
  return true;
}

void cudalua_profile_close(cudalua_client *client) {
  cudalua_profile *profile = client->profile;
  client->profile = NULL;
  if (!profile || cudalua_forked) return;
  for (cudalua_track *track = profile->tracks, *next; track; track = next) {
    next = track->next;
    cudalua_track_clear(track);
    free(track);
  }
  cudalua_origins_destroy(profile->origins);
  cudalua_tally_free(&profile->tally);
  free(profile);
}

void cudalua_profile_enter(cudalua_profile *profile, unsigned place) {
  profile->caller = place;
  profile->waiting_row = -1;
}

static unsigned place_of_work(const cudalua_client *client) {
  return client->place ? client->place : client->profile->caller;
}

static cudalua_track *track_of(cudalua_profile *profile, cudalua_stream *stream, cudalua_error *error) {
  for (cudalua_track *track = profile->tracks; track; track = track->next)
    if (track->stream == stream) return track;
  const cudalua_origin *origin = cudalua_origin_of(&profile->origins, stream->context, error);
  if (!origin) return NULL;
  cudalua_track *track = malloc(sizeof *track);
  if (!track) return (void)cudalua_fail_memory(error), NULL;
  int number = profile->tracks ? profile->tracks->number + 1 : 1;
  *track = (cudalua_track){.next = profile->tracks, .stream = stream, .origin = origin, .number = number};
  return profile->tracks = track;
}

bool cudalua_profile_begin(cudalua_stream *stream, const char *kind, const char *name, const char *notes,
                           cudalua_error *error) {
  const cudalua_client *client = stream->context->client;
  cudalua_profile *profile = client->profile;
  profile->timing_row = cudalua_tally_find(&profile->tally, kind, name, place_of_work(client), notes);
  if (profile->timing_row < 0) return cudalua_fail_memory(error);
  cudalua_track *track = track_of(profile, stream, error);
  if (!track || !cudalua_track_begin(track, &profile->tally, error)) return false;
  profile->timing = track;
  return true;
}

void cudalua_profile_end(const cudalua_stream *stream, bool was_queued) {
  cudalua_profile *profile = stream->context->client->profile;
  if (was_queued && !cudalua_track_end(profile->timing, profile->timing_row, &profile->failure))
    profile->has_failed = true;
  profile->timing = NULL;
}

static bool begin_command(cudalua_stream *stream, const cudalua_command *command, cudalua_error *error) {
  switch (command->kind) {
  case CUDALUA_LAUNCH:
    return cudalua_profile_begin(stream, "kernel", command->launch.name, command->launch.function->notes, error);
  case CUDALUA_TEXTURE:
  case CUDALUA_COPY: return cudalua_profile_begin(stream, "copy", "copy", NULL, error);
  case CUDALUA_WRITE: return cudalua_profile_begin(stream, "copy", "write", NULL, error);
  case CUDALUA_FILL: return cudalua_profile_begin(stream, "copy", "fill", NULL, error);
  case CUDALUA_STRIDED:
    return cudalua_profile_begin(stream, "copy", command->strided.from.base ? "copy" : "fill", NULL, error);
  case CUDALUA_CALL: return cudalua_profile_begin(stream, "library", command->call.name, NULL, error);
  default: return cudalua_profile_begin(stream, "graph", "graph", NULL, error);
  }
}

bool cudalua_profile_command(cudalua_stream *stream, const cudalua_command *command, cudalua_error *error) {
  bool is_part_of_graph = stream->context->client->profile->timing != NULL;
  if (is_part_of_graph) return cudalua_command_issue(stream, command, error);
  if (!begin_command(stream, command, error)) return false;
  bool ok = cudalua_command_issue(stream, command, error);
  cudalua_profile_end(stream, ok);
  return ok;
}

static void add_host_time(cudalua_profile *profile, int row, int64_t start, int count) {
  cudalua_timed_span span = {row, 0, start, cudalua_track_now() - start};
  if (row >= 0 && cudalua_tally_add(&profile->tally, span, count)) return;
  (void)cudalua_fail_memory(&profile->failure);
  profile->has_failed = true;
}

/* One call may wait for several streams, and in several turns, and counts once. */
void cudalua_profile_wait(const cudalua_context *context, int64_t start, bool is_paused) {
  cudalua_profile *profile = context->client->profile;
  if (profile->ignores_waits) return;
  int row = cudalua_tally_find(&profile->tally, "wait", context->device->label, profile->caller, NULL);
  add_host_time(profile, row, start, row != profile->waiting_row && row != profile->paused_row);
  profile->waiting_row = row;
  if (is_paused) profile->paused_row = row;
  else if (row == profile->paused_row) profile->paused_row = -1;
}

void cudalua_profile_compile(cudalua_client *client, const char *name, int64_t start) {
  cudalua_profile *profile = client->profile;
  add_host_time(profile, cudalua_tally_find(&profile->tally, "compile", name, place_of_work(client), NULL), start, 1);
}

bool cudalua_profile_collect(cudalua_profile *profile, cudalua_error *error) {
  if (!cudalua_check_not_forked(error)) return false;
  if (profile->has_failed) return cudalua_fail(error, "the profile is incomplete: %.1900s", profile->failure.message);
  for (cudalua_track *track = profile->tracks; track; track = track->next)
    if (!cudalua_track_collect(track, &profile->tally, error)) return false;
  return true;
}
