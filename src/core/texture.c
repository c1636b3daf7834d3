/* The life of textures. */
#include "core/texture.h"

#include "core/loan.h"

#include <stdlib.h>

static void destroy(void *lender) {
  cudalua_texture *texture = lender;
  texture->device->ops->texture_destroy(texture->device, texture);
  free(texture);
}

cudalua_buffer *cudalua_texture_open(cudalua_context *context, const cudalua_texture *form, cudalua_error *error) {
  cudalua_loans_sweep(context->client);
  cudalua_texture *texture = malloc(sizeof *texture);
  if (!texture) return (void)cudalua_fail_memory(error), NULL;
  *texture = *form;
  texture->device = context->device;
  bool ok =
      cudalua_context_explain(context, context->device->ops->texture_create(context->device, texture, error), error);
  cudalua_buffer *buffer = ok ? cudalua_buffer_borrow(context, NULL, destroy, texture, error) : NULL;
  if (!buffer) return destroy(texture), NULL;
  buffer->storage->capacity = cudalua_texture_bytes(texture);
  context->in_use += buffer->storage->capacity;
  return buffer;
}

bool cudalua_texture_fill(cudalua_buffer *buffer, const cudalua_view *from, cudalua_stream *stream,
                          cudalua_error *error) {
  cudalua_command command = {CUDALUA_TEXTURE,
                             CUDALUA_ACCESSES(cudalua_whole_access(buffer, true), cudalua_view_access(from, false)),
                             .copy = {cudalua_texture_of(buffer), cudalua_view_data(from), cudalua_view_bytes(from)}};
  return cudalua_submit(stream, &command, error);
}
