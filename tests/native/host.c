/* Usage: host THREADS STATES CODE
   Each thread opens and closes that many Lua states, and runs the code in each with the state's number. */
#include <lauxlib.h>
#include <lualib.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_THREADS = 16 };

static void *run_states(void *argument) {
  char **words = argument;
  for (long state = 1; state <= strtol(words[2], NULL, 10); state++) {
    lua_State *L = luaL_newstate();
    luaL_openlibs(L);
    int status = luaL_loadstring(L, words[3]);
    if (status == LUA_OK) {
      lua_pushinteger(L, state);
      status = lua_pcall(L, 1, 0, 0);
    }
    if (status != LUA_OK) fprintf(stderr, "%s\n", lua_tostring(L, -1));
    lua_close(L);
    if (status != LUA_OK) return argument;
  }
  return NULL;
}

int main(int count, char **words) {
  pthread_t threads[MOST_THREADS];
  long wanted = count == 4 ? strtol(words[1], NULL, 10) : 0;
  int failures = wanted < 1 || wanted > MOST_THREADS;
  if (failures) return 2;
  for (long i = 0; i < wanted; i++) pthread_create(&threads[i], NULL, run_states, words);
  for (long i = 0; i < wanted; i++) {
    void *failure;
    pthread_join(threads[i], &failure);
    failures += failure != NULL;
  }
  return failures > 0;
}
