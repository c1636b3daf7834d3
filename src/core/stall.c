/* Lua's interpreter answers Ctrl-C by setting a hook and putting the signal's default action back. So when the handler
   goes while a call stands still, Ctrl-C has been pressed to no effect, and the next one will end the process. */
#include "core/stall.h"

#include "core/thread.h"

#include <stdbool.h>
#include <stdio.h>
#include <time.h>

atomic_ulong cudalua_stalls;

static bool handles_interrupts(void) {
  struct sigaction action;
  return sigaction(SIGINT, NULL, &action) == 0 && action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN;
}

/* The handler also goes when a script ends, and closing its state may wait. So one call must span both looks at it. */
static void *watch(void *unused) {
  for (;;) {
    unsigned long count = cudalua_stalls;
    bool may_be_interrupted = count % 2 == 1 && handles_interrupts();
    if (nanosleep(&(struct timespec){.tv_nsec = 100000000}, NULL) != 0) return unused;
    if (may_be_interrupted && !handles_interrupts() && cudalua_stalls == count)
      fputs("cudalua: this wait for the device cannot be interrupted; a second Ctrl-C ends the process\n", stderr);
  }
}

void cudalua_watch_stalls(void) {
  static atomic_bool has_started;
  if (has_started || !handles_interrupts() || atomic_exchange(&has_started, true)) return;
  pthread_t thread;
  if (cudalua_thread_start(&thread, watch, NULL) == 0) pthread_detach(thread);
}
