/* Finds the toolkit's run-time libraries. */
#ifndef CUDALUA_LIBRARY_H
#define CUDALUA_LIBRARY_H

#include "core/text.h"

/* Takes or declines a library that was found. `path` is where it really is. */
typedef bool cudalua_library_judge(void *library, const char *path);

/* Offers the judge each `lib<stem>.so.<major>` in CUDA_HOME, CUDA_PATH, CONDA_PREFIX, the loader's path
   and the toolkit's usual places, until it takes one. `majors` ends with 0. Adds the places to `searched`. */
bool cudalua_library_search(const char *stem, const int *majors, cudalua_library_judge *judge, cudalua_text *searched);
/* Offers the judge one file. */
bool cudalua_library_offer(const char *file, cudalua_library_judge *judge);

#endif
