/* A worker is a system thread that runs blocks, one at a time. A block never changes worker. */
#ifndef CUDALUA_WORKER_H
#define CUDALUA_WORKER_H

#include "core/device.h"
#include "cpu/meeting.h"
#include "cpu/runtime.h"

#include <pthread.h>
#include <stdatomic.h>

#define CUDALUA_CPU_SHARED_BYTES 232448

/* A launch, which several workers share. */
typedef struct cudalua_grid {
  cudalua_cpu_block block; /* what is the same for all of them */
  cudalua_cpu_run *run;
  cudalua_status *status;
  const char *name;
  uint64_t block_count, blocks_per_turn;
  atomic_uint_fast64_t next_block;
  atomic_bool abandoned;
  int helpers;
  cudalua_meeting *meeting;          /* of a cooperative launch, which has also reserved its stacks */
  struct cudalua_race_launch *races; /* made by the first thread that asks, and freed when the launch ends */
  struct cudalua_grid *next;
} cudalua_grid;

typedef struct cudalua_worker cudalua_worker;

/* Starts a thread that calls `body`. */
bool cudalua_worker_start(pthread_t *thread, void (*body)(cudalua_worker *, void *), void *argument,
                          cudalua_error *error);
/* Runs blocks until the grid has no more to give. */
void cudalua_worker_run(cudalua_worker *worker, cudalua_grid *grid);
/* Ends a launch that the worker has yet to run, with a fault. */
void cudalua_worker_abandon(cudalua_worker *worker, cudalua_grid *grid, const char *why);
/* If the calling thread is inside a kernel, ends its launch with a fault and does not return. */
void cudalua_worker_crash(const char *why);

#endif
