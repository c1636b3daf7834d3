/* Classes of userdata. */
#include "bind/object.h"

#include <string.h>

static const char report_metatable = 0, scratch_metatable = 0;

static void set_members(lua_State *L, const cudalua_class *class_of) {
  lua_newtable(L);
  if (class_of->methods) luaL_setfuncs(L, class_of->methods, 0);
  for (const luaL_Reg *property = class_of->properties; property && property->name; property++) {
    lua_pushlightuserdata(L, (void *)property->func);
    lua_setfield(L, -2, property->name);
  }
}

int cudalua_index_member(lua_State *L) {
  lua_settop(L, 2);
  if (lua_rawget(L, lua_upvalueindex(1)) != LUA_TLIGHTUSERDATA) return 1;
  return ((lua_CFunction)lua_touserdata(L, 2))(L);
}

static int refuse_assignment(lua_State *L) {
  const cudalua_header *header = lua_touserdata(L, 1);
  cudalua_raise(L, "cannot assign to field %s of %s %s", cudalua_describe(L, 2),
                strspn(header->class_of->name, "aeio") ? "an" : "a", header->class_of->name);
}

void cudalua_define_class(lua_State *L, const cudalua_class *class_of) {
  static const luaL_Reg defaults[] = {{"__index", cudalua_index_member}, {"__newindex", refuse_assignment}, {0}};
  luaL_getsubtable(L, -1, "classes");
  luaL_getsubtable(L, -1, class_of->name);
  lua_newtable(L);
  set_members(L, class_of);
  lua_pushvalue(L, -1);
  lua_setfield(L, -4, "methods");
  lua_pushvalue(L, -2);
  lua_pushvalue(L, -2);
  luaL_setfuncs(L, defaults, 1);
  lua_pop(L, 1);
  luaL_setfuncs(L, class_of->metamethods, 1);
  lua_pushfstring(L, "cudalua.%s", class_of->name);
  lua_pushvalue(L, -1);
  lua_setfield(L, -3, "__name");
  lua_setfield(L, -2, "__metatable");
  lua_pushvalue(L, -1);
  lua_rawsetp(L, LUA_REGISTRYINDEX, class_of);
  lua_setfield(L, -2, "metatable");
  lua_pop(L, 2);
}

void *cudalua_new(lua_State *L, const cudalua_class *class_of) {
  cudalua_state *state = cudalua_state_of(L);
  cudalua_header *header = memset(lua_newuserdatauv(L, class_of->size, class_of->user_values), 0, class_of->size);
  *header = (cudalua_header){class_of, state};
  lua_rawgetp(L, LUA_REGISTRYINDEX, class_of);
  lua_setmetatable(L, -2);
  return header;
}

void *cudalua_check(lua_State *L, int index, const cudalua_class *class_of) {
  cudalua_header *header = cudalua_test(L, index, class_of);
  if (!header)
    cudalua_raise(L, "%s expected, got %s%s", class_of->name, cudalua_describe(L, index),
                  index == 1 ? "\n  call a method with a colon, as in object:method()" : "");
  if (header->state->closed) cudalua_state_of(L);
  return header;
}

void *cudalua_check_owner(lua_State *L, const cudalua_class *class_of) {
  void *object = cudalua_test(L, 1, class_of);
  return object ? object : cudalua_check(L, 1, class_of);
}

void cudalua_push_report(lua_State *L, int list_size, int fields) {
  lua_createtable(L, list_size, fields);
  lua_rawgetp(L, LUA_REGISTRYINDEX, &report_metatable);
  lua_setmetatable(L, -2);
}

void cudalua_push_weak_table(lua_State *L, const char *mode) {
  lua_newtable(L);
  lua_createtable(L, 0, 1);
  lua_pushstring(L, mode);
  lua_setfield(L, -2, "__mode");
  lua_setmetatable(L, -2);
}

static int free_scratch(lua_State *L) {
  cudalua_text *texts = lua_touserdata(L, 1);
  for (size_t i = 0; i < lua_rawlen(L, 1) / sizeof *texts; i++) cudalua_text_free(&texts[i]);
  return 0;
}

void cudalua_set_constants(lua_State *L, const char *field, const cudalua_constant *constants) {
  lua_newtable(L);
  for (const cudalua_constant *each = constants; each->name; each++) {
    lua_pushinteger(L, each->value);
    lua_setfield(L, -2, each->name);
  }
  lua_setfield(L, -2, field);
}

cudalua_text *cudalua_push_scratch(lua_State *L, int count) {
  cudalua_text *texts = lua_newuserdatauv(L, (size_t)count * sizeof *texts, 0);
  for (int i = 0; i < count; i++) texts[i] = (cudalua_text){0};
  lua_rawgetp(L, LUA_REGISTRYINDEX, &scratch_metatable);
  lua_setmetatable(L, -2);
  lua_toclose(L, -1);
  return texts;
}

/* Objects whose methods are all in Lua. Each only hides a table, its user value, from scripts. */
#define WRAPPER(title)                                                                                                 \
  {                                                                                                                    \
    .name = (title), .size = sizeof(cudalua_header), .user_values = 1, .metamethods = (const luaL_Reg[]) {             \
      { 0 }                                                                                                            \
    }                                                                                                                  \
  }
static const cudalua_class wrappers[] = {WRAPPER("module"), WRAPPER("array function"), WRAPPER("element"),
                                         WRAPPER("device function")};
enum { WRAPPER_COUNT = sizeof wrappers / sizeof *wrappers };

static const cudalua_class *check_wrapper(lua_State *L) {
  const char *name = luaL_checkstring(L, 1);
  for (int i = 0; i < WRAPPER_COUNT; i++)
    if (strcmp(wrappers[i].name, name) == 0) return &wrappers[i];
  cudalua_raise(L, "cudalua has no class '%s'", name);
}

static int core_wrap(lua_State *L) {
  cudalua_new(L, check_wrapper(L));
  lua_pushvalue(L, 2);
  lua_setiuservalue(L, -2, 1);
  return 1;
}

static int core_unwrap(lua_State *L) {
  const cudalua_class *class_of = check_wrapper(L);
  lua_remove(L, 1);
  cudalua_check(L, 1, class_of);
  lua_getiuservalue(L, 1, 1);
  return 1;
}

void cudalua_open_objects(lua_State *L) {
  static const luaL_Reg functions[] = {{"wrap", core_wrap}, {"unwrap", core_unwrap}, {0}};
  luaL_setfuncs(L, functions, 0);
  for (int i = 0; i < WRAPPER_COUNT; i++) cudalua_define_class(L, &wrappers[i]);
  static const luaL_Reg scratch[] = {{"__gc", free_scratch}, {"__close", free_scratch}, {0}};
  luaL_newlib(L, scratch);
  lua_rawsetp(L, LUA_REGISTRYINDEX, &scratch_metatable);
  lua_newtable(L);
  lua_pushvalue(L, -1);
  lua_rawsetp(L, LUA_REGISTRYINDEX, &report_metatable);
  lua_setfield(L, -2, "report_metatable");
}
