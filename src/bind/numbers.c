/* Packs a captured list of numbers, which a guard does at every launch. */
#include "bind/object.h"

#include <string.h>

enum { WORD = 8, SHORT_LIST = 1024 };

/* False if the table at index 1 has another key than 1 to `count`, or a value of the other type or of none. */
static bool read_numbers(lua_State *L, lua_Unsigned count, bool are_integers, char *words) {
  lua_Unsigned found = 0;
  for (lua_pushnil(L); lua_next(L, 1); lua_pop(L, 1), found++) {
    lua_Unsigned position = lua_isinteger(L, -2) ? (lua_Unsigned)lua_tointeger(L, -2) - 1 : count;
    if (position >= count || (bool)lua_isinteger(L, -1) != are_integers) return false;
    if (are_integers) memcpy(words + position * WORD, &(lua_Integer){lua_tointeger(L, -1)}, WORD);
    else if (lua_type(L, -1) != LUA_TNUMBER) return false;
    else memcpy(words + position * WORD, &(lua_Number){lua_tonumber(L, -1)}, WORD);
  }
  return found == count;
}

/* Gives a list's items as words, and whether they are integers. Nothing if it is empty, if they are not all of one
   type, or if it has any other key. If the words are those of the second argument, no new string is made. */
static int core_pack_numbers(lua_State *L) {
  if (!lua_istable(L, 1)) return 0;
  lua_settop(L, 2);
  lua_Unsigned count = lua_rawlen(L, 1);
  bool are_integers = lua_rawgeti(L, 1, 1) == LUA_TNUMBER && lua_isinteger(L, -1);
  if (count == 0 || count > INT32_MAX) return 0;
  char short_list[SHORT_LIST * WORD];
  char *words = count <= SHORT_LIST ? short_list : lua_newuserdatauv(L, count * WORD, 0);
  if (!read_numbers(L, count, are_integers, words)) return 0;
  size_t size = 0;
  const char *before = lua_tolstring(L, 2, &size);
  if (size == count * WORD && memcmp(before, words, size) == 0) lua_pushvalue(L, 2);
  else lua_pushlstring(L, words, count * WORD);
  lua_pushboolean(L, are_integers);
  return 2;
}

void cudalua_open_numbers(lua_State *L) {
  static const luaL_Reg functions[] = {{"pack_numbers", core_pack_numbers}, {0}};
  luaL_setfuncs(L, functions, 0);
}
