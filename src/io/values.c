/* Reads a contiguous host array of any real dtype as doubles. */
#include "io/values.h"

#include <math.h>

double cudalua_value_at(cudalua_values values, size_t index) {
  cudalua_scalar scalar = cudalua_scalar_load(values.type, values.data + index * values.type->size);
  double value;
  cudalua_scalar_store(&cudalua_types[CUDALUA_ELEMENT_FLOAT64], &value, &scalar);
  return value;
}

void cudalua_finite_range(cudalua_values values, double *least, double *greatest) {
  *least = INFINITY;
  *greatest = -INFINITY;
  for (size_t i = 0; i < values.count; i++) {
    double value = cudalua_value_at(values, i);
    if (!isfinite(value)) continue;
    if (value < *least) *least = value;
    if (value > *greatest) *greatest = value;
  }
  if (*least > *greatest) *least = *greatest = 0;
}
