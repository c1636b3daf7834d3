/* A sparse vector clock: a map from keys to times, where a missing key has the time 0. Null is the empty clock.

   A lock may pass through a million threads, and each then holds a clock with an entry for all those before it. So
   clocks never change, and share their parts: joining two costs as much as they differ. */
#ifndef CUDALUA_RACES_CLOCK_H
#define CUDALUA_RACES_CLOCK_H

#include "cpu/races/arena.h"

#include <stdbool.h>
#include <stdint.h>

typedef struct cudalua_clock cudalua_clock;

/* Recent joins of two branches, for each height. Clocks whose keys alternate, such as those of several locks, share no
   parts, and would otherwise be walked whole each time that they meet. All zeros when empty. */
typedef struct cudalua_joins {
  struct cudalua_join *tables[64];
} cudalua_joins;

/* Where one worker's clocks come from. Once it has failed, they may lack entries. */
typedef struct cudalua_clocks {
  cudalua_stock stock;
  cudalua_clock *spare;
  cudalua_joins *joins; /* the launch's */
  bool has_failed;
} cudalua_clocks;

/* Any holder of a clock may call these, at any time. A part has all the keys that differ from `key` only in its
   lowest `bits`, and is quicker to search for those. */
const cudalua_clock *cudalua_clock_part(const cudalua_clock *clock, uint64_t key, unsigned bits);
uint64_t cudalua_clock_time(const cudalua_clock *clock, uint64_t key);

/* These replace the reference in `held`. No time ever falls, and keys have at most 63 bits. They count the users of
   the clocks' parts, so two workers must not call them at once on clocks that share any. Nor may two join clocks at
   once, unless into an empty one. */
void cudalua_clock_raise(cudalua_clocks *pool, cudalua_clock **held, uint64_t key, uint64_t time);
void cudalua_clock_join(cudalua_clocks *pool, cudalua_clock **held, cudalua_clock *other);
void cudalua_clock_drop(cudalua_clocks *pool, cudalua_clock **held);

#endif
