/* ZIP archives, through libzip. */
#ifndef CUDALUA_ARCHIVE_H
#define CUDALUA_ARCHIVE_H

#include "core/file.h"

#include <stdint.h>

typedef struct zip cudalua_archive;

/* What the archive claims of a member. The names last until it is closed. */
typedef struct cudalua_member {
  const char *name, *utf8_name; /* as it is stored; and read as DOS's code page, unless it is plain UTF-8 */
  uint64_t size, stored_size;
  int method;
  bool is_encrypted;
} cudalua_member;

cudalua_archive *cudalua_archive_open(const char *path, cudalua_error *error);
void cudalua_archive_close(cudalua_archive *archive);
size_t cudalua_archive_count(cudalua_archive *archive);
bool cudalua_archive_describe(cudalua_archive *archive, size_t index, cudalua_member *member, cudalua_error *error);

/* Reads `size` bytes of a member, from `offset`. With `verifies`, goes on to its end, to check its length and its
   checksum. */
bool cudalua_archive_read(cudalua_archive *archive, size_t index, uint64_t offset, char *to, size_t size, bool verifies,
                          cudalua_error *error);

typedef struct cudalua_new_member {
  const char *name; /* in UTF-8 */
  cudalua_span header, data;
} cudalua_new_member;

/* Replaces the file whole or not at all, as cudalua_file_replace does. */
bool cudalua_archive_write(const char *path, const cudalua_new_member *members, size_t count, bool compresses,
                           cudalua_error *error);

#endif
