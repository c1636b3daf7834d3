/* A pending buffer must get the values that its leaves had when its operator ran. So a command that would write to one
   of them fails with CUDALUA_ERROR_CONFLICT, having done nothing. It is tried again once those readers have been
   computed, or collected, or given a copy of the old values. */
#ifndef CUDALUA_READERS_H
#define CUDALUA_READERS_H

#include "core/pending.h"

/* Each is for the buffer that the reader's leaf names now. */
void cudalua_reader_attach(cudalua_reader *reader);
void cudalua_reader_detach(cudalua_reader *reader);

/* Fails, and leaves the conflict in the client, if these accesses would spoil a reader. `graph` is what they are being
   recorded in, if anything: only readers in the same recording see such a write. */
bool cudalua_readers_allow(const cudalua_accesses *accesses, struct cudalua_graph *graph, cudalua_error *error);

/* The first reader that is in a conflict, or null. */
cudalua_reader *cudalua_conflict_first(const cudalua_conflict *conflict);

/* What it would take to end a conflict. */
typedef struct cudalua_survey {
  cudalua_range read; /* the hull of what the readers read */
  size_t count, result_bytes;
  cudalua_pending *root; /* one of them that will be computed in any case; or null */
} cudalua_survey;
cudalua_survey cudalua_conflict_survey(const cudalua_conflict *conflict);

/* Ends a conflict by copying what the readers read, for them to read instead. */
bool cudalua_conflict_copy(const cudalua_conflict *conflict, cudalua_stream *stream, cudalua_error *error);
/* Gives a buffer the storage of another of its size, which gets the old storage and all its readers. */
void cudalua_readers_keep_storage(cudalua_buffer *buffer, cudalua_buffer *other);

#endif
