/* The parts of DLPack that cudalua uses, so that building needs no header of its own. Its layout is fixed by its
   standard. tests/native/check_dlpack.c compares the two. */
#ifndef CUDALUA_DLPACK_LAYOUT_H
#define CUDALUA_DLPACK_LAYOUT_H

#include <stdint.h>

enum { DLPACK_CPU = 1, DLPACK_CUDA = 2, DLPACK_CUDA_HOST = 3, DLPACK_CUDA_MANAGED = 13 };
enum { DLPACK_INT = 0, DLPACK_UINT = 1, DLPACK_FLOAT = 2, DLPACK_BFLOAT = 4, DLPACK_COMPLEX = 5, DLPACK_BOOL = 6 };

typedef struct dlpack_dtype {
  uint8_t code, bits;
  uint16_t lanes;
} dlpack_dtype;

typedef struct dlpack_tensor {
  void *data;
  int32_t device_type, device_id;
  int32_t ndim;
  dlpack_dtype dtype;
  int64_t *shape, *strides;
  uint64_t byte_offset;
} dlpack_tensor;

typedef struct dlpack_managed {
  dlpack_tensor tensor;
  void *manager;
  void (*deleter)(struct dlpack_managed *);
} dlpack_managed;

/* Nothing that later minor versions add is used. */
enum { DLPACK_MAJOR = 1, DLPACK_MINOR = 0, DLPACK_READ_ONLY = 1 };

typedef struct dlpack_versioned {
  uint32_t major, minor;
  void *manager;
  void (*deleter)(struct dlpack_versioned *);
  uint64_t flags;
  dlpack_tensor tensor;
} dlpack_versioned;

#endif
