/* Errors and warnings: the user's file and line, and how values and variables are named in them. */
#include "bind/array.h"
#include "bind/struct.h"
#include "core/fault.h"
#include "core/parameter.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

static bool find_user(lua_State *L, lua_Debug *frame) {
  for (int level = 0; lua_getstack(L, level, frame); level++) {
    lua_getinfo(L, "Sl", frame);
    if (strcmp(frame->what, "C") != 0 &&
        strncmp(frame->source, CUDALUA_CHUNK_PREFIX, strlen(CUDALUA_CHUNK_PREFIX)) != 0)
      return frame->currentline > 0;
  }
  return false;
}

static void push_where(lua_State *L) {
  lua_Debug frame;
  if (find_user(L, &frame)) lua_pushfstring(L, "%s:%d: ", frame.short_src, frame.currentline);
  else lua_pushliteral(L, "");
}

/* A place's text is the file, a colon, and the line. */
static bool is_in_file(const char *place, const char *file) {
  size_t length = strlen(file);
  return strncmp(place, file, length) == 0 && place[length] == ':';
}

/* Every operator asks this, so the last answer for each line is kept. */
unsigned cudalua_caller_place(lua_State *L, cudalua_client *client) {
  lua_Debug frame;
  char place[LUA_IDSIZE + 16];
  if (!find_user(L, &frame)) return 0;
  struct cudalua_recent_place *recent =
      &((cudalua_state *)client)->recent_places[frame.currentline % CUDALUA_RECENT_PLACES];
  if (recent->number && recent->line == frame.currentline &&
      is_in_file(client->places.data + recent->number, frame.short_src))
    return recent->number;
  snprintf(place, sizeof place, "%s:%d: ", frame.short_src, frame.currentline);
  *recent = (struct cudalua_recent_place){frame.currentline, cudalua_place_number(&client->places, place)};
  return recent->number;
}

static _Noreturn void throw(lua_State * L) {
  lua_error(L);
  __builtin_unreachable();
}

void cudalua_raise(lua_State *L, const char *format, ...) {
  cudalua_error error = {.kind = CUDALUA_ERROR_GENERAL};
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(error.message, sizeof error.message, format, arguments);
  va_end(arguments);
  cudalua_raise_error(L, &error);
}

void cudalua_raise_error(lua_State *L, const cudalua_error *error) {
  luaL_checkstack(L, 2, NULL);
  if (error->kind == CUDALUA_ERROR_PLACED_FAULT) lua_pushliteral(L, "");
  else push_where(L);
  lua_pushstring(L, error->message);
  lua_concat(L, 2);
  throw(L);
}

const char *cudalua_describe(lua_State *L, int index) {
  enum { LONGEST_QUOTE = 60 };
  index = lua_absindex(L, index);
  int type = lua_type(L, index);
  const cudalua_array_object *array = cudalua_test(L, index, &cudalua_array_class);
  if (array)
    return lua_pushfstring(L, "%s array", cudalua_format_array_type(array->view.type, array->view.layout.ndim).text);
  const cudalua_type *structure = cudalua_to_struct(L, index);
  if (structure) return lua_pushfstring(L, "%s value", structure->name);
  if (type == LUA_TSTRING && lua_rawlen(L, index) <= LONGEST_QUOTE)
    return lua_pushfstring(L, "'%s'", lua_tostring(L, index));
  if (type == LUA_TNUMBER || type == LUA_TBOOLEAN || type == LUA_TNIL) return luaL_tolstring(L, index, NULL);
  if (type == LUA_TNONE) return lua_pushliteral(L, "no value");
  if (type == LUA_TUSERDATA && luaL_getmetafield(L, index, "__name") != LUA_TNIL) {
    const char *name = lua_tostring(L, -1), *prefix = "cudalua.";
    if (name && strncmp(name, prefix, strlen(prefix)) == 0) name += strlen(prefix);
    if (!name) name = "userdata";
    const char *described = lua_pushfstring(L, "%s %s", strspn(name, "aeio") ? "an" : "a", name);
    lua_remove(L, -2);
    return described;
  }
  return lua_pushfstring(L, "a %s", lua_typename(L, type));
}

void cudalua_raise_argument(lua_State *L, int number, const char *function, const char *expected, int index) {
  cudalua_raise(L, "bad argument #%d to '%s' (%s expected, got %s)", number, function, expected,
                cudalua_describe(L, index));
}

void cudalua_limit_arguments(lua_State *L, const char *method, int most) {
  if (lua_gettop(L) - 1 > most)
    cudalua_raise(L, "'%s' takes at most %d argument%s here, got %d", method, most, most == 1 ? "" : "s",
                  lua_gettop(L) - 1);
}

bool cudalua_to_integer(lua_State *L, int index, lua_Integer *value) {
  int is_integer = 0;
  if (lua_type(L, index) == LUA_TNUMBER) *value = lua_tointegerx(L, index, &is_integer);
  return is_integer;
}

static int core_raise(lua_State *L) {
  push_where(L);
  lua_pushvalue(L, 1);
  lua_concat(L, 2);
  throw(L);
}

static int core_caller(lua_State *L) {
  lua_Debug frame;
  if (!find_user(L, &frame)) return 0;
  lua_pushlstring(L, frame.source, frame.srclen);
  lua_pushstring(L, frame.short_src);
  lua_pushinteger(L, frame.currentline);
  return 3;
}

/* Pops a variable's value, and pushes its name if that value is the one at index 1. */
static bool is_named(lua_State *L, const char *name) {
  bool found = lua_rawequal(L, 1, -1) && name[0] != '(' && name[0] != '\0';
  lua_pop(L, 1);
  if (found) lua_pushstring(L, name);
  return found;
}

/* What the user's running function calls a value: a local, an upvalue or a global. */
static int core_name_of(lua_State *L) {
  lua_Debug frame;
  const char *name;
  lua_settop(L, 1);
  bool has_user = find_user(L, &frame);
  for (int i = 1; has_user && (name = lua_getlocal(L, &frame, i)); i++)
    if (is_named(L, name)) return 1;
  if (has_user) lua_getinfo(L, "f", &frame);
  else lua_pushnil(L);
  for (int i = 1; has_user && (name = lua_getupvalue(L, 2, i)); i++)
    if (is_named(L, name)) return 1;
  lua_pushglobaltable(L);
  for (lua_pushnil(L); lua_next(L, 3);)
    if (is_named(L, lua_type(L, -2) == LUA_TSTRING ? lua_tostring(L, -2) : "")) return 1;
  return 0;
}

static int core_describe(lua_State *L) {
  cudalua_describe(L, 1);
  return 1;
}

/* With a second argument, only the first such warning in the process is given. */
static int core_warn(lua_State *L) {
  static atomic_flag has_warned = ATOMIC_FLAG_INIT;
  if (lua_toboolean(L, 2) && atomic_flag_test_and_set(&has_warned)) return 0;
  fprintf(stderr, "cudalua: %s\n", luaL_checkstring(L, 1));
  return 0;
}

void cudalua_open_errors(lua_State *L) {
  static const luaL_Reg functions[] = {{"raise", core_raise},       {"caller", core_caller}, {"name_of", core_name_of},
                                       {"describe", core_describe}, {"warn", core_warn},     {0}};
  luaL_setfuncs(L, functions, 0);
}
