/* While a client has a profile, its commands are timed on their devices, and its waits and compiles on the host. */
#ifndef CUDALUA_PROFILE_H
#define CUDALUA_PROFILE_H

#include "core/command.h"
#include "core/track.h"

typedef struct cudalua_profile {
  cudalua_tally tally;
  cudalua_origin *origins;
  cudalua_track *tracks; /* the latest first */
  cudalua_track *timing; /* that of the work that is being queued, or null */
  int timing_row;
  unsigned caller;    /* the place of the call that is running */
  bool ignores_waits; /* they are the profiler's own */
  int waiting_row;    /* where this call has been counted as a wait, or -1 */
  int paused_row;     /* the same for a call whose wait has paused, and which will begin again */
  bool has_failed;    /* something went unrecorded, at a time when its operation could no longer fail */
  cudalua_error failure;
} cudalua_profile;

bool cudalua_profile_open(cudalua_client *client, cudalua_error *error);
/* Harmless with no profile. The rest need one. */
void cudalua_profile_close(cudalua_client *client);

/* Says that a call has begun, and where. */
void cudalua_profile_enter(cudalua_profile *profile, unsigned place);
/* Times all that is queued on the stream between these two as one piece of work. */
bool cudalua_profile_begin(cudalua_stream *stream, const char *kind, const char *name, const char *notes,
                           cudalua_error *error);
void cudalua_profile_end(const cudalua_stream *stream, bool was_queued);
/* cudalua_command_issue, timed. */
bool cudalua_profile_command(cudalua_stream *stream, const cudalua_command *command, cudalua_error *error);
/* These two have lasted from `start`, on cudalua_track_now's clock, until now. */
void cudalua_profile_wait(const cudalua_context *context, int64_t start, bool is_paused);
void cudalua_profile_compile(cudalua_client *client, const char *name, int64_t start);
/* Brings the tally up to date with the work that has finished. */
bool cudalua_profile_collect(cudalua_profile *profile, cudalua_error *error);

/* Issues a command, and times it if there is a profile. */
static inline bool cudalua_profile_issue(cudalua_stream *stream, const cudalua_command *command, cudalua_error *error) {
  return stream->context->client->profile ? cudalua_profile_command(stream, command, error)
                                          : cudalua_command_issue(stream, command, error);
}

#endif
