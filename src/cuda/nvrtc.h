/* Loads NVRTC, once for the process. */
#ifndef CUDALUA_NVRTC_H
#define CUDALUA_NVRTC_H

#include "core/toolchain.h"
#include "cuda/api.h"

#include <limits.h>

enum { CUDALUA_NVRTC_CONSTANTS(CUDALUA_DECLARE_CONSTANT) };

typedef struct cudalua_nvrtc {
  CUDALUA_NVRTC_FUNCTIONS(CUDALUA_DECLARE_FUNCTION)
  const char *(*nvrtcGetErrorString)(int);
  int major, minor;
  int architectures[128], architecture_count; /* rising */
  char path[PATH_MAX];
  char include_folder[PATH_MAX]; /* the toolkit's headers; empty if there are none */
} cudalua_nvrtc;

const cudalua_nvrtc *cudalua_nvrtc_load(cudalua_error *error);
/* The newest architecture that NVRTC knows and that is no newer than the given one; 0 if there is none. */
int cudalua_nvrtc_nearest(const cudalua_nvrtc *nvrtc, int architecture);
/* The value of the last flag with either name, which is empty if it has none; null if there is no such flag. */
const char *cudalua_nvrtc_flag(cudalua_strings flags, const char *short_name, const char *long_name);

#endif
