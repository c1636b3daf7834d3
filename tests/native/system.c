/* The system calls that the tests need and Lua lacks. */
#include <lauxlib.h>
#include <signal.h>
#include <stdio.h>
#include <sys/time.h>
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

static void yield_turn(lua_State *L, lua_Debug *event) {
  (void)event;
  if (lua_isyieldable(L)) lua_yield(L, 0);
}

/* Makes a coroutine yield after every so many instructions. */
static int system_slice(lua_State *L) {
  lua_sethook(lua_tothread(L, 1), yield_turn, LUA_MASKCOUNT, (int)luaL_checkinteger(L, 2));
  return 0;
}

static lua_State *hooked;

static void call_once(lua_State *L, lua_Debug *event) {
  (void)event;
  lua_sethook(L, NULL, 0, 0);
  lua_rawgetp(L, LUA_REGISTRYINDEX, &hooked);
  lua_pushnil(L);
  lua_rawsetp(L, LUA_REGISTRYINDEX, &hooked);
  lua_call(L, 0, 0);
}

static void set_hook(int number) {
  (void)number;
  lua_sethook(hooked, call_once, LUA_MASKCOUNT, 1000); /* NOLINT(bugprone-signal-handler): Lua allows this one */
}

/* In a moment, a signal will set a hook on this thread that calls the function, as a timeout or a profiler does. */
static int system_hook_soon(lua_State *L) {
  lua_rawsetp(L, LUA_REGISTRYINDEX, &hooked);
  hooked = L;
  signal(SIGALRM, set_hook);
  setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 50000}, NULL);
  return 0;
}

__attribute__((visibility("default"))) int luaopen_system(lua_State *L);
int luaopen_system(lua_State *L) {
  static const luaL_Reg functions[] = {{"fork", system_fork},
                                       {"wait", system_wait},
                                       {"exit_now", system_exit_now},
                                       {"crash", system_crash},
                                       {"slice", system_slice},
                                       {"hook_soon", system_hook_soon},
                                       {0}};
  luaL_newlib(L, functions);
  return 1;
}
