/* An entry is a kernel that is ready to launch on one device. This is the one launch path. */
#ifndef CUDALUA_ENTRY_H
#define CUDALUA_ENTRY_H

#include "core/module.h"
#include "core/parameter.h"

#include <string.h>

/* A launch as the user asked for it. */
typedef struct cudalua_configuration {
  int64_t grid[3], block[3]; /* with `covers`, `grid` counts threads and the block is chosen */
  int64_t shared_bytes;
  struct {
    unsigned char cluster[3];                /* zeros for none */
    bool is_cooperative, is_not_cooperative; /* neither, if the option was not given */
  } together;
  bool covers;
} cudalua_configuration;

static inline bool cudalua_same_configuration(const cudalua_configuration *a, const cudalua_configuration *b) {
  return memcmp(a->grid, b->grid, sizeof a->grid) == 0 && memcmp(a->block, b->block, sizeof a->block) == 0 &&
         a->shared_bytes == b->shared_bytes && a->covers == b->covers &&
         memcmp(&a->together, &b->together, sizeof a->together) == 0;
}

/* It lives as long as its module. */
typedef struct cudalua_entry {
  LIST_ENTRY(cudalua_entry) link;
  cudalua_module *module, *describer;
  cudalua_function function;
  char name[CUDALUA_NAME_LENGTH];
  cudalua_text notes;                /* holds the function's */
  bool takes_info;                   /* the first parameter is a cudalua_launch_info, for which no argument is given */
  bool takes_structs;                /* or anything else that is prepared before it is packed, or uploaded after */
  bool samples_lines, fetches_lines; /* it is known to call tex1D, and tex1Dfetch */
  bool takes_walk;                   /* the last parameter is a walk, for which no argument is given either */
  bool is_foreign;       /* cudalua did not write it, so it may compare its arguments' addresses with earlier ones */
  bool keeps_addresses;  /* it has somewhere to keep them, for a later kernel to write through */
  bool faults_at_caller; /* some of its faults have no line of their own, and name `place` */
  unsigned place;
  size_t heap_bytes, heap_budget; /* for each thread, and for all; see core/heaps.h */
  int count;
  cudalua_parameter *parameters;
  void **slots; /* where each argument is packed */
  void *packed;
  size_t packed_size;
  /* The last configuration that passed its checks, and its geometry. None is all zeros, as this is at first. */
  cudalua_configuration checked;
  cudalua_geometry geometry;
  /* For one launch, set with the slots: what is to be uploaded for its pointers, and the memory that it uses. */
  cudalua_text indirect;
  cudalua_accesses accesses;
} cudalua_entry;

/* `max_threads` is the kernel's option, or 0. */
cudalua_entry *cudalua_entry_open(const cudalua_name *name, int max_threads, cudalua_error *error);
void cudalua_entry_destroy(cudalua_entry *entry);
/* For a kernel from the user's own CUDA C. */
void cudalua_entry_make_foreign(cudalua_entry *entry);

/* Checks a configuration against the limits of the device and of the kernel. The result lasts until the next call. */
const cudalua_geometry *cudalua_entry_geometry(cudalua_entry *entry, const cudalua_configuration *configuration,
                                               cudalua_error *error);
/* How many of the configuration's blocks the device holds at once. */
bool cudalua_entry_max_blocks(cudalua_entry *entry, const cudalua_configuration *configuration, int *most,
                              cudalua_error *error);
/* Launches with the arguments that are in the slots. */
bool cudalua_entry_launch(cudalua_entry *entry, cudalua_stream *stream, const cudalua_geometry *geometry,
                          cudalua_error *error);

#endif
