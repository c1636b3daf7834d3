/* A GPU's launches: plain, cooperative and in clusters. */
#include "cuda/launch.h"

#include "cuda/visit.h"

#include <string.h>

enum { PORTABLE_CLUSTER = 8 };

static int cluster_size(const cudalua_geometry *geometry) {
  return geometry->cluster[0] * geometry->cluster[1] * geometry->cluster[2];
}

/* Opting in to the most shared memory at once stays right when two entries stand for one function. */
static void opt_in(visit *at, cudalua_function *function, const cudalua_geometry *geometry) {
  int most = at->gpu->base.limits.max_shared_bytes - function->shared_bytes;
  if (geometry->shared_bytes > function->dynamic_shared_allowed &&
      CALL(*at, cuFuncSetAttribute, function->handle[0], CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, most) ==
          CUDA_SUCCESS)
    function->dynamic_shared_allowed = (unsigned)most;
  if (cluster_size(geometry) > PORTABLE_CLUSTER)
    CALL(*at, cuFuncSetAttribute, function->handle[0], CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1);
}

/* For a geometry that has a cluster. */
static cudalua_launch_config configure(const cudalua_geometry *geometry, void *stream,
                                       cudalua_launch_attribute attributes[2]) {
  const unsigned char *cluster = geometry->cluster;
  attributes[0] =
      (cudalua_launch_attribute){CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, {cluster[0], cluster[1], cluster[2]}};
  attributes[1] = (cudalua_launch_attribute){CU_LAUNCH_ATTRIBUTE_COOPERATIVE, {1}};
  cudalua_launch_config config = {.shared_bytes = geometry->shared_bytes,
                                  .stream = stream,
                                  .attributes = attributes,
                                  .attribute_count = geometry->is_cooperative ? 2 : 1};
  memcpy(config.grid, geometry->grid, sizeof config.grid);
  memcpy(config.block, geometry->block, sizeof config.block);
  return config;
}

static int count_clusters(visit *at, const cudalua_function *function, const cudalua_geometry *geometry) {
  cudalua_launch_attribute attributes[2];
  cudalua_launch_config config = configure(geometry, NULL, attributes);
  int count = 0;
  for (int axis = 0; axis < 3; axis++) config.grid[axis] = geometry->cluster[axis];
  if (CALL(*at, cuOccupancyMaxActiveClusters, &count, function->handle[0], &config) != CUDA_ERROR_INVALID_CLUSTER_SIZE)
    return count;
  at->result = CUDA_SUCCESS;
  return 0;
}

bool cudalua_gpu_max_blocks(cudalua_device *device, cudalua_function *function, const cudalua_geometry *geometry,
                            int *most, cudalua_error *error) {
  const unsigned *block = geometry->block;
  int each = 0;
  visit at = enter(device);
  opt_in(&at, function, geometry);
  if (geometry->cluster[0]) *most = count_clusters(&at, function, geometry) * cluster_size(geometry);
  else {
    CALL(at, cuOccupancyMaxActiveBlocksPerMultiprocessor, &each, function->handle[0],
         (int)(block[0] * block[1] * block[2]), geometry->shared_bytes);
    *most = each * device->limits.multiprocessors;
  }
  return leave(&at, "asking how many blocks fit", error);
}

/* Recent drivers take the context from the stream, which saves switching to it. That is not promised, so a launch
   that fails this way is made again in full, and so are all later ones. The default streams have small handles. */
static bool launch_directly(cudalua_gpu_device *gpu, void *stream, const cudalua_launch *launch) {
  enum { LAST_DEFAULT_STREAM = 2 };
  const unsigned *grid = launch->geometry.grid, *block = launch->geometry.block;
  if (gpu->needs_context || (uintptr_t)stream <= LAST_DEFAULT_STREAM) return false;
  cudalua_stall_begin();
  int result = gpu->driver->cuLaunchKernel(launch->function->handle[0], grid[0], grid[1], grid[2], block[0], block[1],
                                           block[2], launch->geometry.shared_bytes, stream, launch->arguments, NULL);
  cudalua_stall_end();
  if (result != CUDA_SUCCESS && result != CUDA_ERROR_OUT_OF_MEMORY) gpu->needs_context = true;
  return result == CUDA_SUCCESS;
}

static bool launch_in_full(cudalua_device *device, void *stream, const cudalua_launch *launch, cudalua_error *error) {
  cudalua_function *function = launch->function;
  const unsigned *grid = launch->geometry.grid, *block = launch->geometry.block;
  unsigned shared = launch->geometry.shared_bytes;
  visit at = enter(device);
  opt_in(&at, function, &launch->geometry);
  if (launch->geometry.cluster[0]) {
    cudalua_launch_attribute attributes[2];
    cudalua_launch_config config = configure(&launch->geometry, stream, attributes);
    CALL(at, cuLaunchKernelEx, &config, function->handle[0], launch->arguments, NULL);
  } else if (launch->geometry.is_cooperative)
    CALL(at, cuLaunchCooperativeKernel, function->handle[0], grid[0], grid[1], grid[2], block[0], block[1], block[2],
         shared, stream, launch->arguments);
  else
    CALL(at, cuLaunchKernel, function->handle[0], grid[0], grid[1], grid[2], block[0], block[1], block[2], shared,
         stream, launch->arguments, NULL);
  return leave(&at, "launching", error);
}

/* The driver sets local memory aside for every thread that the GPU could hold, however few are launched. */
static void explain_local_memory(const cudalua_gpu_device *gpu, const cudalua_launch *launch, cudalua_error *error) {
  size_t each = (size_t)launch->function->local_bytes;
  size_t threads = (size_t)gpu->threads_per_multiprocessor * (size_t)gpu->base.limits.multiprocessors;
  cudalua_error_append(error,
                       "\n  kernel '%s' needs %s of local memory: %s for each of the %zu threads that %s can hold\n"
                       "  make its local arrays smaller, or pass it an array to work in",
                       launch->name, cudalua_format_size(each * threads).text, cudalua_format_size(each).text, threads,
                       gpu->base.label);
}

bool cudalua_gpu_launch(cudalua_device *device, void *stream, const cudalua_launch *launch, cudalua_error *error) {
  enum { ALWAYS_RESERVED = 1024, LOCAL_LIMIT = 500 << 10 }; /* bytes for each thread; past the limit, it is "invalid" */
  cudalua_gpu_device *gpu = (cudalua_gpu_device *)device;
  const cudalua_function *function = launch->function;
  bool is_plain = !launch->geometry.is_cooperative && !launch->geometry.cluster[0] &&
                  launch->geometry.shared_bytes <= function->dynamic_shared_allowed;
  if ((is_plain && launch_directly(gpu, stream, launch)) || launch_in_full(device, stream, launch, error)) return true;
  if (error->kind != CUDALUA_ERROR_CRASH && function->local_bytes > ALWAYS_RESERVED &&
      (error->kind == CUDALUA_ERROR_MEMORY || function->local_bytes > LOCAL_LIMIT))
    explain_local_memory(gpu, launch, error);
  return false;
}
