/* The CPU device's stream: tasks that run in order, on a worker of the queue's own. */
#ifndef CUDALUA_QUEUE_H
#define CUDALUA_QUEUE_H

#include "cpu/worker.h"

/* The start of a block from malloc, which the queue frees. */
typedef struct cudalua_task {
  void (*run)(struct cudalua_task *, cudalua_worker *);
  bool is_signal; /* it runs under the queue's lock, so whoever it wakes finds it already counted as done */
  struct cudalua_task *next;
} cudalua_task;

typedef struct cudalua_queue cudalua_queue;

cudalua_queue *cudalua_queue_create(void);
void cudalua_queue_destroy(cudalua_queue *queue);
bool cudalua_queue_submit(cudalua_queue *queue, cudalua_task *task, cudalua_error *error);
bool cudalua_queue_is_idle(cudalua_queue *queue);
/* Is the queue idle, after waiting as long as `patience` allows? */
bool cudalua_queue_wait(cudalua_queue *queue, int patience);
/* And does it hold few enough tasks to take more? */
bool cudalua_queue_has_room(cudalua_queue *queue, int patience);

/* One wait on a condition. False if the patience ran out. */
bool cudalua_wait_for_signal(pthread_cond_t *condition, pthread_mutex_t *lock, int patience);

#endif
