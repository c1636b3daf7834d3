/* Reads a contiguous host array of any real dtype as doubles. */
#ifndef CUDALUA_VALUES_H
#define CUDALUA_VALUES_H

#include "core/type.h"

typedef struct cudalua_values {
  const cudalua_type *type;
  const char *data;
  size_t count;
} cudalua_values;

double cudalua_value_at(cudalua_values values, size_t index);
/* The least and the greatest finite value; both 0 if there is none. */
void cudalua_finite_range(cudalua_values values, double *least, double *greatest);

#endif
