/* Finds the toolkit's run-time libraries. */
#include "cuda/library.h"

#include "core/file.h"

#include <dlfcn.h>
#include <glob.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct search {
  const char *stem;
  const int *majors;
  cudalua_library_judge *judge;
} search;

bool cudalua_library_offer(const char *file, cudalua_library_judge *judge) {
  void *library = dlopen(file, RTLD_LAZY | RTLD_LOCAL);
  struct link_map *map;
  char path[PATH_MAX];
  /* A library that is declined stays loaded: NVIDIA's do not all survive being unloaded. */
  return library && dlinfo(library, RTLD_DI_LINKMAP, &map) == 0 &&
         judge(library, realpath(map->l_name, path) ? path : map->l_name);
}

static bool search_folder(const search *wanted, const char *root, const char *folder) {
  for (const int *major = wanted->majors; *major; major++) {
    char file[PATH_MAX];
    if (snprintf(file, sizeof file, "%s%slib%s.so.%d", root, folder, wanted->stem, *major) < PATH_MAX &&
        cudalua_library_offer(file, wanted->judge))
      return true;
  }
  return false;
}

static bool search_root(const search *wanted, const char *root) {
  return search_folder(wanted, root, "/lib64/") || search_folder(wanted, root, "/lib/");
}

static bool search_pattern(const search *wanted, const char *pattern) {
  glob_t roots;
  if (glob(pattern, 0, NULL, &roots) != 0) return false;
  bool found = false;
  for (size_t i = roots.gl_pathc; !found && i > 0; i--) found = search_root(wanted, roots.gl_pathv[i - 1]);
  globfree(&roots);
  return found;
}

bool cudalua_library_search(const char *stem, const int *majors, cudalua_library_judge *judge, cudalua_text *searched) {
  static const char *const variables[] = {"CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"};
  static const char *const patterns[] = {"/usr/local/cuda", "/usr/local/cuda-*", "/opt/cuda"};
  search wanted = {stem, majors, judge};
  for (size_t i = 0; i < sizeof variables / sizeof *variables; i++) {
    const char *root = cudalua_setting(variables[i]);
    cudalua_text_format(searched, "%s (%s), ", variables[i], root ? root : "unset");
    if (root && search_root(&wanted, root)) return true;
  }
  cudalua_text_format(searched, "the loader's path");
  if (search_folder(&wanted, "", "")) return true;
  for (size_t i = 0; i < sizeof patterns / sizeof *patterns; i++) {
    cudalua_text_format(searched, ", %s", patterns[i]);
    if (search_pattern(&wanted, patterns[i])) return true;
  }
  return false;
}
