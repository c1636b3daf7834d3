/* Compiled code as the library's Lua modules see it. Users never hold these objects. */
#ifndef CUDALUA_CODE_H
#define CUDALUA_CODE_H

#include "bind/device.h"
#include "core/entry.h"

/* An entry's user values: a list of the arguments' names, or nil; a function, or nil, that takes a parameter's position
   and a struct dtype, raises unless their layouts agree, and returns the const pointers; and the dtypes so verified. */
enum { CUDALUA_ENTRY_LABELS = 1, CUDALUA_ENTRY_VERIFIER, CUDALUA_ENTRY_DTYPES };

/* Holds a reference to each of the entry's modules. */
typedef struct cudalua_entry_object {
  cudalua_header header;
  cudalua_entry *entry; /* null once freed */
  cudalua_device_object *device;
} cudalua_entry_object;

extern const cudalua_class cudalua_entry_class;

/* A launch's configuration, and its stream if it names one. */
typedef struct cudalua_plan {
  cudalua_configuration configuration;
  cudalua_stream_object *stream;
} cudalua_plan;

/* Checks the arguments from `first` to the top of the stack, and launches. `self` is the stack index of the entry's
   object; it may be 0 if the entry has no labels and takes no structs. */
void cudalua_launch_with(lua_State *L, const cudalua_entry_object *object, const cudalua_plan *plan, int first,
                         int self);
/* The check alone. It leaves the arguments in the entry's slots. */
cudalua_entry *cudalua_pack_arguments(lua_State *L, const cudalua_entry_object *object, int first, int self);
/* And one attempt at the launch that follows it. */
bool cudalua_launch_packed(lua_State *L, cudalua_entry *entry, cudalua_stream *stream,
                           const cudalua_configuration *configuration, int first, cudalua_error *error);

#endif
