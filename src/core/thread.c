/* Starts threads that leave signals to others. */
#include "core/thread.h"

sigset_t cudalua_block_signals(void) {
  static const int crashes[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL};
  sigset_t blocked, former;
  sigfillset(&blocked);
  for (size_t i = 0; i < sizeof crashes / sizeof *crashes; i++) sigdelset(&blocked, crashes[i]);
  pthread_sigmask(SIG_SETMASK, &blocked, &former);
  return former;
}

int cudalua_thread_start(pthread_t *thread, void *(*body)(void *), void *argument) {
  sigset_t former = cudalua_block_signals();
  int result = pthread_create(thread, NULL, body, argument);
  pthread_sigmask(SIG_SETMASK, &former, NULL);
  return result;
}
