/* Checks each access against the histories of its grains, and adds it to them. */
#include "cpu/races/lock.h"
#include "cpu/races/watcher.h"

#include <string.h>

/* What is kept out of line does not cost the commonest accesses their registers. */
#define SLOW_PATH __attribute__((noinline))

/* Workers share the cells of global memory. Each lock serves runs of neighbours, since a block mostly uses such. */
enum { LOCK_COUNT = 1024, LOCKED_BYTES = 2048, CELLS_AHEAD = 16 };
static struct { _Alignas(64) int word; } locks[LOCK_COUNT];

static bool claim_fault(cudalua_watcher *self) {
  unsigned *claimed = &self->grid->status->claimed;
  return !__atomic_load_n(claimed, __ATOMIC_RELAXED) && !__atomic_exchange_n(claimed, 1, __ATOMIC_ACQ_REL);
}

static void show_fault(cudalua_watcher *self) {
  self->unwritten = NULL;
  __atomic_store_n(&self->grid->status->fault->ready, 1, __ATOMIC_RELEASE);
}

void cudalua_watcher_settle(cudalua_watcher *self) {
  if (self->unwritten) show_fault(self);
}

bool cudalua_watcher_give_up(cudalua_watcher *self) {
  self->grid->abandoned = true;
  if (!claim_fault(self)) return false;
  bool has_time = self->order.latest_time <= self->launch->timeline.last_time;
  cudalua_report_limit(&self->reporter, has_time ? CUDALUA_RACES_NO_MEMORY
                                                 : "a thread passed more barriers and fences than the race detector "
                                                   "can count\n  launch fewer threads, or set races = false");
  show_fault(self);
  return false;
}

static bool report_race(cudalua_watcher *self, unsigned site, cudalua_stamp rival, const void *cell) {
  if (cell != self->unwritten && !claim_fault(self)) return false;
  cudalua_report_race(&self->reporter, site, rival);
  show_fault(self);
  return false;
}

static bool report_unwritten(cudalua_races *races, unsigned site) {
  cudalua_watcher *self = (cudalua_watcher *)races;
  if (!claim_fault(self)) return false;
  cudalua_report_unwritten(&self->reporter, site);
  show_fault(self);
  return false;
}

/* A thread that has yet to run may write the element before the next barrier. That race is then reported instead. */
static bool suspect_unwritten(cudalua_watcher *self, unsigned site, const cudalua_shared_cell *cell) {
  if (!claim_fault(self)) return false;
  cudalua_report_unwritten(&self->reporter, site);
  self->unwritten = cell;
  return false;
}

static inline bool remember(cudalua_watcher *self, cudalua_history *history, unsigned site) {
  return cudalua_history_add(history, &self->order, &self->spills, cudalua_order_stamp(&self->order, site)) ||
         cudalua_watcher_give_up(self);
}

/* Copies one grain, and tells whether that changed it. A size that is known makes this a few instructions. */
static inline bool replace_bytes(char *to, const char *from, size_t size) {
  if (memcmp(to, from, size) == 0) return false;
  memcpy(to, from, size);
  return true;
}

static inline bool replace_grain(char *to, const char *from, unsigned grain_bits) {
  switch (grain_bits) {
  case 0: return replace_bytes(to, from, 1);
  case 1: return replace_bytes(to, from, 2);
  case 2: return replace_bytes(to, from, 4);
  default: return replace_bytes(to, from, 8);
  }
}

/* Has the thread both written the grain and read or replaced it, at its present time? Any other thread's access then
   races with those, so there is nothing to add. */
static inline bool is_monopolised(const cudalua_watcher *self, const cudalua_history *uses) {
  return cudalua_history_is_own(&uses[CUDALUA_USE_WRITE], &self->order) &&
         cudalua_history_is_own(&uses[CUDALUA_USE_LOOK], &self->order);
}

/* `uses` are the histories of `cell`. Writes that leave the value as it is do not race with those that gave it. */
static inline bool note_write(cudalua_watcher *self, unsigned site, const void *cell, cudalua_history *uses, int count,
                              bool is_change) {
  cudalua_history *writes = &uses[CUDALUA_USE_WRITE];
  for (int use = is_change ? CUDALUA_USE_WRITE : CUDALUA_USE_LOOK; use < count; use++) {
    cudalua_stamp rival = cudalua_history_rival(&uses[use], &self->order);
    if (rival) return report_race(self, site, rival, cell);
  }
  if (is_change && writes->first &&
      !cudalua_history_retire(writes, &uses[CUDALUA_USE_LOOK], &self->order, &self->spills))
    return cudalua_watcher_give_up(self);
  for (int use = CUDALUA_USE_LOOK; is_change && use < count; use++)
    if (uses[use].first & CUDALUA_HISTORY_SPILLED) cudalua_history_age(&uses[use]);
  return remember(self, writes, site);
}

static inline cudalua_shared_cell *shared_cell(cudalua_watcher *self, const cudalua_zone *zone, size_t grain) {
  cudalua_shared_cell *cell = &zone->cells[grain];
  if (cell->phase == self->phase) return cell;
  cell->phase = self->phase;
  for (int use = 0; use <= CUDALUA_USE_UPDATE; use++) cudalua_history_clear(&cell->uses[use], &self->spills);
  return cell;
}

static SLOW_PATH bool check_shared(cudalua_watcher *self, unsigned site, const cudalua_zone *zone, size_t grain) {
  cudalua_shared_cell *cell = shared_cell(self, zone, grain);
  enum cudalua_race_use use = self->sites[site].use;
  cudalua_stamp rival = cudalua_history_rival(&cell->uses[CUDALUA_USE_WRITE], &self->order);
  if (!rival && use != CUDALUA_USE_LOOK) {
    enum cudalua_race_use other = use == CUDALUA_USE_READ ? CUDALUA_USE_UPDATE : CUDALUA_USE_READ;
    rival = cudalua_history_rival(&cell->uses[other], &self->order);
  }
  if (rival) return report_race(self, site, rival, cell);
  if (!remember(self, &cell->uses[use], site)) return false;
  if (cell->written_in >= self->first_phase) return true;
  if (self->sites[site].needs_value) return suspect_unwritten(self, site, cell);
  cell->written_in = self->phase;
  return true;
}

static bool write_shared(cudalua_watcher *self, unsigned site, const cudalua_zone *zone, size_t grain, char *to,
                         const char *from) {
  cudalua_shared_cell *cell = shared_cell(self, zone, grain);
  cell->written_in = self->phase;
  if (is_monopolised(self, cell->uses)) return replace_grain(to, from, zone->grain_bits), true;
  return note_write(self, site, cell, cell->uses, CUDALUA_USE_UPDATE + 1, replace_grain(to, from, zone->grain_bits));
}

static inline int *lock_cell(const cudalua_global_cell *cell) {
  int *lock = &locks[(uintptr_t)cell / LOCKED_BYTES % LOCK_COUNT].word;
  __builtin_prefetch(cell + CELLS_AHEAD, 1);
  cudalua_spin_lock(lock);
  return lock;
}

/* `looks` are the cell's own, or those of a seat in its crowd. */
static inline bool note_look(cudalua_watcher *self, unsigned site, const cudalua_global_cell *cell,
                             cudalua_history *looks) {
  cudalua_stamp rival = cudalua_history_rival(&cell->uses[CUDALUA_USE_WRITE], &self->order);
  return rival ? report_race(self, site, rival, cell) : remember(self, looks, site);
}

/* Needs the cell's lock. */
static bool make_crowd(cudalua_watcher *self, const cudalua_zone *zone, size_t grain) {
  cudalua_seat **place = cudalua_zone_crowd_place(zone, &self->launch->arena, grain);
  if (place && *place) return true;
  cudalua_seat *crowd = place ? cudalua_crowd_make(&self->spills.stock, self->launch->crowd_size) : NULL;
  if (!crowd) return cudalua_watcher_give_up(self);
  __atomic_store_n(place, crowd, __ATOMIC_RELEASE);
  return true;
}

static SLOW_PATH bool check_in_crowd(cudalua_watcher *self, unsigned site, const cudalua_global_cell *cell,
                                     cudalua_seat *seat) {
  cudalua_spin_lock(&seat->lock);
  bool ok = note_look(self, site, cell, &seat->looks);
  cudalua_spin_unlock(&seat->lock);
  return ok;
}

static SLOW_PATH bool check_global(cudalua_watcher *self, unsigned site, const cudalua_zone *zone, size_t grain,
                                   cudalua_global_cell *cell) {
  if (!cell) return cudalua_watcher_give_up(self);
  cudalua_seat *crowd = cudalua_zone_crowd(zone, grain);
  if (crowd) return check_in_crowd(self, site, cell, &crowd[self->seat]);
  cudalua_history *looks = &cell->uses[CUDALUA_USE_LOOK];
  int *lock = lock_cell(cell);
  bool ok = note_look(self, site, cell, looks);
  if (ok && self->order.keeps_all[site] && cudalua_history_is_long(looks)) ok = make_crowd(self, zone, grain);
  cudalua_spin_unlock(lock);
  return ok;
}

static inline bool touch_grain(cudalua_watcher *self, unsigned site, cudalua_zone *zone, const char *address) {
  size_t grain = cudalua_zone_grain(zone, address);
  if (zone->cells) {
    const cudalua_shared_cell *cell = &zone->cells[grain];
    bool is_current = cell->phase == self->phase && cell->written_in >= self->first_phase;
    return (is_current && cudalua_history_covers(&cell->uses[self->sites[site].use], &self->order, site)) ||
           check_shared(self, site, zone, grain);
  }
  cudalua_global_cell *cell = cudalua_zone_cell(zone, &self->launch->arena, grain);
  return (cell && cudalua_history_covers(&cell->uses[CUDALUA_USE_LOOK], &self->order, site)) ||
         check_global(self, site, zone, grain, cell);
}

static inline bool write_cell(cudalua_watcher *self, unsigned site, cudalua_global_cell *cell, bool is_change) {
  int read = self->sites[site].read;
  return (read < 0 || note_look(self, (unsigned)read, cell, &cell->uses[CUDALUA_USE_LOOK])) &&
         note_write(self, site, cell, cell->uses, CUDALUA_USE_LOOK + 1, is_change);
}

static SLOW_PATH bool write_in_crowd(cudalua_watcher *self, unsigned site, cudalua_global_cell *cell,
                                     cudalua_seat *crowd, bool is_change) {
  unsigned size = self->launch->crowd_size;
  cudalua_crowd_lock(crowd, size);
  cudalua_stamp rival = cudalua_crowd_rival(crowd, size, &self->order);
  bool ok = rival ? report_race(self, site, rival, cell) : write_cell(self, site, cell, is_change);
  if (ok && is_change) cudalua_crowd_age(crowd, size);
  cudalua_crowd_unlock(crowd, size);
  return ok;
}

static inline bool write_grain(cudalua_watcher *self, unsigned site, cudalua_zone *zone, char *to, const char *from) {
  size_t grain = cudalua_zone_grain(zone, to);
  if (zone->cells) return write_shared(self, site, zone, grain, to, from);
  cudalua_global_cell *cell = cudalua_zone_cell(zone, &self->launch->arena, grain);
  if (!cell) return cudalua_watcher_give_up(self);
  if (is_monopolised(self, cell->uses)) return replace_grain(to, from, zone->grain_bits), true;
  int *lock = lock_cell(cell);
  cudalua_seat *crowd = cudalua_zone_crowd(zone, grain);
  bool is_change = replace_grain(to, from, zone->grain_bits);
  bool ok = crowd ? write_in_crowd(self, site, cell, crowd, is_change) : write_cell(self, site, cell, is_change);
  cudalua_spin_unlock(lock);
  return ok;
}

/* With `checks = false`, an index may lead anywhere. Such an access is made, but has no cells. */
static cudalua_zone *zone_of(const cudalua_watcher *self, unsigned site, const void *address, size_t size) {
  uintptr_t low = (uintptr_t)address;
  cudalua_zone *zone = self->zones[site];
  if (!zone) zone = cudalua_shadow_find(&self->shared, low);
  if (!zone) zone = cudalua_shadow_find(&self->launch->global, low);
  if (!zone || !cudalua_zone_holds(zone, low) || size > zone->high - low) return NULL;
  return (low | size) & (((size_t)1 << zone->grain_bits) - 1) ? NULL : zone;
}

static inline bool is_one_grain(const cudalua_zone *zone, const void *address, size_t size) {
  return zone && size >> zone->grain_bits == 1 && cudalua_zone_holds(zone, (uintptr_t)address);
}

static SLOW_PATH bool touch_grains(cudalua_watcher *self, unsigned site, const char *address, size_t size) {
  cudalua_zone *zone = zone_of(self, site, address, size);
  for (size_t done = 0; zone && done < size; done += (size_t)1 << zone->grain_bits)
    if (!touch_grain(self, site, zone, address + done)) return false;
  return true;
}

static SLOW_PATH bool write_grains(cudalua_watcher *self, unsigned site, char *to, const char *from, size_t size) {
  cudalua_zone *zone = zone_of(self, site, to, size);
  if (!zone) memmove(to, from, size);
  for (size_t done = 0; zone && done < size; done += (size_t)1 << zone->grain_bits)
    if (!write_grain(self, site, zone, to + done, from + done)) return false;
  return true;
}

static bool touch(cudalua_races *races, unsigned site, const void *address, unsigned long size) {
  cudalua_watcher *self = (cudalua_watcher *)races;
  cudalua_zone *zone = self->zones[site];
  if (!is_one_grain(zone, address, size)) return touch_grains(self, site, address, size);
  return touch_grain(self, site, zone, address);
}

static bool write_value(cudalua_races *races, unsigned site, void *address, const void *value, unsigned long size) {
  cudalua_watcher *self = (cudalua_watcher *)races;
  cudalua_zone *zone = self->zones[site];
  if (!is_one_grain(zone, address, size)) return write_grains(self, site, address, value, size);
  return write_grain(self, site, zone, address, value);
}

static void trust(cudalua_races *races, const void *address) {
  cudalua_watcher *self = (cudalua_watcher *)races;
  const cudalua_zone *zone = cudalua_shadow_find(&self->shared, (uintptr_t)address);
  if (!zone) return;
  for (size_t i = 0; i < (zone->high - zone->low) >> zone->grain_bits; i++) zone->cells[i].written_in = self->phase;
}

void cudalua_watcher_check_accesses(cudalua_watcher *self) {
  self->races.touch = touch;
  self->races.write = write_value;
  self->races.report_unwritten = report_unwritten;
  self->races.trust = trust;
}
