/* A GPU's operations on memory and code. */
#include "cuda/gpu.h"
#include "cuda/launch.h"
#include "cuda/streams.h"
#include "cuda/textures.h"
#include "cuda/visit.h"

#include <limits.h>
#include <pthread.h>
#include <string.h>

static bool is_fatal(int result) {
#define MATCHES(name, value) result == (name) ||
  return CUDALUA_FATAL_ERRORS(MATCHES) false;
#undef MATCHES
}

bool cudalua_visit_report(const visit *at, const char *doing, cudalua_error *error) {
  const char *label = at->gpu->base.label;
  if (!is_fatal(at->result)) return cudalua_driver_fail(doing, at->result, error);
  if (atomic_exchange(&at->gpu->lost, true))
    return cudalua_fail(error, "the context of %s was lost when an earlier kernel failed\n  restart the program",
                        label);
  cudalua_driver_fail("a kernel", at->result, error);
  cudalua_error_append(error, "\n  the context of %s is lost, with its arrays, until the program is restarted", label);
  cudalua_error_append(error, "\n  %s",
                       at->result == CUDA_ERROR_LAUNCH_TIMEOUT
                           ? "this GPU drives a display, whose watchdog ends a launch after a few seconds: shorten the "
                             "launch, by splitting its work among several"
                           : "to find the line, compile the kernel with {lineinfo = true} and run the program under "
                             "compute-sanitizer");
  error->kind = CUDALUA_ERROR_CRASH;
  return false;
}

static bool gpu_open(cudalua_device *device, cudalua_error *error) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  if (!cudalua_gpu_check(device, error)) return false;
  cudalua_watch_stalls();
  visit at = {.gpu = (cudalua_gpu_device *)device};
  pthread_mutex_lock(&lock);
  if (!at.gpu->context) CALL(at, cuDevicePrimaryCtxRetain, &at.gpu->context, at.gpu->handle);
  pthread_mutex_unlock(&lock);
  return leave(&at, "creating the GPU's context", error);
}

static bool gpu_memory(cudalua_device *device, size_t *available, size_t *total, cudalua_error *error) {
  visit at = enter(device);
  CALL(at, cuMemGetInfo, available, total);
  return leave(&at, "asking for the GPU's free memory", error);
}

static bool gpu_allocate(cudalua_device *device, size_t bytes, void **data, cudalua_error *error) {
  visit at = enter(device);
  CALL(at, cuMemAlloc, data, bytes);
  return leave(&at, "allocating GPU memory", error);
}

static void gpu_release(cudalua_device *device, void *data, size_t bytes) {
  (void)bytes;
  visit at = enter(device);
  UNDO(at, cuMemFree, data);
  leave(&at, NULL, NULL);
}

static bool gpu_allocate_mapped(cudalua_device *device, size_t bytes, void **data, cudalua_error *error) {
  visit at = enter(device);
  CALL(at, cuMemHostAlloc, data, bytes, CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP);
  return leave(&at, "allocating page-locked memory", error);
}

static void gpu_release_mapped(cudalua_device *device, void *data, size_t bytes) {
  (void)bytes;
  visit at = enter(device);
  UNDO(at, cuMemFreeHost, data);
  leave(&at, NULL, NULL);
}

static bool gpu_reaches(cudalua_device *device, const void *data) {
  void *address = NULL;
  visit at = enter(device);
  CALL(at, cuPointerGetAttribute, &address, CU_POINTER_ATTRIBUTE_DEVICE_POINTER, data);
  return leave(&at, NULL, NULL) && address == data;
}

static bool gpu_copy(cudalua_device *device, void *stream, void *to, const void *from, size_t bytes,
                     cudalua_error *error) {
  visit at = enter(device);
  CALL(at, cuMemcpyAsync, to, from, bytes, stream);
  return leave(&at, "copying", error);
}

static bool gpu_fill(cudalua_device *device, void *stream, void *to, cudalua_span pattern, size_t count,
                     cudalua_error *error) {
  union {
    unsigned char one;
    unsigned short two;
    unsigned four;
  } word = {.four = 0};
  memcpy(&word, pattern.data, pattern.size);
  visit at = enter(device);
  if (pattern.size == 1) CALL(at, cuMemsetD8Async, to, word.one, count, stream);
  else if (pattern.size == 2) CALL(at, cuMemsetD16Async, to, word.two, count, stream);
  else CALL(at, cuMemsetD32Async, to, word.four, count, stream);
  return leave(&at, "filling", error);
}

/* The buffer for printf is circular, and the driver's default holds some 50,000 short lines. It cannot grow once a
   kernel has printed, which the host's own may have done: it then stays as it is. */
static void make_room_to_print(const visit *at) {
  const size_t wanted = (size_t)64 << 20;
  size_t bytes;
  if (at->gpu->driver->cuCtxGetLimit(&bytes, CU_LIMIT_PRINTF_FIFO_SIZE) == CUDA_SUCCESS && bytes < wanted)
    at->gpu->driver->cuCtxSetLimit(CU_LIMIT_PRINTF_FIFO_SIZE, wanted);
}

static bool gpu_load(cudalua_device *device, cudalua_span code, void **loaded, cudalua_error *error) {
  char log[1024] = "";
  int options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  void *values[] = {log, (void *)(sizeof log - 1)}; /* NOLINT(performance-no-int-to-ptr): as the driver takes it */
  visit at = enter(device);
  if (memmem(code.data, code.size, "printf", strlen("printf")) && !atomic_exchange(&at.gpu->prints, true))
    make_room_to_print(&at);
  CALL(at, cuModuleLoadDataEx, loaded, code.data, 2, options, values);
  if (leave(&at, "loading compiled code", error)) return true;
  if (log[0]) cudalua_error_append(error, "\n  %s", log);
  return false;
}

static void gpu_unload(cudalua_device *device, void *loaded) {
  visit at = enter(device);
  UNDO(at, cuModuleUnload, loaded);
  leave(&at, NULL, NULL);
}

static void read_cluster(visit *at, cudalua_function *function) {
  static const int attributes[] = {CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT,
                                   CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH};
  int sides[3] = {0}, must_be_set = 0;
  CALL(*at, cuFuncGetAttribute, &must_be_set, CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET, function->handle[0]);
  for (int axis = 0; axis < 3; axis++)
    CALL(*at, cuFuncGetAttribute, &sides[axis], attributes[axis], function->handle[0]);
  function->needs_cluster = must_be_set || sides[0] > 0;
  for (int axis = 0; axis < 3 && sides[0] > 0; axis++)
    function->cluster[axis] = sides[axis] < 1 ? 1 : sides[axis] < UCHAR_MAX ? (unsigned char)sides[axis] : UCHAR_MAX;
}

static bool gpu_find_function(cudalua_device *device, const cudalua_lookup *lookup, cudalua_function *function,
                              cudalua_error *error) {
  void **handle = &function->handle[0];
  int allowed = 0;
  visit at = enter(device);
  CALL(at, cuModuleGetFunction, handle, lookup->home, lookup->symbol);
  CALL(at, cuFuncGetAttribute, &function->max_threads, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, *handle);
  CALL(at, cuFuncGetAttribute, &function->registers, CU_FUNC_ATTRIBUTE_NUM_REGS, *handle);
  CALL(at, cuFuncGetAttribute, &function->shared_bytes, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, *handle);
  CALL(at, cuFuncGetAttribute, &function->local_bytes, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, *handle);
  CALL(at, cuFuncGetAttribute, &allowed, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, *handle);
  function->dynamic_shared_allowed = (unsigned)allowed;
  if (device->limits.has_clusters) read_cluster(&at, function);
  return leave(&at, "finding the kernel in its compiled code", error);
}

static bool gpu_find_variable(cudalua_device *device, const cudalua_lookup *lookup, void **data, cudalua_error *error) {
  size_t bytes;
  visit at = enter(device);
  CALL(at, cuModuleGetGlobal, data, &bytes, lookup->home, lookup->symbol);
  return leave(&at, "finding the global in its compiled code", error);
}

static bool gpu_call(cudalua_device *device, void *stream, const cudalua_call *call, cudalua_error *error) {
  visit at = enter(device);
  bool ok = (at.result != CUDA_SUCCESS && !call->gives_back) || call->run(call->arguments.data, stream, error);
  return leave(&at, "calling a library", error) && ok;
}

static bool gpu_call_now(cudalua_device *device, const cudalua_call *call, cudalua_error *error) {
  return gpu_call(device, NULL, call, error);
}

const cudalua_device_ops cudalua_gpu_ops = {
    .check = cudalua_gpu_check,
    .open = gpu_open,
    .memory = gpu_memory,
    .allocate = gpu_allocate,
    .release = gpu_release,
    .allocate_mapped = gpu_allocate_mapped,
    .release_mapped = gpu_release_mapped,
    .reaches = gpu_reaches,
    .stream_create = cudalua_gpu_stream_create,
    .stream_destroy = cudalua_gpu_stream_destroy,
    .stream_wait = cudalua_gpu_stream_wait,
    .stream_follow = cudalua_gpu_stream_follow,
    .event_create = cudalua_gpu_event_create,
    .event_destroy = cudalua_gpu_event_destroy,
    .event_record = cudalua_gpu_event_record,
    .event_wait = cudalua_gpu_event_wait,
    .event_interval = cudalua_gpu_event_interval,
    .capture_begin = cudalua_gpu_capture_begin,
    .capture_end = cudalua_gpu_capture_end,
    .graph_launch = cudalua_gpu_graph_launch,
    .graph_destroy = cudalua_gpu_graph_destroy,
    .copy = gpu_copy,
    .write = gpu_copy, /* the driver stages ordinary memory before it returns, unless `reads_late` */
    .fill = gpu_fill,
    .texture_create = cudalua_gpu_texture_create,
    .texture_destroy = cudalua_gpu_texture_destroy,
    .texture_fill = cudalua_gpu_texture_fill,
    .load = gpu_load,
    .unload = gpu_unload,
    .find_function = gpu_find_function,
    .find_variable = gpu_find_variable,
    .max_blocks = cudalua_gpu_max_blocks,
    .launch = cudalua_gpu_launch,
    .call = gpu_call,
    .call_now = gpu_call_now,
};
