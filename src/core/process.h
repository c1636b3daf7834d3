/* The process's clock, and its forks: neither a CUDA context nor the CPU device's threads survive one. */
#ifndef CUDALUA_PROCESS_H
#define CUDALUA_PROCESS_H

#include "core/error.h"

/* True in the child of a process that had called cudalua_watch_forks. */
extern bool cudalua_forked;

void cudalua_watch_forks(void);
bool cudalua_check_not_forked(cudalua_error *error);
/* Monotonic seconds. */
double cudalua_clock(void);

#endif
