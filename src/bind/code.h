/* Compiled code as the library's Lua modules see it. Users never hold these objects. */
#ifndef CUDALUA_CODE_H
#define CUDALUA_CODE_H

#include "bind/device.h"
#include "core/entry.h"

/* Holds a reference to each of the entry's modules. Its user value is a list of the arguments' names, or nil. */
typedef struct cudalua_entry_object {
  cudalua_header header;
  cudalua_entry *entry; /* null once freed */
  cudalua_device_object *device;
} cudalua_entry_object;

extern const cudalua_class cudalua_entry_class;

/* Checks the arguments from `first` to the top of the stack, and launches. `labels` is the stack index of
   the entry's object, or 0. */
void cudalua_launch_with(lua_State *L, const cudalua_entry_object *object, const cudalua_configuration *configuration,
                         int first, int labels);
/* The check alone. It leaves the arguments in the entry's slots. */
void cudalua_pack_arguments(lua_State *L, cudalua_entry *entry, int first, int labels);

#endif
