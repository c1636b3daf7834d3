/* The race detector, as the CPU device's workers see it. Kernels call it through kernels/cpu/races.h. */
#ifndef CUDALUA_RACES_DETECTOR_H
#define CUDALUA_RACES_DETECTOR_H

#include "cpu/worker.h"

#include "cpu/races.h"

/* Sets `block->races` for the rest of the worker's part in the launch, or else says why it cannot. */
const char *cudalua_races_open(cudalua_cpu_block *block, cudalua_grid *grid, const cudalua_race_plan *plan,
                               const cudalua_race_array *arrays);
/* Frees all of it, once no worker is running the launch. */
void cudalua_races_close(cudalua_grid *grid);

void cudalua_races_start_block(cudalua_races *races);
void cudalua_races_end_block(cudalua_races *races);
void cudalua_races_pass_barrier(cudalua_races *races);
void cudalua_races_enter_grid_barrier(cudalua_races *races);
void cudalua_races_leave_grid_barrier(cudalua_races *races);

#endif
