/* Decides which of a block's waiting threads may go on, and with what result. */
#include "cpu/rendezvous.h"

#define FOR_EACH_LANE(lane, lanes)                                                                                     \
  for (uint32_t rest_##lane = (lanes), lane; rest_##lane && ((lane) = (uint32_t)__builtin_ctz(rest_##lane), true);     \
       rest_##lane &= rest_##lane - 1)

void cudalua_rendezvous_arrive(cudalua_rendezvous *self, unsigned thread, cudalua_waiter waiter) {
  uint32_t bit = 1U << thread % 32;
  waiter.mask |= bit;
  self->waiters[thread] = waiter;
  self->waiting[thread / 32] |= bit;
  if (waiter.what == CUDALUA_WAIT_BARRIER) self->at_barrier[thread / 32] |= bit;
}

static void wake(cudalua_rendezvous *self, unsigned warp, uint32_t lanes) {
  self->waiting[warp] &= ~lanes;
  self->at_barrier[warp] &= ~lanes;
  FOR_EACH_LANE (lane, lanes) self->ready[self->ready_count++] = (uint16_t)(warp * 32 + lane);
}

static uint32_t lanes_with_value(const cudalua_waiter *warp, uint32_t lanes, unsigned long long value) {
  uint32_t found = 0;
  FOR_EACH_LANE (lane, lanes) found |= (uint32_t)(warp[lane].value == value) << lane;
  return found;
}

static void exchange(cudalua_waiter *warp, uint32_t group) {
  uint32_t ballot = group & ~lanes_with_value(warp, group, 0);
  FOR_EACH_LANE (lane, group) {
    cudalua_waiter *own = &warp[lane];
    if (own->what == CUDALUA_WAIT_SHUFFLE)
      own->result = group >> own->source & 1 ? warp[own->source].value : own->value;
    else if (own->what == CUDALUA_WAIT_BALLOT) own->result = ballot;
    else own->result = lanes_with_value(warp, group, own->value);
  }
}

/* The lanes that wait for the same thing as `first`. */
static uint32_t group_of(const cudalua_waiter *warp, uint32_t lanes, const cudalua_waiter *first) {
  uint32_t group = 0;
  FOR_EACH_LANE (lane, lanes) {
    bool same =
        warp[lane].what == first->what && (first->what >= CUDALUA_WAIT_ACTIVE || warp[lane].mask == first->mask);
    group |= (uint32_t)same << lane;
  }
  return group;
}

static void release_warp(cudalua_rendezvous *self, unsigned index) {
  cudalua_waiter *warp = &self->waiters[(uintptr_t)index * 32];
  uint32_t live = self->waiting[index], woken = 0;
  for (uint32_t left = live & ~self->at_barrier[index], group; left; left &= ~group) {
    const cudalua_waiter *first = &warp[__builtin_ctz(left)];
    group = group_of(warp, left, first);
    if (first->what < CUDALUA_WAIT_ACTIVE && (first->mask & live) != group) continue;
    if (first->what != CUDALUA_WAIT_POLL) exchange(warp, group);
    woken |= group;
  }
  wake(self, index, woken);
}

static void release_barrier(cudalua_rendezvous *self) {
  unsigned long long count = 0;
  for (unsigned warp = 0; warp < CUDALUA_CPU_WARPS; warp++) wake(self, warp, self->at_barrier[warp]);
  for (unsigned i = 0; i < self->ready_count; i++) count += self->waiters[self->ready[i]].value;
  for (unsigned i = 0; i < self->ready_count; i++) self->waiters[self->ready[i]].result = count;
}

bool cudalua_rendezvous_release(cudalua_rendezvous *self) {
  bool all_at_barrier = true;
  self->ready_count = 0;
  for (unsigned warp = 0; warp < CUDALUA_CPU_WARPS; warp++) {
    if (self->waiting[warp] == self->at_barrier[warp]) continue;
    all_at_barrier = false;
    release_warp(self, warp);
  }
  if (all_at_barrier) release_barrier(self);
  return all_at_barrier || self->ready_count > 0;
}
