/* Launches whose blocks must be resident together: all of them, or those of each cluster. */
#ifndef CUDALUA_RESIDENCE_H
#define CUDALUA_RESIDENCE_H

#include "core/entry.h"

static inline bool cudalua_residence_matters(const cudalua_entry *entry, const cudalua_configuration *configuration) {
  const cudalua_function *function = &entry->function;
  return configuration->together.cluster[0] || configuration->together.is_cooperative || function->is_cooperative ||
         function->may_sync_grid || function->needs_cluster;
}

/* Completes a geometry that has its grid, block and shared memory, if the device can hold it. */
bool cudalua_residence_plan(cudalua_entry *entry, const cudalua_configuration *configuration,
                            cudalua_geometry *geometry, cudalua_error *error);

#endif
