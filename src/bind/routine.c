/* Finding outside libraries and calling their routines, for lua/cudalua/libraries. */
#include "core/routine.h"
#include "bind/array.h"
#include "bind/compute.h"
#include "bind/plan.h"
#include "bind/value.h"
#include "core/library.h"
#include "core/places.h"
#include "core/thread.h"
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
  sigset_t former = cudalua_block_signals();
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
  *(void **)&library->set_plan_stream = address_field(L, table, "set_plan_stream");
  *(void **)&library->set_plan_work = address_field(L, table, "set_plan_work");
  *(void **)&library->status_name = address_field(L, table, "status_name");
  *(void **)&library->status_text = address_field(L, table, "status_text");
  lua_getfield(L, table, "name");
  snprintf(library->name, sizeof library->name, "%s", luaL_checkstring(L, -1));
  lua_getfield(L, table, "refusals");
  library->refusals = (uint64_t)luaL_checkinteger(L, -1);
  lua_getfield(L, table, "statuses");
  library->statuses = luaL_checkstring(L, -1);
  lua_rawsetp(L, LUA_REGISTRYINDEX, library->statuses);
  lua_pop(L, 2);
}

/* Takes the library's conventions; then the routine's name, address and result, and each parameter's role. The routine
   lasts as long as the Lua state, since queued and recorded calls refer to it. */
static int core_routine(lua_State *L) {
  static const char *const results[] = {"void", "status", "text", "pointer", NULL};
  static const char *const roles[] = {"int",   "int64",  "size", "float",   "double",    "letter", "address",  "null",
                                      "bytes", "int_at", "out",  "list",    "handle",    "plan",   "int_plan", "read",
                                      "write", "update", "work", "reached", "plan_work", NULL};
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

static void pack_array(lua_State *L, int index, cudalua_role role, packing *call, cudalua_argument *argument) {
  const cudalua_view *view = cudalua_check_view(L, index);
  bool is_shared = role == CUDALUA_ROLE_WORK;
  int64_t repeats = is_shared ? 1 : call->invocation.repeats;
  luaL_argcheck(L, view->buffer->context == call->context, index, "it is on another device");
  luaL_argcheck(L, repeats == 1 || repeats == view->layout.shape[0], index, "it has no row for each repeat");
  argument->array.data = cudalua_view_data(view);
  argument->array.step = is_shared ? 0 : view->layout.strides[0] * (int64_t)view->type->size;
  call->accesses[call->access_count++] = cudalua_view_access(view, role != CUDALUA_ROLE_READ);
}

static void pack_value(lua_State *L, int index, cudalua_role role, cudalua_argument *argument) {
  if (role == CUDALUA_ROLE_BYTES) {
    size_t size = lua_rawlen(L, index);
    luaL_argcheck(L, lua_type(L, index) == LUA_TSTRING && size <= sizeof argument->bytes, index, "few bytes expected");
    memcpy(argument->bytes, lua_tostring(L, index), size);
  } else if (role == CUDALUA_ROLE_INT || role == CUDALUA_ROLE_INT_AT) {
    lua_Integer value = luaL_checkinteger(L, index);
    luaL_argcheck(L, value >= INT_MIN && value <= INT_MAX, index, "it does not fit an int");
    argument->integer = (int)value;
  } else if (role == CUDALUA_ROLE_FLOAT) argument->real = (float)luaL_checknumber(L, index);
  else if (role == CUDALUA_ROLE_DOUBLE) argument->wide_real = luaL_checknumber(L, index);
  else if (role == CUDALUA_ROLE_LETTER) argument->letter = (signed char)*luaL_checkstring(L, index);
  else if (role == CUDALUA_ROLE_LIST) argument->pointer = luaL_checkstring(L, index);
  else argument->wide_integer = luaL_checkinteger(L, index);
}

/* Packs a parameter that has a value on the stack. */
static void pack_given(lua_State *L, int index, int parameter, packing *call) {
  cudalua_invocation *invocation = &call->invocation;
  cudalua_role role = invocation->routine->roles[parameter];
  cudalua_argument *argument = &invocation->arguments[parameter];
  luaL_argcheck(L, role != CUDALUA_ROLE_LIST || invocation->outcome, index, "a list cannot be queued");
  if (role == CUDALUA_ROLE_PLAN || role == CUDALUA_ROLE_INT_PLAN) {
    cudalua_access use = cudalua_plan_use(L, index, call->context, argument);
    if (!invocation->outcome) call->accesses[call->access_count++] = use;
  } else if (role < CUDALUA_ROLE_READ) pack_value(L, index, role, argument);
  else if (invocation->outcome && lua_isboolean(L, index)) invocation->outs |= 1U << parameter;
  else if (role != CUDALUA_ROLE_PLAN_WORK || lua_toboolean(L, index)) pack_array(L, index, role, call, argument);
}

static const cudalua_routine *check_routine(lua_State *L, int index) {
  return &((routine_object *)cudalua_check(L, index, &routine_class))->routine;
}

/* The routine and the device are at 1 and 2, and the arguments run from `index` on. The invocation has its repeats and
   its outcome. */
static bool pack(lua_State *L, int index, packing *call, cudalua_error *error) {
  cudalua_invocation *invocation = &call->invocation;
  const cudalua_routine *routine = invocation->routine = check_routine(L, 1);
  cudalua_device_object *device = cudalua_check(L, 2, &cudalua_device_class);
  cudalua_compute_arguments(L, device->header.state);
  call->context = cudalua_context_of(L, device);
  call->access_count = 0;
  for (int i = 0; i < routine->count; i++) {
    cudalua_role role = routine->roles[i];
    if (role == CUDALUA_ROLE_OUT) invocation->outs |= 1U << i;
    else if (role == CUDALUA_ROLE_HANDLE) {
      if (!cudalua_handle_get(call->context, &routine->library, &invocation->handle, error)) return false;
    } else if (role != CUDALUA_ROLE_NULL) pack_given(L, index++, i, call);
  }
  luaL_argcheck(L, lua_isnone(L, index), index, "one too many");
  return true;
}

static bool submit(lua_State *L, cudalua_error *error) {
  packing call;
  call.invocation = (cudalua_invocation){.repeats = luaL_checkinteger(L, 3)};
  if (!pack(L, 4, &call, error)) return false;
  cudalua_command command = {
      CUDALUA_CALL, {call.accesses, call.access_count, 0}, .call = cudalua_invocation_call(&call.invocation)};
  cudalua_stream *stream = cudalua_stream_for(L, call.context);
  uint64_t queued = stream->queued;
  if (cudalua_submit(stream, &command, error)) return true;
  /* Only a GPU's library runs as it is queued, and may have begun its work. The caller can start again from a new
     copy of the input, and will find room. */
  bool has_begun = stream->queued != queued && !call.context->device->is_host;
  if (!has_begun || !call.invocation.routine->overwrites_input || error->kind != CUDALUA_ERROR_MEMORY) return false;
  cudalua_make_room(L);
  return cudalua_fail_for_good(error);
}

/* Takes a routine, a device, the count of repeats, and the arguments. Returns false if the library declines. */
static int core_call(lua_State *L) {
  cudalua_error error;
  bool is_taken;
  CUDALUA_INSIST(L, (is_taken = submit(L, &error)) || error.kind == CUDALUA_ERROR_DECLINED, &error);
  lua_pushboolean(L, is_taken);
  return 1;
}

static bool call_now(lua_State *L, int index, cudalua_outcome *outcome, cudalua_error *error) {
  packing packed;
  packed.invocation = (cudalua_invocation){.repeats = 1, .outcome = outcome};
  if (!pack(L, index, &packed, error)) return false;
  luaL_argcheck(L, packed.access_count == 0, 1, "work on arrays must be queued");
  cudalua_call call = cudalua_invocation_call(&packed.invocation);
  cudalua_device *device = packed.context->device;
  return device->ops->call_now(device, &call, error);
}

/* The same with no repeats, for a routine that sets the library up or asks it something. It runs at once, even while
   a graph is being recorded. Also returns any text, and then the bytes of each out-parameter. */
static int core_call_now(lua_State *L) {
  cudalua_error error;
  cudalua_outcome outcome = {0};
  bool is_taken, has_text = check_routine(L, 1)->result == CUDALUA_RESULT_TEXT;
  CUDALUA_RETRY(L, (is_taken = call_now(L, 3, &outcome, &error)) || error.kind == CUDALUA_ERROR_DECLINED, &error);
  luaL_checkstack(L, CUDALUA_MOST_PARAMETERS + 2, NULL);
  lua_pushboolean(L, is_taken);
  if (has_text) lua_pushstring(L, outcome.result);
  for (int i = 0; i < outcome.count; i++) lua_pushlstring(L, outcome.outs[i].bytes, sizeof outcome.outs[i].bytes);
  return 1 + has_text + outcome.count;
}

/* Takes a routine that makes a plan, a device, the routine that destroys it, and the first one's arguments. The plan is
   its result, or else its first out-parameter. Returns nothing if that result is null. */
static int core_plan(lua_State *L) {
  cudalua_error error;
  cudalua_outcome outcome = {0};
  bool is_result = check_routine(L, 1)->result == CUDALUA_RESULT_POINTER;
  cudalua_plan *plan = cudalua_push_plan(L, cudalua_check(L, 2, &cudalua_device_class), check_routine(L, 3));
  lua_replace(L, 3);
  CUDALUA_RETRY(L, call_now(L, 4, &outcome, &error), &error);
  if (is_result && !outcome.result) return 0;
  cudalua_plan_set(plan, is_result ? (cudalua_argument){.pointer = outcome.result} : outcome.outs[0]);
  lua_settop(L, 3);
  return 1;
}

/* Is the address of an array's first element a multiple of so many bytes? Storage that it has yet to get will be. */
static int core_is_aligned(lua_State *L) {
  const cudalua_view *view = cudalua_check_layout(L, 1);
  uintptr_t start = view->buffer->storage ? (uintptr_t)view->buffer->storage->data : 0;
  uintptr_t first = start + (uintptr_t)view->layout.offset * view->type->size;
  lua_pushboolean(L, (first & ((uintptr_t)luaL_checkinteger(L, 2) - 1)) == 0);
  return 1;
}

/* Takes a device, a shape, a dtype and a count. Returns a new array with that many elements of memory after its own. */
static int core_padded(lua_State *L) {
  const cudalua_type *type = cudalua_check_type(L, 3);
  cudalua_layout layout;
  cudalua_check_shape(L, 2, false, &layout);
  cudalua_layout flat = {.ndim = 1, .shape = {INT64_MAX}};
  if (cudalua_layout_pack(&layout, type->size)) flat.shape[0] = cudalua_layout_size(&layout) + luaL_checkinteger(L, 4);
  cudalua_push_new_array(L, cudalua_check(L, 1, &cudalua_device_class), type, &flat)->layout = layout;
  return 1;
}

void cudalua_open_routines(lua_State *L) {
  static const luaL_Reg functions[] = {{"find_library", core_find_library},
                                       {"library_places", core_library_places},
                                       {"can_map", core_can_map},
                                       {"nvrtc", core_nvrtc},
                                       {"routine", core_routine},
                                       {"call", core_call},
                                       {"call_now", core_call_now},
                                       {"plan", core_plan},
                                       {"padded", core_padded},
                                       {"is_aligned", core_is_aligned},
                                       {0}};
  luaL_setfuncs(L, functions, 0);
  cudalua_define_class(L, &routine_class);
  cudalua_open_plans(L);
}
