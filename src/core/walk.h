/* Plans a walk over arrays of one shape: which engine takes it, with which axes, and in what blocks. See
   kernels/walk_abi.h. A plan holds no references, so it serves only until Lua code next runs. */
#ifndef CUDALUA_WALK_H
#define CUDALUA_WALK_H

#include "core/entry.h"
#include "walk_abi.h"

enum { CUDALUA_WALK_OPERANDS = 256 };
/* A thread folds so many runs sooner than a team shares them out. */
enum { CUDALUA_MOST_RUNS_ALONE = 4 };

/* The functions of kernels/ that have the same names. */
typedef enum cudalua_engine {
  CUDALUA_MAP_RUNS,
  CUDALUA_MAP_SPREAD,
  CUDALUA_MAP_TILES,
  CUDALUA_MAP_LOOPS,
  CUDALUA_REDUCE_ALONG,
  CUDALUA_REDUCE_ACROSS,
  CUDALUA_LOOP_ALONG,
  CUDALUA_LOOP_ACROSS,
  CUDALUA_FOLD_ROWS
} cudalua_engine;

/* All that a kernel is compiled for. It has no padding, since it is hashed as far as its last operand. */
typedef struct cudalua_walk_class {
  uint8_t engine, is_wide; /* a wide walk has offsets of 64 bits */
  uint8_t rank, outer_rank;
  uint8_t items;     /* in a thread's run, or along a tile's side */
  uint8_t held_runs; /* how many of its row's runs a thread keeps in registers: all of them, or 0 */
  uint16_t count;
  struct cudalua_operand_class {
    uint8_t lie, writes;
    uint16_t element;
    uint32_t size, alignment;
  } operands[CUDALUA_WALK_OPERANDS];
} cudalua_walk_class;

typedef struct cudalua_walk {
  cudalua_walk_class class;
  cudalua_walk_settings settings;
  int64_t blocks;
  bool is_looped; /* it is for the CPU's engines */
  int64_t shape[CUDALUA_WALK_AXES];
  struct cudalua_walked {
    cudalua_access access;
    char *data;
    int64_t strides[CUDALUA_WALK_AXES];
  } operands[CUDALUA_WALK_OPERANDS];
} cudalua_walk;

/* How a reduction folds an array. That follows from its layout, its dtype and the device alone. */
typedef struct cudalua_folding {
  unsigned axes; /* a bit for each that is folded */
  bool is_across;
  bool is_of_rows;                 /* a team of a GPU's threads folds each whole row, as it could in a formula */
  int order[CUDALUA_ABI_MAX_DIMS]; /* the outer axes, and then the inner ones */
  int outer_rank, items, team, rounds;
  int64_t results, count, chunks, blocks;
} cudalua_folding;

/* Starts a walk over a shape that is not empty. */
void cudalua_walk_begin(cudalua_walk *walk, const cudalua_context *context, const cudalua_layout *shape);
/* Adds an array of that shape. */
void cudalua_walk_add(cudalua_walk *walk, const cudalua_view *view, bool writes);
/* Adds each element's number, counted in the order of the shape. */
void cudalua_walk_add_counter(cudalua_walk *walk);
/* Completes a walk for an elementwise engine. It has an array that is written. `is_light` says that few instructions
   are spent on each element. */
void cudalua_walk_plan_map(cudalua_walk *walk, bool is_light);

/* For a view that is not empty. With `keeps_order`, the values are numbered in the order of its shape. */
cudalua_folding cudalua_folding_of(const cudalua_view *view, unsigned axes, bool keeps_order);
/* Adds a reduction's output, which is contiguous, as the first operand. */
void cudalua_walk_add_results(cudalua_walk *walk, const cudalua_view *output, unsigned axes);
void cudalua_walk_plan_reduction(cudalua_walk *walk, const cudalua_folding *folding, int64_t population);
/* Completes a walk for a formula with folds, whose output is the first operand. See core/rows.h. */
void cudalua_walk_plan_rows(cudalua_walk *walk, int items, int passes);

uint64_t cudalua_walk_hash(const cudalua_walk_class *class, uint64_t seed);
/* Packs it as the entry's last parameter, and adds its accesses. */
bool cudalua_walk_pack(const cudalua_walk *walk, cudalua_entry *entry, cudalua_configuration *configuration,
                       cudalua_error *error);

#endif
