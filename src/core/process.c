/* The process's clock, its set-up and its forks. */
#include "core/process.h"

#include <time.h>

bool cudalua_forked;

static void note_fork(void) { cudalua_forked = true; }
static void install(void) { pthread_atfork(NULL, NULL, note_fork); }

void cudalua_watch_forks(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, install);
}

bool cudalua_check_not_forked(cudalua_error *error) {
  return !cudalua_forked ||
         cudalua_fail(error, "cudalua cannot be used after a fork, because the parent process had used it\n"
                             "  fork before its first use, or start a new program in the child");
}

bool cudalua_set_up(cudalua_setup *setup, bool (*run)(cudalua_error *), cudalua_error *error) {
  if (setup->is_done) return true;
  pthread_mutex_lock(&setup->lock);
  bool ok = setup->is_done || run(error);
  setup->is_done = ok;
  pthread_mutex_unlock(&setup->lock);
  return ok;
}

double cudalua_clock(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}
