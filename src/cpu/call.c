/* Calls outside libraries on the CPU device, one call at a time in the whole process: a library such as OpenBLAS
   spreads each over the cores by itself, and not every build of it is safe to call from two threads.

   OpenBLAS also stops its threads at a fork, and unmaps its memory at exit. Either would hang or crash a call that
   was under way, so both wait for their turn too. */
#include "cpu/call.h"

#include "cpu/queue.h"

#include <stdlib.h>
#include <string.h>

/* Whoever is next holds `waiting`, so that a stream with many calls queued cannot keep the others out. */
static pthread_mutex_t waiting = PTHREAD_MUTEX_INITIALIZER, running = PTHREAD_MUTEX_INITIALIZER;
static bool has_exited;

static void begin_turn(void) {
  pthread_mutex_lock(&waiting);
  pthread_mutex_lock(&running);
  pthread_mutex_unlock(&waiting);
}

static void end_turn(void) { pthread_mutex_unlock(&running); }

/* Another of the parent's threads may have been waiting. */
static void end_turn_in_child(void) {
  pthread_mutex_init(&waiting, NULL);
  end_turn();
}

/* The last handler to be installed is the first to run, so this is done after the library has loaded. */
static void watch_forks(void) { pthread_atfork(begin_turn, end_turn, end_turn_in_child); }

/* This runs after the program's own exit handlers, and before the destructors of what cudalua has loaded. */
__attribute__((destructor)) static void stop_calling(void) {
  begin_turn();
  has_exited = true;
  end_turn();
}

static bool run_in_turn(const cudalua_call *call, cudalua_error *error) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, watch_forks);
  begin_turn();
  bool ok = has_exited ? cudalua_fail(error, "cannot call %s, because the process is exiting", call->name)
                       : call->run(call->arguments.data, NULL, error);
  end_turn();
  return ok;
}

bool cudalua_cpu_call_now(cudalua_device *device, const cudalua_call *call, cudalua_error *error) {
  (void)device;
  return run_in_turn(call, error);
}

/* The call's arguments follow it. */
typedef struct call_task {
  cudalua_task task;
  cudalua_call call;
} call_task;

static void run_task(cudalua_task *task, cudalua_worker *worker) {
  (void)worker;
  cudalua_error unheard;
  run_in_turn(&((call_task *)task)->call, &unheard);
}

bool cudalua_cpu_queue_call(cudalua_device *device, void *stream, const cudalua_call *call, cudalua_error *error) {
  (void)device;
  call_task *task = malloc(sizeof *task + call->arguments.size);
  if (!task) return cudalua_fail_memory(error);
  *task = (call_task){{.run = run_task}, *call};
  cudalua_call_copy(&task->call, task + 1);
  return cudalua_queue_submit(stream, &task->task, error);
}
