/* A hash table with open addressing, which is at most half full. */
#include "cpu/races/channels.h"

#include "abi.h"

enum { FIRST_CAPACITY = 16 };

typedef struct cudalua_channel {
  const void *address;
  cudalua_clock *clock;
} channel;

/* The address's slot, or the empty one that it would take. */
static channel *slot_of(const cudalua_channels *self, const void *address) {
  for (size_t at = cudalua_mix((uintptr_t)address);; at++) {
    channel *slot = &self->slots[at & (self->capacity - 1)];
    if (!slot->address || slot->address == address) return slot;
  }
}

static bool grow(cudalua_channels *self, cudalua_arena *arena) {
  cudalua_channels larger = {.count = self->count, .capacity = self->capacity ? 2 * self->capacity : FIRST_CAPACITY};
  larger.slots = cudalua_arena_take(arena, larger.capacity * sizeof(channel));
  if (!larger.slots) return false;
  for (size_t i = 0; i < self->capacity; i++)
    if (self->slots[i].address) *slot_of(&larger, self->slots[i].address) = self->slots[i];
  *self = larger;
  return true;
}

cudalua_clock *cudalua_channels_read(const cudalua_channels *self, const void *address) {
  return self->count > 0 ? slot_of(self, address)->clock : NULL;
}

void cudalua_channels_join(cudalua_channels *self, cudalua_clocks *pool, const void *address, cudalua_clock *clock) {
  if (2 * self->count >= self->capacity && !grow(self, pool->stock.arena)) {
    pool->has_failed = true;
    return;
  }
  channel *slot = slot_of(self, address);
  self->count += !slot->address;
  slot->address = address;
  cudalua_clock_join(pool, &slot->clock, clock);
}

void cudalua_channels_clear(cudalua_channels *self, cudalua_clocks *pool) {
  for (size_t i = 0; self->count > 0 && i < self->capacity; i++) {
    self->count -= self->slots[i].address != NULL;
    self->slots[i].address = NULL;
    cudalua_clock_drop(pool, &self->slots[i].clock);
  }
}
