/* Stacks of their own for kernel threads that wait, and switches between them. */
#ifndef CUDALUA_FIBER_H
#define CUDALUA_FIBER_H

#include <setjmp.h>
#include <stdbool.h>
#include <stddef.h>

typedef struct cudalua_fiber {
  jmp_buf start, paused;
  void (*body)(void *); /* never returns: it ends with cudalua_fiber_exit */
  void *argument;
  struct cudalua_fiber *caller;
  struct cudalua_fiber *next; /* for its holder's lists */
  const void *stack;
  size_t stack_size;
  void *sanitizer_state;
} cudalua_fiber;

/* Makes `fiber` stand for the calling thread's own stack. */
void cudalua_fiber_adopt_thread(cudalua_fiber *fiber);

/* Takes a fiber from the process's pool, or makes one. Null if there is no memory. */
cudalua_fiber *cudalua_fiber_take(cudalua_fiber *running);
/* Gives back a list of fibers. */
void cudalua_fiber_give_back(cudalua_fiber *list);

/* Each stack costs two of the process's limited memory mappings. A worker reserves what a block may
   need before it takes any, and waits if that is not to be had yet. */
void cudalua_fiber_reserve(unsigned count);
void cudalua_fiber_unreserve(unsigned count);

/* Both return when the fiber pauses or exits. Starting drops whatever the fiber was doing. */
void cudalua_fiber_start(cudalua_fiber *running, cudalua_fiber *fiber, void (*body)(void *), void *argument);
void cudalua_fiber_resume(cudalua_fiber *running, cudalua_fiber *fiber);

void cudalua_fiber_pause(cudalua_fiber *running);
_Noreturn void cudalua_fiber_exit(cudalua_fiber *running);

#endif
