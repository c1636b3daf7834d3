/* Gives Tab to a Lua function, through the readline that the interpreter has loaded: GNU's, or libedit's imitation.
   Neither is linked with, so their variables are looked up by name. */
#include "bind/object.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

typedef char **attempt_function(const char *text, int start, int end);
typedef char *break_function(void);

static struct {
  const char **name; /* of the program that is reading */
  char **line;
  int *point, *is_over, *append_character;
} readline;

/* Its stack holds the function. It is a thread of its own, so that no hook of a script's runs in it. */
static lua_State *completer;

/* A script may have a use of its own for readline. The interpreter gives its name when it opens the REPL. */
static bool is_at_prompt(void) { return *readline.name && strcmp(*readline.name, "lua") == 0 && *readline.line; }

static int call_function(lua_State *L) {
  lua_pushlstring(L, *readline.line, strnlen(*readline.line, (size_t)*readline.point));
  lua_call(L, 1, 2);
  return 2;
}

typedef enum outcome { FAILED, WANTS_FILES, HAS_WORDS } outcome;

/* Leaves the words and the count of their typed bytes at 2 and 3. No finalizer runs meanwhile. */
static outcome ask(void) {
  bool collects = lua_gc(completer, LUA_GCISRUNNING) == 1;
  lua_settop(completer, 1);
  lua_pushcfunction(completer, call_function);
  lua_pushvalue(completer, 1);
  lua_gc(completer, LUA_GCSTOP);
  int status = lua_pcall(completer, 1, 2, 0);
  if (collects) lua_gc(completer, LUA_GCRESTART);
  if (status != LUA_OK) return FAILED;
  return lua_istable(completer, 2) ? HAS_WORDS : WANTS_FILES;
}

/* Readline replaces all of `text`, which may start before the word, so `kept` bytes of it go in front. */
static char *new_match(const char *text, size_t kept, size_t number) {
  size_t size;
  lua_rawgeti(completer, 2, (lua_Integer)number);
  const char *word = lua_tolstring(completer, -1, &size);
  char *match = malloc(kept + size + 1);
  if (match) memcpy((char *)mempcpy(match, text, kept), word, size + 1);
  lua_pop(completer, 1);
  return match;
}

static void cut_to_common_start(char *first, const char *other) {
  while (*first && *first == *other) first++, other++;
  *first = '\0';
}

/* Readline frees the list. Its first item is what all the matches start with, and stands alone if there is only one. */
static char **new_matches(const char *text) {
  size_t count = lua_rawlen(completer, 2), typed = (size_t)lua_tointeger(completer, 3);
  if (count == 0 || typed > strlen(text)) return NULL;
  size_t kept = strlen(text) - typed, items = count == 1 ? 1 : count + 1;
  char **matches = (char **)calloc(items + 1, sizeof *matches);
  for (size_t i = 0; matches && i < items; i++) {
    matches[i] = new_match(text, kept, i == 0 ? 1 : i);
    if (!matches[i]) {
      while (i > 0) free(matches[--i]);
      free((void *)matches);
      return NULL;
    }
    cut_to_common_start(matches[0], matches[i]);
  }
  return matches;
}

/* libedit's offsets count characters and not bytes, so they are not used. */
static char **attempt_completion(const char *text, int start, int end) {
  (void)start, (void)end;
  if (!is_at_prompt()) return NULL;
  outcome found = ask();
  *readline.is_over = found != WANTS_FILES;
  *readline.append_character = '\0';
  char **matches = found == HAS_WORDS ? new_matches(text) : NULL;
  lua_settop(completer, 1);
  return matches;
}

/* With these ending a word, a list shows bare names. A file's name needs readline's own. */
static char *choose_breaks(void) {
  static char breaks[] = " \t\n\"'#%&()*+,-./:;<=>[]^{|}~", file_breaks[] = " \t\n\"'";
  if (!is_at_prompt()) return file_breaks;
  outcome found = ask();
  lua_settop(completer, 1);
  return found == WANTS_FILES ? file_breaks : breaks;
}

/* It calls the hook for breaks before it has brought the line up to date. */
static bool is_libedit(void) {
  const char **version = dlsym(RTLD_DEFAULT, "rl_library_version");
  return !version || strstr(*version, "EditLine");
}

/* Takes the function. It is given the line up to the cursor, and returns what tools/completion.lua does. */
static int core_complete_with(lua_State *L) {
  attempt_function **attempt = dlsym(RTLD_DEFAULT, "rl_attempted_completion_function");
  if (!attempt || *attempt) return 0;
  readline.name = dlsym(RTLD_DEFAULT, "rl_readline_name");
  readline.line = dlsym(RTLD_DEFAULT, "rl_line_buffer");
  readline.point = dlsym(RTLD_DEFAULT, "rl_point");
  readline.is_over = dlsym(RTLD_DEFAULT, "rl_attempted_completion_over");
  readline.append_character = dlsym(RTLD_DEFAULT, "rl_completion_append_character");
  if (!readline.name || !readline.line || !readline.point || !readline.is_over || !readline.append_character) return 0;
  completer = lua_newthread(L);
  lua_rawsetp(L, LUA_REGISTRYINDEX, (void *)&completer);
  lua_settop(L, 1);
  lua_xmove(L, completer, 1);
  *attempt = attempt_completion;
  break_function **breaks = dlsym(RTLD_DEFAULT, "rl_completion_word_break_hook");
  if (breaks && !is_libedit()) *breaks = choose_breaks;
  return 0;
}

void cudalua_open_readline(lua_State *L) {
  lua_pushcfunction(L, core_complete_with);
  lua_setfield(L, -2, "complete_with");
}
