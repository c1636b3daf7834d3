/* dtypes, complex values and cuda.null, and the passage of single values to and from Lua. */
#ifndef CUDALUA_VALUE_H
#define CUDALUA_VALUE_H

#include "bind/object.h"
#include "core/type.h"

extern const cudalua_class cudalua_null_class;

/* Pushes a new dtype's object, which keeps the value that was on top of the stack alive. */
void cudalua_add_type(lua_State *L, const cudalua_type *type);
/* For a built-in type, or one that this call has from cudalua_check_type. */
void cudalua_push_type(lua_State *L, const cudalua_type *type);
/* An array of structs, or a struct value, keeps its dtype alive in this user value. */
enum { CUDALUA_DTYPE_VALUE = 1 };
/* For the type of the array or the struct value at an index. */
void cudalua_push_type_of(lua_State *L, int index, const cudalua_type *type);
const cudalua_type *cudalua_check_type(lua_State *L, int index);

/* False if the value is not a number, a boolean or a complex value. */
bool cudalua_to_scalar(lua_State *L, int index, cudalua_scalar *value);
void cudalua_push_scalar(lua_State *L, const cudalua_scalar *value);
/* Stores the Lua value as one element, or with none only checks it. False if it does not fit the dtype. */
bool cudalua_store_value(lua_State *L, int index, const cudalua_type *type, void *element);
/* For a value that does not fit. `place` says where it stands, or is empty. */
_Noreturn void cudalua_raise_misfit(lua_State *L, int index, const cudalua_type *type, const char *place);

#endif
