/* Maps the values of a contiguous host array to the bytes of a picture. */
#include "io/shade.h"

#include <string.h>

void cudalua_shade(cudalua_values values, double low, double high, const char *palette, size_t width, char *to) {
  for (size_t i = 0; i < values.count; i++) {
    /* Halved, so that the difference of two finite values is finite. */
    double scaled = (cudalua_value_at(values, i) / 2 - low / 2) / (high / 2 - low / 2) * 255 + 0.5;
    size_t level = scaled >= 255 ? 255 : scaled > 0 ? (size_t)scaled : 0;
    memcpy(to + i * width, palette + level * width, width);
  }
}
