/* Finding outside libraries and calling their routines, for lua/cudalua/libraries. */
#include "core/routine.h"
#include "bind/array.h"
#include "core/library.h"
#include "core/places.h"
#include "cpu/crash.h"
#include "cuda/nvrtc.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

typedef struct routine_object {
  cudalua_header header;
  cudalua_routine routine;
} routine_object;

static const cudalua_class routine_class = {
    .name = "routine", .size = sizeof(routine_object), .metamethods = (const luaL_Reg[]){{0}}};

/* Threads that a library starts as it loads inherit this mask, and so leave the host's signals to the host. */
static bool find_with_signals_blocked(cudalua_library *library, const char *file, const char *beside) {
  sigset_t blocked, former;
  cudalua_crash_other_signals(&blocked);
  pthread_sigmask(SIG_BLOCK, &blocked, &former);
  bool found = cudalua_library_find(library, (const char *const[]){file, NULL}, beside);
  pthread_sigmask(SIG_SETMASK, &former, NULL);
  return found;
}

/* Takes a file's name, a list of symbols, and the path of a library to look beside, or nil. Returns the path of the
   first such file that has them all, and their addresses by name; or else nothing. */
static int core_find_library(lua_State *L) {
  const char *file = luaL_checkstring(L, 1), *beside = luaL_optstring(L, 3, NULL);
  size_t count = lua_rawlen(L, 2);
  cudalua_symbol *symbols = lua_newuserdatauv(L, (count + 1) * sizeof *symbols, 0);
  void **addresses = lua_newuserdatauv(L, count * sizeof *addresses, 0);
  for (size_t i = 0; i < count; i++) {
    luaL_argcheck(L, lua_rawgeti(L, 2, (lua_Integer)i + 1) == LUA_TSTRING, 2, "names expected");
    symbols[i] = (cudalua_symbol){lua_tostring(L, -1), &addresses[i]};
    lua_pop(L, 1);
  }
  symbols[count] = (cudalua_symbol){0};
  cudalua_library library = {.symbols = symbols};
  if (!find_with_signals_blocked(&library, file, beside)) return 0;
  lua_pushstring(L, library.path);
  lua_newtable(L);
  for (size_t i = 0; i < count; i++) {
    lua_pushlightuserdata(L, addresses[i]);
    lua_setfield(L, -2, symbols[i].name);
  }
  return 2;
}

static int core_library_places(lua_State *L) {
  cudalua_error text = {0};
  cudalua_places_describe(&text);
  lua_pushstring(L, text.message);
  return 1;
}

/* Do the process's limits let it map this many more bytes? */
static int core_can_map(lua_State *L) {
  size_t bytes = (size_t)luaL_checkinteger(L, 1);
  void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory != MAP_FAILED) munmap(memory, bytes);
  lua_pushboolean(L, memory != MAP_FAILED);
  return 1;
}

/* NVRTC's major version and path, by which NVIDIA's other libraries are chosen. */
static int core_nvrtc(lua_State *L) {
  cudalua_error error;
  const cudalua_nvrtc *nvrtc = cudalua_nvrtc_load(&error);
  if (!nvrtc) cudalua_raise_error(L, &error);
  lua_pushinteger(L, nvrtc->major);
  lua_pushstring(L, nvrtc->path);
  return 2;
}

static void *address_field(lua_State *L, int table, const char *name) {
  lua_getfield(L, table, name);
  void *address = lua_touserdata(L, -1);
  lua_pop(L, 1);
  return address;
}

static void read_conventions(lua_State *L, int table, cudalua_conventions *library) {
  *(void **)&library->create = address_field(L, table, "create");
  *(void **)&library->set_stream = address_field(L, table, "set_stream");
  *(void **)&library->status_name = address_field(L, table, "status_name");
  *(void **)&library->status_text = address_field(L, table, "status_text");
  lua_getfield(L, table, "name");
  snprintf(library->name, sizeof library->name, "%s", luaL_checkstring(L, -1));
  lua_getfield(L, table, "refusals");
  library->refusals = (uint64_t)luaL_checkinteger(L, -1);
  lua_pop(L, 2);
}

/* Takes the library's conventions; then the routine's name, address and result, and each parameter's role. The routine
   lasts as long as the Lua state, since queued and recorded calls refer to it. */
static int core_routine(lua_State *L) {
  static const char *const results[] = {"void", "status", "text", NULL};
  static const char *const roles[] = {"int", "int64", "float", "double", "bytes", "read", "write", "handle", NULL};
  enum { FIRST_ROLE = 5 };
  int count = lua_gettop(L) + 1 - FIRST_ROLE;
  luaL_checktype(L, 3, LUA_TLIGHTUSERDATA);
  luaL_argcheck(L, count <= CUDALUA_MOST_PARAMETERS, FIRST_ROLE, "too many parameters");
  cudalua_routine *routine = &((routine_object *)cudalua_new(L, &routine_class))->routine;
  read_conventions(L, 1, &routine->library);
  snprintf(routine->name, sizeof routine->name, "%s", luaL_checkstring(L, 2));
  *(void **)&routine->address = lua_touserdata(L, 3);
  routine->result = (cudalua_result)luaL_checkoption(L, 4, NULL, results);
  routine->count = count;
  for (int i = 0; i < count; i++) routine->roles[i] = (cudalua_role)luaL_checkoption(L, FIRST_ROLE + i, NULL, roles);
  cudalua_error error;
  cudalua_succeed(L, cudalua_routine_prepare(routine, &error), &error);
  lua_pushvalue(L, -1);
  lua_rawsetp(L, LUA_REGISTRYINDEX, routine);
  return 1;
}

/* A call whose arguments are being read from the stack. */
typedef struct packing {
  cudalua_context *context;
  cudalua_invocation invocation;
  cudalua_access accesses[CUDALUA_MOST_PARAMETERS];
  size_t access_count;
} packing;

static void pack_array(lua_State *L, int index, bool writes, packing *call, cudalua_argument *argument) {
  const cudalua_view *view = cudalua_check_view(L, index);
  int64_t repeats = call->invocation.repeats;
  luaL_argcheck(L, view->buffer->context == call->context, index, "it is on another device");
  luaL_argcheck(L, repeats == 1 || repeats == view->layout.shape[0], index, "it has no row for each repeat");
  argument->array.data = cudalua_view_data(view);
  argument->array.step = view->layout.strides[0] * (int64_t)view->type->size;
  call->accesses[call->access_count++] = cudalua_view_access(view, writes);
}

static void pack_value(lua_State *L, int index, cudalua_role role, cudalua_argument *argument) {
  if (role == CUDALUA_ROLE_BYTES) {
    size_t size = lua_rawlen(L, index);
    luaL_argcheck(L, lua_type(L, index) == LUA_TSTRING && size <= sizeof argument->bytes, index, "few bytes expected");
    memcpy(argument->bytes, lua_tostring(L, index), size);
  } else if (role == CUDALUA_ROLE_INT) {
    lua_Integer value = luaL_checkinteger(L, index);
    luaL_argcheck(L, value >= INT_MIN && value <= INT_MAX, index, "it does not fit an int");
    argument->integer = (int)value;
  } else if (role == CUDALUA_ROLE_INT64) argument->wide_integer = luaL_checkinteger(L, index);
  else if (role == CUDALUA_ROLE_FLOAT) argument->real = (float)luaL_checknumber(L, index);
  else argument->wide_real = luaL_checknumber(L, index);
}

/* The routine and the device are at 1 and 2. From `index` on, there is a value for each parameter but the handle. */
static bool pack(lua_State *L, int index, int64_t repeats, packing *call, cudalua_error *error) {
  const cudalua_routine *routine = &((routine_object *)cudalua_check(L, 1, &routine_class))->routine;
  call->context = cudalua_context_of(L, cudalua_check(L, 2, &cudalua_device_class));
  call->invocation = (cudalua_invocation){.routine = routine, .repeats = repeats};
  call->access_count = 0;
  for (int i = 0; i < routine->count; i++) {
    cudalua_role role = routine->roles[i];
    cudalua_argument *argument = &call->invocation.arguments[i];
    if (role == CUDALUA_ROLE_READ || role == CUDALUA_ROLE_WRITE)
      pack_array(L, index++, role == CUDALUA_ROLE_WRITE, call, argument);
    else if (role != CUDALUA_ROLE_HANDLE) pack_value(L, index++, role, argument);
    else if (!cudalua_handle_get(call->context, &routine->library, &call->invocation.handle, error)) return false;
  }
  luaL_argcheck(L, lua_isnone(L, index), index, "one too many");
  return true;
}

static bool submit(lua_State *L, cudalua_error *error) {
  packing call;
  if (!pack(L, 4, luaL_checkinteger(L, 3), &call, error)) return false;
  cudalua_command command = {
      CUDALUA_CALL, {call.accesses, call.access_count, 0}, .call = cudalua_invocation_call(&call.invocation)};
  return cudalua_submit(cudalua_stream_for(L, call.context), &command, error);
}

/* Takes a routine, a device, the count of repeats, and the arguments. Returns false if the library declines. */
static int core_call(lua_State *L) {
  cudalua_error error;
  bool is_taken;
  CUDALUA_INSIST(L, (is_taken = submit(L, &error)) || error.kind == CUDALUA_ERROR_DECLINED, &error);
  lua_pushboolean(L, is_taken);
  return 1;
}

static bool call_now(lua_State *L, const char **text, cudalua_error *error) {
  packing packed;
  if (!pack(L, 3, 1, &packed, error)) return false;
  luaL_argcheck(L, packed.access_count == 0, 1, "work on arrays must be queued");
  packed.invocation.text = text;
  cudalua_call call = cudalua_invocation_call(&packed.invocation);
  cudalua_device *device = packed.context->device;
  return device->ops->call_now(device, &call, error);
}

/* The same with no repeats, for a routine that sets the library up or asks it something. It runs at once, even while
   a graph is being recorded. Also returns any text. */
static int core_call_now(lua_State *L) {
  cudalua_error error;
  const char *text = NULL;
  bool is_taken;
  CUDALUA_INSIST(L, (is_taken = call_now(L, &text, &error)) || error.kind == CUDALUA_ERROR_DECLINED, &error);
  lua_pushboolean(L, is_taken);
  lua_pushstring(L, text);
  return 2;
}

void cudalua_open_routines(lua_State *L) {
  static const luaL_Reg functions[] = {{"find_library", core_find_library}, {"library_places", core_library_places},
                                       {"can_map", core_can_map},           {"nvrtc", core_nvrtc},
                                       {"routine", core_routine},           {"call", core_call},
                                       {"call_now", core_call_now},         {0}};
  luaL_setfuncs(L, functions, 0);
  cudalua_define_class(L, &routine_class);
}
