/* Growing byte strings. */
#include "core/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

char *cudalua_text_extend(cudalua_text *text, size_t size) {
  if (text->failed) return NULL;
  if (!text->data || size >= text->capacity - text->size) {
    size_t capacity = text->size * 2 + size + 64;
    char *data = realloc(text->data, capacity);
    text->failed = !data;
    if (!data) return NULL;
    text->data = data;
    text->capacity = capacity;
  }
  text->size += size;
  text->data[text->size] = '\0';
  return text->data + text->size - size;
}

void cudalua_text_add(cudalua_text *text, const void *bytes, size_t size) {
  char *room = cudalua_text_extend(text, size);
  if (room && size) memcpy(room, bytes, size);
}

void cudalua_text_format(cudalua_text *text, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  size_t size = (size_t)vsnprintf(NULL, 0, format, arguments);
  va_end(arguments);
  char *room = cudalua_text_extend(text, size);
  if (!room) return;
  va_start(arguments, format);
  vsnprintf(room, size + 1, format, arguments);
  va_end(arguments);
}

const char *cudalua_text_string(const cudalua_text *text) { return text->data ? text->data : ""; }

bool cudalua_text_check(const cudalua_text *text, cudalua_error *error) {
  return !text->failed || cudalua_fail_memory(error);
}

void cudalua_text_free(cudalua_text *text) {
  free(text->data);
  *text = (cudalua_text){0};
}

cudalua_size_text cudalua_format_size(size_t bytes) {
  static const char *const units[] = {"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  cudalua_size_text result;
  size_t unit = 0, scaled = bytes;
  while (scaled >= 1U << 20) {
    scaled >>= 10;
    unit++;
  }
  size_t tenths = (scaled * 10 + 512) >> 10;
  if (bytes < 1024) snprintf(result.text, sizeof result.text, "%zu bytes", bytes);
  else snprintf(result.text, sizeof result.text, "%zu.%zu %s", tenths / 10, tenths % 10, units[unit]);
  return result;
}
