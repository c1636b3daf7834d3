/* The profile as lua/cudalua/tools sees it. A client has at most one, which nested calls of cuda.profile share: each
   reads the totals before and after its function. Making a Lua object may run a finalizer that adds rows or spans, so
   those are copied out one at a time. */
#include "core/profile.h"
#include "bind/object.h"

void cudalua_attend_profile(lua_State *L, cudalua_client *client) {
  cudalua_profile_enter(client->profile, cudalua_caller_place(L, client));
}

static cudalua_profile *check_profile(lua_State *L) {
  cudalua_profile *profile = cudalua_state_of(L)->client.profile;
  if (!profile) cudalua_raise(L, "internal error: there is no profile");
  return profile;
}

/* Starts a profile that lasts as long as the state. */
static int core_start_profile(lua_State *L) {
  cudalua_client *client = &cudalua_state_of(L)->client;
  cudalua_error error;
  cudalua_succeed(L, client->profile || cudalua_profile_open(client, &error), &error);
  return 0;
}

/* Calls a function with a profile on, which keeps spans if the second argument says so. The function cannot yield
   across this call, so profiles end, and in the reverse of the order in which they began. */
static int core_profiled(lua_State *L) {
  cudalua_client *client = &cudalua_state_of(L)->client;
  bool is_outermost = !client->profile;
  core_start_profile(L);
  cudalua_tally *tally = &check_profile(L)->tally;
  bool kept_spans = tally->keeps_spans;
  tally->keeps_spans |= lua_toboolean(L, 2);
  lua_settop(L, 1);
  int status = lua_pcall(L, 0, LUA_MULTRET, 0);
  if (!kept_spans) cudalua_tally_drop_spans(tally);
  if (is_outermost) cudalua_profile_close(client);
  return status == LUA_OK ? lua_gettop(L) : lua_error(L);
}

/* Calls a function whose waits are not the user's. */
static int core_ignoring_waits(lua_State *L) {
  cudalua_profile *profile = cudalua_state_of(L)->client.profile;
  bool ignored_waits = profile && profile->ignores_waits;
  if (profile) profile->ignores_waits = true;
  lua_settop(L, 1);
  int status = lua_pcall(L, 0, LUA_MULTRET, 0);
  if (profile) profile->ignores_waits = ignored_waits;
  return status == LUA_OK ? lua_gettop(L) : lua_error(L);
}

/* Takes a name, and the time on core.clock at which the compile began. */
static int core_note_compile(lua_State *L) {
  cudalua_client *client = &cudalua_state_of(L)->client;
  if (!client->profile) return 0;
  cudalua_attend_profile(L, client);
  cudalua_profile_compile(client, luaL_checkstring(L, 1), (int64_t)(luaL_checknumber(L, 2) * 1e9));
  return 0;
}

static void set_text(lua_State *L, const char *field, const char *text) {
  lua_pushstring(L, text);
  lua_setfield(L, -2, field);
}

static void set_integer(lua_State *L, const char *field, int64_t value) {
  lua_pushinteger(L, value);
  lua_setfield(L, -2, field);
}

static void push_row(lua_State *L, const cudalua_client *client, int index) {
  const cudalua_tally *tally = &client->profile->tally;
  cudalua_row row = *cudalua_tally_row(tally, index);
  lua_createtable(L, 0, 6);
  set_text(L, "kind", row.kind);
  set_text(L, "name", row.name);
  set_text(L, "place", row.place ? client->places.data + row.place : "");
  set_text(L, "notes", row.notes ? tally->notes.data + row.notes - 1 : "");
  set_integer(L, "count", row.count);
  set_integer(L, "time", row.time);
}

/* The totals so far. A row keeps its position from one reading to the next. */
static int core_read_profile(lua_State *L) {
  cudalua_profile *profile = check_profile(L);
  cudalua_error error;
  cudalua_succeed(L, cudalua_profile_collect(profile, &error), &error);
  int spans = cudalua_tally_spans(&profile->tally), rows = cudalua_tally_rows(&profile->tally);
  lua_createtable(L, rows, 3);
  set_integer(L, "spans", spans);
  set_integer(L, "spans_left_out", profile->tally.spans_left_out);
  set_integer(L, "now", cudalua_track_now());
  for (int i = 0; i < rows; i++) {
    push_row(L, &cudalua_state_of(L)->client, i);
    lua_rawseti(L, -2, i + 1);
  }
  return 1;
}

/* A span's row, track, start and duration. */
static int core_profile_span(lua_State *L) {
  const cudalua_tally *tally = &check_profile(L)->tally;
  lua_Integer index = luaL_checkinteger(L, 1);
  luaL_argcheck(L, index >= 1 && index <= cudalua_tally_spans(tally), 1, "no such span");
  const cudalua_timed_span *span = (const cudalua_timed_span *)tally->spans.data + index - 1;
  lua_pushinteger(L, span->row + 1);
  lua_pushinteger(L, span->track);
  lua_pushinteger(L, span->start);
  lua_pushinteger(L, span->duration);
  return 4;
}

static int core_track_name(lua_State *L) {
  const cudalua_track *track = check_profile(L)->tracks;
  lua_Integer number = luaL_checkinteger(L, 1);
  while (track && track->number != number) track = track->next;
  const cudalua_context *context = track ? track->stream->context : NULL;
  if (!track) lua_pushliteral(L, "host");
  else if (track->stream == context->stream) lua_pushfstring(L, "default stream (%s)", context->device->label);
  else lua_pushfstring(L, "stream %I (%s)", number, context->device->label);
  return 1;
}

void cudalua_open_profiles(lua_State *L) {
  static const luaL_Reg functions[] = {{"start_profile", core_start_profile},   {"profiled", core_profiled},
                                       {"ignoring_waits", core_ignoring_waits}, {"note_compile", core_note_compile},
                                       {"read_profile", core_read_profile},     {"profile_span", core_profile_span},
                                       {"track_name", core_track_name},         {0}};
  luaL_setfuncs(L, functions, 0);
}
