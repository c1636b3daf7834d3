/* The strided copy, fill and convert loop, which is why host arrays need no compiler. */
#ifndef CUDALUA_STRIDED_H
#define CUDALUA_STRIDED_H

#include "core/layout.h"
#include "core/type.h"

/* Elements in host memory. The layout's offset counts from `base`. */
typedef struct cudalua_strided {
  char *base;
  const cudalua_type *type;
  cudalua_layout layout;
} cudalua_strided;

/* The two have one shape, and overlap only if each element is converted in place. A source whose strides are all 0
 * fills. */
void cudalua_strided_copy(const cudalua_strided *to, const cudalua_strided *from);
/* For a copy that is made later, when a struct's type may be gone: puts what it needs of that in `room`. */
void cudalua_strided_keep_type(cudalua_strided *to, cudalua_strided *from, cudalua_type *room);
/* Reverses the bytes of each of `count` words. */
void cudalua_swap_bytes(void *data, size_t word_size, size_t count);

#endif
