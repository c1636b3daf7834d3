/* A client is what one Lua state holds, and a context is its share of one device: streams, memory, code and
   faults. One thread uses a client at a time. */
#ifndef CUDALUA_CONTEXT_H
#define CUDALUA_CONTEXT_H

#include "core/stream.h"

#define CUDALUA_SIZE_CLASSES 512
#define CUDALUA_NAME_LENGTH 128

LIST_HEAD(cudalua_storages, cudalua_storage);
LIST_HEAD(cudalua_modules, cudalua_module);
LIST_HEAD(cudalua_handles, cudalua_handle);

/* A write that would spoil pending results; see core/readers.h. */
typedef struct cudalua_conflict {
  struct cudalua_buffer *buffer;
  cudalua_range range;
  struct cudalua_graph *graph;
  const struct cudalua_pending *spared;
} cudalua_conflict;

enum { CUDALUA_MOST_ROOTS = 16 };

/* A client's pending results; see core/pending.h. */
typedef struct cudalua_fusion {
  LIST_HEAD(, cudalua_pending) pendings;            /* the latest first */
  struct cudalua_buffer *roots[CUDALUA_MOST_ROOTS]; /* the earliest first */
  int root_count;
  cudalua_stream *stream;               /* theirs */
  uint64_t serial, launched;            /* of the latest operation, and of the latest that has been launched */
  cudalua_conflict conflict;            /* the last that was found */
  const struct cudalua_pending *spared; /* while its own result is being written over its leaves */
} cudalua_fusion;

/* All zeros is a client with no contexts. */
typedef struct cudalua_client {
  LIST_HEAD(, cudalua_context) contexts;
  struct cudalua_storages returning; /* borrowed memory that only pending work still needs */
  LIST_HEAD(, cudalua_export) exports;
  struct cudalua_graph *recording; /* while set, work is added to it instead of being queued */
  uint64_t recordings;             /* how many have begun */
  uint64_t key_counter;            /* see CUDALUA_KEY_STEP */
  bool pauses;                     /* long waits end with CUDALUA_ERROR_PAUSED, so that the caller can be interrupted */
  cudalua_text places;             /* see cudalua_place_number */
  unsigned place;                  /* unless 0, a profile gives commands and compiles this, not the caller's */
  struct cudalua_profile *profile; /* while set, work is timed */
  cudalua_fusion fusion;
} cudalua_client;

struct cudalua_context {
  LIST_ENTRY(cudalua_context) link;
  cudalua_client *client;
  cudalua_device *device;

  cudalua_stream *stream;      /* the default one */
  cudalua_stream *last_stream; /* where work was last queued */
  LIST_HEAD(, cudalua_stream) streams;
  LIST_HEAD(, cudalua_event) events;
  LIST_HEAD(, cudalua_graph) graphs;

  LIST_HEAD(, cudalua_buffer) buffers, spare_buffers;
  struct cudalua_storages pool[CUDALUA_SIZE_CLASSES]; /* released, by size */
  size_t in_use, pooled, total_memory;

  struct cudalua_modules modules;
  int module_count, retired_modules;
  struct cudalua_handles handles; /* those of outside libraries */

  cudalua_fault *fault;
  cudalua_status *status;
  char last_kernel[CUDALUA_NAME_LENGTH];
  const void *last_entry;
  bool imitates_gpu; /* for tests: the CPU device runs a GPU's engines */
};

/* Are its engines those that are written as loops? */
static inline bool cudalua_context_loops(const cudalua_context *context) {
  return context->device->is_host && !context->imitates_gpu;
}

cudalua_context *cudalua_context_open(cudalua_client *client, cudalua_device *device, cudalua_error *error);
/* Waits for pending work and frees all that the client holds. False if there were faults to deliver. */
bool cudalua_client_close(cudalua_client *client, cudalua_error *error);
/* Gives back the memory that nothing uses: that of the pools, and of code that was dropped. */
void cudalua_client_trim(cudalua_client *client);

/* Makes the fault record, which kernels need. Harmless twice. */
bool cudalua_context_prepare_faults(cudalua_context *context, cudalua_error *error);
/* Passes a device's result on; after a crash, adds the kernel that is the likely cause. */
bool cudalua_context_explain(const cudalua_context *context, bool ok, cudalua_error *error);

/* Waits for every stream, and leaves any fault pending. */
bool cudalua_context_drain(cudalua_context *context, cudalua_error *error);
/* Is no work known to be pending? */
bool cudalua_context_is_idle(const cudalua_context *context);
/* Fails with the pending fault if there is one, and leaves it pending. */
bool cudalua_context_check_faults(const cudalua_context *context, cudalua_error *error);
/* Call after a wait. Releases what finished work held, and fails with the pending fault if there is one. */
bool cudalua_context_deliver(cudalua_context *context, cudalua_error *error);
/* Drains and delivers. */
bool cudalua_context_synchronize(cudalua_context *context, cudalua_error *error);
/* Fails while a graph is being recorded. `doing` is such as "wait for the device". */
bool cudalua_context_check_live(const cudalua_context *context, const char *doing, cudalua_error *error);

#endif
