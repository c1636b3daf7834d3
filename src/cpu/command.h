/* Finds and runs the C++ compiler. No shell is involved. */
#ifndef CUDALUA_COMMAND_H
#define CUDALUA_COMMAND_H

#include "core/text.h"

#include <limits.h>

bool cudalua_compiler_find(char path[PATH_MAX], cudalua_error *error);
/* `words` holds the program's path and its arguments, each ended by a zero byte. What it prints is added
   to `log`. A failing exit status is an error of the kind CUDALUA_ERROR_REJECTED. */
bool cudalua_command_run(const cudalua_text *words, cudalua_text *log, cudalua_error *error);

#endif
