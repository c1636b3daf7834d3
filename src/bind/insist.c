/* Sees an operation through what can stop it for a while: a lack of memory, a long wait, or pending results. */
#include "bind/insist.h"

#include "bind/compute.h"
#include "bind/conflict.h"
#include "bind/plan.h"

#include <signal.h>

static volatile sig_atomic_t interrupts;

static void count_interrupt(int number) { interrupts += number == SIGINT; }

bool cudalua_catch_interrupts(const cudalua_state *state) {
  struct sigaction former;
  return state->is_command && sigaction(SIGINT, NULL, &former) == 0 && former.sa_handler == SIG_DFL &&
         signal(SIGINT, count_interrupt) != SIG_ERR;
}

void cudalua_make_room(lua_State *L) {
  cudalua_drop_plans(L);
  lua_gc(L, LUA_GCCOLLECT);
  cudalua_compute_to_release(L, cudalua_state_of(L));
  cudalua_client_trim(&cudalua_state_of(L)->client);
}

lua_State *cudalua_main_thread(lua_State *L) {
  lua_rawgeti(L, LUA_REGISTRYINDEX, LUA_RIDX_MAINTHREAD);
  lua_State *thread = lua_tothread(L, -1);
  lua_pop(L, 1);
  return thread;
}

cudalua_attempt cudalua_attempt_begin(lua_State *L, lua_State *main) {
  return (cudalua_attempt){lua_gethook(L), lua_gethook(main), interrupts, 0, false};
}

static int do_nothing(lua_State *L) { return lua_gettop(L); }

/* Runs the function on top of L's stack in a thread, for as many turns as its hook counts. */
static void call_in(lua_State *L, lua_State *thread) {
  enum { MOST_TURNS = 1000000 };
  int turns = lua_gethookcount(thread);
  if (!lua_checkstack(thread, 2)) luaL_error(L, "not enough memory");
  lua_xmove(L, thread, 1);
  lua_pushinteger(thread, turns < MOST_TURNS ? turns : MOST_TURNS);
  if (lua_pcall(thread, 1, 0, 0) == LUA_OK) return;
  lua_xmove(thread, L, 1);
  lua_error(L);
}

/* A signal handler can only set a hook, as the interpreter does for Ctrl-C, and Lua runs that at the next call or
   instruction. So those are provided. A hook that is set for every instruction may have come just before the wait. */
static void run_new_hook(lua_State *L, lua_State *thread, lua_Hook former) {
  static const char idle[] = "for _ = 0, ... do end";
  if (!lua_gethook(thread) || (lua_gethook(thread) == former && lua_gethookcount(thread) != 1)) return;
  lua_pushcfunction(L, do_nothing);
  call_in(L, thread);
  if (luaL_loadbuffer(L, idle, sizeof idle - 1, CUDALUA_CHUNK_PREFIX "wait") != LUA_OK) lua_error(L);
  call_in(L, thread);
}

void cudalua_attempt_recover(lua_State *L, cudalua_attempt *attempt, cudalua_error *error) {
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  if (error->kind == CUDALUA_ERROR_CONFLICT && cudalua_conflict_lessen(L, attempt, error)) return;
  if (error->kind == CUDALUA_ERROR_MEMORY && !attempt->has_made_room) {
    attempt->has_made_room = true;
    cudalua_make_room(L);
    return;
  }
  if (error->kind != CUDALUA_ERROR_PAUSED) cudalua_raise_error(L, error);
  if (attempt->interrupts != interrupts) cudalua_raise(L, "interrupted!");
  lua_State *main = cudalua_main_thread(L);
  run_new_hook(L, L, attempt->own_hook);
  if (main != L) run_new_hook(L, main, attempt->main_hook);
  attempt->own_hook = lua_gethook(L);
  attempt->main_hook = lua_gethook(main);
}
