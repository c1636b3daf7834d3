/* Whole-file reads, and writes that replace a file whole or not at all. */
#include "core/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool cudalua_write_all(int descriptor, const void *data, size_t size) {
  for (size_t done = 0; done < size;) {
    ssize_t written = write(descriptor, (const char *)data + done, size - done);
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) done += (size_t)written;
  }
  return true;
}

bool cudalua_read_all(int descriptor, cudalua_text *contents) {
  char chunk[1 << 14];
  for (;;) {
    ssize_t size = read(descriptor, chunk, sizeof chunk);
    if (size == 0) return true;
    if (size < 0 && errno != EINTR) return false;
    if (size > 0) cudalua_text_add(contents, chunk, (size_t)size);
    if (contents->failed) {
      errno = ENOMEM;
      return false;
    }
  }
}

bool cudalua_file_read(int folder, const char *path, cudalua_text *contents) {
  int descriptor = openat(folder, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) return false;
  struct stat status;
  bool ok = fstat(descriptor, &status) == 0;
  if (ok && !S_ISREG(status.st_mode)) {
    errno = S_ISDIR(status.st_mode) ? EISDIR : EINVAL;
    ok = false;
  }
  ok = ok && cudalua_read_all(descriptor, contents);
  int cause = errno;
  close(descriptor);
  errno = cause;
  return ok;
}

/* Creates a file in the same folder as `path`, because a rename cannot cross file systems. */
static int create_beside(int folder, const char *path, mode_t mode, char temporary[PATH_MAX]) {
  static atomic_uint counter;
  const char *slash = strrchr(path, '/');
  int prefix = slash ? (int)(slash - path + 1) : 0;
  for (;;) {
    if (snprintf(temporary, PATH_MAX, "%.*s.cudalua-%ld-%u", prefix, path, (long)getpid(), counter++) >= PATH_MAX) {
      errno = ENAMETOOLONG;
      return -1;
    }
    int descriptor = openat(folder, temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (descriptor >= 0 || errno != EEXIST) return descriptor;
  }
}

bool cudalua_replacement_open(cudalua_replacement *replacement, int folder, const char *path, cudalua_file_use use) {
  bool lasting = use == CUDALUA_FILE_LASTING;
  *replacement = (cudalua_replacement){.folder = folder, .path = path, .use = use};
  replacement->descriptor = create_beside(folder, path, lasting ? 0666 : 0600, replacement->temporary);
  if (replacement->descriptor < 0) return false;
  struct stat old;
  if (lasting && fstatat(folder, path, &old, 0) == 0) fchmod(replacement->descriptor, old.st_mode & 0777);
  return true;
}

bool cudalua_replacement_close(cudalua_replacement *replacement, bool is_whole) {
  bool ok = is_whole && (replacement->use != CUDALUA_FILE_LASTING || fsync(replacement->descriptor) == 0);
  ok = close(replacement->descriptor) == 0 && ok;
  if (ok && renameat(replacement->folder, replacement->temporary, replacement->folder, replacement->path) == 0)
    return true;
  int cause = errno;
  unlinkat(replacement->folder, replacement->temporary, 0);
  errno = cause;
  return false;
}

bool cudalua_file_replace(int folder, const char *path, cudalua_file_use use, const cudalua_span *parts, size_t count) {
  cudalua_replacement replacement;
  if (!cudalua_replacement_open(&replacement, folder, path, use)) return false;
  bool ok = true;
  for (size_t i = 0; ok && i < count; i++) ok = cudalua_write_all(replacement.descriptor, parts[i].data, parts[i].size);
  return cudalua_replacement_close(&replacement, ok);
}

bool cudalua_follow_links(const char *path, char target[PATH_MAX]) {
  enum { MOST_LINKS = 40 };
  char next[PATH_MAX];
  int folder = 0;
  for (int links = 0; links <= MOST_LINKS; links++) {
    if (snprintf(target + folder, (size_t)(PATH_MAX - folder), "%s", path) >= PATH_MAX - folder) {
      errno = ENAMETOOLONG;
      return false;
    }
    ssize_t length = readlink(target, next, sizeof next - 1);
    if (length < 0) return true;
    next[length] = '\0';
    path = next;
    const char *slash = strrchr(target, '/');
    folder = slash && next[0] != '/' ? (int)(slash - target + 1) : 0;
  }
  errno = ELOOP;
  return false;
}

const char *cudalua_setting(const char *name) {
  const char *value = getenv(name);
  return value && *value ? value : NULL;
}
