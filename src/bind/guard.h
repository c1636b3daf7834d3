/* The guard of a compiled Lua function. To Lua it is a function; a launch runs it in its own frame, to save the call
   and a copy of each argument. */
#ifndef CUDALUA_GUARD_H
#define CUDALUA_GUARD_H

#include "bind/object.h"

typedef struct cudalua_guard cudalua_guard;

/* Replaces a function from `core.guard` with its table of objects, which keeps the guard alive. Null, with the stack
   as it was, for any other value. */
const cudalua_guard *cudalua_guard_unwrap(lua_State *L, int index);

/* Does the guard take the `given` values that are on the stack? If so, this adds nils for any arguments that are left
   out, makes room to push LUA_MINSTACK values before the guard runs and as many after, and returns the top. If not, 0.
 */
int cudalua_guard_prepare(lua_State *L, const cudalua_guard *guard, int given);
/* Push the guard's objects and then its first argument, which is read in place of index 1; `base` is then the top. If
   the arguments fit, this returns the index of the first result, and the others follow to the top. If not, 0.
   With `knows_code`, the first argument is a function whose code the guard was made for, and that is not tested. */
int cudalua_guard_run(lua_State *L, const cudalua_guard *guard, int base, bool knows_code);

#endif
