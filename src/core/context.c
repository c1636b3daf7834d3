/* A context's life, its waits, and the delivery of kernels' faults. */
#include "core/context.h"

#include "core/buffer.h"
#include "core/fault.h"
#include "core/module.h"
#include "core/process.h"

#include <stdlib.h>
#include <string.h>

cudalua_context *cudalua_context_open(cudalua_device *device, cudalua_error *error) {
  cudalua_watch_forks();
  if (!cudalua_check_not_forked(error) || !device->ops->open(device, error)) return NULL;
  cudalua_context *context = calloc(1, sizeof *context);
  if (!context) return (void)cudalua_fail_memory(error), NULL;
  context->device = device;
  context->stream.context = context;
  size_t available;
  if (device->ops->memory(device, &available, &context->total_memory, error) &&
      device->ops->stream_create(device, &context->stream.handle, error))
    return context;
  free(context);
  return NULL;
}

static void release_faults(cudalua_context *context) {
  cudalua_device *device = context->device;
  if (context->status) device->ops->release(device, context->status, sizeof *context->status);
  if (context->fault) device->ops->release_mapped(device, context->fault, sizeof *context->fault);
  context->status = NULL;
  context->fault = NULL;
}

bool cudalua_context_close(cudalua_context *context, cudalua_error *error) {
  if (cudalua_forked) return true;
  bool ok = cudalua_stream_synchronize(&context->stream, error) ||
            (error->kind != CUDALUA_ERROR_FAULT && error->kind != CUDALUA_ERROR_PLACED_FAULT &&
             error->kind != CUDALUA_ERROR_CRASH);
  cudalua_buffers_destroy(context);
  cudalua_modules_destroy(context);
  if (context->matrix_library) context->device->ops->release_library(context->device, context->matrix_library);
  release_faults(context);
  context->device->ops->stream_destroy(context->device, context->stream.handle);
  free(context);
  return ok;
}

static bool reset_faults(cudalua_context *context, cudalua_error *error) {
  cudalua_device *device = context->device;
  cudalua_status fresh = {.fault = context->fault};
  memset(context->fault, 0, sizeof *context->fault);
  return device->ops->copy(device, context->stream.handle, context->status, &fresh, sizeof fresh, error) &&
         cudalua_stream_drain(&context->stream, error);
}

bool cudalua_context_prepare_faults(cudalua_context *context, cudalua_error *error) {
  if (context->status) return true;
  cudalua_device *device = context->device;
  void *fault = NULL, *status = NULL;
  bool ok = device->ops->allocate_mapped(device, sizeof *context->fault, &fault, error) &&
            device->ops->allocate(device, sizeof *context->status, &status, error);
  context->fault = fault;
  context->status = status;
  ok = ok && reset_faults(context, error);
  if (!ok) release_faults(context);
  return ok;
}

bool cudalua_context_explain(const cudalua_context *context, bool ok, cudalua_error *error) {
  if (!ok && error->kind == CUDALUA_ERROR_CRASH && context->last_kernel[0])
    cudalua_error_append(error,
                         "\n  the last kernel launched was '%s'; to find the line, compile it with "
                         "{lineinfo = true} and run the program under compute-sanitizer",
                         context->last_kernel);
  return ok;
}

bool cudalua_stream_drain(cudalua_stream *stream, cudalua_error *error) {
  cudalua_context *context = stream->context;
  if (!cudalua_check_not_forked(error)) return false;
  bool ok = context->device->ops->stream_wait(context->device, stream->handle, error);
  if (ok) stream->finished = stream->queued;
  return cudalua_context_explain(context, ok, error);
}

bool cudalua_stream_synchronize(cudalua_stream *stream, cudalua_error *error) {
  cudalua_context *context = stream->context;
  if (!cudalua_stream_drain(stream, error)) return false;
  if (context->retired_modules > 0) cudalua_modules_sweep(context);
  if (!context->status || !__atomic_load_n(&context->fault->ready, __ATOMIC_ACQUIRE)) return true;
  cudalua_error ignored;
  cudalua_fault_describe(context->fault, error);
  reset_faults(context, &ignored);
  return false;
}

bool cudalua_usage_drain(const cudalua_usage *usage, cudalua_error *error) {
  return !cudalua_usage_is_pending(usage) || cudalua_stream_drain(usage->stream, error);
}
