/* One argument of a launch, for the files that pack each kind. Nothing that packs makes a Lua object, unless to raise.
 */
#ifndef CUDALUA_ARGUMENT_H
#define CUDALUA_ARGUMENT_H

#include "bind/array.h"
#include "core/entry.h"

typedef struct cudalua_argument {
  lua_State *L;
  cudalua_entry *entry;
  const cudalua_parameter *parameter;
  int index, number, object; /* its place on the stack and among the arguments; the place of the entry's object, or 0 */
  lua_Integer item;          /* its place in the list that the argument is, or 0 */
} cudalua_argument;

/* arguments.c */
_Noreturn void cudalua_argument_fail(const cudalua_argument *self, const char *problem, const char *advice);
_Noreturn void cudalua_argument_refuse(const cudalua_argument *self, cudalua_mismatch mismatch);
/* Raises unless the array can be used by this launch, and adds it to the entry's accesses. */
void cudalua_argument_use(const cudalua_argument *self, const cudalua_array_object *array);

/* vectors.c: a vector or a complex number by value. */
bool cudalua_is_vector_struct(const cudalua_parameter *parameter, const cudalua_type *type);
cudalua_mismatch cudalua_pack_vector(const cudalua_argument *self, void *slot);

/* pointers.c. Any other value than one from cuda.opaque is the wrong kind for the first. The second is for `T **`: it
   adds the rows' addresses to the entry's `indirect`, and the slot says where. */
cudalua_mismatch cudalua_pack_opaque(const cudalua_argument *self, void *slot);
cudalua_mismatch cudalua_pack_rows(const cudalua_argument *self, void *slot);
/* How many addresses that has added for this value. */
size_t cudalua_count_rows(lua_State *L, int index);

/* texture.c. Any other value than a texture is the wrong kind. */
cudalua_mismatch cudalua_pack_texture(const cudalua_argument *self, void *slot);

#endif
