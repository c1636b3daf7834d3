/* The accesses of one kind to one grain of memory that a later access may yet race with.

   One that comes before another in the history can be left out, since whatever follows the second follows the first.
   In a kernel with no fences, two of the rest can stand for all: two from different blocks, or else from different
   threads, or from different warps if there are syncwarps. No thread can come after both without a barrier that puts it
   after the others too. Through fences one can, so there every access is kept, unless they are looks at global
   memory that is only written before any thread can have acquired anything. */
#ifndef CUDALUA_RACES_HISTORY_H
#define CUDALUA_RACES_HISTORY_H

#include "cpu/races/order.h"

#define CUDALUA_HISTORY_SPILLED CUDALUA_STAMP_SPARE_BIT

/* Two stamps, of which the second or both may be 0. If there are more, the first word is the address of their list,
   with the bit above. The words may be read with no lock. */
typedef struct cudalua_history {
  cudalua_stamp first, second;
} cudalua_history;

/* A worker's supply of lists, by size. */
typedef struct cudalua_spills {
  cudalua_stock stock;
  struct cudalua_spill *spare[64];
} cudalua_spills;

cudalua_stamp cudalua_history_spilled_rival(const cudalua_history *self, const cudalua_order *order);
bool cudalua_history_keep(cudalua_history *self, const cudalua_order *order, cudalua_spills *spills,
                          cudalua_stamp stamp);
bool cudalua_history_is_long(const cudalua_history *self);
void cudalua_history_drop_spill(cudalua_history *self, cudalua_spills *spills);

/* Moves the writes of a value that is being replaced among the looks. Only a write can race with them and not with the
   one that replaces them. False if there is no memory. */
bool cudalua_history_retire(cudalua_history *writes, cudalua_history *looks, const cudalua_order *order,
                            cudalua_spills *spills);

/* For when the value changes, and its writes have been retired. What was here at the change before came before those
   writes, so they can stand for it. */
void cudalua_history_age(cudalua_history *self);

static inline void cudalua_history_set(cudalua_history *self, cudalua_stamp first, cudalua_stamp second) {
  __atomic_store_n(&self->first, first, __ATOMIC_RELAXED);
  __atomic_store_n(&self->second, second, __ATOMIC_RELAXED);
}

static inline void cudalua_history_clear(cudalua_history *self, cudalua_spills *spills) {
  if (self->first & CUDALUA_HISTORY_SPILLED) cudalua_history_drop_spill(self, spills);
  cudalua_history_set(self, 0, 0);
}

/* An access that does not come before the running thread's present, or 0. */
static inline cudalua_stamp cudalua_history_rival(const cudalua_history *self, const cudalua_order *order) {
  if (!self->first) return 0;
  if (self->first & CUDALUA_HISTORY_SPILLED) return cudalua_history_spilled_rival(self, order);
  if (!cudalua_order_precedes(order, self->first, CUDALUA_ALL_ATOMICS)) return self->first;
  return cudalua_order_precedes(order, self->second, CUDALUA_ALL_ATOMICS) ? 0 : self->second;
}

/* False if there is no memory. */
static inline bool cudalua_history_add(cudalua_history *self, const cudalua_order *order, cudalua_spills *spills,
                                       cudalua_stamp stamp) {
  if (self->first) return cudalua_history_keep(self, order, spills, stamp);
  cudalua_history_set(self, stamp, 0);
  return true;
}

/* Is the first stamp the running thread's, and of its present time? */
static inline bool cudalua_history_is_own(const cudalua_history *self, const cudalua_order *order) {
  cudalua_stamp first = __atomic_load_n(&self->first, __ATOMIC_RELAXED);
  return first && cudalua_order_is_present(order, first);
}

/* Would whatever races with an access at this site, made now, also race with one that is here? There is then nothing
   to check or to add. */
static inline bool cudalua_history_covers(const cudalua_history *self, const cudalua_order *order, unsigned site) {
  cudalua_stamp a = __atomic_load_n(&self->first, __ATOMIC_RELAXED);
  cudalua_stamp b = __atomic_load_n(&self->second, __ATOMIC_RELAXED);
  if (!a || a & CUDALUA_HISTORY_SPILLED) return false;
  /* An atomic publishes its own site, so it does not stand for what its thread goes on to do. */
  if (order->keeps_all[site]) return b == cudalua_order_stamp(order, site) || a == cudalua_order_stamp(order, site);
  if (b) {
    cudalua_stamp earlier = a < b ? a : b, block_mask = order->layout.block_mask;
    if ((a ^ b) & block_mask) {
      if (earlier >= order->grid_stamp) return true;
    } else if ((a ^ b) & order->layout.group_mask && earlier >= order->block_stamp &&
               !((a ^ order->block_stamp) & block_mask))
      return true;
  }
  return cudalua_order_is_present(order, a) || cudalua_order_is_present(order, b);
}

#endif
