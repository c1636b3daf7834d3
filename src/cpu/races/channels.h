/* What has been published through atomics: a clock for each address that has one. */
#ifndef CUDALUA_RACES_CHANNELS_H
#define CUDALUA_RACES_CHANNELS_H

#include "cpu/races/clock.h"

/* All zeros when empty. */
typedef struct cudalua_channels {
  struct cudalua_channel *slots;
  size_t count, capacity;
} cudalua_channels;

cudalua_clock *cudalua_channels_read(const cudalua_channels *self, const void *address);
void cudalua_channels_join(cudalua_channels *self, cudalua_clocks *pool, const void *address, cudalua_clock *clock);
void cudalua_channels_clear(cudalua_channels *self, cudalua_clocks *pool);

#endif
