/* Errors as values. A function that can fail returns false, or null, and fills in the error. */
#ifndef CUDALUA_ERROR_H
#define CUDALUA_ERROR_H

#include <stdbool.h>

#define CUDALUA_PRINTF(text, first) __attribute__((format(printf, text, first)))

typedef enum cudalua_error_kind {
  CUDALUA_ERROR_GENERAL,
  CUDALUA_ERROR_MEMORY,       /* worth another try once memory has been given back */
  CUDALUA_ERROR_ABSENT,       /* the machine has no driver, or no GPU */
  CUDALUA_ERROR_DECLINED,     /* an outside library is missing or cannot do this; a built-in kernel can */
  CUDALUA_ERROR_CRASH,        /* a kernel has just ended the device's context */
  CUDALUA_ERROR_FAULT,        /* a kernel's own report */
  CUDALUA_ERROR_PLACED_FAULT, /* the same, starting with the file and line that it comes from */
  CUDALUA_ERROR_PAUSED,   /* a wait has gone on for a while; the operation has done nothing, and can be begun again */
  CUDALUA_ERROR_CONFLICT, /* the same, once pending results are out of its way; see core/readers.h */
  CUDALUA_ERROR_REJECTED  /* the compiler refused the source; its log says why */
} cudalua_error_kind;

typedef struct cudalua_error {
  cudalua_error_kind kind;
  char message[2048];
} cudalua_error;

void cudalua_error_set(cudalua_error *error, cudalua_error_kind kind, const char *format, ...) CUDALUA_PRINTF(3, 4);
void cudalua_error_append(cudalua_error *error, const char *format, ...) CUDALUA_PRINTF(2, 3);
static inline bool cudalua_is_fault(const cudalua_error *error) {
  return error->kind == CUDALUA_ERROR_FAULT || error->kind == CUDALUA_ERROR_PLACED_FAULT;
}

/* Returns false, for an operation that has had effects, and so must not be tried again. */
bool cudalua_fail_for_good(cudalua_error *error);

/* Macros, so that the static analyser sees that they are false. */
#define cudalua_fail_as(error, kind, ...) (cudalua_error_set(error, kind, __VA_ARGS__), false)
#define cudalua_fail(error, ...) cudalua_fail_as(error, CUDALUA_ERROR_GENERAL, __VA_ARGS__)
#define cudalua_fail_memory(error) cudalua_fail_as(error, CUDALUA_ERROR_MEMORY, "out of host memory")

#endif
