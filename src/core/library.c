/* Loads the outside libraries that are found at run time. */
#include "core/library.h"

#include "core/places.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static bool find_symbols(const cudalua_library *library, void *handle) {
  for (const cudalua_symbol *symbol = library->symbols; symbol->name; symbol++) {
    char name[128];
    snprintf(name, sizeof name, "%s%s%s", library->prefix ? library->prefix : "", symbol->name,
             library->suffix ? library->suffix : "");
    if (!(*symbol->slot = dlsym(handle, name))) return false;
  }
  return true;
}

/* A file that is declined stays loaded: NVIDIA's do not all survive being unloaded. */
static bool load(cudalua_library *library, const char *file) {
  void *handle = dlopen(file, RTLD_LAZY | RTLD_LOCAL);
  struct link_map *map;
  if (!handle || dlinfo(handle, RTLD_DI_LINKMAP, &map) != 0 || !find_symbols(library, handle)) return false;
  if (!realpath(map->l_name, library->path)) snprintf(library->path, sizeof library->path, "%s", map->l_name);
  return true;
}

/* Lua states on several threads may load one file at once, and ThreadSanitizer cannot see the loader's own lock. */
bool cudalua_library_open(cudalua_library *library, const char *file) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  pthread_mutex_lock(&lock);
  bool is_loaded = load(library, file);
  pthread_mutex_unlock(&lock);
  return is_loaded && (!library->suits || library->suits());
}

typedef struct search {
  cudalua_library *library;
  const char *const *names;
} search;

static bool try_folder(const char *folder, void *state) {
  const search *wanted = state;
  for (const char *const *name = wanted->names; *name; name++) {
    char file[PATH_MAX];
    if (snprintf(file, sizeof file, "%s%s", folder, *name) < PATH_MAX && cudalua_library_open(wanted->library, file))
      return true;
  }
  return false;
}

bool cudalua_library_find(cudalua_library *library, const char *const *names, const char *beside) {
  return cudalua_places_search(beside, try_folder, &(search){library, names});
}
