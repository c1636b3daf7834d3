/* Graphs as Lua sees them. */
#include "core/graph.h"
#include "bind/compute.h"
#include "bind/device.h"

#include <string.h>

typedef struct graph_object {
  cudalua_header header;
  cudalua_graph *graph; /* null once freed */
  cudalua_device_object *device;
} graph_object;

static const cudalua_class graph_class;

static bool launch(lua_State *L, const graph_object *object, cudalua_error *error) {
  cudalua_stream *stream = cudalua_stream_for(L, cudalua_context_of(L, object->device));
  if (!object->graph) cudalua_raise(L, "attempt to use a graph that was freed");
  return cudalua_graph_launch(object->graph, stream, error);
}

static int graph_launch(lua_State *L) {
  const graph_object *object = cudalua_check(L, 1, &graph_class);
  if (lua_gettop(L) > 1) cudalua_raise(L, "'launch' takes no arguments\n  choose its stream with cuda.use(stream)");
  cudalua_error error;
  CUDALUA_INSIST(L, launch(L, object, &error), &error);
  return 0;
}

static int graph_call(lua_State *L) { cudalua_raise(L, "a graph is not a function\n  run it with graph:launch()"); }

static void release(graph_object *object) {
  if (object->graph && !object->header.state->closed) cudalua_graph_destroy(object->graph);
  object->graph = NULL;
}

static int graph_free(lua_State *L) {
  release(cudalua_check_owner(L, &graph_class));
  return 0;
}

static int graph_tostring(lua_State *L) {
  const graph_object *object = cudalua_check(L, 1, &graph_class);
  lua_Integer length = object->graph ? (lua_Integer)object->graph->length : 0;
  if (!object->graph) lua_pushliteral(L, "graph (freed)");
  else lua_pushfstring(L, "graph of %I step%s on %s", length, length == 1 ? "" : "s", object->device->device->label);
  return 1;
}

static const cudalua_class graph_class = {
    .name = "graph",
    .size = sizeof(graph_object),
    .metamethods =
        (const luaL_Reg[]){
            {"__gc", graph_free}, {"__call", graph_call}, {"__close", graph_free}, {"__tostring", graph_tostring}, {0}},
    .methods = (const luaL_Reg[]){{"launch", graph_launch}, {"free", graph_free}, {0}},
};

static int depth_of(lua_State *thread) {
  lua_Debug frame;
  int depth = 0;
  while (lua_getstack(thread, depth, &frame)) depth++;
  return depth;
}

/* Is a hook or a finalizer among a thread's calls, above a depth? A hook in C has no frame, so the thread then stands
   in a Lua function. */
static bool is_interrupted(lua_State *thread, int depth) {
  lua_Debug frame;
  for (int level = 0, levels = depth_of(thread) - depth; level < levels; level++) {
    lua_getstack(thread, level, &frame);
    lua_getinfo(thread, "Sn", &frame);
    bool is_finalizer = strcmp(frame.namewhat, "metamethod") == 0 && strcmp(frame.name, "__gc") == 0;
    if (is_finalizer || strcmp(frame.namewhat, "hook") == 0 || (level == 0 && strcmp(frame.what, "C") != 0))
      return true;
  }
  return false;
}

void cudalua_attend_recording(lua_State *L, cudalua_state *state) {
  const struct cudalua_recorder *recorder = &state->recorder;
  bool is_aside = !recorder->graph || is_interrupted(recorder->thread, recorder->depth) ||
                  (L != recorder->thread && is_interrupted(L, 0));
  state->client.recording = is_aside ? NULL : recorder->graph;
}

static int end_recording(lua_State *L) {
  const graph_object *object = lua_touserdata(L, 1);
  cudalua_error error;
  CUDALUA_RETRY(L, cudalua_graph_end(object->graph, &error), &error);
  return 0;
}

static int compute_results(lua_State *L) {
  cudalua_compute_recorded(L, cudalua_state_of(L));
  return 0;
}

/* The function cannot yield across this call, so only coroutines that it resumes have their work recorded. */
static int core_record(lua_State *L) {
  graph_object *object = cudalua_new(L, &graph_class);
  cudalua_state *state = object->header.state;
  cudalua_error error;
  object->device = cudalua_current_device(L, state);
  cudalua_context *context = cudalua_context_of(L, object->device);
  cudalua_compute_roots(L, state);
  state->client.recording = state->recorder.graph;
  object->graph = cudalua_graph_begin(context, &error);
  cudalua_succeed(L, object->graph, &error);
  state->recorder = (struct cudalua_recorder){.graph = object->graph, .thread = L, .depth = depth_of(L)};
  lua_pushvalue(L, 1);
  int status = lua_pcall(L, 0, 0, 0);
  if (status == LUA_OK) {
    lua_pushcfunction(L, compute_results);
    status = lua_pcall(L, 0, 0, 0);
  }
  if (status != LUA_OK) cudalua_pendings_disown(&state->client, object->graph);
  state->client.recording = state->recorder.graph = NULL;
  if (status == LUA_OK) {
    lua_pushcfunction(L, end_recording);
    lua_pushvalue(L, -2);
    status = lua_pcall(L, 1, 0, 0);
  }
  if (status == LUA_OK) return 1;
  release(object);
  return lua_error(L);
}

static int core_is_recording(lua_State *L) {
  cudalua_state *state = cudalua_state_of(L);
  cudalua_attend_recording(L, state);
  lua_pushboolean(L, state->client.recording != NULL);
  return 1;
}

void cudalua_open_graphs(lua_State *L) {
  static const luaL_Reg functions[] = {{"record", core_record}, {"is_recording", core_is_recording}, {0}};
  luaL_setfuncs(L, functions, 0);
  cudalua_define_class(L, &graph_class);
}
