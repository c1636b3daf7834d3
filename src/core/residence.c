/* Launches whose blocks must be resident together: all of them, or those of each cluster. */
#include "core/residence.h"

#include <inttypes.h>

static bool choose_cluster(const cudalua_entry *entry, const unsigned char given[3], cudalua_geometry *geometry,
                           cudalua_error *error) {
  const cudalua_device *device = entry->module->context->device;
  const unsigned char *own = entry->function.cluster, *cluster = given[0] ? given : own;
  if (!cluster[0])
    return !entry->function.needs_cluster ||
           cudalua_fail(error,
                        "kernel '%s' must be launched in clusters\n  launch it as kernel[{grid, block, cluster = n}]",
                        entry->name);
  if (!device->limits.has_clusters)
    return cudalua_fail(error, "'cluster' needs a GPU of compute capability 9.0 or later: %s has no clusters",
                        device->label);
  if (own[0] && memcmp(own, cluster, sizeof geometry->cluster) != 0)
    return cudalua_fail(
        error, "kernel '%s' was compiled for clusters of {%d, %d, %d}, got {%d, %d, %d}\n  leave 'cluster' out",
        entry->name, own[0], own[1], own[2], cluster[0], cluster[1], cluster[2]);
  for (int axis = 0; axis < 3; axis++)
    if (geometry->grid[axis] % cluster[axis] != 0)
      return cudalua_fail(error,
                          "the grid's %c extent is %u, which is not a multiple of the cluster's, %d\n"
                          "  the grid counts blocks, not clusters",
                          "xyz"[axis], geometry -> grid[axis], cluster[axis]);
  memcpy(geometry->cluster, cluster, sizeof geometry->cluster);
  return true;
}

bool cudalua_residence_plan(cudalua_entry *entry, const cudalua_configuration *configuration,
                            cudalua_geometry *geometry, cudalua_error *error) {
  cudalua_device *device = entry->module->context->device;
  cudalua_function *function = &entry->function;
  const unsigned char *cluster = geometry->cluster;
  bool is_declined = configuration->together.is_not_cooperative;
  int most;
  if (function->is_cooperative && is_declined)
    return cudalua_fail(error, "kernel '%s' syncs its grid, so 'cooperative' cannot be false", entry->name);
  if (!choose_cluster(entry, configuration->together.cluster, geometry, error) ||
      !device->ops->max_blocks(device, function, geometry, &most, error))
    return false;
  if (cluster[0] && most == 0)
    return cudalua_fail(error,
                        "%s cannot hold a cluster of %d such blocks of kernel '%s'\n"
                        "  use a smaller cluster (8 is portable), smaller blocks or less shared memory",
                        device->label, cluster[0] * cluster[1] * cluster[2], entry->name);
  int64_t blocks = (int64_t)geometry->grid[0] * geometry->grid[1] * geometry->grid[2];
  bool is_guessed = function->may_sync_grid && !is_declined && !cluster[0] && blocks <= most;
  geometry->is_cooperative = function->is_cooperative || configuration->together.is_cooperative || is_guessed;
  return !geometry->is_cooperative || blocks <= most ||
         cudalua_fail(
             error,
             "kernel '%s' %s, so all its blocks must run at once: %d of this size can, "
             "and the grid has %" PRId64 "\n  launch fewer, and loop over the work; kernel:max_blocks gives the limit",
             entry->name, function->is_cooperative ? "syncs its grid" : "is launched cooperatively", most, blocks);
}
