/* Gives Tab to a Lua function, and keeps Ctrl-C from ending the REPL. That is done through the readline that the
   interpreter has loaded: GNU's, or libedit's imitation. Neither is linked with, so their names are looked up. */
#include "bind/object.h"
#include "bind/prompt.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

typedef char **attempt_function(const char *text, int start, int end);
typedef char *break_function(void);
typedef int hook_function(void);
typedef int key_function(int count, int key);

static struct {
  const char **name; /* of the program that is reading */
  char **line;
  int *point, *is_over, *append_character;
  int (*bind_key)(int key, key_function *function);
  key_function *kill_line;
  hook_function *on_new_line;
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

static int clear_line(int count, int key) {
  if (**readline.line) return readline.kill_line(count, key);
  fputs("\n(Ctrl-D ends the session)\n", stdout);
  return readline.on_new_line();
}

/* Lua handles the signal only while it runs a line, so at the prompt Ctrl-C becomes a key like any other. Readline puts
   the terminal's settings back before it returns the line. */
static int start_line(void) {
  struct termios settings;
  if (!is_at_prompt()) return 0;
  cudalua_expect_line(completer);
  if (tcgetattr(STDIN_FILENO, &settings) != 0 || settings.c_lflag & ICANON) return 0;
  if (settings.c_cc[VINTR] == _POSIX_VDISABLE || readline.bind_key(settings.c_cc[VINTR], clear_line) != 0) return 0;
  settings.c_cc[VINTR] = _POSIX_VDISABLE;
  tcsetattr(STDIN_FILENO, TCSANOW, &settings);
  return 0;
}

/* libedit calls these hooks too early: before it has brought the line up to date, or set the terminal up. */
static void set_gnu_hooks(void) {
  const char **version = dlsym(RTLD_DEFAULT, "rl_library_version");
  if (!version || strstr(*version, "EditLine")) return;
  break_function **breaks = dlsym(RTLD_DEFAULT, "rl_completion_word_break_hook");
  if (breaks) *breaks = choose_breaks;
  hook_function **start = dlsym(RTLD_DEFAULT, "rl_startup_hook");
  readline.bind_key = dlsym(RTLD_DEFAULT, "rl_bind_key");
  readline.kill_line = dlsym(RTLD_DEFAULT, "rl_kill_full_line");
  readline.on_new_line = dlsym(RTLD_DEFAULT, "rl_on_new_line");
  if (start && readline.bind_key && readline.kill_line && readline.on_new_line) *start = start_line;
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
  set_gnu_hooks();
  return 0;
}

void cudalua_open_readline(lua_State *L) {
  lua_pushcfunction(L, core_complete_with);
  lua_setfield(L, -2, "complete_with");
}
