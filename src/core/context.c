/* A context's life, its waits, and the delivery of kernels' faults. */
#include "core/context.h"

#include "core/event.h"
#include "core/fault.h"
#include "core/graph.h"
#include "core/handle.h"
#include "core/loan.h"
#include "core/pending.h"
#include "core/process.h"
#include "core/profile.h"

#include <stdlib.h>
#include <string.h>

cudalua_context *cudalua_context_open(cudalua_client *client, cudalua_device *device, cudalua_error *error) {
  cudalua_watch_forks();
  if (!cudalua_check_not_forked(error) || !device->ops->open(device, error)) return NULL;
  cudalua_context *context = calloc(1, sizeof *context);
  if (!context) return (void)cudalua_fail_memory(error), NULL;
  context->client = client;
  context->device = device;
  size_t available;
  if (!device->ops->memory(device, &available, &context->total_memory, error) ||
      !(context->stream = context->last_stream = cudalua_stream_open(context, error))) {
    free(context);
    return NULL;
  }
  LIST_INSERT_HEAD(&client->contexts, context, link);
  return context;
}

static void release_faults(cudalua_context *context) {
  cudalua_device *device = context->device;
  if (context->status) device->ops->release(device, context->status, sizeof *context->status);
  if (context->fault) device->ops->release_mapped(device, context->fault, sizeof *context->fault);
  context->status = NULL;
  context->fault = NULL;
}

/* Adds any fault to `faults`. Other failures are of no use to a program that is ending. */
static void finish(cudalua_context *context, cudalua_error *faults) {
  cudalua_error error;
  if (!cudalua_context_synchronize(context, &error) && (cudalua_is_fault(&error) || error.kind == CUDALUA_ERROR_CRASH))
    cudalua_error_append(faults, "%s%s", faults->message[0] ? "\n" : "", error.message);
  cudalua_streams_abandon(context);
}

static void close_context(cudalua_context *context) {
  cudalua_modules_destroy(context);
  cudalua_handles_release(context);
  release_faults(context);
  cudalua_events_destroy(context);
  cudalua_streams_destroy(context);
  free(context);
}

/* One device's work and graphs may refer to another's memory, so each step is taken for all before the next. */
bool cudalua_client_close(cudalua_client *client, cudalua_error *error) {
  cudalua_context *context;
  if (cudalua_forked) return true;
  cudalua_error_set(error, CUDALUA_ERROR_FAULT, "%s", "");
  client->pauses = false;
  client->recording = NULL;
  cudalua_profile_close(client);
  LIST_FOREACH (context, &client->contexts, link) finish(context, error);
  LIST_FOREACH (context, &client->contexts, link) cudalua_graphs_destroy(context);
  cudalua_pendings_destroy(client);
  LIST_FOREACH (context, &client->contexts, link) cudalua_buffers_destroy(context);
  cudalua_loans_close(client);
  for (cudalua_context *next = LIST_FIRST(&client->contexts); (context = next);) {
    next = LIST_NEXT(context, link);
    close_context(context);
  }
  LIST_INIT(&client->contexts);
  cudalua_text_free(&client->places);
  return error->message[0] == '\0';
}

void cudalua_client_trim(cudalua_client *client) {
  cudalua_context *context;
  cudalua_error unused;
  LIST_FOREACH (context, &client->contexts, link) {
    cudalua_pool_trim(context);
    if (context->retired_modules > 0 && cudalua_context_drain(context, &unused)) cudalua_modules_sweep(context);
  }
}

static bool reset_faults(cudalua_context *context, cudalua_error *error) {
  cudalua_device *device = context->device;
  cudalua_status fresh = {.fault = context->fault};
  void *stream = context->stream->handle;
  bool is_done;
  memset(context->fault, 0, sizeof *context->fault);
  bool ok = device->ops->write(device, stream, context->status, &fresh, sizeof fresh, error) &&
            device->ops->stream_wait(device, stream, CUDALUA_FOREVER, &is_done, error);
  return cudalua_context_explain(context, ok, error);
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
    cudalua_error_append(error, "\n  the last kernel launched was '%s'", context->last_kernel);
  return ok;
}

bool cudalua_context_drain(cudalua_context *context, cudalua_error *error) {
  cudalua_stream *stream;
  LIST_FOREACH (stream, &context->streams, link)
    if (stream->finished < stream->queued && !cudalua_stream_await(stream, stream->queued, error)) return false;
  return true;
}

bool cudalua_context_is_idle(const cudalua_context *context) {
  const cudalua_stream *stream;
  LIST_FOREACH (stream, &context->streams, link)
    if (stream->finished < stream->queued) return false;
  return true;
}

static bool has_fault(const cudalua_context *context) {
  return context->status && __atomic_load_n(&context->fault->ready, __ATOMIC_ACQUIRE);
}

bool cudalua_context_check_faults(const cudalua_context *context, cudalua_error *error) {
  if (!has_fault(context)) return true;
  cudalua_fault_describe(context->fault, &context->client->places, error);
  return false;
}

/* A record that could not be reset would hide later faults, so it is left ready, to be delivered again. */
bool cudalua_context_deliver(cudalua_context *context, cudalua_error *error) {
  if (context->retired_modules > 0 && cudalua_context_is_idle(context)) cudalua_modules_sweep(context);
  cudalua_loans_sweep(context->client);
  if (!has_fault(context)) return true;
  if (!cudalua_context_drain(context, error)) return false;
  cudalua_error ignored;
  cudalua_fault kept = *context->fault;
  cudalua_fault_describe(&kept, &context->client->places, error);
  if (!reset_faults(context, &ignored)) *context->fault = kept;
  return false;
}

bool cudalua_context_synchronize(cudalua_context *context, cudalua_error *error) {
  return cudalua_context_drain(context, error) && cudalua_stream_synchronize(context->stream, error);
}

bool cudalua_context_check_live(const cudalua_context *context, const char *doing, cudalua_error *error) {
  return !context->client->recording ||
         cudalua_fail(error,
                      "cannot %s inside cuda.graph, which records work without running it\n"
                      "  do that before or after the graph, and keep results in arrays",
                      doing);
}
