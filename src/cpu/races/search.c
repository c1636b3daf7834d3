/* Searches pasts, nearest nodes first, and gives nodes their `whole` clocks when that has been paid for. */
#include "cpu/races/search.h"

#include "cpu/races/lock.h"

/* In steps. One makes at most one branch of a clock, so the second limits their memory too. */
enum { LEAST_CREDIT = 256, MOST_SPENT = 1 << 26 };

static bool reach(const cudalua_searches *self, cudalua_pasts *pool, cudalua_past *past) {
  if (!past || past->searched == self->count) return true;
  past->searched = self->count;
  return cudalua_pasts_push(pool, past);
}

static bool find(cudalua_searches *self, cudalua_pasts *pool, cudalua_past *past, cudalua_stamp access) {
  const cudalua_stamp_layout *layout = &pool->clocks.layout;
  self->count++;
  pool->count = 0;
  bool has_room = reach(self, pool, past);
  for (size_t next = 0; has_room && next < pool->count; next++) {
    const cudalua_past *at = pool->list[next];
    self->credit++;
    if (at->whole ? cudalua_clock_covers(layout, at->whole, access) : cudalua_past_node_covers(pool, at, access))
      return true;
    if (!at->whole) has_room = reach(self, pool, at->learnt) && reach(self, pool, at->earlier);
  }
  return false;
}

static bool lacks_clock(const cudalua_past *past) { return past && !past->whole; }
static cudalua_clock whole_of(const cudalua_past *past) { return past ? past->whole : 0; }

static void make_clock(cudalua_clocks *pool, cudalua_past *past) {
  cudalua_clock before = cudalua_clock_join(pool, whole_of(past->earlier), whole_of(past->learnt));
  cudalua_clock whole = cudalua_clock_join(pool, before, cudalua_clock_join(pool, past->own, past->atomic));
  if (!pool->has_failed) __atomic_store_n(&past->whole, whole, __ATOMIC_RELEASE);
}

/* Gives clocks to the past's nodes, oldest first, for about that many steps. */
static void make_clocks(cudalua_pasts *pool, cudalua_past *past, uint64_t steps) {
  cudalua_clocks *clocks = &pool->clocks;
  pool->count = 0;
  cudalua_pasts_push(pool, past);
  for (uint64_t end = clocks->steps + steps; pool->count > 0 && clocks->steps < end && !clocks->has_failed;) {
    cudalua_past *at = pool->list[pool->count - 1];
    clocks->steps++;
    if (lacks_clock(at->earlier)) cudalua_pasts_push(pool, at->earlier);
    else if (lacks_clock(at->learnt)) cudalua_pasts_push(pool, at->learnt);
    else make_clock(clocks, pool->list[--pool->count]);
  }
}

/* Each try must first walk down to the oldest nodes that lack clocks, so after one that fails the next waits for twice
   the credit. */
static void spend_credit(cudalua_searches *self, cudalua_pasts *pool, cudalua_past *past) {
  if (self->credit >> self->shortfall < LEAST_CREDIT || self->spent >= MOST_SPENT) return;
  uint64_t start = pool->clocks.steps, left = MOST_SPENT - self->spent;
  make_clocks(pool, past, self->credit < left ? self->credit : left);
  self->spent += pool->clocks.steps - start;
  self->shortfall = past->whole ? 0 : self->shortfall + 1;
  self->credit = 0;
}

bool cudalua_search(cudalua_searches *self, cudalua_pasts *pool, cudalua_past *past, cudalua_stamp access) {
  cudalua_spin_lock(&self->lock);
  bool is_covered = self->has_found_race || find(self, pool, past, access);
  if (!is_covered) self->has_found_race = true;
  if (!self->has_found_race && !past->whole) spend_credit(self, pool, past);
  cudalua_spin_unlock(&self->lock);
  return is_covered;
}
