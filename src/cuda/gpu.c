/* Lists the GPUs, and decides whether each can be used. */
#include "cuda/gpu.h"

#include "core/process.h"
#include "cuda/device.h"
#include "cuda/nvrtc.h"

#include <stdio.h>

enum { GPU_LIMIT = 64 };

static cudalua_gpu_device gpus[GPU_LIMIT];
static int gpu_count;

static int read_attributes(cudalua_gpu_device *gpu) {
  cudalua_limits *limits = &gpu->base.limits;
  int major = 0, minor = 0, shares_pages = 0, has_clusters = 0, result = CUDA_SUCCESS;
  const struct {
    int attribute, *value;
  } wanted[] = {
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, &major},
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, &minor},
      {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, &limits->max_threads_per_block},
      {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X, &limits->max_block[0]},
      {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y, &limits->max_block[1]},
      {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z, &limits->max_block[2]},
      {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X, &limits->max_grid[0]},
      {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y, &limits->max_grid[1]},
      {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z, &limits->max_grid[2]},
      {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, &limits->max_shared_bytes},
      {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, &limits->multiprocessors},
      {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, &gpu->threads_per_multiprocessor},
      {CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES, &shares_pages},
      {CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH, &has_clusters},
  };
  for (size_t i = 0; result == CUDA_SUCCESS && i < sizeof wanted / sizeof *wanted; i++)
    result = gpu->driver->cuDeviceGetAttribute(wanted[i].value, wanted[i].attribute, gpu->handle);
  gpu->base.architecture = 10 * major + minor;
  limits->has_clusters = has_clusters;
  gpu->base.reads_late = shares_pages;
  return result;
}

static int describe(const cudalua_driver *driver, int ordinal) {
  cudalua_gpu_device *gpu = &gpus[ordinal];
  gpu->base = (cudalua_device){
      .ops = &cudalua_gpu_ops, .toolchain = &cudalua_nvrtc_toolchain, .kind = "cuda", .ordinal = ordinal};
  gpu->driver = driver;
  snprintf(gpu->base.label, sizeof gpu->base.label, "cuda:%d", ordinal);
  int result = driver->cuDeviceGet(&gpu->handle, ordinal);
  if (result == CUDA_SUCCESS) result = driver->cuDeviceGetName(gpu->base.name, sizeof gpu->base.name, gpu->handle);
  return result == CUDA_SUCCESS ? read_attributes(gpu) : result;
}

static bool list(cudalua_error *error) {
  const cudalua_driver *driver = cudalua_driver_load(error);
  if (!driver) return false;
  int result = driver->cuDeviceGetCount(&gpu_count);
  if (gpu_count > GPU_LIMIT) gpu_count = GPU_LIMIT;
  for (int ordinal = 0; result == CUDA_SUCCESS && ordinal < gpu_count; ordinal++) result = describe(driver, ordinal);
  if (result != CUDA_SUCCESS) return cudalua_driver_fail("listing the GPUs", result, error);
  return gpu_count > 0 || cudalua_fail_as(error, CUDALUA_ERROR_ABSENT, "the CUDA driver found no GPU");
}

int cudalua_gpu_count(cudalua_error *error) {
  static cudalua_setup setup = CUDALUA_SETUP;
  return cudalua_check_not_forked(error) && cudalua_set_up(&setup, list, error) ? gpu_count : 0;
}

cudalua_device *cudalua_gpu(int ordinal) { return &gpus[ordinal].base; }

bool cudalua_has_gpu_before(int architecture) {
  cudalua_error unused;
  for (int ordinal = cudalua_gpu_count(&unused) - 1; ordinal >= 0; ordinal--)
    if (gpus[ordinal].base.architecture < architecture) return true;
  return false;
}

static bool check_architecture(const cudalua_device *device, const cudalua_nvrtc *nvrtc, cudalua_error *error) {
  enum { OLDEST_FOR_NVRTC_12 = 50 };
  int oldest = nvrtc->architectures[0];
  return device->architecture >= oldest ||
         cudalua_fail(error, "%s (%s) has compute capability %d.%d, and NVRTC %d.%d at %s needs %d.%d or newer\n  %s",
                      device->label, device->name, device->architecture / 10, device->architecture % 10, nvrtc->major,
                      nvrtc->minor, nvrtc->path, oldest / 10, oldest % 10,
                      device->architecture >= OLDEST_FOR_NVRTC_12
                          ? "install NVRTC 12, and set CUDALUA_NVRTC to its libnvrtc.so.12"
                          : "no NVRTC that cudalua can use supports it; set CUDALUA_DEVICE=cpu to run on the CPU");
}

bool cudalua_gpu_check(const cudalua_device *device, cudalua_error *error) {
  const cudalua_gpu_device *gpu = (const cudalua_gpu_device *)device;
  const cudalua_nvrtc *nvrtc = cudalua_nvrtc_load(error);
  if (!nvrtc || !check_architecture(device, nvrtc, error)) return false;
  int major = gpu->driver->version / 1000, minor = gpu->driver->version % 1000 / 10;
  return nvrtc->major <= major ||
         cudalua_fail(error,
                      "the NVIDIA driver is too old: it supports CUDA %d.%d, and NVRTC %d.%d at %s makes code for "
                      "CUDA %d\n  install a newer driver (CUDA 13 needs 580), or set CUDALUA_NVRTC to a libnvrtc.so.%d",
                      major, minor, nvrtc->major, nvrtc->minor, nvrtc->path, nvrtc->major, major);
}

bool cudalua_driver_report(cudalua_text *report, cudalua_error *error) {
  const cudalua_driver *driver = cudalua_driver_load(error);
  if (driver)
    cudalua_text_format(report, "for CUDA %d.%d, at %s", driver->version / 1000, driver->version % 1000 / 10,
                        driver->path);
  return driver != NULL;
}
