/* The CPU device's stream. Its thread starts with the first task, so arrays alone need none. */
#include "cpu/queue.h"

#include <stdlib.h>
#include <time.h>

/* A script that launches faster than the device runs is held back, as a driver would hold it. */
enum { PENDING_LIMIT = 1024 };

struct cudalua_queue {
  pthread_mutex_t lock;
  pthread_cond_t submitted, progressed;
  pthread_t thread;
  bool has_thread, closing;
  cudalua_task *first, *last;
  atomic_int pending;
};

cudalua_queue *cudalua_queue_create(void) {
  cudalua_queue *queue = calloc(1, sizeof *queue);
  if (!queue) return NULL;
  pthread_mutex_init(&queue->lock, NULL);
  pthread_cond_init(&queue->submitted, NULL);
  pthread_cond_init(&queue->progressed, NULL);
  return queue;
}

static void serve(cudalua_worker *worker, void *argument) {
  cudalua_queue *queue = argument;
  pthread_mutex_lock(&queue->lock);
  while (queue->first || !queue->closing) {
    cudalua_task *task = queue->first;
    if (!task) {
      pthread_cond_wait(&queue->submitted, &queue->lock);
      continue;
    }
    queue->first = task->next;
    if (!task->is_signal) pthread_mutex_unlock(&queue->lock);
    task->run(task, worker);
    if (!task->is_signal) pthread_mutex_lock(&queue->lock);
    free(task);
    if (--queue->pending % (PENDING_LIMIT / 2) == 0) pthread_cond_broadcast(&queue->progressed);
  }
  pthread_mutex_unlock(&queue->lock);
}

bool cudalua_queue_submit(cudalua_queue *queue, cudalua_task *task, cudalua_error *error) {
  queue->has_thread = queue->has_thread || cudalua_worker_start(&queue->thread, serve, queue, error);
  if (!queue->has_thread) {
    free(task);
    return false;
  }
  task->next = NULL;
  pthread_mutex_lock(&queue->lock);
  *(queue->first ? &queue->last->next : &queue->first) = task;
  queue->last = task;
  queue->pending++;
  pthread_cond_signal(&queue->submitted);
  pthread_mutex_unlock(&queue->lock);
  return true;
}

bool cudalua_queue_is_idle(cudalua_queue *queue) { return queue->pending == 0; }

bool cudalua_wait_for_signal(pthread_cond_t *condition, pthread_mutex_t *lock, int patience) {
  if (patience == CUDALUA_NO_WAIT) return false;
  if (patience == CUDALUA_FOREVER) return pthread_cond_wait(condition, lock) == 0;
  /* The wall clock will do, since a wait that ends early or late is only begun again. */
  struct timespec until;
  clock_gettime(CLOCK_REALTIME, &until);
  long nanoseconds = until.tv_nsec + patience * 1000000L;
  until = (struct timespec){until.tv_sec + nanoseconds / 1000000000, nanoseconds % 1000000000};
  return pthread_cond_timedwait(condition, lock, &until) == 0;
}

static bool falls_below(cudalua_queue *queue, int count, int patience) {
  if (queue->pending < count) return true;
  pthread_mutex_lock(&queue->lock);
  while (queue->pending >= count && cudalua_wait_for_signal(&queue->progressed, &queue->lock, patience)) continue;
  pthread_mutex_unlock(&queue->lock);
  return queue->pending < count;
}

bool cudalua_queue_wait(cudalua_queue *queue, int patience) { return falls_below(queue, 1, patience); }

bool cudalua_queue_has_room(cudalua_queue *queue, int patience) { return falls_below(queue, PENDING_LIMIT, patience); }

void cudalua_queue_destroy(cudalua_queue *queue) {
  pthread_mutex_lock(&queue->lock);
  queue->closing = true;
  pthread_cond_signal(&queue->submitted);
  pthread_mutex_unlock(&queue->lock);
  if (queue->has_thread) pthread_join(queue->thread, NULL);
  pthread_cond_destroy(&queue->progressed);
  pthread_cond_destroy(&queue->submitted);
  pthread_mutex_destroy(&queue->lock);
  free(queue);
}
