/* Adds to histories, and keeps them short. */
#include "cpu/races/history.h"

#include <stdlib.h>
#include <string.h>

enum { FIRST_SIZE_BITS = 6, LONG_FROM = 128 };

typedef struct cudalua_spill {
  union {
    size_t count;
    struct cudalua_spill *next; /* while it is spare */
  };
  size_t size_bits; /* of its size in bytes */
  size_t aged;      /* this many of the first stamps were here when the value last changed */
  cudalua_stamp stamps[];
} spill;

static size_t capacity_of(const spill *self) {
  return (((size_t)1 << self->size_bits) - sizeof *self) / sizeof(cudalua_stamp);
}

/* Null unless it has one. */
static spill *spill_of(const cudalua_history *history) {
  uintptr_t address = history->first & CUDALUA_HISTORY_SPILLED ? history->first - CUDALUA_HISTORY_SPILLED : 0;
  return (spill *)address; /* NOLINT(performance-no-int-to-ptr) */
}

bool cudalua_history_is_long(const cudalua_history *self) {
  const spill *list = spill_of(self);
  return list && list->count >= LONG_FROM;
}

void cudalua_history_drop_spill(cudalua_history *self, cudalua_spills *spills) {
  spill *list = spill_of(self);
  if (!list) return;
  list->next = spills->spare[list->size_bits];
  spills->spare[list->size_bits] = list;
}

/* Gives the history a new list of these stamps. */
static bool move_to_spill(cudalua_history *self, cudalua_spills *spills, size_t size_bits, const cudalua_stamp *stamps,
                          size_t count) {
  spill *list = spills->spare[size_bits];
  if (list) spills->spare[size_bits] = list->next;
  else list = cudalua_stock_take(&spills->stock, (size_t)1 << size_bits);
  if (!list) return false;
  list->count = count;
  list->size_bits = size_bits;
  list->aged = 0;
  memcpy(list->stamps, stamps, count * sizeof *stamps);
  cudalua_history_drop_spill(self, spills);
  cudalua_history_set(self, CUDALUA_HISTORY_SPILLED + (uintptr_t)list, 0);
  return true;
}

cudalua_stamp cudalua_history_spilled_rival(const cudalua_history *self, const cudalua_order *order) {
  const spill *list = spill_of(self);
  for (size_t i = list ? list->count : 0; i > 0; i--)
    if (!cudalua_order_precedes(order, list->stamps[i - 1], CUDALUA_ALL_ATOMICS)) return list->stamps[i - 1];
  return 0;
}

/* Do the stamps alone show that the first comes no later than the second? */
static inline bool plainly_precedes(const cudalua_order *order, cudalua_stamp early, cudalua_stamp late) {
  if (early < order->grid_stamp) return true;
  uint64_t time = cudalua_stamp_time(order->layout, early), late_time = cudalua_stamp_time(order->layout, late);
  if (!((early ^ late) & order->layout.thread_mask)) return time <= late_time;
  return !order->threads && time < late_time && !((early ^ late) & order->layout.block_mask);
}

/* Finds the stamps that one which is being added makes needless. Missing some of them only costs room. */
typedef struct weeder {
  const cudalua_order *order;
  cudalua_stamp added;
  bool asks_order; /* which can tell more than the stamps do, but only about the present */
  enum cudalua_reach reach;
} weeder;

static inline weeder weeder_for(const cudalua_order *order, cudalua_stamp added) {
  if (!order->threads || !cudalua_order_is_present(order, added)) return (weeder){.order = order, .added = added};
  bool keeps_all = order->keeps_all[cudalua_stamp_site(order->layout, added)];
  return (weeder){order, added, true, keeps_all ? CUDALUA_LAST_ATOMICS : CUDALUA_NO_ATOMICS};
}

static inline bool is_outdone(const weeder *self, cudalua_stamp kept) {
  return self->asks_order ? cudalua_order_precedes(self->order, kept, self->reach)
                          : plainly_precedes(self->order, kept, self->added);
}

static int compare_stamps(const void *a, const void *b) {
  cudalua_stamp x = *(const cudalua_stamp *)a, y = *(const cudalua_stamp *)b;
  return (x > y) - (x < y);
}

static cudalua_stamp rotated(cudalua_stamp stamp, unsigned bits) { return stamp >> bits | stamp << (64 - bits); }

/* Leaves the latest stamp of each thread and site. They are sorted with their times in the lowest bits. */
static void drop_repeats(spill *self, unsigned time_shift) {
  cudalua_stamp *stamps = self->stamps;
  size_t kept = 0;
  for (size_t i = 0; i < self->count; i++) stamps[i] = rotated(stamps[i], time_shift);
  qsort(stamps, self->count, sizeof *stamps, compare_stamps);
  for (size_t i = 0; i < self->count; i++)
    if (i + 1 == self->count || (stamps[i] ^ stamps[i + 1]) >> (64 - time_shift))
      stamps[kept++] = rotated(stamps[i], 64 - time_shift);
  self->count = kept;
}

/* 2 for stamps of different blocks, 1 for those that only a block's barrier could order, and otherwise 0. */
static int distance(const cudalua_order *order, cudalua_stamp a, cudalua_stamp b) {
  return (a ^ b) & order->layout.block_mask ? 2 : ((a ^ b) & order->layout.group_mask) != 0;
}

/* May two stamps stand for the rest, once this one has been compared with them? */
static bool allows_pair(const cudalua_order *order, cudalua_stamp added) {
  return !order->threads ||
         (!order->keeps_all[cudalua_stamp_site(order->layout, added)] && cudalua_order_is_present(order, added));
}

/* The stamp that stands for the whole list together with the one that is added, or 0. */
static cudalua_stamp find_partner(const spill *self, const cudalua_order *order, cudalua_stamp added) {
  cudalua_stamp partner = added;
  for (size_t i = 0; i < self->count; i++) {
    cudalua_stamp stamp = self->stamps[i];
    if (distance(order, stamp, added) > distance(order, partner, added) &&
        !cudalua_order_precedes(order, stamp, CUDALUA_NO_ATOMICS))
      partner = stamp;
  }
  return partner == added ? 0 : partner;
}

/* A full list is weeded, and doubled unless that frees half of it. So an addition takes constant time on average. */
static bool make_room(cudalua_history *self, spill *list, const cudalua_order *order, cudalua_spills *spills,
                      cudalua_stamp added) {
  size_t kept = 0, half = capacity_of(list) / 2;
  bool has_repeats = false;
  weeder weeds = weeder_for(order, added);
  for (size_t i = 0; i < list->count; i++) {
    has_repeats |= !((list->stamps[i] ^ added) & order->layout.thread_mask);
    if (!is_outdone(&weeds, list->stamps[i])) list->stamps[kept++] = list->stamps[i];
  }
  list->count = kept;
  list->aged = 0;
  /* Sorting is slow. If this thread has not come before, the others have probably come only once too. */
  if (kept > half && has_repeats) drop_repeats(list, order->layout.time_shift);
  return list->count <= half || move_to_spill(self, spills, list->size_bits + 1, list->stamps, list->count);
}

static bool append(cudalua_history *self, spill *list, const cudalua_order *order, cudalua_spills *spills,
                   cudalua_stamp stamp) {
  cudalua_stamp last = list->count > 0 ? list->stamps[list->count - 1] : stamp;
  cudalua_stamp partner =
      allows_pair(order, stamp) && distance(order, last, stamp) > 0 ? find_partner(list, order, stamp) : 0;
  if (partner) {
    cudalua_history_drop_spill(self, spills);
    cudalua_history_set(self, partner, stamp);
    return true;
  }
  if (list->count > 0 && plainly_precedes(order, last, stamp)) list->count--;
  if (list->aged > list->count) list->aged = list->count;
  if (list->count == capacity_of(list) && !make_room(self, list, order, spills, stamp)) return false;
  list = spill_of(self);
  if (list) list->stamps[list->count++] = stamp;
  return true;
}

bool cudalua_history_keep(cudalua_history *self, const cudalua_order *order, cudalua_spills *spills,
                          cudalua_stamp stamp) {
  spill *list = spill_of(self);
  if (list) return append(self, list, order, spills, stamp);
  weeder weeds = weeder_for(order, stamp);
  cudalua_stamp a = is_outdone(&weeds, self->first) ? 0 : self->first;
  cudalua_stamp b = !self->second || is_outdone(&weeds, self->second) ? 0 : self->second;
  if ((a && plainly_precedes(order, stamp, a)) || (b && plainly_precedes(order, stamp, b))) return true;
  if (!a && !b) cudalua_history_set(self, stamp, 0);
  else if (!a || !b) cudalua_history_set(self, a | b, stamp);
  else if (!allows_pair(order, stamp) || distance(order, a, b) + distance(order, a, stamp) == 0)
    return move_to_spill(self, spills, FIRST_SIZE_BITS, (cudalua_stamp[]){a, b, stamp}, 3);
  else if (distance(order, a, stamp) > distance(order, a, b)) cudalua_history_set(self, a, stamp);
  return true;
}

void cudalua_history_age(cudalua_history *self) {
  spill *list = spill_of(self);
  if (!list) return;
  list->count -= list->aged;
  memmove(list->stamps, list->stamps + list->aged, list->count * sizeof *list->stamps);
  list->aged = list->count;
}

bool cudalua_history_retire(cudalua_history *writes, cudalua_history *looks, const cudalua_order *order,
                            cudalua_spills *spills) {
  spill *list = spill_of(writes);
  const cudalua_stamp *stamps = list ? list->stamps : (cudalua_stamp[]){writes->first, writes->second};
  size_t count = list ? list->count : (size_t)(writes->first != 0) + (writes->second != 0);
  /* Every look has just been found to come before the present. */
  if (cudalua_history_is_own(writes, order)) cudalua_history_clear(looks, spills);
  for (size_t i = 0; i < count; i++)
    if (!cudalua_history_add(looks, order, spills, stamps[i])) return false;
  cudalua_history_clear(writes, spills);
  return true;
}
