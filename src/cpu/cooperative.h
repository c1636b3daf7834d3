/* Runs all of a launch's blocks at once, so that they can wait for one another. */
#ifndef CUDALUA_COOPERATIVE_H
#define CUDALUA_COOPERATIVE_H

#include "cpu/worker.h"

/* How many blocks of that many threads such a launch may have. */
int cudalua_cooperative_limit(unsigned threads);
void cudalua_cooperative_run(cudalua_worker *leader, cudalua_grid *grid);

#endif
