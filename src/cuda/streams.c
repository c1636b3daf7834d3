/* A GPU's streams, events and graphs. */
#include "cuda/streams.h"

#include "core/process.h"
#include "cuda/visit.h"

#include <time.h>

bool cudalua_gpu_stream_create(cudalua_device *device, void **stream, cudalua_error *error) {
  visit at = enter(device);
  CALL(at, cuStreamCreate, stream, CU_STREAM_NON_BLOCKING);
  return leave(&at, "creating a stream", error);
}

void cudalua_gpu_stream_destroy(cudalua_device *device, void *stream) {
  visit at = enter(device);
  UNDO(at, cuStreamDestroy, stream);
  leave(&at, NULL, NULL);
}

/* The driver's own waits cannot be given up, so this asks until the work is done: without pause at first, as the
   driver would. Only its own wait flushes what kernels have printed. */
static bool await(visit at, int (*query)(void *), int (*synchronize)(void *), void *handle, int patience, bool *is_done,
                  cudalua_error *error) {
  enum { EAGER_MILLISECONDS = 90 };
  if (at.result == CUDA_SUCCESS && patience != CUDALUA_FOREVER) {
    double start = cudalua_clock(), waited;
    while ((at.result = query(handle)) == CUDA_ERROR_NOT_READY && (waited = 1e3 * (cudalua_clock() - start)) < patience)
      if (waited > EAGER_MILLISECONDS) nanosleep(&(struct timespec){.tv_nsec = 100000}, NULL);
  }
  *is_done = at.result != CUDA_ERROR_NOT_READY;
  if (!*is_done) at.result = CUDA_SUCCESS;
  else if (at.result == CUDA_SUCCESS &&
           (patience == CUDALUA_FOREVER || (patience != CUDALUA_NO_WAIT && at.gpu->prints)))
    at.result = synchronize(handle);
  return leave(&at, "waiting for the GPU", error);
}

bool cudalua_gpu_stream_wait(cudalua_device *device, void *stream, int patience, bool *is_done, cudalua_error *error) {
  visit at = enter(device);
  return await(at, at.gpu->driver->cuStreamQuery, at.gpu->driver->cuStreamSynchronize, stream, patience, is_done,
               error);
}

bool cudalua_gpu_stream_follow(cudalua_device *device, void *stream, void *event, cudalua_error *error) {
  visit at = enter(device);
  CALL(at, cuStreamWaitEvent, stream, event, 0);
  return leave(&at, "ordering streams", error);
}

bool cudalua_gpu_event_create(cudalua_device *device, bool is_timed, void **event, cudalua_error *error) {
  visit at = enter(device);
  CALL(at, cuEventCreate, event, is_timed ? 0 : CU_EVENT_DISABLE_TIMING);
  return leave(&at, "creating an event", error);
}

void cudalua_gpu_event_destroy(cudalua_device *device, void *event) {
  visit at = enter(device);
  UNDO(at, cuEventDestroy, event);
  leave(&at, NULL, NULL);
}

bool cudalua_gpu_event_record(cudalua_device *device, void *event, void *stream, cudalua_error *error) {
  visit at = enter(device);
  CALL(at, cuEventRecord, event, stream);
  return leave(&at, "recording an event", error);
}

bool cudalua_gpu_event_wait(cudalua_device *device, void *event, int patience, bool *is_done, cudalua_error *error) {
  visit at = enter(device);
  return await(at, at.gpu->driver->cuEventQuery, at.gpu->driver->cuEventSynchronize, event, patience, is_done, error);
}

bool cudalua_gpu_event_interval(cudalua_device *device, void *earlier, void *later, double *seconds,
                                cudalua_error *error) {
  float milliseconds = 0;
  visit at = enter(device);
  CALL(at, cuEventElapsedTime, &milliseconds, earlier, later);
  *seconds = milliseconds / 1e3;
  return leave(&at, "timing events", error);
}

/* The relaxed mode lets cuBLAS set itself up meanwhile, and leaves other threads' calls alone. */
bool cudalua_gpu_capture_begin(cudalua_device *device, void *stream, cudalua_error *error) {
  visit at = enter(device);
  CALL(at, cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_RELAXED);
  return leave(&at, "building the graph", error);
}

bool cudalua_gpu_capture_end(cudalua_device *device, void *stream, void **graph, cudalua_error *error) {
  void *plan = NULL;
  visit at = enter(device);
  int ended = at.gpu->driver->cuStreamEndCapture(stream, &plan);
  if (at.result == CUDA_SUCCESS) at.result = ended;
  if (graph) CALL(at, cuGraphInstantiateWithFlags, graph, plan, 0);
  if (plan) UNDO(at, cuGraphDestroy, plan);
  return leave(&at, "building the graph", error);
}

bool cudalua_gpu_graph_launch(cudalua_device *device, void *stream, void *graph, cudalua_error *error) {
  visit at = enter(device);
  CALL(at, cuGraphLaunch, graph, stream);
  return leave(&at, "launching the graph", error);
}

void cudalua_gpu_graph_destroy(cudalua_device *device, void *graph) {
  visit at = enter(device);
  UNDO(at, cuGraphExecDestroy, graph);
  leave(&at, NULL, NULL);
}
