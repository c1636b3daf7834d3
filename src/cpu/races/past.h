/* What a thread has learnt through atomics. Its past is a node in a graph that only grows:

     - A publication is what an atomic leaves at an address. It has a clock of what its fence came after without any
       atomic, the past that the fence came after, and the publication before it at that address.
     - A union joins two pasts. A thread that uses an atomic's result joins its own with the address's last publication.

   So each takes constant time, and no lock. Full vector clocks would not: where threads take several locks, each soon
   knows a different part of what all the others did.

   A past covers an access if any clock in it does. That is nearly always a clock at an address that the thread has just
   used, which is quick to find. Anything further away takes a search; see search.h. */
#ifndef CUDALUA_RACES_PAST_H
#define CUDALUA_RACES_PAST_H

#include "cpu/races/clock.h"

/* Null is the empty past. */
typedef struct cudalua_past {
  struct cudalua_past *earlier, *learnt;
  cudalua_clock own, atomic; /* a publication's. The second covers the atomic itself, or is empty. */
  /* Empty until any worker has needed them: the join of the clocks at its address up to it, and of all its clocks. */
  cudalua_clock at_address, whole;
  uint64_t searched; /* the number of the last search that came here */
} cudalua_past;

/* What came before a fence. */
typedef struct cudalua_release {
  cudalua_clock own; /* empty if there has been no fence */
  cudalua_past *learnt;
} cudalua_release;

/* Where one worker's pasts come from. */
typedef struct cudalua_pasts {
  cudalua_clocks clocks;
  /* Room for walking the graph, which is too deep for recursion. */
  cudalua_past **list;
  size_t count, capacity;
} cudalua_pasts;

cudalua_past *cudalua_past_join(cudalua_pasts *pool, cudalua_past *earlier, cudalua_past *learnt);

/* A channel holds the last publication at an address. Workers may use one at once. */
void cudalua_past_publish(cudalua_pasts *pool, cudalua_past **channel, cudalua_release release, cudalua_clock atomic);
cudalua_past *cudalua_past_published(cudalua_past *const *channel);

/* Does a clock at one of the last few addresses that the past acquired from cover the access? */
bool cudalua_past_recalls(cudalua_pasts *pool, cudalua_past *past, cudalua_stamp access);

/* Adds to the pool's list. False if there is no memory. */
bool cudalua_pasts_push(cudalua_pasts *pool, cudalua_past *past);

static inline cudalua_clock cudalua_clock_load(const cudalua_clock *kept) {
  return __atomic_load_n(kept, __ATOMIC_ACQUIRE);
}

/* Leaves out whatever the node leads to. */
static inline bool cudalua_past_node_covers(const cudalua_pasts *pool, const cudalua_past *past, cudalua_stamp access) {
  const cudalua_stamp_layout *layout = &pool->clocks.layout;
  return cudalua_clock_covers(layout, past->own, access) ||
         (past->atomic && cudalua_clock_covers(layout, past->atomic, access));
}

#endif
