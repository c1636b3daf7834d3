/* Textures. To the rest of the core, one is a buffer whose storage is lent, so it is ordered and kept as others are. */
#ifndef CUDALUA_TEXTURE_H
#define CUDALUA_TEXTURE_H

#include "core/view.h"

typedef enum cudalua_addressing { CUDALUA_CLAMP, CUDALUA_WRAP, CUDALUA_MIRROR, CUDALUA_BORDER } cudalua_addressing;

typedef struct cudalua_texture {
  cudalua_device *device;
  const cudalua_type *type;
  int rank, channels;
  size_t sides[3]; /* x first, and 1 beyond its rank */
  cudalua_addressing addressing;
  bool is_filtered, is_normalized, is_scaled; /* the last, if integers are read as floats */
  /* The device's own. tex1Dfetch needs plain memory and the other reads need a CUDA array, so a texture of one axis may
     have a copy of each kind. */
  struct cudalua_texture_copy {
    void *memory; /* null if it has none of this kind */
    unsigned long long handle;
  } sampled, fetched;
} cudalua_texture;

static inline size_t cudalua_texture_bytes(const cudalua_texture *texture) {
  return texture->sides[0] * texture->sides[1] * texture->sides[2] * (size_t)texture->channels * texture->type->size;
}

/* Returns a buffer with one reference, for a texture like `form`, whose contents are not yet set. */
cudalua_buffer *cudalua_texture_open(cudalua_context *context, const cudalua_texture *form, cudalua_error *error);
static inline cudalua_texture *cudalua_texture_of(const cudalua_buffer *buffer) { return buffer->storage->lender; }
/* From a contiguous view of its size, on its device. */
bool cudalua_texture_fill(cudalua_buffer *buffer, const cudalua_view *from, cudalua_stream *stream,
                          cudalua_error *error);

#endif
