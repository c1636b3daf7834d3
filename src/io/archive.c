/* ZIP archives, through libzip. */
#include "io/archive.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>
#include <zip.h>

static bool fail_with(zip_error_t *cause, cudalua_error *error) {
  switch (zip_error_code_zip(cause)) {
  case ZIP_ER_MEMORY: return cudalua_fail_memory(error);
  case ZIP_ER_CRC: return cudalua_fail(error, "its checksum is wrong");
  case ZIP_ER_EOF: return cudalua_fail(error, "it holds less data than it claims");
  case ZIP_ER_INCONS: return cudalua_fail(error, "the archive's records disagree with one another");
  case ZIP_ER_NOZIP: return cudalua_fail(error, "the file is cut short, or the list of members at its end is damaged");
  case ZIP_ER_ZLIB:
  case ZIP_ER_COMPRESSED_DATA: return cudalua_fail(error, "its compressed data is damaged");
  default: break;
  }
  bool has_errno = zip_error_system_type(cause) == ZIP_ET_SYS && zip_error_code_system(cause) != 0;
  return cudalua_fail(error, "%s", has_errno ? strerror(zip_error_code_system(cause)) : zip_error_strerror(cause));
}

/* Takes the source over. It is null if making it has failed, with that cause. */
static zip_t *open_source(zip_source_t *source, int flags, zip_error_t *cause, cudalua_error *error) {
  zip_t *archive = source ? zip_open_from_source(source, flags, cause) : NULL;
  if (!archive) {
    fail_with(cause, error);
    zip_source_free(source);
  }
  zip_error_fini(cause);
  return archive;
}

cudalua_archive *cudalua_archive_open(const char *path, cudalua_error *error) {
  zip_error_t cause;
  zip_error_init(&cause);
  return open_source(zip_source_file_create(path, 0, -1, &cause), ZIP_RDONLY, &cause, error);
}

void cudalua_archive_close(cudalua_archive *archive) { zip_discard(archive); }

size_t cudalua_archive_count(cudalua_archive *archive) { return (size_t)zip_get_num_entries(archive, 0); }

bool cudalua_archive_describe(cudalua_archive *archive, size_t index, cudalua_member *member, cudalua_error *error) {
  zip_stat_t status;
  const char *name = zip_get_name(archive, index, ZIP_FL_ENC_RAW);
  if (!name || zip_stat_index(archive, index, 0, &status) != 0) return fail_with(zip_get_error(archive), error);
  *member = (cudalua_member){.name = name,
                             .utf8_name = status.name,
                             .size = status.size,
                             .stored_size = status.comp_size,
                             .method = status.comp_method,
                             .is_encrypted = status.encryption_method != ZIP_EM_NONE};
  return true;
}

/* With no `to`, skips the bytes. A piece stays in the cache for the checksum, and is within zlib's 32 bits. */
static bool read_bytes(zip_file_t *file, char *to, uint64_t size, cudalua_error *error) {
  char skipped[1 << 14];
  const uint64_t piece = to ? 1 << 18 : sizeof skipped;
  for (uint64_t done = 0; done < size;) {
    zip_int64_t count = zip_fread(file, to ? to + done : skipped, size - done < piece ? size - done : piece);
    if (count < 0) return fail_with(zip_file_get_error(file), error);
    if (count == 0) return cudalua_fail(error, "it holds less data than it claims");
    done += (uint64_t)count;
  }
  return true;
}

/* The library compares the checksum when a read finds no more. */
static bool check_end(zip_file_t *file, cudalua_error *error) {
  char surplus;
  zip_int64_t count = zip_fread(file, &surplus, 1);
  if (count < 0) return fail_with(zip_file_get_error(file), error);
  return count == 0 || cudalua_fail(error, "it holds more data than it claims");
}

bool cudalua_archive_read(cudalua_archive *archive, size_t index, uint64_t offset, char *to, size_t size, bool verifies,
                          cudalua_error *error) {
  cudalua_member member = {0};
  if (!cudalua_archive_describe(archive, index, &member, error)) return false;
  if (offset > member.size || size > member.size - offset) return cudalua_fail(error, "the file is cut short");
  zip_file_t *file = zip_fopen_index(archive, index, 0);
  if (!file) return fail_with(zip_get_error(archive), error);
  bool ok = read_bytes(file, NULL, offset, error) && read_bytes(file, to, size, error);
  if (ok && verifies) ok = read_bytes(file, NULL, member.size - offset - size, error) && check_end(file, error);
  zip_fclose(file);
  return ok;
}

/* The library writes to this in place of a path, since its own way of replacing a file does not sync it. */
typedef struct output {
  int descriptor;
  zip_error_t cause;
  size_t held; /* the library's pieces are small, so they are gathered */
  char gathered[1 << 16];
} output;

static zip_int64_t fail_to_write(output *self) {
  zip_error_set(&self->cause, ZIP_ER_WRITE, errno);
  return -1;
}

static bool flush(output *self) {
  size_t size = self->held;
  self->held = 0;
  return cudalua_write_all(self->descriptor, self->gathered, size);
}

static bool gather(output *self, const void *data, size_t size) {
  if (size > sizeof self->gathered - self->held && !flush(self)) return false;
  if (size > sizeof self->gathered) return cudalua_write_all(self->descriptor, data, size);
  memcpy(self->gathered + self->held, data, size);
  self->held += size;
  return true;
}

/* Returns the new position. */
static zip_int64_t seek(output *self, zip_source_args_seek_t to) {
  off_t position = flush(self) ? lseek(self->descriptor, to.offset, to.whence) : -1;
  return position >= 0 ? position : fail_to_write(self);
}

/* To be read, it is an empty file. */
static zip_int64_t serve(void *context, void *data, zip_uint64_t size, zip_source_cmd_t command) {
  output *self = context;
  switch (command) {
  case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_WRITABLE;
  case ZIP_SOURCE_STAT: zip_stat_init(data); return sizeof(zip_stat_t);
  case ZIP_SOURCE_ERROR: return zip_error_to_data(&self->cause, data, size);
  case ZIP_SOURCE_WRITE: return gather(self, data, size) ? (zip_int64_t)size : fail_to_write(self);
  case ZIP_SOURCE_SEEK_WRITE: return seek(self, *(zip_source_args_seek_t *)data) < 0 ? -1 : 0;
  case ZIP_SOURCE_TELL_WRITE: return seek(self, (zip_source_args_seek_t){0, SEEK_CUR});
  case ZIP_SOURCE_COMMIT_WRITE: return flush(self) ? 0 : fail_to_write(self);
  default: return 0;
  }
}

/* The level and the date, 1 January 1980, are NumPy's. With a fixed date, the same arrays make the same file. */
static bool add_member(zip_t *archive, const cudalua_new_member *member, bool compresses) {
  enum { LEVEL = 6, FIRST_DATE = 1 << 5 | 1 };
  zip_buffer_fragment_t parts[] = {{(zip_uint8_t *)member->header.data, member->header.size},
                                   {(zip_uint8_t *)member->data.data, member->data.size}};
  zip_source_t *source = zip_source_buffer_fragment(archive, parts, member->data.size ? 2 : 1, 0);
  zip_int64_t added = source ? zip_file_add(archive, member->name, source, ZIP_FL_ENC_UTF_8) : -1;
  if (added < 0) {
    zip_source_free(source);
    return false;
  }
  zip_uint64_t index = (zip_uint64_t)added;
  return zip_set_file_compression(archive, index, compresses ? ZIP_CM_DEFLATE : ZIP_CM_STORE, LEVEL) == 0 &&
         zip_file_set_dostime(archive, index, 0, FIRST_DATE, 0) == 0;
}

static bool write_members(int descriptor, const cudalua_new_member *members, size_t count, bool compresses,
                          cudalua_error *error) {
  /* The library would write nothing for no members. */
  static const char empty[22] = "PK\5\6";
  if (count == 0)
    return cudalua_write_all(descriptor, empty, sizeof empty) || cudalua_fail(error, "%s", strerror(errno));
  output to = {.descriptor = descriptor};
  zip_error_t cause;
  zip_error_init(&cause);
  zip_t *archive = open_source(zip_source_function_create(serve, &to, &cause), ZIP_TRUNCATE, &cause, error);
  if (!archive) return false;
  bool ok = true;
  for (size_t i = 0; ok && i < count; i++) ok = add_member(archive, &members[i], compresses);
  if (ok && zip_close(archive) == 0) return true;
  fail_with(zip_get_error(archive), error);
  zip_discard(archive);
  return false;
}

bool cudalua_archive_write(const char *path, const cudalua_new_member *members, size_t count, bool compresses,
                           cudalua_error *error) {
  cudalua_replacement replacement;
  if (!cudalua_replacement_open(&replacement, AT_FDCWD, path, CUDALUA_FILE_LASTING))
    return cudalua_fail(error, "%s", strerror(errno));
  bool is_whole = write_members(replacement.descriptor, members, count, compresses, error);
  if (cudalua_replacement_close(&replacement, is_whole)) return true;
  return is_whole && cudalua_fail(error, "%s", strerror(errno));
}
