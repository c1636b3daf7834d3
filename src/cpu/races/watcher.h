/* The race detector's state, for a launch and for each of its workers. */
#ifndef CUDALUA_RACES_WATCHER_H
#define CUDALUA_RACES_WATCHER_H

#include "cpu/races/report.h"
#include "cpu/races/shadow.h"
#include "cpu/worker.h"

typedef struct cudalua_race_launch {
  cudalua_arena arena;
  const char *problem; /* why it could not be opened */
  cudalua_shadow global;
  cudalua_timeline timeline;
  unsigned crowd_size;
  atomic_uint watchers;
  atomic_uint_fast64_t calls; /* the numbers that workers have taken for calls that have none */
} cudalua_race_launch;

typedef struct cudalua_watcher {
  cudalua_races races; /* first, so that the kernel's pointer to it leads here */
  cudalua_race_launch *launch;
  const cudalua_race_site *sites;
  cudalua_zone **zones; /* by site, where the array is known */
  cudalua_shadow shared;
  uint64_t phase, first_phase; /* the latter is the block's */
  uint64_t next_call;
  unsigned seat; /* in any crowd */
  cudalua_spills spills;
  cudalua_order order;
  cudalua_grid *grid;
  cudalua_reporter reporter;
  const cudalua_shared_cell *unwritten; /* what has been reported, while that report may still change */
} cudalua_watcher;

/* The kernel's `touch`, `write`, `report_unwritten` and `trust`; see accesses.c. */
void cudalua_watcher_check_accesses(cudalua_watcher *self);
/* Lets the host see the report of a read that was never written, if there is one. */
void cudalua_watcher_settle(cudalua_watcher *self);
/* Ends the launch, since memory or time has run out. Returns false. */
bool cudalua_watcher_give_up(cudalua_watcher *self);

#define CUDALUA_RACES_NO_MEMORY "the race detector ran out of memory\n  check a smaller problem, or set races = false"

#endif
