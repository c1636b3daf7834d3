/* Tells Lua's collector about device bytes and loaded code, which it cannot see.

   A step is cheap, and in generational mode it frees the temporaries that died young, however large the
   Lua heap. It passes over old objects, so a full collection follows when the live bytes have doubled. */
#include "bind/device.h"

#include "bind/compute.h"
#include "bind/plan.h"
#include "core/process.h"

static size_t slack(const cudalua_context *context) {
  size_t share = context->total_memory / 256, least = (size_t)32 << 20, most = (size_t)256 << 20;
  return share < least ? least : share > most ? most : share;
}

static void collect_fully(lua_State *L, cudalua_device_object *object, size_t bytes) {
  const cudalua_context *context = object->context;
  lua_gc(L, LUA_GCCOLLECT);
  cudalua_compute_to_release(L, object->header.state);
  size_t live = context->in_use + bytes;
  size_t room = live < context->total_memory ? (context->total_memory - live) / 2 : 0;
  object->collect_at = live + (live < room ? live : room) + 2 * slack(context);
}

static void relieve(lua_State *L, cudalua_device_object *object, size_t bytes) {
  const cudalua_context *context = object->context;
  if (object->collect_at == 0) object->collect_at = bytes + 2 * slack(context);
  else lua_gc(L, LUA_GCSTEP, 0);
  if (context->in_use + bytes > object->collect_at) collect_fully(L, object, bytes);
  size_t live = context->in_use + bytes, next = live + (live / 2 > slack(context) ? live / 2 : slack(context));
  object->step_at = next < object->collect_at ? next : object->collect_at;
}

static cudalua_buffer *attempt(lua_State *L, cudalua_context *context, size_t bytes, cudalua_device *pinner,
                               cudalua_error *error) {
  return pinner && bytes > 0 ? cudalua_buffer_pin(context, pinner, bytes, error)
                             : cudalua_buffer_allocate(cudalua_stream_for(L, context), bytes, error);
}

bool cudalua_collect_young(lua_State *L) {
  static const char probe_key = 0;
  luaL_checkstack(L, 3, NULL);
  if (lua_rawgetp(L, LUA_REGISTRYINDEX, &probe_key) == LUA_TNIL) {
    lua_pop(L, 1);
    lua_createtable(L, 1, 1);
    lua_pushliteral(L, "v");
    lua_setfield(L, -2, "__mode");
    lua_pushvalue(L, -1);
    lua_setmetatable(L, -2);
    lua_pushvalue(L, -1);
    lua_rawsetp(L, LUA_REGISTRYINDEX, &probe_key);
  }
  lua_newtable(L);
  lua_rawseti(L, -2, 1);
  lua_gc(L, LUA_GCSTEP, 0);
  bool is_gone = lua_rawgeti(L, -1, 1) == LUA_TNIL;
  lua_pop(L, 2);
  return is_gone;
}

/* A step takes microseconds or milliseconds, depending on the script. One is taken once the time that has gone on other
   ways adds up to what the last step took. So neither can cost much more than the other would. An incremental step
   is quick, but it starts a whole cycle, which later allocations pay for. */
bool cudalua_collect_if_cheaper(lua_State *L, cudalua_state *state, double other_way) {
  state->uncollected_seconds += other_way;
  if (state->uncollected_seconds < state->collector_seconds || lua_gc(L, LUA_GCISRUNNING) != 1) return false;
  const double cycle_seconds_a_kibibyte = 1e-6;
  double start = cudalua_clock();
  bool is_done = cudalua_collect_young(L);
  state->collector_seconds =
      cudalua_clock() - start + (is_done ? 0 : lua_gc(L, LUA_GCCOUNT) * cycle_seconds_a_kibibyte);
  state->uncollected_seconds = 0;
  return true;
}

/* Roughly how long new memory takes. The host pays as it first touches each page, and a GPU's driver for each 2 MB that
   it maps, or for one large piece. */
static double allocation_seconds(const cudalua_device *device, size_t bytes) {
  const double least = 5e-6, most_on_gpu = 2e-4;
  double seconds = least + (double)bytes / (device->is_host ? 2e9 : 2e10);
  return device->is_host || seconds < most_on_gpu ? seconds : most_on_gpu;
}

/* Many arrays can die between two steps, and the pool would grow to hold them all. So once a batch has been allocated,
   a step may come before new memory. A batch is large enough that computing it takes longer than a step usually does.
 */
static void keep_pool_small(lua_State *L, cudalua_device_object *object, size_t bytes) {
  enum { MOST_ARRAYS = 128, HOST_BATCH = 256 << 10, GPU_BATCH = 32 << 20 };
  size_t batch = object->device->is_host ? HOST_BATCH : GPU_BATCH;
  object->allocated += bytes > batch / MOST_ARRAYS ? bytes : batch / MOST_ARRAYS;
  if (object->allocated < batch || cudalua_pool_has(object->context, bytes)) return;
  if (cudalua_collect_if_cheaper(L, object->header.state, allocation_seconds(object->device, bytes)))
    object->allocated = 0;
}

void cudalua_anticipate(lua_State *L, cudalua_device_object *object, size_t bytes) {
  const cudalua_context *context = cudalua_context_of(L, object);
  if (bytes == 0 || bytes > context->total_memory) return;
  if (context->in_use + bytes <= object->step_at) keep_pool_small(L, object, bytes);
  else if (lua_gc(L, LUA_GCISRUNNING) == 1) relieve(L, object, bytes);
}

cudalua_buffer *cudalua_allocate(lua_State *L, cudalua_device_object *object, size_t bytes, cudalua_device *pinner) {
  cudalua_anticipate(L, object, bytes);
  cudalua_context *context = object->context;
  cudalua_error error;
  cudalua_buffer *buffer = attempt(L, context, bytes, pinner, &error);
  if (!buffer && error.kind == CUDALUA_ERROR_MEMORY && bytes <= context->total_memory) {
    cudalua_drop_plans(L);
    collect_fully(L, object, bytes);
    cudalua_client_trim(context->client);
    buffer = attempt(L, context, bytes, pinner, &error);
  }
  if (!buffer) cudalua_raise_error(L, &error);
  return buffer;
}

/* Loaded code takes a few of the process's mappings, of which there are only 65,530. */
void cudalua_collect_code(lua_State *L, cudalua_device_object *object) {
  enum { STEP = 512 };
  const cudalua_context *context = object->context;
  if (context->module_count < object->live_code + STEP || lua_gc(L, LUA_GCISRUNNING) != 1) return;
  lua_gc(L, LUA_GCCOLLECT);
  object->live_code = context->module_count - context->retired_modules;
}
