/* Struct dtypes and their values, and the passage of structs to and from Lua. */
#ifndef CUDALUA_STRUCT_H
#define CUDALUA_STRUCT_H

#include "bind/value.h"
#include "core/access.h"

/* The launch that a struct's pointers are for. */
typedef struct cudalua_pointers {
  const cudalua_context *context;
  const char *base;           /* where the outermost struct is stored */
  uint64_t const_pointers;    /* as in cudalua_parameter */
  cudalua_accesses *accesses; /* each array that is pointed to is added */
} cudalua_pointers;

/* The dtype of a value that was made by calling a struct dtype, or null. */
const cudalua_type *cudalua_to_struct(lua_State *L, int index);
/* Pushes the table of such a value's fields. */
void cudalua_push_struct_fields(lua_State *L, int index);
/* Stores a table or a struct value, with zeros for padding, and returns null. Otherwise it returns what is wrong,
   which is then on the stack. With no `to` it only checks, and computes the pending arrays that it points to. After
   that, it makes no Lua object until something is wrong. */
const char *cudalua_store_struct(lua_State *L, int index, const cudalua_type *type, char *to,
                                 const cudalua_pointers *pointers);
/* Pushes an element of any dtype, a struct as a table. The bytes must outlast any finalizer. */
void cudalua_push_element(lua_State *L, const cudalua_type *type, const char *from);

#endif
