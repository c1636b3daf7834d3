/* Keeps times and pasts up to date at each barrier, syncwarp, fence and atomic. */
#include "cpu/races/order.h"

#include "cpu/races/lock.h"

#include <string.h>

enum { CALL_BITS = 36, LEAST_TIME_BITS = 10 };

static unsigned bits_for(uint64_t count) { return count > 1 ? 64 - (unsigned)__builtin_clzll(count - 1) : 0; }

bool cudalua_timeline_open(cudalua_timeline *self, const cudalua_race_plan *plan, uint64_t block_count,
                           unsigned block_size) {
  cudalua_stamp_layout layout = {.site_bits = bits_for(plan->site_count + CUDALUA_WHOLE_BLOCK),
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
  self->pool = cudalua_arena_take(arena, sizeof *self->pool);
  if (!self->pool) return false;
  self->pool->clocks = (cudalua_clocks){.layout = self->layout, .stock.arena = arena};
  if (!plan->has_fences && !plan->has_warp_syncs) return true;
  self->threads = cudalua_arena_take(arena, block->count * sizeof *self->threads);
  if (!plan->has_warp_syncs) return self->threads != NULL;
  self->seen = cudalua_arena_take(arena, block->count * sizeof *self->seen);
  return self->threads && self->seen;
}

/* Makes what the thread last acquired part of what it knows. */
static void absorb(const cudalua_order *self, cudalua_thread_order *thread) {
  if (!thread->acquired_at) return;
  cudalua_past *past = thread->knows.learnt ? thread->knows.learnt : self->common.learnt;
  past = cudalua_past_join(self->pool, past, thread->acquired[CUDALUA_SCOPE_DEVICE]);
  thread->knows.learnt = cudalua_past_join(self->pool, past, thread->acquired[CUDALUA_SCOPE_BLOCK]);
  thread->acquired_at = NULL;
}

static cudalua_past *learnt_by(const cudalua_order *self, unsigned thread) {
  absorb(self, &self->threads[thread]);
  cudalua_past *own = self->threads[thread].knows.learnt;
  return own ? own : self->common.learnt;
}

static cudalua_release fenced_by(const cudalua_order *self, unsigned thread, enum cudalua_race_scope scope) {
  cudalua_release own = self->threads[thread].knows.fenced[scope];
  return own.own ? own : self->common.fenced[scope];
}

bool cudalua_order_has_learnt(const cudalua_order *self, cudalua_stamp stamp, enum cudalua_reach reach) {
  unsigned own = self->block->current;
  uint64_t thread = cudalua_stamp_thread(self->layout, stamp) - self->first;
  bool is_in_warp = self->seen && thread < self->block->count && thread / 32 == own / 32;
  if (is_in_warp && cudalua_stamp_time(self->layout, stamp) < self->seen[own][thread % 32]) return true;
  if (reach == CUDALUA_NO_ATOMICS) return false;
  cudalua_past *past = learnt_by(self, own);
  if (!past) return cudalua_order_has_failed(self);
  return cudalua_past_recalls(self->pool, past, stamp) ||
         (reach == CUDALUA_ALL_ATOMICS && cudalua_search(&self->timeline->searches, self->pool, past, stamp)) ||
         cudalua_order_has_failed(self);
}

static cudalua_knowledge join_knowledge(cudalua_pasts *pool, cudalua_knowledge a, cudalua_knowledge b) {
  a.learnt = cudalua_past_join(pool, a.learnt, b.learnt);
  for (int scope = 0; scope < 2; scope++) {
    cudalua_release *fenced = &a.fenced[scope];
    fenced->own = cudalua_clock_join(&pool->clocks, fenced->own, b.fenced[scope].own);
    fenced->learnt = cudalua_past_join(pool, fenced->learnt, b.fenced[scope].learnt);
  }
  return a;
}

/* What those threads know whose lanes are in the mask. Joining halves makes no clock that is not part of the result.
   NOLINTNEXTLINE(misc-no-recursion) */
static cudalua_knowledge gather(const cudalua_order *self, unsigned first, unsigned count, uint32_t mask) {
  if (count <= 1) {
    if (!(mask >> first % 32 & 1)) return (cudalua_knowledge){0};
    absorb(self, &self->threads[first]);
    return self->threads[first].knows;
  }
  unsigned half = 1U << (bits_for(count) - 1);
  return join_knowledge(self->pool, gather(self, first, half, mask), gather(self, first + half, count - half, mask));
}

static void set_block_time(cudalua_order *self, uint64_t time) {
  self->block_time = self->latest_time = time;
  self->grid_stamp = self->grid_time << self->layout.time_shift;
  self->block_stamp = cudalua_stamp_of(self->layout, time, self->first, 0);
}

void cudalua_order_start_block(cudalua_order *self, uint64_t number) {
  unsigned count = self->block->count;
  self->first = number << self->layout.thread_bits;
  set_block_time(self, self->grid_time);
  if (!self->threads) return;
  cudalua_channels_clear(&self->channels);
  self->common = (cudalua_knowledge){0};
  self->threads_know_more = false;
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
  cudalua_knowledge all = gather(self, 0, self->block->count, UINT32_MAX);
  if (all.learnt) self->common.learnt = all.learnt;
  for (int scope = 0; scope < 2; scope++)
    if (all.fenced[scope].own) self->common.fenced[scope] = all.fenced[scope];
  for (unsigned thread = 0; thread < self->block->count; thread++) self->threads[thread].knows = (cudalua_knowledge){0};
  return !cudalua_order_has_failed(self);
}

void cudalua_order_enter_grid_barrier(cudalua_order *self) {
  uint64_t *latest = &self->timeline->grid_times[self->grid_barriers % 2];
  cudalua_spin_lock(&self->timeline->grid_lock);
  if (*latest <= self->latest_time) *latest = self->latest_time + 1;
  cudalua_spin_unlock(&self->timeline->grid_lock);
}

void cudalua_order_leave_grid_barrier(cudalua_order *self) {
  cudalua_spin_lock(&self->timeline->grid_lock);
  self->grid_time = self->timeline->grid_times[self->grid_barriers++ % 2];
  cudalua_spin_unlock(&self->timeline->grid_lock);
  set_block_time(self, self->grid_time);
}

void cudalua_order_enter_warp(cudalua_order *self) {
  self->entered[self->block->current / 32] |= 1U << self->block->current % 32;
}

static bool share_knowledge(cudalua_order *self, unsigned first, uint32_t members, uint32_t live) {
  cudalua_knowledge all = gather(self, first, 32, members);
  for (unsigned lane = 0; lane < 32; lane++)
    if (live >> lane & 1) self->threads[first + lane].knows = all;
  return !cudalua_order_has_failed(self);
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
  return !self->threads_know_more || share_knowledge(self, first, members, live);
}

static cudalua_clock whole_clock(const cudalua_order *self, uint64_t time, uint64_t thread, enum cudalua_whole whole) {
  return cudalua_clock_of(cudalua_stamp_of(self->layout, time, thread, cudalua_whole_site(self->layout, whole)));
}

static cudalua_clock lanes_clock(cudalua_order *self, unsigned thread) {
  cudalua_lanes lanes = {.first = self->first + thread - thread % 32}, *last = &self->last_lanes;
  for (unsigned lane = 0; lane < 32; lane++)
    if (self->seen[thread][lane] > self->block_time) lanes.seen[lane] = self->seen[thread][lane];
  if (lanes.first == last->first && memcmp(lanes.seen, last->seen, sizeof lanes.seen) == 0) return last->clock;
  for (unsigned lane = 0; lane < 32; lane++) {
    if (!lanes.seen[lane]) continue;
    cudalua_clock added = whole_clock(self, lanes.seen[lane], lanes.first + lane, CUDALUA_WHOLE_THREAD);
    lanes.clock = cudalua_clock_join(&self->pool->clocks, lanes.clock, added);
  }
  *last = lanes;
  return lanes.clock;
}

/* What comes before the thread without any atomic. */
static cudalua_clock own_clock(cudalua_order *self, unsigned thread) {
  cudalua_clocks *clocks = &self->pool->clocks;
  cudalua_clock clock = whole_clock(self, self->threads[thread].time, self->first + thread, CUDALUA_WHOLE_THREAD);
  if (self->block_time > self->grid_time)
    clock = cudalua_clock_join(clocks, clock, whole_clock(self, self->block_time, self->first, CUDALUA_WHOLE_BLOCK));
  return self->seen ? cudalua_clock_join(clocks, clock, lanes_clock(self, thread)) : clock;
}

bool cudalua_order_fence(cudalua_order *self, enum cudalua_race_scope scope) {
  unsigned own = self->block->current;
  uint64_t time = cudalua_order_time(self, own) + 1;
  if (!reach(self, time)) return false;
  self->threads[own].time = time;
  self->threads_know_more = true;
  cudalua_release *fenced = self->threads[own].knows.fenced;
  fenced[CUDALUA_SCOPE_BLOCK] = (cudalua_release){0};
  fenced[scope] = (cudalua_release){own_clock(self, own), learnt_by(self, own)};
  return !cudalua_order_has_failed(self);
}

static void publish_in_block(cudalua_order *self, const void *address, cudalua_release release, cudalua_clock atomic) {
  if (!release.own) return;
  cudalua_past **channel = cudalua_channels_open(&self->channels, self->pool->clocks.stock.arena, address);
  if (channel) cudalua_past_publish(self->pool, channel, release, atomic);
  else self->pool->clocks.has_failed = true;
}

bool cudalua_order_publish(cudalua_order *self, unsigned site, const void *address, cudalua_past **channel) {
  unsigned own = self->block->current;
  cudalua_thread_order *thread = &self->threads[own];
  cudalua_stamp stamp = cudalua_order_stamp(self, site);
  if (address == thread->published_at && stamp == thread->published) return true;
  thread->published_at = address;
  thread->published = stamp;
  /* The atomic itself comes before any that sees its result, though it follows the fence. So the last block may set a
     counter back to 0. */
  cudalua_clock atomic = self->keeps_all[site] ? cudalua_clock_of(stamp + (1ULL << self->layout.time_shift)) : 0;
  cudalua_release to_device = fenced_by(self, own, CUDALUA_SCOPE_DEVICE);
  if (!channel) publish_in_block(self, address, to_device, atomic);
  else if (to_device.own) cudalua_past_publish(self->pool, channel, to_device, atomic);
  publish_in_block(self, address, fenced_by(self, own, CUDALUA_SCOPE_BLOCK), atomic);
  return !cudalua_order_has_failed(self);
}

bool cudalua_order_acquire(cudalua_order *self, const void *address, cudalua_past *const *channel) {
  cudalua_thread_order *thread = &self->threads[self->block->current];
  cudalua_past *from_device = channel ? cudalua_past_published(channel) : NULL;
  cudalua_past *from_block = cudalua_channels_read(&self->channels, address);
  if (!from_device && !from_block) return true;
  if (address != thread->acquired_at) absorb(self, thread);
  thread->acquired_at = address;
  thread->acquired[CUDALUA_SCOPE_DEVICE] = from_device;
  thread->acquired[CUDALUA_SCOPE_BLOCK] = from_block;
  self->threads_know_more = true;
  return !cudalua_order_has_failed(self);
}
