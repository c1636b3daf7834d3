/* The files of lua/ and kernels/, which the build puts inside the library. */
#ifndef CUDALUA_EMBEDDED_H
#define CUDALUA_EMBEDDED_H

typedef struct cudalua_embedded_file {
  const char *path, *text;
} cudalua_embedded_file;

/* Ends with a null path. */
extern const cudalua_embedded_file cudalua_embedded_files[];

#endif
