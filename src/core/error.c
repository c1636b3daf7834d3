/* Errors as values. */
#include "core/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void cudalua_error_set(cudalua_error *error, cudalua_error_kind kind, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  error->kind = kind;
  vsnprintf(error->message, sizeof error->message, format, arguments);
  va_end(arguments);
}

void cudalua_error_append(cudalua_error *error, const char *format, ...) {
  size_t used = strlen(error->message);
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(error->message + used, sizeof error->message - used, format, arguments);
  va_end(arguments);
}

bool cudalua_fail_for_good(cudalua_error *error) {
  if (error->kind == CUDALUA_ERROR_MEMORY) error->kind = CUDALUA_ERROR_GENERAL;
  return false;
}
