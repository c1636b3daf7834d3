/* A GPU's launches. */
#ifndef CUDALUA_CUDA_LAUNCH_H
#define CUDALUA_CUDA_LAUNCH_H

#include "core/device.h"

bool cudalua_gpu_max_blocks(cudalua_device *device, cudalua_function *function, const cudalua_geometry *geometry,
                            int *most, cudalua_error *error);
bool cudalua_gpu_launch(cudalua_device *device, void *stream, const cudalua_launch *launch, cudalua_error *error);

#endif
