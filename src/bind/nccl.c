/* NCCL, for lua/cudalua/mpi. */
#include "cuda/nccl.h"
#include "bind/array.h"

#include <string.h>

static cudalua_context *check_gpu(lua_State *L) {
  return cudalua_context_of(L, cudalua_check(L, 1, &cudalua_device_class));
}

static int core_gpu_identity(lua_State *L) {
  unsigned char identity[16] = {0};
  cudalua_error error;
  cudalua_succeed(L, cudalua_gpu_identity(check_gpu(L)->device, identity, &error), &error);
  lua_pushlstring(L, (const char *)identity, sizeof identity);
  return 1;
}

/* Whether NCCL loads, and the device that has joined already, if any. */
static int core_nccl_state(lua_State *L) {
  cudalua_error unused;
  lua_pushboolean(L, cudalua_nccl_path(&unused) != NULL);
  if (cudalua_nccl_device()) cudalua_push_device(L, cudalua_nccl_device());
  else lua_pushnil(L);
  return 2;
}

static int core_nccl_id(lua_State *L) {
  cudalua_nccl_id id;
  cudalua_error error;
  cudalua_succeed(L, cudalua_nccl_make_id(&id, &error), &error);
  lua_pushlstring(L, id.bytes, sizeof id.bytes);
  return 1;
}

/* Takes the device, the id, the size and the rank. */
static int core_nccl_join(lua_State *L) {
  cudalua_nccl_id id;
  cudalua_error error;
  luaL_argcheck(L, lua_rawlen(L, 2) == sizeof id, 2, "an id expected");
  memcpy(&id, luaL_checkstring(L, 2), sizeof id);
  /* NCCL allocates here, and the ranks join together, so one of them cannot try again alone. */
  cudalua_make_room(L);
  cudalua_succeed(
      L,
      cudalua_nccl_join(check_gpu(L)->device, &id, (int)luaL_checkinteger(L, 3), (int)luaL_checkinteger(L, 4), &error),
      &error);
  return 0;
}

/* Finds the bytes of an array that may be nil. */
static cudalua_access operand(lua_State *L, int index, bool writes, cudalua_span *span) {
  if (lua_isnil(L, index)) return (cudalua_access){0};
  const cudalua_view *view = cudalua_check_view(L, index);
  *span = (cudalua_span){cudalua_view_data(view), cudalua_view_bytes(view)};
  return cudalua_view_access(view, writes);
}

static bool call_nccl(lua_State *L, cudalua_error *error) {
  static const char *const kinds[] = {"exchange", "broadcast", "allgather", "sum", "prod", "min", "max", NULL};
  cudalua_stream *stream = cudalua_stream_for(L, check_gpu(L));
  cudalua_nccl_call call = {.kind = luaL_checkoption(L, 2, NULL, kinds),
                            .to = (int)luaL_optinteger(L, 4, -1),
                            .from = (int)luaL_optinteger(L, 6, -1),
                            .type = lua_isnil(L, 5) ? NULL : cudalua_check_view(L, 5)->type};
  cudalua_access sent = operand(L, 3, false, &call.out), filled = operand(L, 5, true, &call.in);
  cudalua_command command = {CUDALUA_CALL, CUDALUA_ACCESSES(sent, filled), .call = cudalua_nccl_as_call(&call)};
  return call.out.size + call.in.size == 0 || cudalua_submit(stream, &command, error);
}

/* Takes the device and the kind of call; then a contiguous array to send and where, and one to fill and from where. */
static int core_nccl(lua_State *L) {
  cudalua_error error;
  lua_settop(L, 6);
  CUDALUA_INSIST(L, call_nccl(L, &error), &error);
  return 0;
}

void cudalua_open_nccl(lua_State *L) {
  static const luaL_Reg functions[] = {{"gpu_identity", core_gpu_identity},
                                       {"nccl_state", core_nccl_state},
                                       {"nccl_id", core_nccl_id},
                                       {"nccl_join", core_nccl_join},
                                       {"nccl", core_nccl},
                                       {0}};
  luaL_setfuncs(L, functions, 0);
}
