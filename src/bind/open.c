/* Opens the module. Its Lua code has globals and a `require` of its own, so that it neither shows its
   insides to scripts nor depends on which standard libraries the host has opened. */
#include "bind/embedded.h"
#include "bind/object.h"
#include "core/file.h"
#include "core/process.h"
#include "cudalua.h"

#include <lualib.h>
#include <stdio.h>
#include <string.h>

/* The registry's name for that `require`, by which the tests reach private modules. */
static const char require_key[] = "cudalua.require";
static const char callbacks_key;

static const char *find_embedded(const char *path) {
  for (const cudalua_embedded_file *file = cudalua_embedded_files; file->path; file++)
    if (strcmp(file->path, path) == 0) return file->text;
  return NULL;
}

/* Its upvalues are the loaded modules and the private globals. */
static int private_require(lua_State *L) {
  const char *name = luaL_checkstring(L, 1);
  if (lua_getfield(L, lua_upvalueindex(1), name) != LUA_TNIL) return 1;
  const char *path = lua_pushfstring(L, "lua/%s.lua", luaL_gsub(L, name, ".", "/"));
  const char *text = find_embedded(path);
  if (!text) return luaL_error(L, "cudalua has no module '%s'", name);
  if (luaL_loadbufferx(L, text, strlen(text), lua_pushfstring(L, CUDALUA_CHUNK_PREFIX "%s", path), "t") != LUA_OK)
    return lua_error(L);
  lua_pushvalue(L, lua_upvalueindex(2));
  lua_setupvalue(L, -2, 1);
  lua_call(L, 0, 1);
  /* A hook or a finalizer may have loaded it meanwhile, and there must be only one. */
  if (lua_getfield(L, lua_upvalueindex(1), name) != LUA_TNIL) return 1;
  lua_pop(L, 1);
  lua_pushvalue(L, -1);
  lua_setfield(L, lua_upvalueindex(1), name);
  return 1;
}

static void push_module(lua_State *L, const char *module) {
  lua_getfield(L, LUA_REGISTRYINDEX, require_key);
  lua_pushstring(L, module);
  lua_call(L, 1, 1);
}

void cudalua_push_callback(lua_State *L, const char *name) {
  lua_rawgetp(L, LUA_REGISTRYINDEX, &callbacks_key);
  lua_getfield(L, -1, name);
  lua_remove(L, -2);
}

static int finish_call(lua_State *L, int status, lua_KContext context) {
  (void)status, (void)context;
  return lua_gettop(L);
}

/* An export's upvalues: the function (at first its module's name), its name, and the most arguments it takes. */
enum { EXPORT_FUNCTION = 1, EXPORT_NAME, EXPORT_ARITY };

static void resolve_export(lua_State *L) {
  const char *name = lua_tostring(L, lua_upvalueindex(EXPORT_NAME));
  lua_Debug function;
  push_module(L, lua_tostring(L, lua_upvalueindex(EXPORT_FUNCTION)));
  lua_getfield(L, -1, name);
  lua_remove(L, -2);
  luaL_checktype(L, -1, LUA_TFUNCTION);
  lua_copy(L, -1, lua_upvalueindex(EXPORT_FUNCTION));
  lua_getinfo(L, ">u", &function);
  /* Lua passes some metamethods more than they need. */
  lua_pushinteger(L, function.isvararg || name[0] == '_' ? LUA_MAXINTEGER : function.nparams);
  lua_replace(L, lua_upvalueindex(EXPORT_ARITY));
}

/* Being a C function, this keeps the user's frame on the stack through a tail call, so errors can name it. */
static int call_exported(lua_State *L) {
  if (lua_isnil(L, lua_upvalueindex(EXPORT_ARITY))) resolve_export(L);
  lua_Integer arity = lua_tointeger(L, lua_upvalueindex(EXPORT_ARITY));
  for (int extra = lua_gettop(L); extra > arity; extra--)
    if (!lua_isnil(L, extra))
      cudalua_raise(L, "too many arguments to '%s': it has no use for %s",
                    lua_tostring(L, lua_upvalueindex(EXPORT_NAME)), cudalua_describe(L, extra));
  lua_pushvalue(L, lua_upvalueindex(EXPORT_FUNCTION));
  lua_insert(L, 1);
  lua_callk(L, lua_gettop(L) - 1, LUA_MULTRET, 0, finish_call);
  return lua_gettop(L);
}

static int core_export(lua_State *L) {
  lua_settop(L, EXPORT_ARITY);
  lua_pushcclosure(L, call_exported, EXPORT_ARITY);
  return 1;
}

static int core_embedded(lua_State *L) {
  lua_pushstring(L, find_embedded(luaL_checkstring(L, 1)));
  return 1;
}

/* The address of a C function's code, or nil. */
static int core_c_code(lua_State *L) {
  if (lua_iscfunction(L, 1)) lua_pushlightuserdata(L, (void *)lua_tocfunction(L, 1));
  else lua_pushnil(L);
  return 1;
}

static int core_setting(lua_State *L) {
  lua_pushstring(L, cudalua_setting(luaL_checkstring(L, 1)));
  return 1;
}

static int core_clock(lua_State *L) {
  lua_pushnumber(L, cudalua_clock());
  return 1;
}

/* A hook may run other code between any two Lua instructions, so these two steps are made in C. */
static int core_serial(lua_State *L) {
  static atomic_int last = CUDALUA_TYPE_COUNT;
  lua_pushinteger(L, ++last);
  return 1;
}

static int core_keep_first(lua_State *L) {
  lua_settop(L, 3);
  lua_pushvalue(L, 2);
  if (lua_rawget(L, 1) != LUA_TNIL) return 1;
  lua_pushvalue(L, 2);
  lua_pushvalue(L, 3);
  lua_rawset(L, 1);
  lua_settop(L, 3);
  return 1;
}

static void push_core(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"export", core_export}, {"embedded", core_embedded}, {"setting", core_setting},       {"c_code", core_c_code},
      {"clock", core_clock},   {"serial", core_serial},     {"keep_first", core_keep_first}, {0}};
  luaL_newlib(L, functions);
  lua_pushliteral(L, PACKAGE_VERSION);
  lua_setfield(L, -2, "version");
  lua_pushinteger(L, CUDALUA_ABI_MAX_DIMS);
  lua_setfield(L, -2, "most_axes");
  lua_newtable(L);
  lua_pushvalue(L, -1);
  lua_rawsetp(L, LUA_REGISTRYINDEX, &callbacks_key);
  lua_setfield(L, -2, "callbacks");
  cudalua_open_objects(L);
  cudalua_open_errors(L);
  cudalua_open_devices(L);
  cudalua_open_streams(L);
  cudalua_open_graphs(L);
  cudalua_open_profiles(L);
  cudalua_open_values(L);
  cudalua_open_structs(L);
  cudalua_open_arrays(L);
  cudalua_open_pointers(L);
  cudalua_open_textures(L);
  cudalua_open_transfers(L);
  cudalua_open_operators(L);
  cudalua_open_assignments(L);
  cudalua_open_passes(L);
  cudalua_open_tables(L);
  cudalua_open_code(L);
  cudalua_open_launches(L);
  cudalua_open_guards(L);
  cudalua_open_files(L);
  cudalua_open_plots(L);
  cudalua_open_archives(L);
  cudalua_open_libm(L);
  cudalua_open_numbers(L);
  cudalua_open_nccl(L);
  cudalua_open_routines(L);
  cudalua_open_embedding(L);
  cudalua_open_notices(L);
  cudalua_open_readline(L);
  cudalua_open_prompt(L);
}

/* The base functions are C functions with no upvalues, so those of a scratch state serve this one. */
static void copy_base_library(lua_State *L) {
  enum { MOST = 40 };
  struct {
    char name[24];
    lua_CFunction function;
  } found[MOST];
  int count = 0;
  lua_State *scratch = luaL_newstate();
  if (scratch) lua_pushcfunction(scratch, luaopen_base);
  if (scratch && lua_pcall(scratch, 0, 1, 0) == LUA_OK)
    for (lua_pushnil(scratch); count < MOST && lua_next(scratch, 1); lua_pop(scratch, 1))
      if ((found[count].function = lua_tocfunction(scratch, -1)))
        snprintf(found[count++].name, sizeof found->name, "%s", lua_tostring(scratch, -2));
  if (scratch) lua_close(scratch);
  if (count == 0) luaL_error(L, "not enough memory");
  for (int i = 0; i < count; i++) {
    lua_pushcfunction(L, found[i].function);
    lua_setfield(L, -2, found[i].name);
  }
}

/* Opening it replaces the metatable that all strings share, so the host's is put back. The library's own code therefore
   calls no method on a string. A host with no string library gets one, for its scripts' kernels to format with. */
static void push_string_library(lua_State *L) {
  lua_pushliteral(L, "");
  if (!lua_getmetatable(L, -1)) {
    luaL_requiref(L, LUA_STRLIBNAME, luaopen_string, 0);
    lua_pop(L, 1);
    if (!lua_getmetatable(L, -1)) lua_pushnil(L);
  }
  lua_pushcfunction(L, luaopen_string);
  int status = lua_pcall(L, 0, 1, 0);
  lua_insert(L, -3);
  lua_setmetatable(L, -2);
  lua_pop(L, 1);
  if (status != LUA_OK) lua_error(L);
}

static void push_globals(lua_State *L) {
  static const luaL_Reg libraries[] = {
      {"table", luaopen_table}, {"math", luaopen_math}, {"debug", luaopen_debug}, {"utf8", luaopen_utf8}, {0}};
  lua_newtable(L);
  copy_base_library(L);
  for (const luaL_Reg *library = libraries; library->name; library++) {
    lua_pushcfunction(L, library->func);
    lua_call(L, 0, 1);
    lua_setfield(L, -2, library->name);
  }
  push_string_library(L);
  lua_setfield(L, -2, "string");
}

static void install_require(lua_State *L) {
  lua_newtable(L);
  push_core(L);
  lua_setfield(L, -2, "cudalua.core");
  push_globals(L);
  lua_pushvalue(L, -2);
  lua_pushvalue(L, -2);
  lua_pushcclosure(L, private_require, 2);
  lua_pushvalue(L, -1);
  lua_setfield(L, -3, "require");
  lua_setfield(L, LUA_REGISTRYINDEX, require_key);
}

int luaopen_cudalua(lua_State *L) {
  luaL_checkversion(L);
  if (lua_getfield(L, LUA_REGISTRYINDEX, require_key) == LUA_TNIL) install_require(L);
  push_module(L, "cudalua.init");
  return 1;
}
