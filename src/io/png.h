/* PNG images, through libpng. */
#ifndef CUDALUA_PNG_H
#define CUDALUA_PNG_H

#include "core/file.h"

#include <stdint.h>

/* Rows of interleaved samples, in the host's byte order. */
typedef struct cudalua_picture {
  uint32_t width, height;
  int channels, sample_bytes;
  void *samples;
} cudalua_picture;

/* With no `samples`, fills in the rest from the header; with them, decodes. Palettes are expanded and
   fewer than 8 bits are scaled to 255. No gamma is applied. */
bool cudalua_png_decode(cudalua_span file, cudalua_picture *picture, cudalua_error *error);
bool cudalua_png_encode(const cudalua_picture *picture, cudalua_text *file, cudalua_error *error);

#endif
