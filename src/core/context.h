/* A context is one Lua state's share of a device: its stream, its memory, its code and its faults.
   One thread uses it at a time. */
#ifndef CUDALUA_CONTEXT_H
#define CUDALUA_CONTEXT_H

#include "core/device.h"

#include <sys/queue.h>

#define CUDALUA_SIZE_CLASSES 512
#define CUDALUA_NAME_LENGTH 128

typedef struct cudalua_context cudalua_context;

/* Work on a stream is numbered, so that work known to be done needs no further wait. */
typedef struct cudalua_stream {
  cudalua_context *context;
  void *handle;
  uint64_t queued, finished;
} cudalua_stream;

/* The last work that touched a resource. */
typedef struct cudalua_usage {
  cudalua_stream *stream;
  uint64_t ticket;
} cudalua_usage;

LIST_HEAD(cudalua_buffers, cudalua_buffer);
LIST_HEAD(cudalua_modules, cudalua_module);

struct cudalua_context {
  cudalua_device *device;
  cudalua_stream stream;

  struct cudalua_buffers buffers;                    /* in use */
  struct cudalua_buffers pool[CUDALUA_SIZE_CLASSES]; /* released, by size */
  size_t in_use, pooled, total_memory;

  struct cudalua_modules modules;
  int retired_modules;
  void *matrix_library;

  cudalua_fault *fault;
  cudalua_status *status;
  char last_kernel[CUDALUA_NAME_LENGTH];
  const void *last_entry;
};

cudalua_context *cudalua_context_open(cudalua_device *device, cudalua_error *error);
/* Waits for pending work and frees all that the context holds. False if there was a fault to deliver. */
bool cudalua_context_close(cudalua_context *context, cudalua_error *error);
/* Makes the fault record, which kernels need. Harmless twice. */
bool cudalua_context_prepare_faults(cudalua_context *context, cudalua_error *error);
/* Passes a device's result on; after a crash, adds the kernel that is the likely cause. */
bool cudalua_context_explain(const cudalua_context *context, bool ok, cudalua_error *error);

/* Waits for the stream, and leaves any fault pending. */
bool cudalua_stream_drain(cudalua_stream *stream, cudalua_error *error);
/* Waits for the stream, and fails with the pending fault if there is one. */
bool cudalua_stream_synchronize(cudalua_stream *stream, cudalua_error *error);

static inline bool cudalua_usage_is_pending(const cudalua_usage *usage) {
  return usage->stream && usage->ticket > usage->stream->finished;
}
/* Waits for the resource's last work. */
bool cudalua_usage_drain(const cudalua_usage *usage, cudalua_error *error);

/* Call before queueing work on a resource: orders it after the resource's work on other streams. */
static inline bool cudalua_usage_claim(cudalua_usage *usage, cudalua_stream *stream, cudalua_error *error) {
  if (usage->stream != stream && !cudalua_usage_drain(usage, error)) return false;
  *usage = (cudalua_usage){stream, ++stream->queued};
  return true;
}

#endif
