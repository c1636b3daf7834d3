/* Graphs as Lua sees them. */
#include "core/graph.h"
#include "bind/device.h"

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
  lua_Integer length = object->graph ? (lua_Integer)cudalua_graph_length(object->graph) : 0;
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

/* The function cannot yield across this call, so no other coroutine's work is recorded by mistake. */
static int core_record(lua_State *L) {
  graph_object *object = cudalua_new(L, &graph_class);
  cudalua_error error;
  object->device = cudalua_current_device(L, object->header.state);
  object->graph = cudalua_graph_begin(cudalua_context_of(L, object->device), &error);
  cudalua_succeed(L, object->graph, &error);
  lua_pushvalue(L, 1);
  int status = lua_pcall(L, 0, 0, 0);
  if (status == LUA_OK && (cudalua_graph_end(object->graph, &error) ||
                           (cudalua_made_room_for(L, &error) && cudalua_graph_end(object->graph, &error))))
    return 1;
  release(object);
  if (status != LUA_OK) return lua_error(L);
  cudalua_raise_error(L, &error);
}

static int core_is_recording(lua_State *L) {
  lua_pushboolean(L, cudalua_state_of(L)->client.recording != NULL);
  return 1;
}

void cudalua_open_graphs(lua_State *L) {
  static const luaL_Reg functions[] = {{"record", core_record}, {"is_recording", core_is_recording}, {0}};
  luaL_setfuncs(L, functions, 0);
  cudalua_define_class(L, &graph_class);
}
