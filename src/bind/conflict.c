/* Gets pending results out of the way of writes. Most of them are the temporaries of finished chains, but only the
   collector can tell. So the choice is between running it, copying what they read, and computing them. */
#include "bind/conflict.h"

#include "bind/array.h"
#include "bind/compute.h"
#include "core/readers.h"

/* Roughly how long that many commands take to write so many bytes. */
static double seconds_for(const cudalua_context *context, size_t commands, size_t bytes) {
  const double each_command = 3e-6, bytes_a_second = context->device->is_host ? 5e9 : 1e12;
  return (double)commands * each_command + (double)bytes / bytes_a_second;
}

bool cudalua_collect_readers(lua_State *L, cudalua_context *context, size_t bytes) {
  return cudalua_collect_if_cheaper(L, (cudalua_state *)context->client, seconds_for(context, 0, bytes));
}

/* Whatever is computed in a recording is computed at every launch, so there all garbage is worth finding. But a full
   collection takes long in a large heap. Where a step finds the young garbage, only a few may leave the way blocked. */
static bool collect_in_recording(lua_State *L, cudalua_attempt *attempt) {
  enum { STEP, FULL, AFTER_FULL, MOST_IN_VAIN = 4 };
  struct cudalua_recorder *recorder = &cudalua_state_of(L)->recorder;
  if (lua_gc(L, LUA_GCISRUNNING) != 1) return false;
  int stage = attempt->collections++;
  if (stage == STEP && !cudalua_collect_young(L)) recorder->collections_in_vain = 0;
  if (stage == FULL && recorder->collections_in_vain < MOST_IN_VAIN) lua_gc(L, LUA_GCCOLLECT);
  if (stage == AFTER_FULL) recorder->collections_in_vain++;
  return stage < AFTER_FULL;
}

static int compute_readers(lua_State *L) {
  const cudalua_conflict *conflict = lua_touserdata(L, 1);
  for (const cudalua_reader *reader; (reader = cudalua_conflict_first(conflict));)
    cudalua_compute(L, reader->pending->buffer, CUDALUA_AS_USUAL);
  return 0;
}

static bool copy_for_readers(lua_State *L, const cudalua_conflict *conflict, cudalua_error *error) {
  cudalua_stream *stream = cudalua_stream_for(L, conflict->buffer->context);
  cudalua_client *client = stream->context->client;
  struct cudalua_graph *recording = client->recording;
  client->recording = NULL;
  bool ok = cudalua_conflict_copy(conflict, stream, error);
  client->recording = recording;
  return ok;
}

bool cudalua_conflict_lessen(lua_State *L, cudalua_attempt *attempt, cudalua_error *error) {
  cudalua_state *state = cudalua_state_of(L);
  cudalua_conflict conflict = state->client.fusion.conflict;
  cudalua_survey survey = cudalua_conflict_survey(&conflict);
  if (survey.root) {
    cudalua_compute(L, survey.root->buffer, CUDALUA_AS_USUAL);
    return true;
  }
  double copying = seconds_for(conflict.buffer->context, 1, survey.read.end - survey.read.start);
  double computing = seconds_for(conflict.buffer->context, survey.count, survey.result_bytes);
  if (conflict.graph) {
    if (collect_in_recording(L, attempt)) return true;
  } else {
    if (attempt->collections++ == 0 && cudalua_collect_if_cheaper(L, state, copying < computing ? copying : computing))
      return true;
    if (copying <= computing) return copy_for_readers(L, &conflict, error);
  }
  if (cudalua_try_holding(L, conflict.buffer, compute_readers, &conflict) != LUA_OK) lua_error(L);
  return true;
}

/* The script may have waited for the device already, and so takes all this work for done. */
static bool try_settling(lua_State *L, int index, bool writes, cudalua_error *error) {
  cudalua_buffer *buffer = cudalua_check_view(L, index)->buffer;
  cudalua_accesses access = CUDALUA_ACCESSES(cudalua_whole_access(buffer, writes));
  return cudalua_readers_allow(&access, cudalua_state_of(L)->recorder.graph, error) &&
         cudalua_readers_allow(&access, NULL, error) && cudalua_usage_drain(buffer->storage->usage, error);
}

static bool is_unsettled(lua_State *L, int index, bool writes) {
  const cudalua_buffer *buffer = cudalua_check_layout(L, index)->buffer;
  return buffer->pending || (writes && buffer->reader_count > 0);
}

char *cudalua_reveal(lua_State *L, int index, bool writes) {
  cudalua_error error;
  if (is_unsettled(L, index, writes)) cudalua_compute_roots(L, cudalua_state_of(L));
  if (is_unsettled(L, index, writes)) CUDALUA_RETRY(L, try_settling(L, index, writes, &error), &error);
  const cudalua_view *view = cudalua_check_layout(L, index);
  view->buffer->stays = true;
  return cudalua_view_data(view);
}

char *cudalua_expose(lua_State *L, int index) {
  char *data = cudalua_reveal(L, index, true);
  cudalua_check_layout(L, index)->buffer->is_exposed = true;
  return data;
}
