/* A hash table with open addressing, which is at most half full. */
#include "cpu/races/channels.h"

#include "abi.h"

#include <string.h>

enum { FIRST_CAPACITY = 16 };

typedef struct cudalua_channel {
  const void *address;
  cudalua_past *last;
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

cudalua_past *cudalua_channels_read(const cudalua_channels *self, const void *address) {
  return self->count > 0 ? slot_of(self, address)->last : NULL;
}

cudalua_past **cudalua_channels_open(cudalua_channels *self, cudalua_arena *arena, const void *address) {
  if (2 * self->count >= self->capacity && !grow(self, arena)) return NULL;
  channel *slot = slot_of(self, address);
  self->count += !slot->address;
  slot->address = address;
  return &slot->last;
}

void cudalua_channels_clear(cudalua_channels *self) {
  if (self->count > 0) memset(self->slots, 0, self->capacity * sizeof *self->slots);
  self->count = 0;
}
