/* Turns a CPU kernel's illegal access into a fault. */
#include "cpu/crash.h"

#include "cpu/worker.h"

#include <signal.h>

static struct watch {
  int signal;
  const char *meaning;
  struct sigaction former;
} watches[] = {
    {.signal = SIGSEGV, .meaning = "an illegal memory access was encountered"},
    {.signal = SIGBUS, .meaning = "an illegal memory access was encountered"},
    {.signal = SIGFPE, .meaning = "an integer was divided by zero"},
    {.signal = SIGILL, .meaning = "an illegal instruction was encountered"},
};
enum { WATCH_COUNT = sizeof watches / sizeof *watches };

static void handle(int signal, siginfo_t *info, void *context) {
  const struct watch *watch = watches;
  while (watch->signal != signal) watch++;
  bool from_hardware = info->si_code > 0;
  if (from_hardware) cudalua_worker_crash(watch->meaning);
  const struct sigaction *former = &watch->former;
  if (former->sa_handler == SIG_DFL || former->sa_handler == SIG_IGN) {
    /* On return, the instruction runs again and meets the former action. */
    sigaction(signal, former, NULL);
    if (!from_hardware) raise(signal);
  } else if (former->sa_flags & SA_SIGINFO) former->sa_sigaction(signal, info, context);
  else former->sa_handler(signal);
}

void cudalua_crash_watch(void) {
  /* The handler leaves by a jump, so the signal must not stay blocked. */
  struct sigaction action = {.sa_sigaction = handle, .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER};
  for (int i = 0; i < WATCH_COUNT; i++) sigaction(watches[i].signal, &action, &watches[i].former);
}
