/* Stands in for cudalua.mpi in a build that found no MPI. */
#include <lauxlib.h>

__attribute__((visibility("default"))) int luaopen_cudalua_mpi(lua_State *L);
int luaopen_cudalua_mpi(lua_State *L) {
  luaL_where(L, 2);
  lua_pushliteral(
      L, "cudalua was built with no MPI\n"
         "  install one (on Debian or Ubuntu: libopenmpi-dev and openmpi-bin), then configure and build again");
  lua_concat(L, 2);
  return lua_error(L);
}
