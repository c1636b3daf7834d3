/* The system calls that the tests need and Lua lacks. */
#include <lauxlib.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

static int system_fork(lua_State *L) {
  fflush(NULL);
  lua_pushinteger(L, fork());
  return 1;
}

static int system_wait(lua_State *L) {
  int status = -1;
  wait(&status);
  lua_pushinteger(L, status);
  return 1;
}

static int system_exit_now(lua_State *L) {
  fflush(NULL);
  _exit((int)luaL_checkinteger(L, 1));
}

static int system_crash(lua_State *L) { return *(volatile int *)lua_touserdata(L, 1); }

__attribute__((visibility("default"))) int luaopen_system(lua_State *L);
int luaopen_system(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"fork", system_fork}, {"wait", system_wait}, {"exit_now", system_exit_now}, {"crash", system_crash}, {0}};
  luaL_newlib(L, functions);
  return 1;
}
