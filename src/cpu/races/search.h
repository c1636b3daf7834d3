/* Finds whether a past covers an access, however long the chain of atomics between them is.

   A search may visit the whole graph. It ends at any node that has a clock of its whole past, but making those clocks
   can cost far more than all the searches would. So it is given only as much time as they have taken. */
#ifndef CUDALUA_RACES_SEARCH_H
#define CUDALUA_RACES_SEARCH_H

#include "cpu/races/past.h"

/* What the workers of a launch share. All zeros to begin with. */
typedef struct cudalua_searches {
  int lock;
  uint64_t count;
  uint64_t credit;    /* the nodes visited since clocks were last made */
  unsigned shortfall; /* how many times running that has not been enough */
  uint64_t spent;     /* on all the clocks */
  bool has_found_race;
} cudalua_searches;

/* A search that fails has found a race. A launch reports only one, so every later search succeeds at once. */
bool cudalua_search(cudalua_searches *self, cudalua_pasts *pool, cudalua_past *past, cudalua_stamp access);

#endif
