/* The CPU device's events. Each counts its recordings, and how many of them its stream has reached. */
#include "cpu/event.h"

#include "core/process.h"
#include "cpu/queue.h"

#include <stdlib.h>

typedef struct event {
  pthread_mutex_t lock;
  pthread_cond_t reached_one;
  atomic_int references; /* the owner's, and each task's */
  uint64_t recorded, reached;
  double time;
} event;

typedef struct event_task {
  cudalua_task task;
  event *event;
  uint64_t number;
} event_task;

bool cudalua_cpu_event_create(cudalua_device *device, bool is_timed, void **made, cudalua_error *error) {
  (void)device, (void)is_timed;
  event *self = calloc(1, sizeof *self);
  if (!self) return cudalua_fail_memory(error);
  pthread_mutex_init(&self->lock, NULL);
  pthread_cond_init(&self->reached_one, NULL);
  self->references = 1;
  *made = self;
  return true;
}

void cudalua_cpu_event_destroy(cudalua_device *device, void *handle) {
  (void)device;
  event *self = handle;
  if (--self->references > 0) return;
  pthread_cond_destroy(&self->reached_one);
  pthread_mutex_destroy(&self->lock);
  free(self);
}

static void reach(event *self, uint64_t number) {
  pthread_mutex_lock(&self->lock);
  self->time = cudalua_clock();
  self->reached = number;
  pthread_cond_broadcast(&self->reached_one);
  pthread_mutex_unlock(&self->lock);
}

static bool await(event *self, uint64_t number, int patience) {
  pthread_mutex_lock(&self->lock);
  while (self->reached < number && cudalua_wait_for_signal(&self->reached_one, &self->lock, patience)) continue;
  bool is_done = self->reached >= number;
  pthread_mutex_unlock(&self->lock);
  return is_done;
}

static void run_record(cudalua_task *task, cudalua_worker *worker) {
  (void)worker;
  reach(((event_task *)task)->event, ((event_task *)task)->number);
  cudalua_cpu_event_destroy(NULL, ((event_task *)task)->event);
}

static void run_follow(cudalua_task *task, cudalua_worker *worker) {
  (void)worker;
  await(((event_task *)task)->event, ((event_task *)task)->number, CUDALUA_FOREVER);
  cudalua_cpu_event_destroy(NULL, ((event_task *)task)->event);
}

static bool submit(cudalua_queue *queue, event_task wanted, cudalua_error *error) {
  event_task *task = malloc(sizeof *task);
  if (!task) return cudalua_fail_memory(error);
  *task = wanted;
  wanted.event->references++;
  if (cudalua_queue_submit(queue, &task->task, error)) return true;
  wanted.event->references--;
  return false;
}

bool cudalua_cpu_event_record(cudalua_device *device, void *handle, void *stream, cudalua_error *error) {
  (void)device;
  event *self = handle;
  if (cudalua_queue_is_idle(stream)) reach(self, self->recorded + 1);
  else if (!submit(stream, (event_task){{.run = run_record, .is_signal = true}, self, self->recorded + 1}, error))
    return false;
  self->recorded++;
  return true;
}

bool cudalua_cpu_event_wait(cudalua_device *device, void *handle, int patience, bool *is_done, cudalua_error *error) {
  (void)device, (void)error;
  *is_done = await(handle, ((event *)handle)->recorded, patience);
  return true;
}

bool cudalua_cpu_event_interval(cudalua_device *device, void *earlier, void *later, double *seconds,
                                cudalua_error *error) {
  (void)device, (void)error;
  *seconds = ((event *)later)->time - ((event *)earlier)->time;
  return true;
}

bool cudalua_cpu_stream_follow(cudalua_device *device, void *stream, void *handle, cudalua_error *error) {
  (void)device;
  event *self = handle;
  return await(self, self->recorded, CUDALUA_NO_WAIT) ||
         submit(stream, (event_task){{.run = run_follow}, self, self->recorded}, error);
}
