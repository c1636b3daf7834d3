/* A barrier for the workers of a cooperative launch. One that has left holds nobody up. */
#ifndef CUDALUA_MEETING_H
#define CUDALUA_MEETING_H

#include <pthread.h>

typedef struct cudalua_meeting {
  pthread_mutex_t lock;
  pthread_cond_t complete;
  unsigned members, arrived, round;
} cudalua_meeting;

void cudalua_meeting_open(cudalua_meeting *self, unsigned members);
void cudalua_meeting_close(cudalua_meeting *self);
void cudalua_meeting_wait(cudalua_meeting *self);
void cudalua_meeting_leave(cudalua_meeting *self, unsigned members);

#endif
