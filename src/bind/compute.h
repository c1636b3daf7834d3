/* Computes pending buffers; see core/pending.h. Each of these may compile, and so may run any Lua code. */
#ifndef CUDALUA_COMPUTE_H
#define CUDALUA_COMPUTE_H

#include "bind/insist.h"
#include "core/pending.h"

typedef enum cudalua_manner {
  CUDALUA_AS_USUAL,
  CUDALUA_AS_CUT,   /* see cudalua_job */
  CUDALUA_STEPWISE, /* with a kernel for each step */
  CUDALUA_AT_ONCE   /* for its own operator: if that fails, the buffer is freed */
} cudalua_manner;

void cudalua_compute(lua_State *L, cudalua_buffer *buffer, cudalua_manner manner);
/* Does nothing unless the value is a pending array. */
void cudalua_compute_value(lua_State *L, int index);
/* Every pending array on the running function's stack. None of them can become pending again. */
static inline void cudalua_compute_arguments(lua_State *L, const cudalua_state *state) {
  if (LIST_EMPTY(&state->client.fusion.pendings)) return;
  for (int index = lua_gettop(L); index > 0; index--) cudalua_compute_value(L, index);
}

/* For work on a stream that may take roots in. If they are on another, this computes them and returns true. */
bool cudalua_compute_roots_unless_on(lua_State *L, const cudalua_stream *stream);
/* Those of a recording that is ending, if Lua can still reach them. */
void cudalua_compute_recorded(lua_State *L, cudalua_state *state);
/* Those that alone keep more memory than their results would take. It raises no error. */
void cudalua_compute_to_release(lua_State *L, cudalua_state *state);

/* Calls a function with `data` as its argument, while the buffer has one more reference. Returns as lua_pcall does. */
int cudalua_try_holding(lua_State *L, cudalua_buffer *buffer, lua_CFunction function, void *data);

#endif
