/* What the bindings of files share. */
#ifndef CUDALUA_FILE_BINDING_H
#define CUDALUA_FILE_BINDING_H

#include "bind/object.h"
#include "io/values.h"

#include <limits.h>

/* Returns true to Lua if there is no cause of failure; or else nil and the cause, so that the caller can name the
   file. */
int cudalua_file_result(lua_State *L, const char *cause);
/* The file that saving to a path replaces: a link's target, not the link. Returns why it may not be, or null. */
const char *cudalua_find_replaceable(const char *path, char target[PATH_MAX]);
/* The elements of a contiguous host array. */
cudalua_values cudalua_check_values(lua_State *L, int index);

#endif
