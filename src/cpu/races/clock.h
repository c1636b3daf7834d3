/* A sparse vector clock: a set of stamps with different keys. Each covers the accesses of an earlier time that its key
   stands for. Clocks never change, so they share their parts, and any worker may read any. */
#ifndef CUDALUA_RACES_CLOCK_H
#define CUDALUA_RACES_CLOCK_H

#include "cpu/races/arena.h"
#include "cpu/races/stamp.h"

#include <stdbool.h>

/* 0 is the empty clock. One of a single stamp takes no memory. */
typedef uint64_t cudalua_clock;

/* Where one worker's clocks come from. Once it has failed, they may lack stamps. */
typedef struct cudalua_clocks {
  cudalua_stamp_layout layout;
  cudalua_stock stock;
  uint64_t steps; /* the work that joins have taken so far */
  bool has_failed;
} cudalua_clocks;

static inline cudalua_clock cudalua_clock_of(cudalua_stamp stamp) { return stamp | CUDALUA_STAMP_SPARE_BIT; }

/* It has the later stamp for each key. Making it costs as much as the two differ. */
cudalua_clock cudalua_clock_join(cudalua_clocks *pool, cudalua_clock a, cudalua_clock b);
bool cudalua_clock_covers(const cudalua_stamp_layout *layout, cudalua_clock clock, cudalua_stamp access);

#endif
