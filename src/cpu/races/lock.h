/* A lock for a few instructions. It is 0 when free. */
#ifndef CUDALUA_RACES_LOCK_H
#define CUDALUA_RACES_LOCK_H

#include <sched.h>

/* There may be more workers than cores, so one that has waited for long lets the holder run. */
static inline void cudalua_spin_lock(int *lock) {
  enum { PATIENCE = 200 };
  while (__atomic_exchange_n(lock, 1, __ATOMIC_ACQUIRE))
    for (unsigned tries = 1; __atomic_load_n(lock, __ATOMIC_RELAXED); tries++)
      if (tries % PATIENCE == 0) sched_yield();
}

static inline void cudalua_spin_unlock(int *lock) { __atomic_store_n(lock, 0, __ATOMIC_RELEASE); }

#endif
