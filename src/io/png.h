/* PNG images, through libpng. */
#ifndef CUDALUA_PNG_H
#define CUDALUA_PNG_H

#include "io/picture.h"

/* Palettes are expanded and fewer than 8 bits are scaled to 255. No gamma is applied. */
cudalua_decoder cudalua_png_decode;
bool cudalua_png_encode(const cudalua_picture *picture, cudalua_text *file, cudalua_error *error);

#endif
