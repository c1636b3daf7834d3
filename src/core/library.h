/* Loads the outside libraries that are found at run time. */
#ifndef CUDALUA_LIBRARY_H
#define CUDALUA_LIBRARY_H

#include <limits.h>
#include <stdbool.h>

/* A function's name, and where its address goes. */
typedef struct cudalua_symbol {
  const char *name;
  void **slot;
} cudalua_symbol;

typedef struct cudalua_library {
  const cudalua_symbol *symbols; /* ends with a null name */
  const char *prefix, *suffix;   /* what the library puts around each name, or null */
  bool (*suits)(void);           /* if set, judges a file once its symbols and path are filled in */
  char path[PATH_MAX];           /* where the file really is */
} cudalua_library;

/* Takes one file, if it has all the symbols and suits. */
bool cudalua_library_open(cudalua_library *library, const char *file);
/* Takes the first that it can, trying each name in each of the places of places.h. `names` ends with null. */
bool cudalua_library_find(cudalua_library *library, const char *const *names, const char *beside);

#endif
