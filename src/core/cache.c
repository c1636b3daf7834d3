/* The disk cache. An entry is named by its key's hash, and ends with a checksum of that hash and its value. */
#include "core/cache.h"

#include "core/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>
#include <xxhash.h>

enum { NAME_LENGTH = 32, ABANDONED_SECONDS = 3600 };
static const size_t size_limit = (size_t)256 << 20;
static const char suffix[] = ".code";

typedef struct entry {
  char name[NAME_LENGTH + sizeof suffix];
  time_t used;
  size_t size;
} entry;

static bool find_folder(char path[PATH_MAX], cudalua_error *error) {
  const char *chosen = cudalua_setting("CUDALUA_CACHE"), *base = cudalua_setting("XDG_CACHE_HOME");
  const char *home = cudalua_setting("HOME");
  int length;
  path[0] = '\0';
  if (chosen && strcmp(chosen, "off") == 0) return cudalua_fail(error, "CUDALUA_CACHE is off");
  if (chosen) length = snprintf(path, PATH_MAX, "%s", chosen);
  else if (base && base[0] == '/') length = snprintf(path, PATH_MAX, "%s/cudalua", base);
  else if (home) length = snprintf(path, PATH_MAX, "%s/.cache/cudalua", home);
  else return cudalua_fail(error, "none of CUDALUA_CACHE, XDG_CACHE_HOME and HOME is set");
  return length < PATH_MAX || cudalua_fail(error, "the folder's name is too long");
}

static void make_folders(char *path) {
  for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
    *slash = '\0';
    mkdir(path, 0700);
    *slash = '/';
  }
  mkdir(path, 0700);
}

/* The folder is checked once open, and used only through that descriptor, so it cannot be swapped. */
static int open_folder(char path[PATH_MAX], cudalua_error *error) {
  if (!find_folder(path, error)) return -1;
  if (access(path, F_OK) != 0) make_folders(path);
  int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  struct stat status;
  if (folder < 0 || fstat(folder, &status) != 0)
    cudalua_error_set(error, CUDALUA_ERROR_GENERAL, "%s cannot be opened: %s", path, strerror(errno));
  else if (status.st_uid != geteuid() || (status.st_mode & (S_IWGRP | S_IWOTH)))
    cudalua_error_set(error, CUDALUA_ERROR_GENERAL, "other users can write to %s; make it yours alone (chmod 700)",
                      path);
  else return folder;
  if (folder >= 0) close(folder);
  return -1;
}

static XXH128_hash_t name_entry(const cudalua_text *key, entry *named) {
  XXH128_hash_t hash = XXH3_128bits(key->data, key->size);
  snprintf(named->name, sizeof named->name, "%016llx%016llx%s", (unsigned long long)hash.high64,
           (unsigned long long)hash.low64, suffix);
  return hash;
}

static XXH64_hash_t checksum(XXH128_hash_t key, const cudalua_text *value) {
  return XXH3_64bits_withSeed(value->data, value->size, key.low64);
}

/* Lists the entries, and removes the temporary files of writers that were killed. Other files are not ours. */
static void list_entries(int folder, cudalua_text *entries, size_t *bytes) {
  int descriptor = openat(folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  DIR *listing = descriptor < 0 ? NULL : fdopendir(descriptor);
  *bytes = 0;
  if (!listing) {
    if (descriptor >= 0) close(descriptor);
    return;
  }
  for (struct dirent *item; (item = readdir(listing));) {
    const char *name = item->d_name;
    struct stat status;
    if (fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) != 0) continue;
    if (strncmp(name, ".cudalua-", 9) == 0 && status.st_mtime < time(NULL) - ABANDONED_SECONDS)
      unlinkat(folder, name, 0);
    if (strspn(name, "0123456789abcdef") != NAME_LENGTH || strcmp(name + NAME_LENGTH, suffix) != 0) continue;
    entry found = {.used = status.st_mtime, .size = (size_t)status.st_size};
    memcpy(found.name, name, sizeof found.name);
    cudalua_text_add(entries, &found, sizeof found);
    *bytes += found.size;
  }
  closedir(listing);
}

static int by_last_use(const void *a, const void *b) {
  time_t first = ((const entry *)a)->used, second = ((const entry *)b)->used;
  return (first > second) - (first < second);
}

/* Past the limit, removes the entries that were used least lately, down to three quarters of it. */
static void prune(int folder, size_t limit) {
  cudalua_text list = {0};
  size_t bytes;
  list_entries(folder, &list, &bytes);
  entry *entries = (entry *)list.data;
  size_t count = list.size / sizeof *entries;
  if (entries && bytes >= limit) {
    qsort(entries, count, sizeof *entries, by_last_use);
    for (size_t i = 0; i < count && bytes >= limit / 4 * 3; i++) {
      unlinkat(folder, entries[i].name, 0);
      bytes -= entries[i].size;
    }
  }
  cudalua_text_free(&list);
}

bool cudalua_cache_get(const cudalua_text *key, cudalua_text *value) {
  char path[PATH_MAX];
  cudalua_error ignored;
  int folder = open_folder(path, &ignored);
  if (folder < 0) return false;
  entry wanted;
  XXH128_hash_t hash = name_entry(key, &wanted);
  XXH64_hash_t stored;
  bool found = cudalua_file_read(folder, wanted.name, value) && value->size >= sizeof stored;
  if (found) {
    value->size -= sizeof stored;
    memcpy(&stored, value->data + value->size, sizeof stored);
    found = stored == checksum(hash, value);
  }
  if (found) utimensat(folder, wanted.name, NULL, 0);
  close(folder);
  return found;
}

void cudalua_cache_put(const cudalua_text *key, const cudalua_text *value) {
  char path[PATH_MAX];
  cudalua_error ignored;
  int folder = open_folder(path, &ignored);
  if (folder < 0) return;
  entry added;
  XXH64_hash_t sum = checksum(name_entry(key, &added), value);
  cudalua_span parts[] = {{value->data, value->size}, {&sum, sizeof sum}};
  prune(folder, size_limit);
  cudalua_file_replace(folder, added.name, CUDALUA_FILE_SCRATCH, parts, 2);
  close(folder);
}

bool cudalua_cache_summarize(cudalua_cache_summary *summary, bool clears, cudalua_error *error) {
  int folder = open_folder(summary->folder, error);
  if (folder < 0) return false;
  if (clears) prune(folder, 0);
  cudalua_text list = {0};
  list_entries(folder, &list, &summary->bytes);
  summary->entries = list.size / sizeof(entry);
  cudalua_text_free(&list);
  bool writable = faccessat(folder, ".", W_OK, AT_EACCESS) == 0;
  close(folder);
  return writable || cudalua_fail(error, "%s cannot be written to", summary->folder);
}
