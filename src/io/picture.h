/* What the image formats decode to, and encode from. */
#ifndef CUDALUA_PICTURE_H
#define CUDALUA_PICTURE_H

#include "core/file.h"

#include <stdint.h>

/* Rows of interleaved samples, in the host's byte order. */
typedef struct cudalua_picture {
  uint32_t width, height;
  int channels, sample_bytes;
  void *samples;
} cudalua_picture;

/* With no `samples`, a decoder fills in the rest from the header; with them, it decodes. */
typedef bool cudalua_decoder(cudalua_span file, cudalua_picture *picture, cudalua_error *error);

static inline unsigned char *cudalua_picture_row(const cudalua_picture *picture, size_t y) {
  return (unsigned char *)picture->samples + y * picture->width * (size_t)(picture->channels * picture->sample_bytes);
}

/* For a decoder, before it allocates anything for the pixels. */
static inline bool cudalua_picture_check_size(const cudalua_picture *picture, int pixel_bytes, cudalua_error *error) {
  const double largest = 0x1p32, bytes = (double)picture->width * (double)picture->height * pixel_bytes;
  return bytes <= largest ||
         cudalua_fail(error, "its pixels would take %.0f bytes, and the limit is %.0f", bytes, largest);
}

#endif
