/* The embedding interface as Lua functions. It links with libcudalua, while the tests load the module, so the two
   copies of cudalua meet here as they may in a host. */
#include "bind/dlpack.h"
#include "cudalua_dlpack.h"

#include <lauxlib.h>

static int releases;

static void count_release(void *context) {
  (void)context;
  releases++;
}

static lua_Integer field(lua_State *L, const char *name, lua_Integer otherwise) {
  lua_Integer value = lua_getfield(L, 1, name) == LUA_TNIL ? otherwise : lua_tointeger(L, -1);
  lua_pop(L, 1);
  return value;
}

static void *address(lua_State *L, const char *name) {
  return (void *)(intptr_t)field(L, name, 0); /* NOLINT(performance-no-int-to-ptr) */
}

static int read_list(lua_State *L, const char *name, int64_t *list) {
  int count = lua_getfield(L, 1, name) == LUA_TTABLE ? (int)lua_rawlen(L, -1) : 0;
  for (int i = 0; i < count && i < CUDALUA_MAX_DIMS; i++, lua_pop(L, 1)) {
    lua_rawgeti(L, -1, i + 1);
    list[i] = lua_tointeger(L, -1);
  }
  lua_pop(L, 1);
  return count;
}

static void set(lua_State *L, const char *name, lua_Integer value) {
  lua_pushinteger(L, value);
  lua_setfield(L, -2, name);
}

static void set_list(lua_State *L, const char *name, const int64_t *list, int count) {
  lua_newtable(L);
  for (int i = 0; i < count; i++) {
    lua_pushinteger(L, list[i]);
    lua_rawseti(L, -2, i + 1);
  }
  lua_setfield(L, -2, name);
}

static int lend_push(lua_State *L) {
  cudalua_array array = {.data = address(L, "data"),
                         .dtype = (cudalua_dtype)field(L, "dtype", CUDALUA_INT32),
                         .device = (int)field(L, "device", CUDALUA_CPU),
                         .flags = (uint32_t)field(L, "flags", 0),
                         .stream = address(L, "stream")};
  array.ndim = read_list(L, "shape", array.shape);
  read_list(L, "strides", array.strides);
  cudalua_push_array(L, field(L, "is_null", 0) ? NULL : &array, count_release, NULL);
  return 1;
}

static int lend_revoke(lua_State *L) {
  cudalua_revoke_array(L, 1);
  return 0;
}

static int lend_check(lua_State *L) {
  cudalua_array array;
  cudalua_check_array(L, 1, &array);
  lua_newtable(L);
  set(L, "data", (intptr_t)array.data);
  set(L, "dtype", array.dtype);
  set(L, "device", array.device);
  set(L, "flags", array.flags);
  set_list(L, "shape", array.shape, array.ndim);
  set_list(L, "strides", array.strides, array.ndim);
  return 1;
}

static int lend_stream(lua_State *L) {
  cudalua_push_stream(L, (int)field(L, "device", 0), address(L, "stream"));
  return 1;
}

static int lend_releases(lua_State *L) {
  lua_pushinteger(L, releases);
  releases = 0;
  return 1;
}

static void push_fields(lua_State *L, const dlpack_tensor *tensor) {
  lua_newtable(L);
  set(L, "data", (intptr_t)tensor->data + (intptr_t)tensor->byte_offset);
  set(L, "place", tensor->device_type);
  set(L, "code", tensor->dtype.code);
  set(L, "bits", tensor->dtype.bits);
  set_list(L, "shape", tensor->shape, tensor->ndim);
  set_list(L, "strides", tensor->strides, tensor->ndim);
}

static int lend_to_dlpack(lua_State *L) {
  dlpack_managed *managed = (dlpack_managed *)cudalua_to_dlpack(L, 1);
  lua_pushlightuserdata(L, managed);
  push_fields(L, &managed->tensor);
  return 2;
}

static int lend_to_versioned(lua_State *L) {
  dlpack_versioned *managed = (dlpack_versioned *)cudalua_to_dlpack_versioned(L, 1);
  lua_pushlightuserdata(L, managed);
  push_fields(L, &managed->tensor);
  set(L, "major", managed->major);
  set(L, "minor", managed->minor);
  set(L, "flags", (lua_Integer)managed->flags);
  return 2;
}

static void count_deletion(dlpack_managed *tensor) { count_release(tensor); }
static void count_versioned_deletion(dlpack_versioned *tensor) { count_release(tensor); }

static dlpack_tensor read_tensor(lua_State *L, int64_t *shape, int64_t *strides) {
  return (dlpack_tensor){address(L, "data"),
                         (int32_t)field(L, "place", DLPACK_CPU),
                         0,
                         read_list(L, "shape", shape),
                         {(uint8_t)field(L, "code", DLPACK_INT), (uint8_t)field(L, "bits", 32), 1},
                         shape,
                         read_list(L, "strides", strides) ? strides : NULL,
                         (uint64_t)field(L, "offset", 0)};
}

/* Takes a tensor from to_dlpack, or the fields of one. */
static int lend_push_dlpack(lua_State *L) {
  static dlpack_managed made;
  int64_t shape[CUDALUA_MAX_DIMS], strides[CUDALUA_MAX_DIMS];
  if (lua_istable(L, 1)) made = (dlpack_managed){read_tensor(L, shape, strides), NULL, count_deletion};
  cudalua_push_dlpack(L, lua_istable(L, 1) ? (void *)&made : lua_touserdata(L, 1));
  made.tensor.shape = made.tensor.strides = NULL;
  return 1;
}

static int lend_push_versioned(lua_State *L) {
  static dlpack_versioned made;
  int64_t shape[CUDALUA_MAX_DIMS], strides[CUDALUA_MAX_DIMS];
  if (lua_istable(L, 1))
    made = (dlpack_versioned){.major = (uint32_t)field(L, "major", 1),
                              .minor = (uint32_t)field(L, "minor", 0),
                              .deleter = field(L, "has_deleter", 1) ? count_versioned_deletion : NULL,
                              .flags = (uint64_t)field(L, "flags", 0),
                              .tensor = read_tensor(L, shape, strides)};
  cudalua_push_dlpack_versioned(L, lua_istable(L, 1) ? (void *)&made : lua_touserdata(L, 1));
  made.tensor.shape = made.tensor.strides = NULL;
  return 1;
}

static int lend_delete(lua_State *L) {
  dlpack_managed *tensor = lua_touserdata(L, 1);
  tensor->deleter(tensor);
  return 0;
}

/* Runs code in a state of its own, exports its result, and closes the state. */
static int lend_outlive(lua_State *L) {
  lua_State *other = luaL_newstate();
  luaL_requiref(other, "cuda", luaopen_cudalua, 1);
  if (luaL_dostring(other, luaL_checkstring(L, 1))) luaL_error(L, "%s", lua_tostring(other, -1));
  lua_pushlightuserdata(L, cudalua_to_dlpack(other, -1));
  lua_pushlightuserdata(L, cudalua_to_dlpack(other, -1));
  lua_close(other);
  return 2;
}

CUDALUA_API int luaopen_lend(lua_State *L);
int luaopen_lend(lua_State *L) {
  static const luaL_Reg functions[] = {{"push", lend_push},
                                       {"revoke", lend_revoke},
                                       {"check", lend_check},
                                       {"stream", lend_stream},
                                       {"releases", lend_releases},
                                       {"to_dlpack", lend_to_dlpack},
                                       {"push_dlpack", lend_push_dlpack},
                                       {"to_versioned", lend_to_versioned},
                                       {"push_versioned", lend_push_versioned},
                                       {"delete", lend_delete},
                                       {"outlive", lend_outlive},
                                       {0}};
  luaL_newlib(L, functions);
  return 1;
}
