/* Growing byte strings. Running out of memory is remembered, so a caller checks once, at the end. */
#ifndef CUDALUA_TEXT_H
#define CUDALUA_TEXT_H

#include "core/error.h"

#include <stddef.h>

/* All zeros is the empty text. `data`, once there, ends in a zero byte. */
typedef struct cudalua_text {
  char *data;
  size_t size, capacity;
  bool failed;
} cudalua_text;

/* Adds `size` bytes for the caller to fill. Null if there is no memory. */
char *cudalua_text_extend(cudalua_text *text, size_t size);
void cudalua_text_add(cudalua_text *text, const void *bytes, size_t size);
void cudalua_text_format(cudalua_text *text, const char *format, ...) CUDALUA_PRINTF(2, 3);
const char *cudalua_text_string(const cudalua_text *text);
bool cudalua_text_check(const cudalua_text *text, cudalua_error *error);
void cudalua_text_free(cudalua_text *text);

/* A size for people, such as "1.5 GiB". */
typedef struct cudalua_size_text {
  char text[32];
} cudalua_size_text;
cudalua_size_text cudalua_format_size(size_t bytes);

#endif
