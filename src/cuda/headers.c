/* Finds the toolkit's headers, which kernels in CUDA C may include. */
#include "cuda/headers.h"

#include "core/places.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct search {
  int major;
  char *folder;
} search;

/* 0 if the folder does not hold the toolkit's headers. */
static long major_version(const char *folder) {
  static const char definition[] = "#define CUDART_VERSION";
  char file[PATH_MAX + 32], line[256];
  snprintf(file, sizeof file, "%s/cuda_runtime_api.h", folder);
  FILE *header = fopen(file, "re");
  if (!header) return 0;
  long version = 0;
  while (version == 0 && fgets(line, sizeof line, header))
    if (strncmp(line, definition, strlen(definition)) == 0) version = strtol(line + strlen(definition), NULL, 10);
  fclose(header);
  return version / 1000;
}

/* Headers lie beside the libraries' folder, or one level further up in Debian's layout. */
static bool try_folder(const char *libraries, void *state) {
  static const char *const places[] = {"../include", "../../include", NULL};
  const search *wanted = state;
  for (const char *const *place = places; *libraries && *place; place++) {
    char folder[PATH_MAX + 16];
    snprintf(folder, sizeof folder, "%s%s", libraries, *place);
    if (realpath(folder, wanted->folder) && major_version(wanted->folder) == wanted->major) return true;
  }
  return false;
}

void cudalua_headers_find(const char *library, int major, char folder[PATH_MAX]) {
  if (!cudalua_places_search(library, try_folder, &(search){major, folder})) folder[0] = '\0';
}

void cudalua_headers_include(const char *folder, cudalua_text *flags) {
  static const char *const other_wheels[] = {"cuda_cccl", "cuda_nvcc", "curand", NULL};
  cudalua_text_format(flags, "-I%s%c-I%s/cccl%c", folder, 0, folder, 0);
  if (!strstr(folder, "/nvidia/cuda_runtime/include")) return;
  for (const char *const *wheel = other_wheels; *wheel; wheel++)
    cudalua_text_format(flags, "-I%s/../../%s/include%c", folder, *wheel, 0);
}
