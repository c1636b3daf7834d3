/* The accesses of one kind to one grain of memory that a later access may yet race with.

   One that comes before another in the history can be left out, since whatever follows the second follows the first.
   Where barriers are all that orders threads, two of the rest stand for all: from two blocks if there are such, and
   otherwise from two threads. No thread can come after both without a barrier that puts it after the others too.
   With fences or syncwarps one can, so there every access is kept. */
#ifndef CUDALUA_RACES_HISTORY_H
#define CUDALUA_RACES_HISTORY_H

#include "cpu/races/order.h"

/* No stamp has this value, since times start at 1. */
enum { CUDALUA_HISTORY_SPILLED = 1 };

typedef struct cudalua_spill {
  size_t count, capacity;
  cudalua_stamp stamps[];
} cudalua_spill;

/* Two stamps, of which the second or both may be 0; or a list. */
typedef struct cudalua_history {
  cudalua_stamp first;
  union {
    cudalua_stamp second;
    cudalua_spill *spill;
  };
} cudalua_history;

cudalua_stamp cudalua_spill_rival(const cudalua_spill *self, const cudalua_order *order);
bool cudalua_history_keep(cudalua_history *self, const cudalua_order *order, cudalua_stock *stock, cudalua_stamp stamp);

/* Moves the writes of a value that is being replaced among the looks. Only a write can race with them and not with the
   one that replaces them. False if there is no memory. */
bool cudalua_history_retire(cudalua_history *writes, cudalua_history *looks, const cudalua_order *order,
                            cudalua_stock *stock, const cudalua_race_site *sites);

static inline void cudalua_history_clear(cudalua_history *self) {
  if (self->first == CUDALUA_HISTORY_SPILLED) self->spill->count = 0;
  else *self = (cudalua_history){0};
}

/* An access that does not come before the running thread's present, or 0. */
static inline cudalua_stamp cudalua_history_rival(const cudalua_history *self, const cudalua_order *order) {
  if (!self->first) return 0;
  if (self->first == CUDALUA_HISTORY_SPILLED) return cudalua_spill_rival(self->spill, order);
  if (!cudalua_order_precedes(order, self->first)) return self->first;
  return cudalua_order_precedes(order, self->second) ? 0 : self->second;
}

/* False if there is no memory. */
static inline bool cudalua_history_add(cudalua_history *self, const cudalua_order *order, cudalua_stock *stock,
                                       cudalua_stamp stamp) {
  if (!self->first) self->first = stamp;
  return self->first == stamp || cudalua_history_keep(self, order, stock, stamp);
}

#endif
