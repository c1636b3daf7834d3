/* Maps the values of a contiguous host array to the bytes of a picture. */
#include "io/shade.h"

#include <math.h>
#include <string.h>

static double value_at(cudalua_values values, size_t index) {
  cudalua_scalar scalar = cudalua_scalar_load(values.type, values.data + index * values.type->size);
  double value;
  cudalua_scalar_store(&cudalua_types[CUDALUA_ELEMENT_FLOAT64], &value, &scalar);
  return value;
}

void cudalua_finite_range(cudalua_values values, double *least, double *greatest) {
  *least = INFINITY;
  *greatest = -INFINITY;
  for (size_t i = 0; i < values.count; i++) {
    double value = value_at(values, i);
    if (!isfinite(value)) continue;
    if (value < *least) *least = value;
    if (value > *greatest) *greatest = value;
  }
  if (*least > *greatest) *least = *greatest = 0;
}

void cudalua_shade(cudalua_values values, double low, double high, const char *palette, size_t width, char *to) {
  for (size_t i = 0; i < values.count; i++) {
    /* Halved, so that the difference of two finite values is finite. */
    double scaled = (value_at(values, i) / 2 - low / 2) / (high / 2 - low / 2) * 255 + 0.5;
    size_t level = scaled >= 255 ? 255 : scaled > 0 ? (size_t)scaled : 0;
    memcpy(to + i * width, palette + level * width, width);
  }
}
