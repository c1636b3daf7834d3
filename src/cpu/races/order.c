/* Keeps times and clocks up to date at each barrier, syncwarp, fence and atomic.

   A clock's key is a stamp with no time. It covers the earlier accesses of one thread at one site, or, with one of two
   site numbers that no code has, all those of the thread, or of the block that starts with it. */
#include "cpu/races/order.h"

#include "cpu/races/lock.h"

#include <string.h>

enum { CALL_BITS = 36, LEAST_TIME_BITS = 10, WHOLE_THREAD = 1, WHOLE_BLOCK = 2 };

static unsigned bits_for(uint64_t count) { return count > 1 ? 64 - (unsigned)__builtin_clzll(count - 1) : 0; }

bool cudalua_timeline_open(cudalua_timeline *self, const cudalua_race_plan *plan, uint64_t block_count,
                           unsigned block_size) {
  cudalua_stamp_layout layout = {.site_bits = bits_for(plan->site_count + WHOLE_BLOCK),
                                 .thread_bits = bits_for(block_size)};
  unsigned block_bits = plan->actors >= CUDALUA_RACE_ELEMENTS ? CALL_BITS : bits_for(block_count);
  layout.time_shift = layout.site_bits + layout.thread_bits + block_bits;
  if (layout.time_shift > 63 - LEAST_TIME_BITS) return false;
  layout.thread_mask = (1ULL << layout.time_shift) - (1ULL << layout.site_bits);
  layout.block_mask = layout.thread_mask & layout.thread_mask << layout.thread_bits;
  layout.group_mask = layout.block_mask | (layout.thread_mask & layout.thread_mask << (plan->has_warp_syncs ? 5 : 0));
  *self = (cudalua_timeline){.layout = layout};
  self->last_time = (layout.time_shift > 31 ? (uint64_t)INT64_MAX >> layout.time_shift : UINT32_MAX) - 1;
  return true;
}

bool cudalua_order_open(cudalua_order *self, cudalua_timeline *timeline, cudalua_arena *arena,
                        const cudalua_race_plan *plan, const cudalua_cpu_block *block) {
  *self = (cudalua_order){.timeline = timeline, .layout = timeline->layout, .block = block, .grid_time = 1};
  self->pool = (cudalua_clocks){.stock.arena = arena, .joins = &timeline->joins};
  if (!plan->has_fences && !plan->has_warp_syncs) return true;
  self->threads = cudalua_arena_take(arena, block->count * sizeof *self->threads);
  if (!plan->has_warp_syncs) return self->threads != NULL;
  self->seen = cudalua_arena_take(arena, block->count * sizeof *self->seen);
  return self->threads && self->seen;
}

static uint64_t key_of(const cudalua_order *self, uint64_t thread, unsigned site) {
  return thread << self->layout.site_bits | site;
}

static uint64_t whole_key(const cudalua_order *self, uint64_t thread, unsigned whole) {
  return key_of(self, thread, (1U << self->layout.site_bits) - whole);
}

static bool covers(const cudalua_order *self, const cudalua_clock *clock, cudalua_stamp stamp) {
  const cudalua_stamp_layout *layout = &self->layout;
  uint64_t time = cudalua_stamp_time(*layout, stamp), thread = cudalua_stamp_thread(*layout, stamp);
  uint64_t key = key_of(self, thread, cudalua_stamp_site(*layout, stamp));
  uint64_t first = thread >> layout->thread_bits << layout->thread_bits;
  const cudalua_clock *of_block = cudalua_clock_part(clock, key, layout->site_bits + layout->thread_bits);
  const cudalua_clock *of_thread = cudalua_clock_part(of_block, key, layout->site_bits);
  return time < cudalua_clock_time(of_thread, whole_key(self, thread, WHOLE_THREAD)) ||
         time < cudalua_clock_time(of_thread, key) ||
         time < cudalua_clock_time(of_block, whole_key(self, first, WHOLE_BLOCK));
}

bool cudalua_order_has_learnt(const cudalua_order *self, cudalua_stamp stamp) {
  unsigned own = self->block->current;
  uint64_t thread = cudalua_stamp_thread(self->layout, stamp) - self->first;
  bool is_in_warp = self->seen && thread < self->block->count && thread / 32 == own / 32;
  if (is_in_warp && cudalua_stamp_time(self->layout, stamp) < self->seen[own][thread % 32]) return true;
  const cudalua_clock *acquired = self->threads[own].knows.acquired, *common = self->common.acquired;
  return (acquired && covers(self, acquired, stamp)) || (common && covers(self, common, stamp));
}

static cudalua_clocks *lock_clocks(cudalua_order *self) {
  cudalua_spin_lock(&self->timeline->lock);
  return &self->pool;
}

static bool unlock_clocks(cudalua_order *self) {
  if (self->pool.has_failed) self->timeline->has_failed = true;
  bool ok = !self->timeline->has_failed;
  cudalua_spin_unlock(&self->timeline->lock);
  return ok;
}

static void join_past(cudalua_clocks *pool, cudalua_past *held, const cudalua_past *other) {
  cudalua_clock_join(pool, &held->in_block, other->in_block);
  cudalua_clock_join(pool, &held->acquired, other->acquired);
}

static void drop_past(cudalua_clocks *pool, cudalua_past *held) {
  cudalua_clock_drop(pool, &held->in_block);
  cudalua_clock_drop(pool, &held->acquired);
}

static void teach(cudalua_clocks *pool, cudalua_knowledge *pupil, const cudalua_knowledge *teacher) {
  cudalua_clock_join(pool, &pupil->acquired, teacher->acquired);
  for (int scope = 0; scope < 2; scope++) join_past(pool, &pupil->fenced[scope], &teacher->fenced[scope]);
}

static void forget(cudalua_clocks *pool, cudalua_knowledge *knowledge) {
  cudalua_clock_drop(pool, &knowledge->acquired);
  for (int scope = 0; scope < 2; scope++) drop_past(pool, &knowledge->fenced[scope]);
}

static void set_block_time(cudalua_order *self, uint64_t time) {
  self->block_time = self->latest_time = time;
  self->grid_stamp = self->grid_time << self->layout.time_shift;
  self->block_stamp = time << self->layout.time_shift | key_of(self, self->first, 0);
}

void cudalua_order_start_block(cudalua_order *self, uint64_t number) {
  unsigned count = self->block->count;
  self->first = number << self->layout.thread_bits;
  set_block_time(self, self->grid_time);
  if (!self->threads) return;
  if (self->has_clocks) {
    cudalua_clocks *pool = lock_clocks(self);
    for (unsigned thread = 0; thread < count; thread++) forget(pool, &self->threads[thread].knows);
    forget(pool, &self->common);
    cudalua_channels_clear(&self->channels, pool);
    unlock_clocks(self);
  }
  self->has_clocks = self->threads_know_more = false;
  memset(self->threads, 0, count * sizeof *self->threads);
  memset(self->entered, 0, sizeof self->entered);
  if (self->seen) memset(self->seen, 0, count * sizeof *self->seen);
}

static bool reach(cudalua_order *self, uint64_t time) {
  if (time > self->latest_time) self->latest_time = time;
  return time <= self->timeline->last_time;
}

bool cudalua_order_pass_barrier(cudalua_order *self) {
  if (!reach(self, self->latest_time + 1)) return false;
  set_block_time(self, self->latest_time);
  if (!self->threads_know_more) return true;
  self->threads_know_more = false;
  cudalua_clocks *pool = lock_clocks(self);
  for (unsigned thread = 0; thread < self->block->count; thread++) {
    teach(pool, &self->common, &self->threads[thread].knows);
    forget(pool, &self->threads[thread].knows);
  }
  return unlock_clocks(self);
}

void cudalua_order_enter_grid_barrier(cudalua_order *self) {
  uint64_t *latest = &self->timeline->grid_times[self->grid_barriers % 2];
  lock_clocks(self);
  if (*latest <= self->latest_time) *latest = self->latest_time + 1;
  unlock_clocks(self);
}

void cudalua_order_leave_grid_barrier(cudalua_order *self) {
  lock_clocks(self);
  self->grid_time = self->timeline->grid_times[self->grid_barriers++ % 2];
  unlock_clocks(self);
  set_block_time(self, self->grid_time);
}

void cudalua_order_enter_warp(cudalua_order *self) {
  self->entered[self->block->current / 32] |= 1U << self->block->current % 32;
}

static bool share_knowledge(cudalua_order *self, cudalua_thread_order *warp, uint32_t members, uint32_t live) {
  cudalua_knowledge all = {0};
  cudalua_clocks *pool = lock_clocks(self);
  for (unsigned lane = 0; lane < 32; lane++)
    if (members >> lane & 1) teach(pool, &all, &warp[lane].knows);
  for (unsigned lane = 0; lane < 32; lane++)
    if (live >> lane & 1) teach(pool, &warp[lane].knows, &all);
  forget(pool, &all);
  return unlock_clocks(self);
}

/* The first lane to go on does this for all. The others in the mask are still waiting then, or have returned. Those
   that have returned learn nothing, or they would pass it on at a later syncwarp. */
bool cudalua_order_leave_warp(cudalua_order *self, uint32_t mask) {
  unsigned own = self->block->current, first = own / 32 * 32, lanes = self->block->count - first;
  uint32_t members = (mask | 1U << own % 32) & (lanes < 32 ? (1U << lanes) - 1 : UINT32_MAX);
  uint32_t live = self->entered[own / 32] & members, seen[32] = {0};
  if (!(live >> own % 32 & 1)) return true;
  self->entered[own / 32] &= ~live;
  for (unsigned lane = 0; lane < 32; lane++) {
    if (!(members >> lane & 1)) continue;
    const uint32_t *known = self->seen[first + lane];
    for (unsigned other = 0; other < 32; other++) seen[other] = known[other] > seen[other] ? known[other] : seen[other];
    uint64_t time = cudalua_order_time(self, first + lane) + 1;
    if (!reach(self, time)) return false;
    seen[lane] = (uint32_t)time;
    if (live >> lane & 1) self->threads[first + lane].time = time;
  }
  for (unsigned lane = 0; lane < 32; lane++)
    if (live >> lane & 1) memcpy(self->seen[first + lane], seen, sizeof seen);
  return !self->threads_know_more || share_knowledge(self, &self->threads[first], members, live);
}

/* What comes before the thread without any atomic. */
static void add_own_past(cudalua_order *self, cudalua_clock **past, unsigned own) {
  cudalua_clocks *pool = &self->pool;
  cudalua_clock_raise(pool, past, whole_key(self, self->first + own, WHOLE_THREAD), self->threads[own].time);
  if (self->block_time > self->grid_time)
    cudalua_clock_raise(pool, past, whole_key(self, self->first, WHOLE_BLOCK), self->block_time);
  for (unsigned lane = 0; self->seen && lane < 32; lane++) {
    uint64_t key = whole_key(self, self->first + own - own % 32 + lane, WHOLE_THREAD);
    if (self->seen[own][lane] > self->block_time) cudalua_clock_raise(pool, past, key, self->seen[own][lane]);
  }
}

bool cudalua_order_fence(cudalua_order *self, enum cudalua_race_scope scope) {
  unsigned own = self->block->current;
  uint64_t time = cudalua_order_time(self, own) + 1;
  if (!reach(self, time)) return false;
  self->threads[own].time = time;
  self->has_clocks = self->threads_know_more = true;
  cudalua_knowledge *knows = &self->threads[own].knows;
  cudalua_past *fenced = &knows->fenced[CUDALUA_SCOPE_BLOCK];
  bool shares_parts = fenced->in_block || knows->acquired || self->common.acquired;
  cudalua_clocks *pool = shares_parts ? lock_clocks(self) : &self->pool;
  add_own_past(self, &fenced->in_block, own);
  cudalua_clock_join(pool, &fenced->acquired, knows->acquired);
  cudalua_clock_join(pool, &fenced->acquired, self->common.acquired);
  if (scope == CUDALUA_SCOPE_DEVICE) {
    drop_past(pool, &knows->fenced[scope]);
    join_past(pool, &knows->fenced[scope], fenced);
  }
  return shares_parts ? unlock_clocks(self) : !pool->has_failed;
}

/* The atomic itself comes before any that sees its result, though it follows the fence. So the last block may set a
   counter back to 0. */
static void publish_in(cudalua_order *self, cudalua_channels *channels, enum cudalua_race_scope scope, unsigned site,
                       const void *address) {
  unsigned own = self->block->current;
  cudalua_clocks *pool = &self->pool;
  cudalua_past past = {0};
  join_past(pool, &past, &self->threads[own].knows.fenced[scope]);
  join_past(pool, &past, &self->common.fenced[scope]);
  if (!past.in_block) return;
  cudalua_clock_raise(pool, &past.in_block, key_of(self, self->first + own, site), cudalua_order_time(self, own) + 1);
  cudalua_channels_join(channels, pool, address, past.acquired);
  cudalua_channels_join(channels, pool, address, past.in_block);
  drop_past(pool, &past);
}

static bool has_block_fence(const cudalua_knowledge *knowledge) {
  const cudalua_past *block = &knowledge->fenced[CUDALUA_SCOPE_BLOCK],
                     *device = &knowledge->fenced[CUDALUA_SCOPE_DEVICE];
  return block->in_block != device->in_block || block->acquired != device->acquired;
}

bool cudalua_order_publish(cudalua_order *self, unsigned site, const void *address, bool is_shared) {
  const cudalua_knowledge *knows = &self->threads[self->block->current].knows;
  if (!knows->fenced[CUDALUA_SCOPE_BLOCK].in_block && !self->common.fenced[CUDALUA_SCOPE_BLOCK].in_block) return true;
  lock_clocks(self);
  if (!is_shared) publish_in(self, &self->timeline->channels, CUDALUA_SCOPE_DEVICE, site, address);
  if (is_shared || has_block_fence(knows) || has_block_fence(&self->common))
    publish_in(self, &self->channels, CUDALUA_SCOPE_BLOCK, site, address);
  return unlock_clocks(self);
}

bool cudalua_order_acquire(cudalua_order *self, const void *address) {
  cudalua_clock **acquired = &self->threads[self->block->current].knows.acquired;
  cudalua_clocks *pool = lock_clocks(self);
  cudalua_clock_join(pool, acquired, cudalua_channels_read(&self->timeline->channels, address));
  cudalua_clock_join(pool, acquired, cudalua_channels_read(&self->channels, address));
  if (*acquired) self->has_clocks = self->threads_know_more = true;
  return unlock_clocks(self);
}
