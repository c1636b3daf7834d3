/* Whole-file reads, and writes that replace a file whole or not at all. */
#ifndef CUDALUA_FILE_H
#define CUDALUA_FILE_H

#include "core/text.h"

#include <limits.h>

typedef struct cudalua_span {
  const void *data;
  size_t size;
} cudalua_span;

/* These three return false with the cause in errno. `folder` is an open folder, or AT_FDCWD. */
bool cudalua_write_all(int descriptor, const void *data, size_t size);
bool cudalua_read_all(int descriptor, cudalua_text *contents);
bool cudalua_file_read(int folder, const char *path, cudalua_text *contents);

typedef enum cudalua_file_use {
  CUDALUA_FILE_SCRATCH, /* private to its user, and may be lost in a crash */
  CUDALUA_FILE_LASTING  /* keeps the old file's permissions, and is on disk before it takes its name */
} cudalua_file_use;

/* A new file, which takes the place of the one at `path` only once it is whole. */
typedef struct cudalua_replacement {
  int descriptor, folder;
  const char *path;
  cudalua_file_use use;
  char temporary[PATH_MAX];
} cudalua_replacement;

/* These three also return false with the cause in errno. Closing a replacement that is not whole removes it, and fails.
 */
bool cudalua_replacement_open(cudalua_replacement *replacement, int folder, const char *path, cudalua_file_use use);
bool cudalua_replacement_close(cudalua_replacement *replacement, bool is_whole);
bool cudalua_file_replace(int folder, const char *path, cudalua_file_use use, const cudalua_span *parts, size_t count);
/* The path that a chain of links ends at, which need not exist. False, with errno, if there is no end. */
bool cudalua_follow_links(const char *path, char target[PATH_MAX]);

/* The value of an environment variable, or null if it is unset or empty. */
const char *cudalua_setting(const char *name);

#endif
