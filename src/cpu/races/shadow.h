/* Shadow memory: a cell of histories for each grain of the arrays that a launch may write. Arrays that overlap make one
   zone, so it is bytes that count, whatever names they go by. */
#ifndef CUDALUA_RACES_SHADOW_H
#define CUDALUA_RACES_SHADOW_H

#include "cpu/races/history.h"

/* Its histories are by use. Atomics and all reads count as looks. */
typedef struct cudalua_global_cell {
  cudalua_history uses[CUDALUA_USE_LOOK + 1];
} cudalua_global_cell;

/* A worker counts its barriers and blocks as phases. The histories are of one phase, and stale in any other. */
typedef struct cudalua_shared_cell {
  uint64_t phase, written_in;
  cudalua_history uses[CUDALUA_USE_UPDATE + 1];
} cudalua_shared_cell;

enum { CUDALUA_CHUNK_CELLS = 1 << 16 };

typedef struct cudalua_zone {
  uintptr_t low, high;
  unsigned grain_bits;
  bool is_written;
  cudalua_shared_cell *cells;   /* in shared memory */
  cudalua_global_cell **chunks; /* in global memory, where each is made when it is first needed */
} cudalua_zone;

typedef struct cudalua_shadow {
  cudalua_zone *zones;
  unsigned count;
} cudalua_shadow;

/* For the arrays that are shared, or for the others. False if there is no memory. */
bool cudalua_shadow_open(cudalua_shadow *self, cudalua_arena *arena, const cudalua_race_array *arrays, unsigned count,
                         bool is_shared);

cudalua_global_cell *cudalua_zone_add_chunk(cudalua_zone *self, cudalua_arena *arena, size_t chunk);

static inline bool cudalua_zone_holds(const cudalua_zone *self, uintptr_t address) {
  return address >= self->low && address < self->high;
}

/* Null for an address that nothing in the launch can write. */
static inline cudalua_zone *cudalua_shadow_find(const cudalua_shadow *self, uintptr_t address) {
  for (cudalua_zone *zone = self->zones; zone < self->zones + self->count; zone++)
    if (cudalua_zone_holds(zone, address)) return zone;
  return NULL;
}

/* Null if there is no memory. */
static inline cudalua_global_cell *cudalua_zone_cell(cudalua_zone *self, cudalua_arena *arena, size_t grain) {
  size_t chunk = grain / CUDALUA_CHUNK_CELLS;
  cudalua_global_cell *cells = __atomic_load_n(&self->chunks[chunk], __ATOMIC_ACQUIRE);
  if (!cells) cells = cudalua_zone_add_chunk(self, arena, chunk);
  return cells ? &cells[grain % CUDALUA_CHUNK_CELLS] : NULL;
}

#endif
