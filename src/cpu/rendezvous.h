/* Decides which of a block's waiting threads may go on, and with what result. */
#ifndef CUDALUA_RENDEZVOUS_H
#define CUDALUA_RENDEZVOUS_H

#include "cpu/runtime.h"

#include <stdbool.h>
#include <stdint.h>

#define CUDALUA_CPU_BLOCK_LIMIT 1024
#define CUDALUA_CPU_WARPS (CUDALUA_CPU_BLOCK_LIMIT / 32)

typedef struct cudalua_waiter {
  enum cudalua_cpu_wait what;
  unsigned mask, source;
  unsigned long long value, result;
} cudalua_waiter;

/* All zeros when no thread waits. The masks have a bit for each lane. */
typedef struct cudalua_rendezvous {
  uint32_t waiting[CUDALUA_CPU_WARPS], at_barrier[CUDALUA_CPU_WARPS];
  unsigned ready_count;
  uint16_t ready[CUDALUA_CPU_BLOCK_LIMIT];
  cudalua_waiter waiters[CUDALUA_CPU_BLOCK_LIMIT];
} cudalua_rendezvous;

void cudalua_rendezvous_arrive(cudalua_rendezvous *self, unsigned thread, cudalua_waiter waiter);
/* Fills `ready`. Called when every thread has started and none can run, so that a thread that is
   not waiting has ended, and holds nothing up. False if there is a deadlock. */
bool cudalua_rendezvous_release(cudalua_rendezvous *self);

#endif
