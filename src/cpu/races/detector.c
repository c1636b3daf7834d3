/* Sets the race detector up for a launch, and tells it where each block and thread has got to. */
#include "cpu/races/detector.h"

#include "cpu/races/watcher.h"

#include <stdlib.h>

enum { CALLS_TAKEN_AT_ONCE = 4096 };

static cudalua_watcher *watcher_of(cudalua_races *races) { return (cudalua_watcher *)races; }
static cudalua_order *order_of(cudalua_races *races) { return &watcher_of(races)->order; }
static bool or_give_up(cudalua_races *races, bool ok) { return ok || cudalua_watcher_give_up(watcher_of(races)); }

static bool fence(cudalua_races *races, enum cudalua_race_scope scope) {
  return or_give_up(races, cudalua_order_fence(order_of(races), scope));
}

/* Leaves `channel` null unless the address is in global memory that the launch may write. False if there is no memory.
 */
static bool find_channel(cudalua_races *races, const void *address, cudalua_past ***channel) {
  cudalua_race_launch *launch = watcher_of(races)->launch;
  const cudalua_zone *zone = cudalua_shadow_find(&launch->global, (uintptr_t)address);
  *channel = zone ? cudalua_zone_channel(zone, &launch->arena, cudalua_zone_grain(zone, address)) : NULL;
  return !zone || *channel;
}

static bool publish(cudalua_races *races, unsigned site, const void *address) {
  if (!watcher_of(races)->reporter.plan->uses_atomic_results) return true;
  cudalua_past **channel;
  return or_give_up(races, find_channel(races, address, &channel) &&
                               cudalua_order_publish(order_of(races), site, address, channel));
}

static bool acquire(cudalua_races *races, const void *address) {
  cudalua_past **channel;
  return or_give_up(races,
                    find_channel(races, address, &channel) && cudalua_order_acquire(order_of(races), address, channel));
}

static void enter_warp(cudalua_races *races) { cudalua_order_enter_warp(order_of(races)); }

static bool leave_warp(cudalua_races *races, unsigned mask) {
  return or_give_up(races, cudalua_order_leave_warp(order_of(races), mask));
}

/* Each call counts as a block of one thread. */
static void start_call(cudalua_races *races, long long number) {
  cudalua_watcher *self = watcher_of(races);
  bool has_number = self->reporter.plan->actors == CUDALUA_RACE_ELEMENTS;
  if (!has_number && self->next_call % CALLS_TAKEN_AT_ONCE == 0)
    self->next_call = atomic_fetch_add(&self->launch->calls, CALLS_TAKEN_AT_ONCE);
  cudalua_order_start_block(&self->order, has_number ? (uint64_t)number : self->next_call++);
}

void cudalua_races_start_block(cudalua_races *races) {
  cudalua_watcher *self = watcher_of(races);
  const unsigned *index = self->order.block->index, *grid = self->order.block->grid;
  self->first_phase = ++self->phase;
  cudalua_order_start_block(&self->order, index[0] + grid[0] * (index[1] + (uint64_t)grid[1] * index[2]));
}

void cudalua_races_end_block(cudalua_races *races) {
  cudalua_watcher_settle(watcher_of(races));
  or_give_up(races, !cudalua_order_has_failed(order_of(races)));
  if (watcher_of(races)->grid->meeting) cudalua_races_enter_grid_barrier(races);
}

void cudalua_races_pass_barrier(cudalua_races *races) {
  cudalua_watcher_settle(watcher_of(races));
  watcher_of(races)->phase++;
  or_give_up(races, cudalua_order_pass_barrier(order_of(races)));
}

void cudalua_races_enter_grid_barrier(cudalua_races *races) { cudalua_order_enter_grid_barrier(order_of(races)); }
void cudalua_races_leave_grid_barrier(cudalua_races *races) { cudalua_order_leave_grid_barrier(order_of(races)); }

static cudalua_race_launch *open_launch(const cudalua_grid *grid, const cudalua_race_plan *plan,
                                        const cudalua_race_array *arrays) {
  cudalua_race_launch *self = calloc(1, sizeof *self);
  if (!self) return NULL;
  cudalua_arena_open(&self->arena);
  self->crowd_size = plan->has_fences ? cudalua_crowd_size() : 1;
  if (!cudalua_timeline_open(&self->timeline, plan, grid->block_count, grid->block.count))
    self->problem = "the launch has more threads than the race detector can number\n"
                    "  launch fewer threads, or set races = false";
  else if (!cudalua_shadow_open(&self->global, &self->arena, arrays, plan->array_count, false))
    self->problem = CUDALUA_RACES_NO_MEMORY;
  return self;
}

void cudalua_races_close(cudalua_grid *grid) {
  cudalua_arena_close(&grid->races->arena);
  free(grid->races);
  grid->races = NULL;
}

static bool find_zones(cudalua_watcher *self, const cudalua_race_plan *plan, const cudalua_race_array *arrays) {
  bool *is_watched = cudalua_arena_take(&self->launch->arena, plan->site_count);
  self->zones = cudalua_arena_take(&self->launch->arena, plan->site_count * sizeof(void *));
  if (!is_watched || !self->zones) return false;
  for (unsigned site = 0; site < plan->site_count; site++) {
    const cudalua_race_array *array = plan->sites[site].array < 0 ? NULL : &arrays[plan->sites[site].array];
    if (array)
      self->zones[site] = cudalua_shadow_find(array->is_shared ? &self->shared : &self->launch->global, array->low);
    is_watched[site] = !array || self->zones[site];
  }
  self->races.is_watched = is_watched;
  return true;
}

static bool is_written_after_acquiring(const cudalua_watcher *self, const cudalua_race_plan *plan,
                                       const cudalua_zone *zone) {
  for (unsigned site = 0; site < plan->site_count; site++)
    if (plan->sites[site].may_have_acquired && (!self->zones[site] || self->zones[site] == zone)) return true;
  return false;
}

static bool choose_histories(cudalua_watcher *self, const cudalua_race_plan *plan) {
  bool *keeps_all = cudalua_arena_take(&self->launch->arena, plan->site_count);
  for (unsigned site = 0; keeps_all && plan->has_fences && site < plan->site_count; site++) {
    const cudalua_zone *zone = self->zones[site];
    bool is_global_look = zone && !zone->cells && plan->sites[site].use != CUDALUA_USE_WRITE;
    keeps_all[site] = !is_global_look || is_written_after_acquiring(self, plan, zone);
  }
  self->order.keeps_all = keeps_all;
  return keeps_all != NULL;
}

static cudalua_watcher *open_watcher(const cudalua_cpu_block *block, cudalua_grid *grid, const cudalua_race_plan *plan,
                                     const cudalua_race_array *arrays) {
  cudalua_race_launch *launch = grid->races;
  cudalua_watcher *self = cudalua_arena_take(&launch->arena, sizeof *self);
  if (!self) return NULL;
  self->races = (cudalua_races){.fence = fence,
                                .publish = publish,
                                .acquire = acquire,
                                .enter_warp = enter_warp,
                                .leave_warp = leave_warp,
                                .start_call = start_call};
  cudalua_watcher_check_accesses(self);
  self->launch = launch;
  self->sites = plan->sites;
  self->seat = atomic_fetch_add(&launch->watchers, 1) % launch->crowd_size;
  self->spills.stock.arena = &launch->arena;
  self->grid = grid;
  self->reporter = (cudalua_reporter){grid->status->fault, plan, &self->order};
  bool ok = cudalua_order_open(&self->order, &launch->timeline, &launch->arena, plan, block) &&
            cudalua_shadow_open(&self->shared, &launch->arena, arrays, plan->array_count, true) &&
            find_zones(self, plan, arrays) && choose_histories(self, plan);
  return ok ? self : NULL;
}

const char *cudalua_races_open(cudalua_cpu_block *block, cudalua_grid *grid, const cudalua_race_plan *plan,
                               const cudalua_race_array *arrays) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  pthread_mutex_lock(&lock);
  if (!grid->races) grid->races = open_launch(grid, plan, arrays);
  const char *problem = grid->races ? grid->races->problem : CUDALUA_RACES_NO_MEMORY;
  pthread_mutex_unlock(&lock);
  if (problem) return problem;
  cudalua_watcher *watcher = open_watcher(block, grid, plan, arrays);
  if (!watcher) return CUDALUA_RACES_NO_MEMORY;
  block->races = &watcher->races;
  cudalua_races_start_block(block->races);
  return NULL;
}
