/* Shadow memory: a cell of histories for each grain of the arrays that a launch may write. Arrays that overlap make one
   zone, so it is bytes that count, whatever names they go by. */
#ifndef CUDALUA_RACES_SHADOW_H
#define CUDALUA_RACES_SHADOW_H

#include "cpu/races/crowd.h"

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
  cudalua_shared_cell *cells; /* in shared memory */
  /* In global memory, each grain has a cell, a channel and a crowd's address. A chunk of any of those is made when it
     is first needed. */
  void **cell_chunks, **channel_chunks, **crowd_chunks;
} cudalua_zone;

typedef struct cudalua_shadow {
  cudalua_zone *zones;
  unsigned count;
} cudalua_shadow;

/* For the arrays that are shared, or for the others. False if there is no memory. */
bool cudalua_shadow_open(cudalua_shadow *self, cudalua_arena *arena, const cudalua_race_array *arrays, unsigned count,
                         bool is_shared);

void *cudalua_zone_add_chunk(const cudalua_zone *self, cudalua_arena *arena, void **chunks, size_t chunk, size_t size);

static inline bool cudalua_zone_holds(const cudalua_zone *self, uintptr_t address) {
  return address >= self->low && address < self->high;
}

static inline size_t cudalua_zone_grain(const cudalua_zone *self, const void *address) {
  return ((uintptr_t)address - self->low) >> self->grain_bits;
}

/* Null for an address that nothing in the launch can write. */
static inline cudalua_zone *cudalua_shadow_find(const cudalua_shadow *self, uintptr_t address) {
  for (cudalua_zone *zone = self->zones; zone < self->zones + self->count; zone++)
    if (cudalua_zone_holds(zone, address)) return zone;
  return NULL;
}

/* The grain's item in one of the zone's tables, whose items have that size. Null if there is no memory. */
static inline void *cudalua_zone_item(const cudalua_zone *self, cudalua_arena *arena, void **chunks, size_t size,
                                      size_t grain) {
  size_t chunk = grain / CUDALUA_CHUNK_CELLS;
  char *items = __atomic_load_n(&chunks[chunk], __ATOMIC_ACQUIRE);
  if (!items) items = cudalua_zone_add_chunk(self, arena, chunks, chunk, size);
  return items ? items + grain % CUDALUA_CHUNK_CELLS * size : NULL;
}

static inline cudalua_global_cell *cudalua_zone_cell(const cudalua_zone *self, cudalua_arena *arena, size_t grain) {
  return cudalua_zone_item(self, arena, self->cell_chunks, sizeof(cudalua_global_cell), grain);
}

static inline cudalua_past **cudalua_zone_channel(const cudalua_zone *self, cudalua_arena *arena, size_t grain) {
  return cudalua_zone_item(self, arena, self->channel_chunks, sizeof(void *), grain);
}

/* Where the address of the grain's crowd goes. */
static inline cudalua_seat **cudalua_zone_crowd_place(const cudalua_zone *self, cudalua_arena *arena, size_t grain) {
  return cudalua_zone_item(self, arena, self->crowd_chunks, sizeof(void *), grain);
}

/* Null unless the grain has one, which it then keeps. */
static inline cudalua_seat *cudalua_zone_crowd(const cudalua_zone *self, size_t grain) {
  cudalua_seat **crowds = __atomic_load_n(&self->crowd_chunks[grain / CUDALUA_CHUNK_CELLS], __ATOMIC_ACQUIRE);
  return crowds ? __atomic_load_n(&crowds[grain % CUDALUA_CHUNK_CELLS], __ATOMIC_ACQUIRE) : NULL;
}

#endif
