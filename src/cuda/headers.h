/* Finds the toolkit's headers, which kernels in CUDA C may include. */
#ifndef CUDALUA_HEADERS_H
#define CUDALUA_HEADERS_H

#include "core/text.h"

#include <limits.h>

/* Sets `folder` to that of the headers of a major version, or to "". Those installed with `library` come first. */
void cudalua_headers_find(const char *library, int major, char folder[PATH_MAX]);
/* Adds the flags that include such a folder, each ending with a zero byte. */
void cudalua_headers_include(const char *folder, cudalua_text *flags);

#endif
