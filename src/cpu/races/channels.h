/* A channel for each address at which a block has published to its own threads alone. */
#ifndef CUDALUA_RACES_CHANNELS_H
#define CUDALUA_RACES_CHANNELS_H

#include "cpu/races/past.h"

/* All zeros when empty. */
typedef struct cudalua_channels {
  struct cudalua_channel *slots;
  size_t count, capacity;
} cudalua_channels;

/* The last publication at the address, or null. */
cudalua_past *cudalua_channels_read(const cudalua_channels *self, const void *address);
/* The address's channel, which may be a new one. Null if there is no memory. */
cudalua_past **cudalua_channels_open(cudalua_channels *self, cudalua_arena *arena, const void *address);
void cudalua_channels_clear(cudalua_channels *self);

#endif
