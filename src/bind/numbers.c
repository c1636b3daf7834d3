/* Packs a captured list of numbers, which a guard does at every launch. */
#include "bind/object.h"

#include <string.h>

/* Gives the list's items as words, and whether they are integers. Nothing if it is empty, if they are not all of one
   type, or if it has any other key. */
static int core_pack_numbers(lua_State *L) {
  if (!lua_istable(L, 1)) return 0;
  lua_settop(L, 1);
  lua_Unsigned count = lua_rawlen(L, 1), found = 0;
  bool are_integers = lua_rawgeti(L, 1, 1) == LUA_TNUMBER && lua_isinteger(L, -1);
  if (count == 0 || count > INT32_MAX) return 0;
  luaL_Buffer buffer;
  char *words = luaL_buffinitsize(L, &buffer, count * sizeof(lua_Integer));
  for (lua_pushnil(L); lua_next(L, 1); lua_pop(L, 1), found++) {
    lua_Unsigned position = lua_isinteger(L, -2) ? (lua_Unsigned)lua_tointeger(L, -2) - 1 : count;
    if (position >= count ||
        (are_integers ? !lua_isinteger(L, -1) : lua_type(L, -1) != LUA_TNUMBER || lua_isinteger(L, -1)))
      return 0;
    char *word = words + position * sizeof(lua_Integer);
    if (are_integers) memcpy(word, &(lua_Integer){lua_tointeger(L, -1)}, sizeof(lua_Integer));
    else memcpy(word, &(lua_Number){lua_tonumber(L, -1)}, sizeof(lua_Number));
  }
  if (found != count) return 0;
  luaL_pushresultsize(&buffer, count * sizeof(lua_Integer));
  lua_pushboolean(L, are_integers);
  return 2;
}

void cudalua_open_numbers(lua_State *L) {
  static const luaL_Reg functions[] = {{"pack_numbers", core_pack_numbers}, {0}};
  luaL_setfuncs(L, functions, 0);
}
