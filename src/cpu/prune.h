/* Takes out of preprocessed C++ the definitions that nothing names. */
#ifndef CUDALUA_PRUNE_H
#define CUDALUA_PRUNE_H

#include "core/text.h"

/* What is left keeps its lines. If there is no memory, the source stays whole. */
void cudalua_prune(cudalua_text *source);

#endif
