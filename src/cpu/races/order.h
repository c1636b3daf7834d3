/* Which accesses happen before the running thread's present, whatever order the threads are run in.

   Times start at 1, and move on at each barrier, syncwarp and fence. An access comes before the present if

     - it is the thread's own;
     - it is older than the last grid barrier, or than the last barrier of its block, if that is the thread's block;
     - a chain of syncwarps leads from it to the thread; or
     - the thread's past covers it. A fence releases all that comes before it, the thread's later atomics publish that
       at their addresses, and an atomic whose result is used acquires what is there; see past.h.

   A barrier waits for a thread to arrive or to return, so one that has returned counts as having arrived. */
#ifndef CUDALUA_RACES_ORDER_H
#define CUDALUA_RACES_ORDER_H

#include "cpu/races/channels.h"
#include "cpu/races/search.h"
#include "cpu/rendezvous.h"

#include "cpu/races.h"

/* What the blocks of a launch share. */
typedef struct cudalua_timeline {
  cudalua_stamp_layout layout;
  uint64_t last_time;
  cudalua_searches searches;
  int grid_lock;
  uint64_t grid_times[2]; /* the latest at this grid barrier, and at the next, which some blocks may have reached */
} cudalua_timeline;

/* A part that a thread has includes the one that the last barrier gave it. Where it has none, that one counts. */
typedef struct cudalua_knowledge {
  cudalua_past *learnt;
  cudalua_release fenced[2]; /* by scope. The block's is left out once a fence for the device has followed it. */
} cudalua_knowledge;

typedef struct cudalua_thread_order {
  uint64_t time; /* unless the block's is later */
  cudalua_knowledge knows;
  /* Its last atomic that published. One that spins would publish the same again and again. */
  const void *published_at;
  cudalua_stamp published;
  /* What its last atomic acquired, by scope, until that is needed. One that spins has no use for all but the last. */
  const void *acquired_at;
  cudalua_past *acquired[2];
} cudalua_thread_order;

/* What syncwarps have put before a thread. Its warp's other threads mostly have the same. */
typedef struct cudalua_lanes {
  uint64_t first; /* the number of the warp's first thread */
  uint32_t seen[32];
  cudalua_clock clock;
} cudalua_lanes;

/* The state of the block that a worker is running. */
typedef struct cudalua_order {
  cudalua_timeline *timeline;
  cudalua_stamp_layout layout;
  const cudalua_cpu_block *block;
  uint64_t first;        /* the number of its first thread */
  const bool *keeps_all; /* by site: no two accesses can stand for its others; see history.h */
  uint64_t grid_time, block_time, latest_time, grid_barriers;
  cudalua_stamp grid_stamp, block_stamp; /* the least at those times: of the launch, and of this block */

  /* The rest is only for kernels with fences or syncwarps. */
  cudalua_thread_order *threads;
  cudalua_pasts *pool;
  cudalua_knowledge common; /* what the last barrier gave every thread */
  bool threads_know_more;
  cudalua_channels channels; /* what only this block can acquire */
  cudalua_lanes last_lanes;  /* those of the last fence */
  uint32_t (*seen)[32];      /* by thread and lane: that lane's accesses before this time come before the thread */
  uint32_t entered[CUDALUA_CPU_WARPS]; /* the lanes in a syncwarp that has not been accounted for */
} cudalua_order;

/* False if the launch has too many threads for stamps. */
bool cudalua_timeline_open(cudalua_timeline *self, const cudalua_race_plan *plan, uint64_t block_count,
                           unsigned block_size);
/* False if there is no memory. */
bool cudalua_order_open(cudalua_order *self, cudalua_timeline *timeline, cudalua_arena *arena,
                        const cudalua_race_plan *plan, const cudalua_cpu_block *block);

/* These return false once memory has run out, or time. */
bool cudalua_order_pass_barrier(cudalua_order *self);
bool cudalua_order_leave_warp(cudalua_order *self, uint32_t mask);
bool cudalua_order_fence(cudalua_order *self, enum cudalua_race_scope scope);
/* `channel` is the launch's for the address. It is null for shared memory. */
bool cudalua_order_publish(cudalua_order *self, unsigned site, const void *address, cudalua_past **channel);
bool cudalua_order_acquire(cudalua_order *self, const void *address, cudalua_past *const *channel);
/* Memory can also run out while accesses are compared. They then count as ordered. */
static inline bool cudalua_order_has_failed(const cudalua_order *self) { return self->pool->clocks.has_failed; }

void cudalua_order_start_block(cudalua_order *self, uint64_t number);
void cudalua_order_enter_warp(cudalua_order *self);
/* A block that ends enters the next grid barrier too. */
void cudalua_order_enter_grid_barrier(cudalua_order *self);
void cudalua_order_leave_grid_barrier(cudalua_order *self);

/* How far to look for a chain of atomics. Looking less far may miss that an access comes before the present. */
enum cudalua_reach { CUDALUA_NO_ATOMICS, CUDALUA_LAST_ATOMICS, CUDALUA_ALL_ATOMICS };

/* The part of `cudalua_order_precedes` that needs syncwarps or fences. */
bool cudalua_order_has_learnt(const cudalua_order *self, cudalua_stamp stamp, enum cudalua_reach reach);

static inline uint64_t cudalua_order_time(const cudalua_order *self, unsigned thread) {
  return self->threads && self->threads[thread].time > self->block_time ? self->threads[thread].time : self->block_time;
}

/* The stamp of an access that the running thread makes now. */
static inline cudalua_stamp cudalua_order_stamp(const cudalua_order *self, unsigned site) {
  unsigned thread = self->block->current;
  cudalua_stamp stamp = self->block_stamp | (uint64_t)thread << self->layout.site_bits | site;
  if (!self->threads) return stamp;
  return stamp + ((cudalua_order_time(self, thread) - self->block_time) << self->layout.time_shift);
}

/* Does the stamp have the running thread's number and time? */
static inline bool cudalua_order_is_present(const cudalua_order *self, cudalua_stamp stamp) {
  return (stamp ^ cudalua_order_stamp(self, 0)) >> self->layout.site_bits == 0;
}

/* Does the access come before the running thread's present? The stamp 0 does. */
static inline bool cudalua_order_precedes(const cudalua_order *self, cudalua_stamp stamp, enum cudalua_reach reach) {
  if (stamp < self->grid_stamp) return true;
  cudalua_stamp apart = stamp ^ (self->block_stamp | (uint64_t)self->block->current << self->layout.site_bits);
  if (!(apart & self->layout.thread_mask)) return true;
  if (!(apart & self->layout.block_mask) && stamp < self->block_stamp) return true;
  return self->threads && cudalua_order_has_learnt(self, stamp, reach);
}

#endif
