/* The disk cache of compiled code. Whatever goes wrong with it only costs time. */
#ifndef CUDALUA_CACHE_H
#define CUDALUA_CACHE_H

#include "core/text.h"

#include <limits.h>

bool cudalua_cache_get(const cudalua_text *key, cudalua_text *value);
void cudalua_cache_put(const cudalua_text *key, const cudalua_text *value);

typedef struct cudalua_cache_summary {
  char folder[PATH_MAX];
  size_t entries, bytes;
} cudalua_cache_summary;

/* False, with the reason, if there is no usable cache. */
bool cudalua_cache_summarize(cudalua_cache_summary *summary, bool clears, cudalua_error *error);

#endif
