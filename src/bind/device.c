/* Devices as Lua sees them, the current one, and the end of a Lua state. */
#include "bind/device.h"

#include "bind/plan.h"
#include "core/process.h"
#include "cpu/cpu.h"
#include "cuda/gpu.h"
#include "cuda/link.h"
#include "cuda/nccl.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

/* Keys in the registry. */
static const char state_key = 0, devices_key = 0, choices_key = 0;

cudalua_state *cudalua_state_of(lua_State *L) {
  lua_rawgetp(L, LUA_REGISTRYINDEX, &state_key);
  cudalua_state *state = lua_touserdata(L, -1);
  lua_pop(L, 1);
  if (state->closed) cudalua_raise(L, "cudalua cannot be used now, because its Lua state is closing");
  return state;
}

/* Finalizers run in reverse order of creation, so this one follows those of all other objects. */
static int close_state(lua_State *L) {
  cudalua_state *state = lua_touserdata(L, 1);
  state->closed = true;
  cudalua_error error;
  if (cudalua_client_close(&state->client, &error)) return 0;
  fprintf(stderr, "cudalua: %s\n", error.message);
  if (state->is_command) exit(1);
  return 0;
}

cudalua_device_object *cudalua_push_device(lua_State *L, cudalua_device *device) {
  lua_rawgetp(L, LUA_REGISTRYINDEX, &devices_key);
  if (lua_rawgetp(L, -1, device) == LUA_TNIL) {
    lua_pop(L, 1);
    cudalua_device_object *object = cudalua_new(L, &cudalua_device_class);
    object->device = device;
    lua_pushvalue(L, -1);
    lua_rawsetp(L, -3, device);
  }
  lua_remove(L, -2);
  return lua_touserdata(L, -1);
}

static bool open_context(cudalua_device_object *object, cudalua_error *error) {
  if (!cudalua_check_not_forked(error)) return false;
  if (!object->context) object->context = cudalua_context_open(&object->header.state->client, object->device, error);
  return object->context != NULL;
}

cudalua_context *cudalua_context_of(lua_State *L, cudalua_device_object *object) {
  if (object->context && !cudalua_forked) return object->context;
  cudalua_error error;
  CUDALUA_RETRY(L, open_context(object, &error), &error);
  return object->context;
}

static struct cudalua_choice to_choice(lua_State *L, int index) {
  cudalua_stream_object *stream = cudalua_test(L, index, &cudalua_stream_class);
  return (struct cudalua_choice){stream ? stream->device : cudalua_test(L, index, &cudalua_device_class), stream};
}

struct cudalua_choice cudalua_choice_of(lua_State *L, const cudalua_state *state) {
  if (!state->coroutines_chose) return state->current;
  lua_rawgetp(L, LUA_REGISTRYINDEX, &choices_key);
  lua_pushthread(L);
  lua_rawget(L, -2);
  struct cudalua_choice own = to_choice(L, -1);
  lua_pop(L, 2);
  return own.device ? own : state->current;
}

cudalua_device_object *cudalua_current_device(lua_State *L, const cudalua_state *state) {
  cudalua_device_object *chosen = cudalua_choice_of(L, state).device;
  if (chosen) return chosen;
  cudalua_push_callback(L, "default_device");
  lua_call(L, 0, 1);
  chosen = cudalua_check(L, -1, &cudalua_device_class);
  lua_pop(L, 1);
  return chosen->header.state->current.device = chosen;
}

cudalua_stream *cudalua_stream_for(lua_State *L, cudalua_context *context) {
  struct cudalua_choice choice = cudalua_choice_of(L, (const cudalua_state *)cudalua_attend(L, context)->client);
  if (!choice.stream || choice.device->context != context) return context->stream;
  if (!choice.stream->stream)
    cudalua_raise(L, "the current stream was freed\n  go back to the default one with cuda.use(cuda.device())");
  return choice.stream->stream;
}

static cudalua_device_object *self(lua_State *L) { return cudalua_check(L, 1, &cudalua_device_class); }

static int push_text(lua_State *L, const char *text) {
  lua_pushstring(L, text);
  return 1;
}

static int device_tostring(lua_State *L) { return push_text(L, self(L)->device->label); }
static int device_kind(lua_State *L) { return push_text(L, self(L)->device->kind); }
static int device_name(lua_State *L) { return push_text(L, self(L)->device->name); }

static void push_integers(lua_State *L, const int *values, int count) {
  cudalua_push_report(L, count, 0);
  for (int i = 0; i < count; i++) {
    lua_pushinteger(L, values[i]);
    lua_rawseti(L, -2, i + 1);
  }
}

static void set_integer(lua_State *L, const char *name, size_t value) {
  lua_pushinteger(L, (lua_Integer)value);
  lua_setfield(L, -2, name);
}

static int device_compute_capability(lua_State *L) {
  int architecture = self(L)->device->architecture;
  if (architecture) push_integers(L, (int[]){architecture / 10, architecture % 10}, 2);
  else lua_pushnil(L);
  return 1;
}

static int device_attributes(lua_State *L) {
  const cudalua_limits *limits = &self(L)->device->limits;
  cudalua_push_report(L, 0, 6);
  set_integer(L, "max_threads_per_block", (size_t)limits->max_threads_per_block);
  set_integer(L, "max_shared_memory_per_block", (size_t)limits->max_shared_bytes);
  set_integer(L, "multiprocessor_count", (size_t)limits->multiprocessors);
  set_integer(L, "warp_size", 32);
  push_integers(L, limits->max_block, 3);
  lua_setfield(L, -2, "max_block_dim");
  push_integers(L, limits->max_grid, 3);
  lua_setfield(L, -2, "max_grid_dim");
  return 1;
}

static int device_memory(lua_State *L) {
  cudalua_context *context = cudalua_context_of(L, self(L));
  size_t available, total;
  cudalua_error error;
  if (!cudalua_context_explain(context, context->device->ops->memory(context->device, &available, &total, &error),
                               &error))
    cudalua_raise_error(L, &error);
  cudalua_push_report(L, 0, 4);
  set_integer(L, "total", total);
  set_integer(L, "free", available);
  set_integer(L, "in_use", context->in_use);
  set_integer(L, "pooled", context->pooled);
  return 1;
}

static int device_trim(lua_State *L) {
  cudalua_context *context = cudalua_context_of(L, self(L));
  cudalua_error error;
  CUDALUA_INSIST(L, cudalua_context_drain(cudalua_attend(L, context), &error), &error);
  cudalua_drop_plans(L);
  cudalua_pool_trim(context);
  return 0;
}

const cudalua_class cudalua_device_class = {
    .name = "device",
    .size = sizeof(cudalua_device_object),
    .user_values = 1,
    .metamethods = (const luaL_Reg[]){{"__tostring", device_tostring}, {0}},
    .methods = (const luaL_Reg[]){{"memory", device_memory}, {"trim", device_trim}, {0}},
    .properties = (const luaL_Reg[]){{"kind", device_kind},
                                     {"name", device_name},
                                     {"compute_capability", device_compute_capability},
                                     {"attributes", device_attributes},
                                     {0}},
};

static int core_gpus(lua_State *L) {
  cudalua_error error;
  int count = cudalua_gpu_count(&error);
  cudalua_push_report(L, count, 0);
  for (int ordinal = 0; ordinal < count; ordinal++) {
    cudalua_push_device(L, cudalua_gpu(ordinal));
    lua_rawseti(L, -2, ordinal + 1);
  }
  if (count > 0) return 1;
  lua_pushstring(L, error.message);
  lua_pushboolean(L, error.kind == CUDALUA_ERROR_ABSENT);
  return 3;
}

static void *start_driver(void *unused) {
  cudalua_error ignored;
  cudalua_gpu_count(&ignored);
  return unused;
}

/* If the driver has to be started, another thread does that, and Lua has the time to itself. */
static int core_start_driver(lua_State *L) {
  pthread_t thread;
  cudalua_push_callback(L, "while_driver_starts");
  if (!cudalua_driver_is_asleep() || pthread_create(&thread, NULL, start_driver, NULL) != 0) return 0;
  int status = lua_pcall(L, 0, 0, 0);
  pthread_join(thread, NULL);
  return status == LUA_OK ? 0 : lua_error(L);
}

static int core_cpu(lua_State *L) {
  cudalua_push_device(L, cudalua_cpu());
  return 1;
}

static int core_problem(lua_State *L) {
  const cudalua_device *device = self(L)->device;
  cudalua_error error;
  return push_text(L, device->ops->check(device, &error) ? NULL : error.message);
}

static int core_current(lua_State *L) {
  cudalua_push_device(L, cudalua_current_device(L, cudalua_state_of(L))->device);
  return 1;
}

/* Sets a coroutine's choice, which is a device, a stream or nil, and returns its former choice. */
static int core_choose(lua_State *L) {
  cudalua_state *state = cudalua_state_of(L);
  lua_settop(L, 2);
  lua_rawgetp(L, LUA_REGISTRYINDEX, &choices_key);
  lua_pushvalue(L, 1);
  lua_rawget(L, 3);
  lua_pushvalue(L, 1);
  lua_pushvalue(L, 2);
  lua_rawset(L, 3);
  lua_rawgeti(L, LUA_REGISTRYINDEX, LUA_RIDX_MAINTHREAD);
  if (lua_rawequal(L, 1, -1)) state->current = to_choice(L, 2);
  else state->coroutines_chose = true;
  lua_pop(L, 1);
  return 1;
}

/* The running coroutine's choice, or else the main thread's; nil if neither has made one. */
static int core_choice(lua_State *L) {
  lua_rawgetp(L, LUA_REGISTRYINDEX, &choices_key);
  lua_pushthread(L);
  if (lua_rawget(L, -2) != LUA_TNIL) return 1;
  lua_rawgeti(L, LUA_REGISTRYINDEX, LUA_RIDX_MAINTHREAD);
  lua_rawget(L, -3);
  return 1;
}

/* Makes a device current in place of the default, unless the main thread has made a choice. */
static int core_prefer(lua_State *L) {
  cudalua_device_object *device = self(L);
  lua_rawgetp(L, LUA_REGISTRYINDEX, &choices_key);
  lua_rawgeti(L, LUA_REGISTRYINDEX, LUA_RIDX_MAINTHREAD);
  if (lua_rawget(L, -2) == LUA_TNIL) device->header.state->current.device = device;
  return 0;
}

static int core_running(lua_State *L) {
  lua_pushthread(L);
  return 1;
}

static int core_synchronize(lua_State *L) {
  cudalua_device_object *object = lua_isnone(L, 1) ? cudalua_current_device(L, cudalua_state_of(L)) : self(L);
  cudalua_error error;
  CUDALUA_INSIST(L, cudalua_context_synchronize(cudalua_attend(L, cudalua_context_of(L, object)), &error), &error);
  return 0;
}

static int core_own_process(lua_State *L) {
  cudalua_state_of(L)->is_command = true;
  return 0;
}

/* The devices that have been used. */
static int core_open_devices(lua_State *L) {
  cudalua_context *context;
  lua_newtable(L);
  LIST_FOREACH (context, &cudalua_state_of(L)->client.contexts, link) {
    cudalua_push_device(L, context->device);
    lua_rawseti(L, -2, (lua_Integer)lua_rawlen(L, -2) + 1);
  }
  return 1;
}

static int core_driver(lua_State *L) {
  cudalua_text *report = cudalua_push_scratch(L, 1);
  cudalua_error error;
  bool found = cudalua_driver_report(report, &error);
  lua_pushboolean(L, found);
  lua_pushstring(L, found ? cudalua_text_string(report) : error.message);
  return 2;
}

/* Whether the library with a name loads, and then its path, or else why not. */
static int core_library(lua_State *L) {
  static const char *const names[] = {"nvJitLink", "NCCL", NULL};
  static const char *(*const finders[])(cudalua_error *) = {cudalua_linker_path, cudalua_nccl_path};
  cudalua_error error;
  const char *path = finders[luaL_checkoption(L, 1, NULL, names)](&error);
  lua_pushboolean(L, path != NULL);
  lua_pushstring(L, path ? path : error.message);
  return 2;
}

static int core_driver_version(lua_State *L) {
  lua_pushinteger(L, cudalua_driver_version());
  return 1;
}

static void set_metafield(lua_State *L, const char *name) {
  lua_createtable(L, 0, 1);
  lua_insert(L, -2);
  lua_setfield(L, -2, name);
  lua_setmetatable(L, -2);
}

void cudalua_open_devices(lua_State *L) {
  static const luaL_Reg functions[] = {{"gpus", core_gpus},
                                       {"start_driver", core_start_driver},
                                       {"cpu", core_cpu},
                                       {"problem", core_problem},
                                       {"current", core_current},
                                       {"choose", core_choose},
                                       {"choice", core_choice},
                                       {"prefer", core_prefer},
                                       {"running", core_running},
                                       {"synchronize", core_synchronize},
                                       {"own_process", core_own_process},
                                       {"open_devices", core_open_devices},
                                       {"driver", core_driver},
                                       {"library", core_library},
                                       {"driver_version", core_driver_version},
                                       {0}};
  luaL_setfuncs(L, functions, 0);
  cudalua_state *state = lua_newuserdatauv(L, sizeof *state, 0);
  *state = (cudalua_state){.client.pauses = true, .main_thread = cudalua_main_thread(L)};
  lua_pushcfunction(L, close_state);
  set_metafield(L, "__gc");
  lua_rawsetp(L, LUA_REGISTRYINDEX, &state_key);
  lua_newtable(L);
  lua_rawsetp(L, LUA_REGISTRYINDEX, &devices_key);
  cudalua_push_weak_table(L, "k");
  lua_rawsetp(L, LUA_REGISTRYINDEX, &choices_key);
  cudalua_define_class(L, &cudalua_device_class);
}
