/* The baseline for mpi.lua: MPI's own call, as a Lua module, on memory that is given by its address. */
#include <lauxlib.h>
#include <mpi.h>

static int bare_allreduce(lua_State *L) {
  void *data = (void *)luaL_checkinteger(L, 1); /* NOLINT(performance-no-int-to-ptr) */
  MPI_Allreduce(MPI_IN_PLACE, data, (int)luaL_checkinteger(L, 2), MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
  return 0;
}

__attribute__((visibility("default"))) int luaopen_bare_mpi(lua_State *L);
int luaopen_bare_mpi(lua_State *L) {
  lua_pushcfunction(L, bare_allreduce);
  return 1;
}
