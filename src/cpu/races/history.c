/* Adds to histories, and keeps them short. */
#include "cpu/races/history.h"

#include <stdlib.h>
#include <string.h>

enum { FIRST_CAPACITY = 6 };

cudalua_stamp cudalua_spill_rival(const cudalua_spill *self, const cudalua_order *order) {
  for (size_t i = self->count; i > 0; i--)
    if (!cudalua_order_precedes(order, self->stamps[i - 1])) return self->stamps[i - 1];
  return 0;
}

/* Does the stamp have the running thread's number and time? */
static bool is_present(const cudalua_order *order, cudalua_stamp stamp) {
  return (stamp ^ cudalua_order_stamp(order, 0)) >> order->layout.site_bits == 0;
}

/* Do the stamps alone show that the first comes no later than the second? */
static inline bool plainly_precedes(const cudalua_order *order, cudalua_stamp early, cudalua_stamp late) {
  cudalua_stamp_layout layout = order->layout;
  uint64_t time = cudalua_stamp_time(layout, early), late_time = cudalua_stamp_time(layout, late);
  if (time < order->grid_time) return true;
  if (cudalua_stamp_thread(layout, early) == cudalua_stamp_thread(layout, late)) return time <= late_time;
  return !order->threads && time < late_time && cudalua_stamp_block(layout, early) == cudalua_stamp_block(layout, late);
}

static inline bool is_outdone(const cudalua_order *order, cudalua_stamp kept, cudalua_stamp added) {
  if (order->threads && is_present(order, added)) return cudalua_order_precedes(order, kept);
  return plainly_precedes(order, kept, added);
}

static int compare_stamps(const void *a, const void *b) {
  cudalua_stamp x = *(const cudalua_stamp *)a, y = *(const cudalua_stamp *)b;
  return (x > y) - (x < y);
}

static cudalua_stamp rotated(cudalua_stamp stamp, unsigned bits) { return stamp >> bits | stamp << (64 - bits); }

/* Leaves the latest stamp of each thread and site. They are sorted with their times in the lowest bits. */
static void drop_repeats(cudalua_spill *self, unsigned time_shift) {
  cudalua_stamp *stamps = self->stamps;
  size_t kept = 0;
  for (size_t i = 0; i < self->count; i++) stamps[i] = rotated(stamps[i], time_shift);
  qsort(stamps, self->count, sizeof *stamps, compare_stamps);
  for (size_t i = 0; i < self->count; i++)
    if (i + 1 == self->count || (stamps[i] ^ stamps[i + 1]) >> (64 - time_shift))
      stamps[kept++] = rotated(stamps[i], 64 - time_shift);
  self->count = kept;
}

/* Threads mostly run in order, and then no two stamps are of one thread. */
static bool has_rising_threads(const cudalua_spill *self, cudalua_stamp_layout layout) {
  for (size_t i = 1; i < self->count; i++)
    if (cudalua_stamp_thread(layout, self->stamps[i - 1]) >= cudalua_stamp_thread(layout, self->stamps[i]))
      return false;
  return true;
}

static cudalua_spill *new_spill(cudalua_stock *stock, size_t capacity, const cudalua_stamp *stamps, size_t count) {
  cudalua_spill *spill = cudalua_stock_take(stock, sizeof *spill + capacity * sizeof *stamps);
  if (!spill) return NULL;
  spill->capacity = capacity;
  spill->count = count;
  memcpy(spill->stamps, stamps, count * sizeof *stamps);
  return spill;
}

/* A full list is weeded, and doubled unless that frees half of it. So an addition takes constant time on average. */
static bool make_room(cudalua_history *self, const cudalua_order *order, cudalua_stock *stock, cudalua_stamp added) {
  cudalua_spill *spill = self->spill;
  size_t kept = 0;
  for (size_t i = 0; i < spill->count; i++)
    if (!is_outdone(order, spill->stamps[i], added)) spill->stamps[kept++] = spill->stamps[i];
  spill->count = kept;
  if (2 * kept > spill->capacity && !has_rising_threads(spill, order->layout))
    drop_repeats(spill, order->layout.time_shift);
  if (2 * spill->count <= spill->capacity) return true;
  spill = new_spill(stock, 2 * spill->capacity, spill->stamps, spill->count);
  if (spill) self->spill = spill;
  return spill != NULL;
}

static bool append(cudalua_history *self, const cudalua_order *order, cudalua_stock *stock, cudalua_stamp stamp) {
  cudalua_spill *spill = self->spill;
  if (spill->count > 0 && plainly_precedes(order, spill->stamps[spill->count - 1], stamp)) spill->count--;
  if (spill->count == spill->capacity && !make_room(self, order, stock, stamp)) return false;
  self->spill->stamps[self->spill->count++] = stamp;
  return true;
}

bool cudalua_history_keep(cudalua_history *self, const cudalua_order *order, cudalua_stock *stock,
                          cudalua_stamp stamp) {
  if (self->first == CUDALUA_HISTORY_SPILLED) return append(self, order, stock, stamp);
  if (self->second && is_outdone(order, self->second, stamp)) self->second = 0;
  if (is_outdone(order, self->first, stamp)) *self = (cudalua_history){.first = self->second};
  if (plainly_precedes(order, stamp, self->first) || plainly_precedes(order, stamp, self->second)) return true;
  if (!self->second) {
    *(self->first ? &self->second : &self->first) = stamp;
    return true;
  }
  if (!order->threads) {
    uint64_t block = cudalua_stamp_block(order->layout, self->first);
    if (cudalua_stamp_block(order->layout, self->second) == block) self->second = stamp;
    return true;
  }
  cudalua_spill *spill = new_spill(stock, FIRST_CAPACITY, (cudalua_stamp[]){self->first, self->second, stamp}, 3);
  if (spill) *self = (cudalua_history){.first = CUDALUA_HISTORY_SPILLED, .spill = spill};
  return spill != NULL;
}

/* The writes that were retired earlier come before those that are now. */
static void drop_writes(cudalua_spill *self, cudalua_stamp_layout layout, const cudalua_race_site *sites) {
  size_t kept = 0;
  for (size_t i = 0; i < self->count; i++)
    if (sites[cudalua_stamp_site(layout, self->stamps[i])].use != CUDALUA_USE_WRITE)
      self->stamps[kept++] = self->stamps[i];
  self->count = kept;
}

bool cudalua_history_retire(cudalua_history *writes, cudalua_history *looks, const cudalua_order *order,
                            cudalua_stock *stock, const cudalua_race_site *sites) {
  bool is_spilled = writes->first == CUDALUA_HISTORY_SPILLED;
  const cudalua_stamp *stamps = is_spilled ? writes->spill->stamps : (cudalua_stamp[]){writes->first, writes->second};
  size_t count = is_spilled ? writes->spill->count : (size_t)(writes->first != 0) + (writes->second != 0);
  if (count == 0) return true;
  /* Every look has just been found to come before the present. */
  if (is_present(order, stamps[0])) cudalua_history_clear(looks);
  else if (looks->first == CUDALUA_HISTORY_SPILLED) drop_writes(looks->spill, order->layout, sites);
  for (size_t i = 0; i < count; i++)
    if (!cudalua_history_add(looks, order, stock, stamps[i])) return false;
  cudalua_history_clear(writes);
  return true;
}
