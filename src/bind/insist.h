/* Sees an operation through what can stop it for a while: a lack of memory, a long wait, or pending results. */
#ifndef CUDALUA_INSIST_H
#define CUDALUA_INSIST_H

#include "bind/object.h"

typedef struct cudalua_attempt {
  lua_Hook own_hook, main_hook; /* of the running coroutine and of the main thread, when last seen */
  int interrupts, collections;
  bool has_made_room;
} cudalua_attempt;

lua_State *cudalua_main_thread(lua_State *L);
cudalua_attempt cudalua_attempt_begin(lua_State *L, lua_State *main);
/* Returns if the operation is worth trying again, and otherwise raises. */
void cudalua_attempt_recover(lua_State *L, cudalua_attempt *attempt, cudalua_error *error);

/* Evaluates an operation until it succeeds, or raises its error. When it is short of memory, garbage is collected,
   once. When its wait pauses, any hook that has been set meanwhile is run. When pending results are in its way, they
   are seen to. Each may run code that frees the operands, so the operation must check them itself. */
#define CUDALUA_RETRY(L, operation, error)                                                                             \
  for (cudalua_attempt attempt_ = cudalua_attempt_begin(L, cudalua_main_thread(L)); !(operation);)                     \
  cudalua_attempt_recover(L, &attempt_, error)

/* The same, for a command or a wait, which comes after the roots; see core/pending.h. */
#define CUDALUA_INSIST(L, operation, error) CUDALUA_INSIST_WITH(L, cudalua_state_of(L), operation, error)
/* For a caller that has the state at hand. */
#define CUDALUA_INSIST_WITH(L, state, operation, error)                                                                \
  for (cudalua_attempt attempt_ = cudalua_attempt_after_roots(L, state); !(operation);)                                \
  cudalua_attempt_recover(L, &attempt_, error)

void cudalua_compute_roots(lua_State *L, cudalua_state *state);

static inline cudalua_attempt cudalua_attempt_after_roots(lua_State *L, cudalua_state *state) {
  if (state->client.fusion.root_count > 0) cudalua_compute_roots(L, state);
  return cudalua_attempt_begin(L, state->main_thread);
}

/* Returns false, for an operation that has run Lua code, and must start again from its checks. */
static inline bool cudalua_again(cudalua_error *error) {
  error->kind = CUDALUA_ERROR_PAUSED;
  error->message[0] = '\0';
  return false;
}

/* Collects garbage, which runs finalizers, and gives the devices back the memory that nothing uses. */
void cudalua_make_room(lua_State *L);

/* The REPL prints its results with no handler for Ctrl-C. If this is such a time, lets Ctrl-C end a wait and not the
   process, and returns true; the caller then restores SIG_DFL. */
bool cudalua_catch_interrupts(const cudalua_state *state);

#endif
