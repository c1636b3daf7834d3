/* Fibers. makecontext gets onto a new stack once; every later switch is a _longjmp, because
   swapcontext makes a system call. The fortified _longjmp refuses to change stacks. */
#undef _FORTIFY_SOURCE
#include "cpu/fiber.h"

#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/common_interface_defs.h>
#endif
#ifdef __SANITIZE_THREAD__
#include <sanitizer/tsan_interface.h>
#endif

/* A GPU thread may have 512 KiB of local memory. The budget uses half of Linux's usual 65,530 mappings. */
enum { STACK_BYTES = 640 << 10, GUARD_BYTES = 64 << 10, STACK_BUDGET = 16384 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t unreserved = PTHREAD_COND_INITIALIZER;
static cudalua_fiber *pool;
static unsigned reserved, made;

static void before_switch(const cudalua_fiber *to) {
#if defined(__SANITIZE_ADDRESS__)
  __sanitizer_start_switch_fiber(NULL, to->stack, to->stack_size);
#elif defined(__SANITIZE_THREAD__)
  __tsan_switch_to_fiber(to->sanitizer_state, 0);
#endif
  (void)to;
}

static void after_switch(void) {
#ifdef __SANITIZE_ADDRESS__
  __sanitizer_finish_switch_fiber(NULL, NULL, NULL);
#endif
}

static void transfer(cudalua_fiber *from, cudalua_fiber *to, jmp_buf place) {
  if (_setjmp(from->paused) == 0) {
    before_switch(to);
    _longjmp(place, 1);
  }
  after_switch();
}

void cudalua_fiber_start(cudalua_fiber *running, cudalua_fiber *fiber, void (*body)(void *), void *argument) {
  fiber->body = body;
  fiber->argument = argument;
  fiber->caller = running;
  transfer(running, fiber, fiber->start);
}

void cudalua_fiber_resume(cudalua_fiber *running, cudalua_fiber *fiber) { transfer(running, fiber, fiber->paused); }

void cudalua_fiber_pause(cudalua_fiber *running) { transfer(running, running->caller, running->caller->paused); }

void cudalua_fiber_exit(cudalua_fiber *running) {
  before_switch(running->caller);
  _longjmp(running->caller->paused, 1);
}

void cudalua_fiber_adopt_thread(cudalua_fiber *fiber) {
#if defined(__SANITIZE_ADDRESS__)
  pthread_attr_t attributes;
  pthread_getattr_np(pthread_self(), &attributes);
  pthread_attr_getstack(&attributes, (void **)&fiber->stack, &fiber->stack_size);
  pthread_attr_destroy(&attributes);
#elif defined(__SANITIZE_THREAD__)
  fiber->sanitizer_state = __tsan_get_current_fiber();
#endif
  (void)fiber;
}

/* makecontext passes only ints. This frame is never left, so `start` stays valid. */
static void fiber_main(unsigned high, unsigned low) {
  cudalua_fiber *self = (cudalua_fiber *)((uintptr_t)high << 32 | low); /* NOLINT(performance-no-int-to-ptr) */
  after_switch();
  if (_setjmp(self->start) == 0) cudalua_fiber_exit(self);
  after_switch();
  self->body(self->argument);
  abort();
}

static void enter_stack(cudalua_fiber *running, cudalua_fiber *fiber) {
  ucontext_t context;
  getcontext(&context);
  context.uc_stack = (stack_t){.ss_sp = (void *)fiber->stack, .ss_size = fiber->stack_size};
  context.uc_link = NULL;
  makecontext(&context, (void (*)(void))fiber_main, 2, (unsigned)((uintptr_t)fiber >> 32), (unsigned)(uintptr_t)fiber);
  fiber->caller = running;
  if (_setjmp(running->paused) == 0) {
    before_switch(fiber);
    setcontext(&context);
  }
  after_switch();
}

static cudalua_fiber *make_fiber(cudalua_fiber *running, unsigned number) {
  char *memory = mmap(NULL, GUARD_BYTES + STACK_BYTES, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  if (memory == MAP_FAILED) return NULL;
  if (mprotect(memory, GUARD_BYTES, PROT_NONE) != 0) {
    munmap(memory, GUARD_BYTES + STACK_BYTES);
    return NULL;
  }
  /* The fiber lies above its stack. Staggering them keeps a block's stacks out of one cache set. */
  size_t stack_size = STACK_BYTES - 1024 - number % 128 * 448;
  _Static_assert(sizeof(cudalua_fiber) <= 1024, "a fiber fits above its stack");
  cudalua_fiber *fiber = (cudalua_fiber *)(memory + GUARD_BYTES + stack_size);
  fiber->stack = memory + GUARD_BYTES;
  fiber->stack_size = stack_size;
#ifdef __SANITIZE_THREAD__
  fiber->sanitizer_state = __tsan_create_fiber(0);
#endif
  enter_stack(running, fiber);
  return fiber;
}

cudalua_fiber *cudalua_fiber_take(cudalua_fiber *running) {
  pthread_mutex_lock(&lock);
  cudalua_fiber *fiber = pool;
  if (fiber) pool = fiber->next;
  unsigned number = fiber ? 0 : made++;
  pthread_mutex_unlock(&lock);
  return fiber ? fiber : make_fiber(running, number);
}

void cudalua_fiber_give_back(cudalua_fiber *list) {
  if (!list) return;
  cudalua_fiber *last = list;
  while (last->next) last = last->next;
  pthread_mutex_lock(&lock);
  last->next = pool;
  pool = list;
  pthread_mutex_unlock(&lock);
}

void cudalua_fiber_reserve(unsigned count) {
  pthread_mutex_lock(&lock);
  while (reserved + count > STACK_BUDGET) pthread_cond_wait(&unreserved, &lock);
  reserved += count;
  pthread_mutex_unlock(&lock);
}

void cudalua_fiber_unreserve(unsigned count) {
  pthread_mutex_lock(&lock);
  reserved -= count;
  pthread_cond_broadcast(&unreserved);
  pthread_mutex_unlock(&lock);
}
