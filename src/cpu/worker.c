/* Runs blocks. One fiber runs thread after thread, and another is taken only when a thread waits. */
#include "cpu/worker.h"

#include "core/thread.h"
#include "cpu/crash.h"
#include "cpu/fiber.h"
#include "cpu/races/detector.h"
#include "cpu/rendezvous.h"

#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

struct cudalua_worker {
  cudalua_cpu_block block; /* first, so that the kernel's pointer to it leads here */
  cudalua_grid *grid;
  cudalua_fiber scheduler, *running, *idle;
  unsigned fibers_held, fibers_reserved;
  cudalua_fiber *parked[CUDALUA_CPU_BLOCK_LIMIT];
  cudalua_rendezvous rendezvous;
  void (*body)(cudalua_worker *, void *);
  void *argument;
  char signal_stack[64 << 10];
  _Alignas(1024) char dynamic_shared[CUDALUA_CPU_SHARED_BYTES];
};

/* Not a thread_local: the first use of one may allocate, which a signal handler must not do. */
static pthread_key_t current_worker;

static void append_escaped(cudalua_fault *fault, size_t *used, const char *text) {
  enum { ROOM_FOR_THE_REST = 32 };
  for (; *text && *used < sizeof fault->text - ROOM_FOR_THE_REST; text++) {
    if (*text == '%') fault->text[(*used)++] = '%';
    fault->text[(*used)++] = *text;
  }
}

static void abandon(cudalua_worker *self, const char *why) {
  cudalua_status *status = self->grid->status;
  self->grid->abandoned = true;
  if (__atomic_exchange_n(&status->claimed, 1, __ATOMIC_ACQ_REL)) return;
  cudalua_fault *fault = status->fault;
  const unsigned *size = self->block.size, thread = self->block.current;
  memcpy(fault->block, self->block.index, sizeof fault->block);
  memcpy(fault->thread, (unsigned[]){thread % size[0], thread / size[0] % size[1], thread / size[0] / size[1]},
         sizeof fault->thread);
  size_t used = 0;
  append_escaped(fault, &used, why);
  append_escaped(fault, &used, "\n  in kernel '");
  append_escaped(fault, &used, self->grid->name);
  memcpy(fault->text + used, "', %t", sizeof "', %t");
  __atomic_store_n(&fault->ready, 1, __ATOMIC_RELEASE);
}

void cudalua_worker_abandon(cudalua_worker *self, cudalua_grid *grid, const char *why) {
  self->grid = grid;
  self->block = grid->block;
  abandon(self, why);
}

static void make_idle(cudalua_worker *self, cudalua_fiber *fiber) {
  fiber->next = self->idle;
  self->idle = fiber;
}

static _Noreturn void stop_thread(cudalua_cpu_block *block, const char *why) {
  cudalua_worker *self = (cudalua_worker *)block;
  if (why) abandon(self, why);
  make_idle(self, self->running);
  cudalua_fiber_exit(self->running);
}

void cudalua_worker_crash(const char *why) {
  cudalua_worker *self = pthread_getspecific(current_worker);
  if (self && self->running) stop_thread(&self->block, why);
}

static unsigned long long wait_for_others(cudalua_cpu_block *block, int what, unsigned mask, unsigned long long value,
                                          unsigned source) {
  cudalua_worker *self = (cudalua_worker *)block;
  unsigned thread = block->current;
  cudalua_rendezvous_arrive(&self->rendezvous, thread, (cudalua_waiter){what, mask, source, value, 0});
  self->parked[thread] = self->running;
  cudalua_fiber_pause(self->running);
  return self->rendezvous.waiters[thread].result;
}

static void watch_for_races(cudalua_cpu_block *block, const cudalua_race_plan *plan, const cudalua_race_array *arrays) {
  const char *problem = cudalua_races_open(block, ((cudalua_worker *)block)->grid, plan, arrays);
  if (problem) stop_thread(block, problem);
}

static void run_threads(void *worker) {
  cudalua_worker *self = worker;
  self->grid->run(&self->block);
  stop_thread(&self->block, NULL);
}

static cudalua_fiber *take_fiber(cudalua_worker *self) {
  cudalua_fiber *fiber = self->idle;
  if (fiber) {
    self->idle = fiber->next;
    return fiber;
  }
  if (self->fibers_held++ == 1 && !self->grid->meeting)
    cudalua_fiber_reserve(self->fibers_reserved = self->block.count);
  return cudalua_fiber_take(&self->scheduler);
}

static void start_threads(cudalua_worker *self) {
  while (self->block.started < self->block.count && !self->grid->abandoned) {
    cudalua_fiber *fiber = take_fiber(self);
    self->running = fiber;
    if (fiber) cudalua_fiber_start(&self->scheduler, fiber, run_threads, self);
    else abandon(self, "out of host memory for the stacks of the block's threads");
    self->running = NULL;
  }
}

static void resume_threads(cudalua_worker *self) {
  for (unsigned i = 0; i < self->rendezvous.ready_count; i++) {
    unsigned thread = self->block.current = self->rendezvous.ready[i];
    self->running = self->parked[thread];
    self->parked[thread] = NULL;
    cudalua_fiber_resume(&self->scheduler, self->running);
    self->running = NULL;
  }
}

static void drop_parked(cudalua_worker *self) {
  for (unsigned thread = 0; thread < self->block.count; thread++) {
    if (self->parked[thread]) make_idle(self, self->parked[thread]);
    self->parked[thread] = NULL;
  }
  memset(&self->rendezvous, 0, sizeof self->rendezvous);
}

/* For threads that are about to go on. Those that poll may be waiting for a block that has no core. */
static void consider_other_blocks(cudalua_worker *self) {
  const cudalua_waiter *first = &self->rendezvous.waiters[self->rendezvous.ready[0]];
  cudalua_meeting *meeting = self->grid->meeting;
  if (meeting && first->what == CUDALUA_WAIT_POLL) sched_yield();
  if (first->what != CUDALUA_WAIT_BARRIER) return;
  cudalua_races *races = self->block.races;
  if (races) cudalua_races_pass_barrier(races);
  if (first->source != CUDALUA_CPU_WHOLE_GRID) return;
  if (races) cudalua_races_enter_grid_barrier(races);
  if (meeting) cudalua_meeting_wait(meeting);
  else abandon(self, "the grid was synchronised in a launch that does not have cooperative = true");
  if (races) cudalua_races_leave_grid_barrier(races);
}

static void run_block(cudalua_worker *self, uint64_t number) {
  cudalua_cpu_block *block = &self->block;
  for (int axis = 0; axis < 3; axis++) {
    block->index[axis] = (unsigned)(number % block->grid[axis]);
    number /= block->grid[axis];
  }
  block->started = 0;
  if (block->races) cudalua_races_start_block(block->races);
  start_threads(self);
  while (!self->grid->abandoned) {
    if (!cudalua_rendezvous_release(&self->rendezvous))
      abandon(self, "deadlock: the threads of a block wait at different barriers or warp operations");
    else if (self->rendezvous.ready_count == 0) return;
    else consider_other_blocks(self);
    if (!self->grid->abandoned) resume_threads(self);
  }
  drop_parked(self);
}

void cudalua_worker_run(cudalua_worker *self, cudalua_grid *grid) {
  self->grid = grid;
  self->block = grid->block;
  self->block.dynamic_shared = self->dynamic_shared;
  self->block.wait = wait_for_others;
  self->block.stop = stop_thread;
  self->block.watch = watch_for_races;
  for (uint64_t first;
       !grid->abandoned && (first = atomic_fetch_add(&grid->next_block, grid->blocks_per_turn)) < grid->block_count;)
    for (uint64_t i = first; i < first + grid->blocks_per_turn && i < grid->block_count && !grid->abandoned; i++) {
      run_block(self, i);
      if (self->block.races) cudalua_races_end_block(self->block.races);
    }
  cudalua_fiber_give_back(self->idle);
  if (self->fibers_reserved > 0) cudalua_fiber_unreserve(self->fibers_reserved);
  self->idle = NULL;
  self->fibers_held = self->fibers_reserved = 0;
}

static void *worker_main(void *worker) {
  cudalua_worker *self = worker;
  stack_t former;
  sigaltstack(&(stack_t){.ss_sp = self->signal_stack, .ss_size = sizeof self->signal_stack}, &former);
  cudalua_fiber_adopt_thread(&self->scheduler);
  pthread_setspecific(current_worker, self);
  self->body(self, self->argument);
  pthread_setspecific(current_worker, NULL);
  sigaltstack(&former, NULL);
  munmap(self, sizeof *self);
  return NULL;
}

static void prepare_process(void) {
  pthread_key_create(&current_worker, NULL);
  cudalua_crash_watch();
}

bool cudalua_worker_start(pthread_t *thread, void (*body)(cudalua_worker *, void *), void *argument,
                          cudalua_error *error) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, prepare_process);
  cudalua_worker *self = mmap(NULL, sizeof *self, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (self == MAP_FAILED) return cudalua_fail_memory(error);
  self->body = body;
  self->argument = argument;
  int result = cudalua_thread_start(thread, worker_main, self);
  if (result == 0) return true;
  munmap(self, sizeof *self);
  return cudalua_fail(error, "cannot start a thread for the CPU device: %s", strerror(result));
}
