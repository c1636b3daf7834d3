/* Spreads a launch over all cores. The helpers last as long as the process. */
#include "cpu/team.h"

#include <sched.h>
#include <unistd.h>

enum { TURNS_PER_CORE = 64 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t posted = PTHREAD_COND_INITIALIZER, helper_left = PTHREAD_COND_INITIALIZER;
static cudalua_grid *open_grids;
static int cores;

int cudalua_core_count(void) {
  cpu_set_t allowed;
  long count =
      sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : sysconf(_SC_NPROCESSORS_ONLN);
  return count > 1 ? (int)count : 1;
}

static void withdraw(const cudalua_grid *grid) {
  cudalua_grid **link = &open_grids;
  while (*link && *link != grid) link = &(*link)->next;
  if (*link) *link = grid->next;
}

static void help(cudalua_worker *worker, void *unused) {
  (void)unused;
  pthread_mutex_lock(&lock);
  for (;;) {
    while (!open_grids) pthread_cond_wait(&posted, &lock);
    cudalua_grid *grid = open_grids;
    grid->helpers++;
    pthread_mutex_unlock(&lock);
    cudalua_worker_run(worker, grid);
    pthread_mutex_lock(&lock);
    withdraw(grid);
    if (--grid->helpers == 0) pthread_cond_broadcast(&helper_left);
  }
}

/* A helper that cannot be started only costs time. */
static void start_helpers(void) {
  cudalua_error ignored;
  pthread_t thread;
  int wanted = cudalua_core_count();
  for (cores = 1; cores < wanted && cudalua_worker_start(&thread, help, NULL, &ignored); cores++)
    pthread_detach(thread);
}

static void post(cudalua_grid *grid) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, start_helpers);
  grid->blocks_per_turn = 1 + grid->block_count / ((uint64_t)cores * TURNS_PER_CORE);
  pthread_mutex_lock(&lock);
  grid->next = open_grids;
  open_grids = grid;
  pthread_cond_broadcast(&posted);
  pthread_mutex_unlock(&lock);
}

void cudalua_team_run(cudalua_worker *leader, cudalua_grid *grid) {
  grid->blocks_per_turn = 1;
  if (grid->block_count > 1) post(grid);
  cudalua_worker_run(leader, grid);
  if (grid->block_count == 1) return;
  pthread_mutex_lock(&lock);
  withdraw(grid);
  while (grid->helpers > 0) pthread_cond_wait(&helper_left, &lock);
  pthread_mutex_unlock(&lock);
}
