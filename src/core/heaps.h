/* The memory that a GPU's threads take their heaps from during one launch; see kernels/heap.cuh. */
#ifndef CUDALUA_HEAPS_H
#define CUDALUA_HEAPS_H

#include "core/entry.h"

/* Has each later launch give every thread this many bytes. */
bool cudalua_heaps_request(cudalua_entry *entry, size_t bytes, cudalua_error *error);

/* Takes it from the pool, and fills in the launch's `info`. The caller releases the buffer. */
cudalua_buffer *cudalua_heaps_provide(const cudalua_entry *entry, cudalua_stream *stream,
                                      const cudalua_geometry *geometry, cudalua_launch_info *info,
                                      cudalua_error *error);

#endif
