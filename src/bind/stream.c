/* Streams and events as Lua sees them. */
#include "bind/device.h"
#include "core/event.h"
#include "core/process.h"

typedef struct event_object {
  cudalua_header header;
  cudalua_event *event; /* null once freed */
} event_object;

static const cudalua_class event_class;

cudalua_stream *cudalua_stream_of(lua_State *L, const cudalua_stream_object *object) {
  if (!object->stream) cudalua_raise(L, "attempt to use a stream that was freed");
  cudalua_attend(L, cudalua_context_of(L, object->device));
  return object->stream;
}

cudalua_stream_object *cudalua_push_stream_object(lua_State *L, cudalua_device_object *device) {
  cudalua_stream_object *object = cudalua_new(L, &cudalua_stream_class);
  object->device = device;
  cudalua_context_of(L, device);
  return object;
}

static cudalua_stream *check_stream(lua_State *L, const char *method, int arguments) {
  const cudalua_stream_object *object = cudalua_check(L, 1, &cudalua_stream_class);
  cudalua_limit_arguments(L, method, arguments);
  return cudalua_stream_of(L, object);
}

static const cudalua_event *check_event(lua_State *L, int index, const char *method, int arguments) {
  if (index > 1 && !cudalua_test(L, index, &event_class)) cudalua_raise_argument(L, index - 1, method, "event", index);
  const event_object *object = cudalua_check(L, index, &event_class);
  cudalua_error error;
  cudalua_limit_arguments(L, method, arguments);
  cudalua_succeed(L, cudalua_check_not_forked(&error), &error);
  if (!object->event) cudalua_raise(L, "attempt to use an event that was freed");
  cudalua_attend(L, object->event->stream->context);
  return object->event;
}

static int stream_synchronize(lua_State *L) {
  cudalua_error error;
  CUDALUA_INSIST(L, cudalua_stream_synchronize(check_stream(L, "synchronize", 0), &error), &error);
  return 0;
}

static int stream_is_done(lua_State *L) {
  cudalua_compute_roots(L, cudalua_state_of(L));
  cudalua_stream *stream = check_stream(L, "is_done", 0);
  cudalua_error error;
  bool is_done = false;
  cudalua_succeed(L,
                  cudalua_context_check_live(stream->context, "ask whether work is done", &error) &&
                      cudalua_stream_query(stream, &is_done, &error),
                  &error);
  lua_pushboolean(L, is_done);
  return 1;
}

static int stream_record(lua_State *L) {
  check_stream(L, "record", 0);
  event_object *object = cudalua_new(L, &event_class);
  cudalua_error error;
  CUDALUA_INSIST(L, object->event = cudalua_event_record(cudalua_stream_of(L, lua_touserdata(L, 1)), &error), &error);
  return 1;
}

static int stream_wait(lua_State *L) {
  cudalua_stream *stream = check_stream(L, "wait", 1);
  cudalua_error error;
  CUDALUA_INSIST(L, cudalua_event_precede(check_event(L, 2, "wait", 1), stream, &error), &error);
  return 0;
}

static bool is_default(const cudalua_stream_object *object) {
  return object->stream == object->device->context->stream;
}

/* Its pending work goes on. A default stream lasts as long as its device. */
static int stream_free(lua_State *L) {
  cudalua_stream_object *object = cudalua_check_owner(L, &cudalua_stream_class);
  if (!object->stream || object->header.state->closed || is_default(object)) return 0;
  cudalua_stream_release(object->stream);
  object->stream = NULL;
  return 0;
}

static int stream_tostring(lua_State *L) {
  const cudalua_stream_object *object = cudalua_check(L, 1, &cudalua_stream_class);
  if (!object->stream) lua_pushliteral(L, "stream (freed)");
  else
    lua_pushfstring(L, "%sstream on %s",
                    is_default(object)            ? "default "
                    : object->stream->is_borrowed ? "host's "
                                                  : "",
                    object->device->device->label);
  return 1;
}

const cudalua_class cudalua_stream_class = {
    .name = "stream",
    .size = sizeof(cudalua_stream_object),
    .metamethods =
        (const luaL_Reg[]){{"__gc", stream_free}, {"__close", stream_free}, {"__tostring", stream_tostring}, {0}},
    .methods = (const luaL_Reg[]){{"synchronize", stream_synchronize},
                                  {"is_done", stream_is_done},
                                  {"record", stream_record},
                                  {"wait", stream_wait},
                                  {"free", stream_free},
                                  {0}},
};

static int event_synchronize(lua_State *L) {
  cudalua_error error;
  CUDALUA_INSIST(L, cudalua_event_synchronize(check_event(L, 1, "synchronize", 0), &error), &error);
  return 0;
}

static int event_is_done(lua_State *L) {
  cudalua_error error;
  bool is_done;
  cudalua_succeed(L, cudalua_event_query(check_event(L, 1, "is_done", 0), &is_done, &error), &error);
  lua_pushboolean(L, is_done);
  return 1;
}

static bool measure(lua_State *L, double *seconds, cudalua_error *error) {
  const cudalua_event *later = check_event(L, 1, "since", 1), *earlier = check_event(L, 2, "since", 1);
  return cudalua_event_interval(earlier, later, seconds, error);
}

static int event_since(lua_State *L) {
  cudalua_error error;
  double seconds;
  CUDALUA_INSIST(L, measure(L, &seconds, &error), &error);
  lua_pushnumber(L, seconds);
  return 1;
}

static int event_free(lua_State *L) {
  event_object *object = cudalua_check_owner(L, &event_class);
  if (object->event && !object->header.state->closed) cudalua_event_destroy(object->event);
  object->event = NULL;
  return 0;
}

static int event_tostring(lua_State *L) {
  const event_object *object = cudalua_check(L, 1, &event_class);
  if (object->event) lua_pushfstring(L, "event on %s", object->event->stream->context->device->label);
  else lua_pushliteral(L, "event (freed)");
  return 1;
}

static const cudalua_class event_class = {
    .name = "event",
    .size = sizeof(event_object),
    .metamethods =
        (const luaL_Reg[]){{"__gc", event_free}, {"__close", event_free}, {"__tostring", event_tostring}, {0}},
    .methods = (const luaL_Reg[]){{"synchronize", event_synchronize},
                                  {"is_done", event_is_done},
                                  {"since", event_since},
                                  {"free", event_free},
                                  {0}},
};

/* The collector cannot see that a CPU stream holds a thread, so it is run as streams pile up. */
static void collect_streams(lua_State *L, cudalua_context *context) {
  enum { FEW = 32 };
  int held = 0;
  const cudalua_stream *stream;
  LIST_FOREACH (stream, &context->streams, link) held += stream->references > 0;
  if (held >= FEW && (held & (held - 1)) == 0 && lua_gc(L, LUA_GCISRUNNING) == 1) lua_gc(L, LUA_GCCOLLECT);
}

static int core_stream(lua_State *L) {
  cudalua_stream_object *object = cudalua_push_stream_object(L, cudalua_current_device(L, cudalua_state_of(L)));
  cudalua_error error;
  collect_streams(L, object->device->context);
  CUDALUA_INSIST(L, object->stream = cudalua_stream_open(object->device->context, &error), &error);
  return 1;
}

static int core_default_stream(lua_State *L) {
  cudalua_device_object *device = cudalua_check(L, 1, &cudalua_device_class);
  if (lua_getiuservalue(L, 1, 1) != LUA_TNIL) return 1;
  cudalua_stream_object *object = cudalua_push_stream_object(L, device);
  object->stream = device->context->stream;
  lua_pushvalue(L, -1);
  lua_setiuservalue(L, 1, 1);
  return 1;
}

static int core_check_stream(lua_State *L) {
  check_stream(L, "", 0);
  return 0;
}

/* Holds the stream's later work back until all the device's work so far is done. */
static int core_join(lua_State *L) {
  cudalua_stream *stream = check_stream(L, "", 0), *other;
  cudalua_error error;
  LIST_FOREACH (other, &stream->context->streams, link)
    CUDALUA_INSIST(L, cudalua_stream_follow(stream, other, other->queued, &error), &error);
  return 0;
}

void cudalua_open_streams(lua_State *L) {
  static const luaL_Reg functions[] = {{"stream", core_stream},
                                       {"default_stream", core_default_stream},
                                       {"check_stream", core_check_stream},
                                       {"join", core_join},
                                       {0}};
  luaL_setfuncs(L, functions, 0);
  cudalua_define_class(L, &cudalua_stream_class);
  cudalua_define_class(L, &event_class);
}
