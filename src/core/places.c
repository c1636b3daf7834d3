/* The folders where outside libraries may lie: NVIDIA's toolkits and wheels, conda environments, the loader's path. */
#include "core/places.h"

#include "core/file.h"

#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

typedef struct search {
  cudalua_place_visitor *visit;
  void *state;
} search;

static const char *const toolkit_variables[] = {"CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX", NULL};
static const char *const toolkit_patterns[] = {"/usr/local/cuda", "/usr/local/cuda-*", "/opt/cuda", NULL};

/* Visits what matches a root, which is plain text, followed by a pattern. The last in order is the newest version. */
static bool visit_matches(const search *self, const char *root, size_t length, const char *pattern) {
  char whole[2 * PATH_MAX + 128], *end = whole;
  if (length >= PATH_MAX) return false;
  for (const char *letter = root; letter < root + length; letter++) {
    if (strchr("*?[\\", *letter)) *end++ = '\\';
    *end++ = *letter;
  }
  snprintf(end, (size_t)(whole + sizeof whole - end), "%s", pattern);
  glob_t folders;
  if (glob(whole, 0, NULL, &folders) != 0) return false;
  bool found = false;
  for (size_t i = folders.gl_pathc; !found && i > 0; i--) found = self->visit(folders.gl_pathv[i - 1], self->state);
  globfree(&folders);
  return found;
}

static bool visit_under(const search *self, const char *root, const char *pattern) {
  return root && visit_matches(self, root, strlen(root), pattern);
}

/* Wheels for CUDA 12 have a folder each under nvidia/. Those for 13 share one, but for NCCL. */
static bool visit_neighbours(const search *self, const char *library) {
  const char *slash = strrchr(library, '/');
  if (!slash) return false;
  size_t length = (size_t)(slash - library);
  return visit_matches(self, library, length, "/") ||
         (strstr(library, "/nvidia/") && visit_matches(self, library, length, "/../../../nvidia/*/lib/"));
}

static bool visit_toolkit(const search *self, const char *root, const char *pattern) {
  static const char *const folders[] = {"lib64", "lib", "targets/*/lib", NULL};
  for (const char *const *folder = folders; *folder; folder++) {
    char below[64];
    snprintf(below, sizeof below, "%s/%s/", pattern, *folder);
    if (visit_under(self, root, below)) return true;
  }
  return false;
}

static bool visit_toolkits(const search *self) {
  for (const char *const *variable = toolkit_variables; *variable; variable++)
    if (visit_toolkit(self, cudalua_setting(*variable), "")) return true;
  if (self->visit("", self->state)) return true;
  for (const char *const *pattern = toolkit_patterns; *pattern; pattern++)
    if (visit_toolkit(self, "", *pattern)) return true;
  return false;
}

#define WHEELS "/lib*/python3*/*-packages/nvidia/*/lib/"

/* In the order in which Python would import them. */
static bool visit_wheels(const search *self) {
  for (const char *path = cudalua_setting("PYTHONPATH"); path && *path; path += *path == ':') {
    size_t length = strcspn(path, ":");
    if (length > 0 && visit_matches(self, path, length, "/nvidia/*/lib/")) return true;
    path += length;
  }
  return visit_under(self, cudalua_setting("VIRTUAL_ENV"), WHEELS) ||
         visit_under(self, cudalua_setting("CONDA_PREFIX"), WHEELS) ||
         visit_under(self, cudalua_setting("HOME"), "/.local" WHEELS) || visit_under(self, "/usr/local", WHEELS) ||
         visit_under(self, "/usr", WHEELS);
}

bool cudalua_places_search(const char *beside, cudalua_place_visitor *visit, void *state) {
  search self = {visit, state};
  return (beside && visit_neighbours(&self, beside)) || visit_toolkits(&self) || visit_wheels(&self);
}

void cudalua_places_describe(cudalua_error *error) {
  for (const char *const *variable = toolkit_variables; *variable; variable++) {
    const char *root = cudalua_setting(*variable);
    cudalua_error_append(error, "%s (%s), ", *variable, root ? root : "unset");
  }
  cudalua_error_append(error, "the loader's path");
  for (const char *const *pattern = toolkit_patterns; *pattern; pattern++)
    cudalua_error_append(error, ", %s", *pattern);
  cudalua_error_append(error, " and Python's packages");
}
