/* Shared memory is thread-local, so each block gets a worker of its own, which lasts as long as the launch. */
#include "cpu/cooperative.h"

#include "cpu/fiber.h"

/* The threads may take half of the process's stacks. */
enum { MOST_BLOCKS = 128, MOST_THREADS = 8192 };

int cudalua_cooperative_limit(unsigned threads) {
  return MOST_THREADS / threads < MOST_BLOCKS ? (int)(MOST_THREADS / threads) : MOST_BLOCKS;
}

static void take_part(cudalua_worker *worker, void *argument) {
  cudalua_grid *grid = argument;
  cudalua_worker_run(worker, grid);
  cudalua_meeting_leave(grid->meeting, 1);
}

/* The stacks are reserved together, or two launches could each hold some and wait for the rest. */
void cudalua_cooperative_run(cudalua_worker *leader, cudalua_grid *grid) {
  unsigned wanted = (unsigned)grid->block_count - 1, started = 0, stacks = (wanted + 1) * grid->block.count;
  pthread_t helpers[MOST_BLOCKS];
  cudalua_meeting meeting;
  cudalua_error error;
  cudalua_meeting_open(&meeting, wanted + 1);
  grid->meeting = &meeting;
  grid->blocks_per_turn = 1;
  cudalua_fiber_reserve(stacks);
  while (started < wanted && cudalua_worker_start(&helpers[started], take_part, grid, &error)) started++;
  if (started < wanted) {
    cudalua_worker_abandon(leader, grid, error.message);
    cudalua_meeting_leave(&meeting, wanted - started);
  }
  take_part(leader, grid);
  while (started > 0) pthread_join(helpers[--started], NULL);
  cudalua_fiber_unreserve(stacks);
  cudalua_meeting_close(&meeting);
  grid->meeting = NULL;
}
