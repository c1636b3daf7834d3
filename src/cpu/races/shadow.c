/* Makes zones of a launch's arrays, and gives them cells. */
#include "cpu/races/shadow.h"

#include <stdlib.h>

static size_t count_grains(const cudalua_zone *zone) { return (zone->high - zone->low) >> zone->grain_bits; }

static int compare_zones(const void *a, const void *b) {
  uintptr_t x = ((const cudalua_zone *)a)->low, y = ((const cudalua_zone *)b)->low;
  return (x > y) - (x < y);
}

static void merge_overlaps(cudalua_shadow *self) {
  unsigned kept = 0;
  qsort(self->zones, self->count, sizeof *self->zones, compare_zones);
  for (const cudalua_zone *zone = self->zones; zone < self->zones + self->count; zone++) {
    if (kept == 0 || zone->low >= self->zones[kept - 1].high) {
      self->zones[kept++] = *zone;
      continue;
    }
    cudalua_zone *last = &self->zones[kept - 1];
    if (zone->high > last->high) last->high = zone->high;
    if (zone->grain_bits < last->grain_bits) last->grain_bits = zone->grain_bits;
    last->is_written |= zone->is_written;
  }
  self->count = kept;
}

static void drop_unwritten(cudalua_shadow *self) {
  unsigned kept = 0;
  for (unsigned i = 0; i < self->count; i++)
    if (self->zones[i].is_written) self->zones[kept++] = self->zones[i];
  self->count = kept;
}

static bool furnish(cudalua_zone *zone, cudalua_arena *arena, bool is_shared) {
  size_t grains = count_grains(zone);
  if (is_shared) zone->cells = cudalua_arena_take(arena, grains * sizeof *zone->cells);
  else zone->chunks = cudalua_arena_take(arena, (grains / CUDALUA_CHUNK_CELLS + 1) * sizeof(void *));
  return zone->cells || zone->chunks;
}

bool cudalua_shadow_open(cudalua_shadow *self, cudalua_arena *arena, const cudalua_race_array *arrays, unsigned count,
                         bool is_shared) {
  *self = (cudalua_shadow){.zones = cudalua_arena_take(arena, count * sizeof *self->zones)};
  if (!self->zones) return false;
  for (const cudalua_race_array *array = arrays; array < arrays + count; array++) {
    if (array->is_shared != is_shared || array->low == array->high) continue;
    unsigned grain_bits = (unsigned)__builtin_ctzl(array->grain | array->low);
    self->zones[self->count++] = (cudalua_zone){array->low, array->high, grain_bits, array->is_written, NULL, NULL};
  }
  merge_overlaps(self);
  drop_unwritten(self);
  for (unsigned i = 0; i < self->count; i++)
    if (!furnish(&self->zones[i], arena, is_shared)) return false;
  return true;
}

cudalua_global_cell *cudalua_zone_add_chunk(cudalua_zone *self, cudalua_arena *arena, size_t chunk) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  size_t left = count_grains(self) - chunk * CUDALUA_CHUNK_CELLS;
  pthread_mutex_lock(&lock);
  cudalua_global_cell *cells = self->chunks[chunk];
  if (!cells) {
    cells = cudalua_arena_take(arena, (left < CUDALUA_CHUNK_CELLS ? left : CUDALUA_CHUNK_CELLS) * sizeof *cells);
    __atomic_store_n(&self->chunks[chunk], cells, __ATOMIC_RELEASE);
  }
  pthread_mutex_unlock(&lock);
  return cells;
}
