/* The embedding interface, as one Lua state has it.

   A process may hold cudalua twice: as the library that a host links with, and as the module that a script loads.
   The copy that opened a state first owns its objects, so each exported function calls that copy's table. Two
   releases may meet this way, so the table only ever grows at its end. */
#ifndef CUDALUA_EMBED_H
#define CUDALUA_EMBED_H

#include "cudalua.h"

#include <stdbool.h>

/* A private flag of a read-only cudalua_array: strides that are all 0 repeat one element. */
#define CUDALUA_REPEATS (1u << 31)

typedef struct cudalua_embedding {
  /* Sets `*is_taken` once the array is in charge of calling `release`. */
  void (*push_array)(lua_State *, const cudalua_array *, void (*release)(void *), void *context, bool *is_taken);
  void (*revoke_array)(lua_State *, int index);
  void (*check_array)(lua_State *, int index, cudalua_array *);
  void (*push_stream)(lua_State *, int device, void *stream);
  /* As check_array, and keeps the memory until the result is given to `close_export`. */
  void *(*open_export)(lua_State *, int index, cudalua_array *);
  void (*close_export)(void *);
  /* As open_export, but the array may be read-only. The first release lacks it. */
  void *(*open_any_export)(lua_State *, int index, cudalua_array *);
} cudalua_embedding;

/* Opens the module if need be. */
const cudalua_embedding *cudalua_embedding_of(lua_State *L);
/* Does the state's table have the member at this offset? For those that the first release lacks. */
bool cudalua_embedding_has(lua_State *L, size_t offset);

#endif
