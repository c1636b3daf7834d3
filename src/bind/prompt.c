/* Lets a Lua function reword the errors of lines that are typed at the stock interpreter's prompt. The interpreter
   calls each line with its message handler as the first value of its frame. A hook puts a wrapper in that place as the
   line starts, and goes. If the stack is not like that, or the script has a hook of its own, nothing is changed. */
#include "bind/prompt.h"

#include "bind/object.h"

#include <dlfcn.h>
#include <string.h>

enum { MOST_CHUNKS = 1000 };

/* The start of readline's HIST_ENTRY. */
typedef struct history_entry {
  const char *text;
} history_entry;

static const char explainer_key;

/* The latest chunks that were typed. The last is the one that is running. */
static void push_history(lua_State *L) {
  history_entry **(*list)(void) = dlsym(RTLD_DEFAULT, "history_list");
  history_entry **entries = list ? list() : NULL;
  int count = 0;
  while (entries && entries[count]) count++;
  lua_newtable(L);
  for (int i = count > MOST_CHUNKS ? count - MOST_CHUNKS : 0, number = 1; i < count; i++, number++) {
    lua_pushstring(L, entries[i]->text);
    lua_rawseti(L, -2, number);
  }
}

static int explain(lua_State *L) {
  lua_rawgetp(L, LUA_REGISTRYINDEX, &explainer_key);
  lua_pushvalue(L, 1);
  push_history(L);
  lua_call(L, 2, 1);
  return 1;
}

/* Its upvalue is the interpreter's handler, whose text stands if it cannot be explained. That runs in this frame, so
   that its traceback shows no more than it would have. */
static int handle_error(lua_State *L) {
  lua_tocfunction(L, lua_upvalueindex(1))(L);
  lua_pushcfunction(L, explain);
  lua_pushvalue(L, -2);
  if (lua_pcall(L, 1, 1, 0) != LUA_OK || lua_type(L, -1) != LUA_TSTRING) lua_pop(L, 1);
  return 1;
}

static void wrap_handler(lua_State *L, lua_Debug *call) {
  lua_Debug caller, beyond;
  lua_sethook(L, NULL, 0, 0);
  lua_getinfo(L, "S", call);
  if (strcmp(call->what, "main") != 0 || strcmp(call->source, "=stdin") != 0) return;
  if (!lua_getstack(L, 1, &caller) || lua_getstack(L, 2, &beyond)) return;
  /* A chunk takes varargs, so a copy of it is the second value. Lua drops what a hook leaves on the stack. */
  if (lua_getlocal(L, &caller, 3) || !lua_getlocal(L, &caller, 1)) return;
  if (!lua_iscfunction(L, -1) || lua_getupvalue(L, -1, 1)) return;
  lua_pushcclosure(L, handle_error, 1);
  lua_setlocal(L, &caller, 1);
}

void cudalua_expect_line(lua_State *L) {
  bool has_explainer = lua_rawgetp(L, LUA_REGISTRYINDEX, &explainer_key) == LUA_TFUNCTION;
  lua_rawgeti(L, LUA_REGISTRYINDEX, LUA_RIDX_MAINTHREAD);
  lua_State *main_thread = lua_tothread(L, -1);
  lua_pop(L, 2);
  if (has_explainer && !lua_gethook(main_thread)) lua_sethook(main_thread, wrap_handler, LUA_MASKCALL, 0);
}

/* Takes the function. It is given the interpreter's text and the history, and returns the text to show. */
static int core_explain_with(lua_State *L) {
  lua_settop(L, 1);
  lua_rawsetp(L, LUA_REGISTRYINDEX, &explainer_key);
  return 0;
}

void cudalua_open_prompt(lua_State *L) {
  lua_pushcfunction(L, core_explain_with);
  lua_setfield(L, -2, "explain_with");
}
