/* The CPU device's stream: tasks that run in order, on a worker of the queue's own. */
#ifndef CUDALUA_QUEUE_H
#define CUDALUA_QUEUE_H

#include "cpu/worker.h"

/* The start of a block from malloc, which the queue frees. */
typedef struct cudalua_task {
  void (*run)(struct cudalua_task *, cudalua_worker *);
  struct cudalua_task *next;
} cudalua_task;

typedef struct cudalua_queue cudalua_queue;

cudalua_queue *cudalua_queue_create(void);
void cudalua_queue_destroy(cudalua_queue *queue);
bool cudalua_queue_submit(cudalua_queue *queue, cudalua_task *task, cudalua_error *error);
bool cudalua_queue_is_idle(cudalua_queue *queue);
void cudalua_queue_wait(cudalua_queue *queue);

#endif
