/* Maps the values of a contiguous host array to the bytes of a picture. */
#ifndef CUDALUA_SHADE_H
#define CUDALUA_SHADE_H

#include "io/values.h"

/* Scales `low` to `high` onto 256 levels (a NaN is the first), and writes `width` bytes of the palette for each. */
void cudalua_shade(cudalua_values values, double low, double high, const char *palette, size_t width, char *to);

#endif
