/* What a compiler offers, and the one cached way to call it. */
#ifndef CUDALUA_TOOLCHAIN_H
#define CUDALUA_TOOLCHAIN_H

#include "core/file.h"

typedef struct cudalua_strings {
  const char *const *items;
  size_t count;
} cudalua_strings;

typedef enum cudalua_output {
  CUDALUA_OUTPUT_LOADABLE,
  CUDALUA_OUTPUT_PTX,
  CUDALUA_OUTPUT_CUBIN,
  CUDALUA_OUTPUT_LTOIR,
  CUDALUA_OUTPUT_OBJECT /* an input for a later link */
} cudalua_output;

/* Compiled code to link with. Its kind is "object", or for a GPU "cubin", "ptx", "ltoir", "fatbin" or "library". */
typedef struct cudalua_input {
  const char *kind;
  cudalua_span bytes; /* a zero byte follows them */
} cudalua_input;

typedef struct cudalua_request {
  const char *source;
  cudalua_strings header_names, header_texts; /* the names are relative, and no part of one starts with a dot */
  cudalua_strings flags;                      /* in the toolchain's own spelling */
  cudalua_strings kernels, variables;         /* C++ names to report on */
  const cudalua_input *inputs;
  size_t input_count;
  int architecture; /* 90 for sm_90; 0 for the CPU */
  cudalua_output output;
  bool needs_toolkit;  /* the source includes headers that were not given */
  bool is_generated;   /* cudalua wrote the source, so it needs none of the compiler's rarer built-in functions */
  bool is_relocatable; /* the code keeps its device functions, for a later link */
  bool uncached;       /* the source reads files that the request does not hold */
} cudalua_request;

typedef enum cudalua_part {
  CUDALUA_PART_CODE,
  CUDALUA_PART_PTX,
  CUDALUA_PART_LOG,
  CUDALUA_PART_NAMES,   /* two lines for each kernel, then each variable: its symbol and its signature's */
  CUDALUA_PART_ENTRIES, /* a line with the symbol of every kernel in the code */
  CUDALUA_PART_GLOBALS, /* not empty if the code has device variables */
  CUDALUA_PART_COUNT
} cudalua_part;

typedef struct cudalua_image {
  cudalua_text parts[CUDALUA_PART_COUNT];
} cudalua_image;

typedef struct cudalua_toolchain {
  /* Finds the compiler, and adds what tells it from any other. The first line is for people. */
  bool (*identify)(cudalua_text *identity, cudalua_error *error);
  /* When the source is rejected, the image still has the log. */
  bool (*compile)(const cudalua_request *request, cudalua_image *image, cudalua_error *error);
} cudalua_toolchain;

/* Compiles, or finds the result in the cache. The caller frees the image, even after a failure. */
bool cudalua_build(const cudalua_toolchain *toolchain, const cudalua_request *request, cudalua_image *image,
                   bool *was_cached, cudalua_error *error);
void cudalua_image_free(cudalua_image *image);

#endif
