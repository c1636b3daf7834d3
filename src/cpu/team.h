/* Spreads a launch over all cores. */
#ifndef CUDALUA_TEAM_H
#define CUDALUA_TEAM_H

#include "cpu/worker.h"

int cudalua_core_count(void);
/* Runs the whole grid, on `leader` and on whichever of the process's helpers are free. */
void cudalua_team_run(cudalua_worker *leader, cudalua_grid *grid);

#endif
