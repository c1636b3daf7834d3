/* Finds and runs other programs. No shell is involved. */
#ifndef CUDALUA_CHILD_H
#define CUDALUA_CHILD_H

#include "core/file.h"

typedef struct cudalua_child {
  const char *title;          /* what messages call it */
  const cudalua_text *words;  /* its path and its arguments, each ended by a zero byte */
  const char *const *dropped; /* how the variables start that it must not inherit; ends with null */
  cudalua_span input;
  cudalua_text *output; /* gets what it prints */
  cudalua_text *log;    /* gets its standard error, which goes with the output if this is null */
} cudalua_child;

/* The folders that are searched for programs, between colons. */
const char *cudalua_program_folders(void);
/* A name with a slash in it is not searched for. */
bool cudalua_program_find(const char *name, char path[PATH_MAX]);
/* Runs it to its end, in the C locale. A failing exit status is an error of the kind CUDALUA_ERROR_REJECTED. A host
   that ignores SIGCHLD leaves no status, so the caller must also check what the program made. */
bool cudalua_child_run(const cudalua_child *child, cudalua_error *error);

#endif
