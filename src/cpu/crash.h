/* Turns a CPU kernel's illegal access into a fault, as a GPU does, where it would end the process. */
#ifndef CUDALUA_CRASH_H
#define CUDALUA_CRASH_H

/* Installs the handlers. A signal that no kernel caused goes to the handler that was there before. */
void cudalua_crash_watch(void);

#endif
