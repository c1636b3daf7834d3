/* A Lua module that appends each line of cudalua's Lua to the file TEST_LINES, the first time that a process runs it.
   A hook in C passes to new coroutines, and one in Lua would not. */
#include <lauxlib.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_FILES = 256, LONGEST_NAME = 100, MOST_LINES = 2000 };
static const char prefix[] = "=[cudalua]/";

static struct file {
  char name[LONGEST_NAME];
  bool has_run[MOST_LINES];
} files[MOST_FILES], *last = files;

static void note_line(lua_State *L, lua_Debug *at) {
  lua_getinfo(L, "S", at);
  if (strncmp(at->source, prefix, sizeof prefix - 1) != 0 || at->currentline < 0) return;
  const char *name = at->source + sizeof prefix - 1;
  if (strcmp(last->name, name) != 0) {
    for (last = files; last->name[0] && strcmp(last->name, name) != 0;) last++;
    snprintf(last->name, LONGEST_NAME, "%s", name);
  }
  if (at->currentline >= MOST_LINES || last->has_run[at->currentline]) return;
  last->has_run[at->currentline] = true;
  const char *path = getenv("TEST_LINES");
  FILE *log = path ? fopen(path, "a") : NULL;
  if (!log) return;
  fprintf(log, "%s:%d\n", name, at->currentline);
  fclose(log);
}

__attribute__((visibility("default"))) int luaopen_lines(lua_State *L);
int luaopen_lines(lua_State *L) {
  lua_sethook(L, note_line, LUA_MASKLINE, 0);
  return 0;
}
