/* Some calls can wait for a kernel and cannot be given up: the driver's, and freeing memory that work still uses.
   Ctrl-C cannot end those, so a thread tells the user what will. */
#ifndef CUDALUA_STALL_H
#define CUDALUA_STALL_H

#include <stdatomic.h>

/* How many such calls have begun in the process, and how many have ended. */
extern atomic_ulong cudalua_stalls_begun, cudalua_stalls_ended;

static inline void cudalua_stall_begin(void) {
  atomic_fetch_add_explicit(&cudalua_stalls_begun, 1, memory_order_relaxed);
}
static inline void cudalua_stall_end(void) {
  atomic_fetch_add_explicit(&cudalua_stalls_ended, 1, memory_order_relaxed);
}

/* Starts that thread, if the program handles Ctrl-C. Harmless twice. */
void cudalua_watch_stalls(void);

#endif
