/* The process's clock, what is set up once in it, and its forks: neither a CUDA context nor the CPU device's threads
 * survive one. */
#ifndef CUDALUA_PROCESS_H
#define CUDALUA_PROCESS_H

#include "core/error.h"

#include <pthread.h>
#include <stdatomic.h>

/* True in the child of a process that had called cudalua_watch_forks. */
extern bool cudalua_forked;

void cudalua_watch_forks(void);
bool cudalua_check_not_forked(cudalua_error *error);
/* Something that is set up once for the process. Unlike with pthread_once, a failure can be tried again. */
typedef struct cudalua_setup {
  pthread_mutex_t lock;
  atomic_bool is_done;
} cudalua_setup;
#define CUDALUA_SETUP                                                                                                  \
  { PTHREAD_MUTEX_INITIALIZER, false }

bool cudalua_set_up(cudalua_setup *setup, bool (*run)(cudalua_error *), cudalua_error *error);

/* Monotonic seconds. */
double cudalua_clock(void);

#endif
