/* Rewrites the CUDA keywords that no macro can stand in for, in preprocessed C++. */
#ifndef CUDALUA_REWRITE_H
#define CUDALUA_REWRITE_H

#include "core/text.h"

/* Keeps every token on its line. Returns whether the source declares a device variable. */
bool cudalua_rewrite(const char *source, cudalua_text *result);

#endif
