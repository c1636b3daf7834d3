/* Gets pending results out of the way of writes; see core/readers.h. Each of these may run any Lua code. */
#ifndef CUDALUA_CONFLICT_H
#define CUDALUA_CONFLICT_H

#include "bind/insist.h"

/* Takes one step towards ending the client's last conflict. The write is then worth trying again. */
bool cudalua_conflict_lessen(lua_State *L, cudalua_attempt *attempt, cudalua_error *error);
/* Runs the collector, if that is likely to cost less than keeping so many bytes for readers that are garbage. */
bool cudalua_collect_readers(lua_State *L, cudalua_context *context, size_t bytes);

/* The address of an array, for code that uses it with no command. With `writes`, no pending result still reads it. */
char *cudalua_reveal(lua_State *L, int index, bool writes);
/* The same, for code that may write there at any time from now on. */
char *cudalua_expose(lua_State *L, int index);

#endif
