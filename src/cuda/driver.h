/* Loads the CUDA driver, once for the process. */
#ifndef CUDALUA_DRIVER_H
#define CUDALUA_DRIVER_H

#include "core/error.h"
#include "cuda/api.h"

enum { CUDALUA_DRIVER_CONSTANTS(CUDALUA_DECLARE_CONSTANT) };

typedef struct cudalua_driver {
  CUDALUA_DRIVER_FUNCTIONS(CUDALUA_DECLARE_FUNCTION)
  const char *path;
  int version; /* the newest CUDA that it supports: 13000 for 13.0 */
} cudalua_driver;

/* The driver, initialised. Null if it is absent (an error of that kind) or unusable. */
const cudalua_driver *cudalua_driver_load(cudalua_error *error);
/* Fills in the error for a call that failed, and returns false. */
bool cudalua_driver_fail(const char *doing, int result, cudalua_error *error);

#endif
