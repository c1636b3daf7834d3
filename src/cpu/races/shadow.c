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
  size_t grains = count_grains(zone), chunks = grains / CUDALUA_CHUNK_CELLS + 1;
  if (is_shared) {
    zone->cells = cudalua_arena_take(arena, grains * sizeof *zone->cells);
    return zone->cells != NULL;
  }
  zone->cell_chunks = cudalua_arena_take(arena, chunks * sizeof(void *));
  zone->channel_chunks = cudalua_arena_take(arena, chunks * sizeof(void *));
  zone->crowd_chunks = cudalua_arena_take(arena, chunks * sizeof(void *));
  return zone->cell_chunks && zone->channel_chunks && zone->crowd_chunks;
}

bool cudalua_shadow_open(cudalua_shadow *self, cudalua_arena *arena, const cudalua_race_array *arrays, unsigned count,
                         bool is_shared) {
  *self = (cudalua_shadow){.zones = cudalua_arena_take(arena, count * sizeof *self->zones)};
  if (!self->zones) return false;
  for (const cudalua_race_array *array = arrays; array < arrays + count; array++) {
    if (array->is_shared != is_shared || array->low == array->high) continue;
    unsigned grain_bits = (unsigned)__builtin_ctzl(array->grain | array->low);
    self->zones[self->count++] = (cudalua_zone){
        .low = array->low, .high = array->high, .grain_bits = grain_bits, .is_written = array->is_written};
  }
  merge_overlaps(self);
  drop_unwritten(self);
  for (unsigned i = 0; i < self->count; i++)
    if (!furnish(&self->zones[i], arena, is_shared)) return false;
  return true;
}

void *cudalua_zone_add_chunk(const cudalua_zone *self, cudalua_arena *arena, void **chunks, size_t chunk, size_t size) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  size_t left = count_grains(self) - chunk * CUDALUA_CHUNK_CELLS;
  pthread_mutex_lock(&lock);
  void *items = chunks[chunk];
  if (!items) {
    items = cudalua_arena_take(arena, (left < CUDALUA_CHUNK_CELLS ? left : CUDALUA_CHUNK_CELLS) * size);
    __atomic_store_n(&chunks[chunk], items, __ATOMIC_RELEASE);
  }
  pthread_mutex_unlock(&lock);
  return items;
}
