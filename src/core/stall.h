/* Some calls can wait for a kernel and cannot be given up: the driver's, and freeing memory that work still uses.
   Ctrl-C cannot end those, so a thread tells the user what will. */
#ifndef CUDALUA_STALL_H
#define CUDALUA_STALL_H

#include <stdatomic.h>

/* Counts each start and end of such a call, and so is odd during one. Every launch is one, so the count is not kept
   with a locked instruction: if threads meet here, the worst is a line that is not printed. */
extern atomic_ulong cudalua_stalls;

static inline void cudalua_stall_begin(void) {
  unsigned long count = atomic_load_explicit(&cudalua_stalls, memory_order_relaxed);
  atomic_store_explicit(&cudalua_stalls, count | 1, memory_order_relaxed);
}
static inline void cudalua_stall_end(void) {
  unsigned long count = atomic_load_explicit(&cudalua_stalls, memory_order_relaxed);
  atomic_store_explicit(&cudalua_stalls, (count | 1) + 1, memory_order_relaxed);
}

/* Starts that thread, if the program handles Ctrl-C. Harmless twice. */
void cudalua_watch_stalls(void);

#endif
