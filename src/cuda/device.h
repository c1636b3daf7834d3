/* A GPU's own state, shared by the list of GPUs and their operations. */
#ifndef CUDALUA_CUDA_DEVICE_H
#define CUDALUA_CUDA_DEVICE_H

#include "core/device.h"
#include "cuda/driver.h"

#include <stdatomic.h>

typedef struct cudalua_gpu_device {
  cudalua_device base;
  const cudalua_driver *driver;
  int handle;
  int threads_per_multiprocessor;
  void *context; /* the primary context, retained for good: the last release would reset it */
  atomic_bool lost;
  atomic_bool needs_context; /* a launch has failed with no context current */
  atomic_bool prints;        /* some loaded code calls printf */
} cudalua_gpu_device;

extern const cudalua_device_ops cudalua_gpu_ops;

#endif
