/* Turns a kernel's fault record into a message. A stray kernel may have written anything there. */
#include "core/fault.h"

#include "half.h"

#include <stdio.h>
#include <string.h>

/* As Lua's tostring writes a float. */
static void append_float(cudalua_error *error, long long bits) {
  char text[40];
  snprintf(text, sizeof text, "%.14g", (cudalua_double_bits){.bits = (unsigned long long)bits}.value);
  cudalua_error_append(error, "%s%s", text, text[strspn(text, "-0123456789")] ? "" : ".0");
}

static void append_number(cudalua_error *error, const long long values[2]) {
  if (values[0]) cudalua_error_append(error, "%lld", values[1]);
  else append_float(error, values[1]);
}

enum { STRING_VALUES = 4, STRING_BYTES = STRING_VALUES * sizeof(long long) };

static void append_string(cudalua_error *error, const long long values[STRING_VALUES]) {
  const char *bytes = (const char *)values;
  cudalua_error_append(error, "%.*s%s", STRING_BYTES - 1, bytes, bytes[STRING_BYTES - 1] ? "..." : "");
}

static void append_value(cudalua_error *error, char letter, const long long *values) {
  if (letter == 's') append_string(error, values);
  else if (letter == 'n') append_number(error, values);
  else if (letter == 'g') append_float(error, *values);
  else if (letter == 'b') cudalua_error_append(error, "%s", *values ? "true" : "false");
  else cudalua_error_append(error, "%lld", *values);
}

static void append_place(cudalua_error *error, const cudalua_fault *fault) {
  const unsigned *block = fault->block, *thread = fault->thread;
  cudalua_error_append(error, "block (%u, %u, %u), thread (%u, %u, %u)", block[0] + 1, block[1] + 1, block[2] + 1,
                       thread[0] + 1, thread[1] + 1, thread[2] + 1);
}

/* Each place stands between zero bytes, and its number is where it starts. */
unsigned cudalua_place_number(cudalua_text *places, const char *place) {
  enum { MOST_BYTES = 1 << 20, LONGEST = 256 };
  char wanted[LONGEST] = "";
  snprintf(wanted + 1, sizeof wanted - 1, "%s", place);
  size_t size = strlen(wanted + 1) + 2;
  const char *found = places->data ? memmem(places->data, places->size, wanted, size) : NULL;
  if (found) return (unsigned)(found - places->data) + 1;
  char *room = places->size < MOST_BYTES ? cudalua_text_extend(places, size) : NULL;
  places->failed = false;
  return room ? (unsigned)((char *)memcpy(room, wanted, size) - places->data) + 1 : 0;
}

void cudalua_fault_describe(const cudalua_fault *fault, const cudalua_text *places, cudalua_error *error) {
  const char *caller = !fault->has_place && fault->caller < places->size ? places->data + fault->caller : "";
  const char *end = fault->text + strnlen(fault->text, sizeof fault->text);
  int used = 0;
  cudalua_error_set(error, fault->has_place || *caller ? CUDALUA_ERROR_PLACED_FAULT : CUDALUA_ERROR_FAULT, "%s",
                    caller);
  for (const char *at = fault->text; at < end; at++) {
    if (*at != '%' || at + 1 == end || *++at == '%') cudalua_error_append(error, "%c", *at);
    else if (*at == 't') append_place(error, fault);
    else {
      int first = used;
      used += *at == 's' ? STRING_VALUES : *at == 'n' ? 2 : 1;
      if (used > CUDALUA_FAULT_VALUES) cudalua_error_append(error, "?");
      else append_value(error, *at, fault->values + first);
    }
  }
}
