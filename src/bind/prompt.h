/* Errors at the stock interpreter's prompt. */
#ifndef CUDALUA_PROMPT_H
#define CUDALUA_PROMPT_H

#include <lua.h>

/* Call it while the interpreter reads a line, with any thread of its state. It runs no Lua code, and raises nothing. */
void cudalua_expect_line(lua_State *L);

#endif
