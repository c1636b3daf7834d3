/* The host's signals belong to the host's threads, so ours block them. */
#ifndef CUDALUA_THREAD_H
#define CUDALUA_THREAD_H

#include <pthread.h>
#include <signal.h>

/* Blocks every signal but those of the thread's own crashes, and gives the mask to put back. Threads that start
   meanwhile inherit that. */
sigset_t cudalua_block_signals(void);

/* As pthread_create. */
int cudalua_thread_start(pthread_t *thread, void *(*body)(void *), void *argument);

#endif
