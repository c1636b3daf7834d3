/* A walk takes some arrays of one shape together, element by element. The host plans it (src/core/walk.c), and an
   engine follows it. This is what the two agree on. Valid as C and as C++, and includes nothing.

   The last axes are the inner ones, which an engine takes as one flat range. Only a reduction has outer axes. */
#ifndef CUDALUA_WALK_ABI_H
#define CUDALUA_WALK_ABI_H

enum {
  CUDALUA_WALK_AXES = 9, /* a reduction may add an axis of one */
  CUDALUA_WALK_THREADS = 256,
  CUDALUA_LOOP_TILE = 64,     /* the side of the CPU's tiles */
  CUDALUA_LOOP_STRETCH = 1024 /* how many values the CPU folds at once */
};

/* How an array lies along the inner axes. A run is a thread's few neighbouring elements. */
enum cudalua_lie {
  CUDALUA_DENSE = 'D',         /* with no gaps, and each run is aligned */
  CUDALUA_DENSE_SHIFTED = 'd', /* the same, but runs may not be aligned */
  CUDALUA_ROWS = 'R',          /* with no gaps along the last axis; each run is aligned, and within a row */
  CUDALUA_ROWS_SHIFTED = 'r',
  CUDALUA_REPEATED = 'Z', /* it is the same all along the last axis */
  CUDALUA_SPACED = 'S',
  CUDALUA_TRANSPOSED = 'T', /* with no gaps along the last axis but one */
  CUDALUA_COUNTER = 'N'     /* no array: each element is its own offset */
};

typedef struct cudalua_walk_settings {
  long long inner, outer; /* the products of those axes' extents */
  long long chunks;       /* a reduction folds each result's values in so many parts */
  long long population;   /* and they stand for so many, from its first pass on */
  int rank, outer_rank;
  int lead;   /* the first run starts this many elements early, so that the others are aligned */
  int team;   /* the threads that share a chunk; on the CPU, the chunks that share a thread */
  int rounds; /* a thread's runs or rows in a chunk; on the CPU, its elements or rows */
  int has_tiles;
} cudalua_walk_settings;

/* For n below 2^31, n / extent is (the high half of n * magic, plus n) >> shift. */
typedef struct cudalua_walk_axis {
  long long extent;
  unsigned magic, shift;
} cudalua_walk_axis;

#endif
