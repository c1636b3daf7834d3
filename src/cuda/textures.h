/* A GPU's operations on textures; see core/device.h. */
#ifndef CUDALUA_CUDA_TEXTURES_H
#define CUDALUA_CUDA_TEXTURES_H

#include "core/texture.h"

bool cudalua_gpu_texture_create(cudalua_device *device, cudalua_texture *texture, cudalua_error *error);
void cudalua_gpu_texture_destroy(cudalua_device *device, cudalua_texture *texture);
bool cudalua_gpu_texture_fill(cudalua_device *device, void *stream, const cudalua_texture *texture, const void *from,
                              cudalua_error *error);

#endif
