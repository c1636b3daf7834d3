/* A visit is one operation on a GPU. It makes the primary context current, and relaxes the thread's capture mode, or
   else allocating or waiting would ruin a graph that the host is capturing. It leaves both as they were. */
#ifndef CUDALUA_VISIT_H
#define CUDALUA_VISIT_H

#include "core/stall.h"
#include "cuda/device.h"

/* After a driver call has failed, later ones in the same visit are skipped. */
typedef struct visit {
  cudalua_gpu_device *gpu;
  int result;
  bool entered, pushed, relaxed;
  int capture_mode; /* the one to go back to */
} visit;

#define CALL(at, function, ...)                                                                                        \
  ((at).result = (at).result == CUDA_SUCCESS ? (at).gpu->driver->function(__VA_ARGS__) : (at).result)

/* For a call that gives something back, which is worth making even if the visit has failed. */
#define UNDO(at, function, ...) ((void)(at).gpu->driver->function(__VA_ARGS__))

static inline visit enter(cudalua_device *device) {
  visit at = {.gpu = (cudalua_gpu_device *)device, .capture_mode = CU_STREAM_CAPTURE_MODE_RELAXED};
  void *current = NULL;
  cudalua_stall_begin();
  at.entered = true;
  CALL(at, cuCtxGetCurrent, &current);
  if (current != at.gpu->context) at.pushed = CALL(at, cuCtxPushCurrent, at.gpu->context) == CUDA_SUCCESS;
  at.relaxed = CALL(at, cuThreadExchangeStreamCaptureMode, &at.capture_mode) == CUDA_SUCCESS;
  return at;
}

/* Describes the visit's failure, and returns false. */
bool cudalua_visit_report(const visit *at, const char *doing, cudalua_error *error);

/* With no `error`, a failure is ignored: finalizers run after a crash, and while the process exits. */
static inline bool leave(const visit *at, const char *doing, cudalua_error *error) {
  void *popped;
  int mode = at->capture_mode;
  if (at->relaxed) at->gpu->driver->cuThreadExchangeStreamCaptureMode(&mode);
  if (at->pushed) at->gpu->driver->cuCtxPopCurrent(&popped);
  if (at->entered) cudalua_stall_end();
  return at->result == CUDA_SUCCESS || (error && cudalua_visit_report(at, doing, error));
}

#endif
