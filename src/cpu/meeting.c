/* A barrier for the workers of a cooperative launch. Unlike a pthread_barrier_t, it can lose members. */
#include "cpu/meeting.h"

void cudalua_meeting_open(cudalua_meeting *self, unsigned members) {
  *self = (cudalua_meeting){.members = members};
  pthread_mutex_init(&self->lock, NULL);
  pthread_cond_init(&self->complete, NULL);
}

void cudalua_meeting_close(cudalua_meeting *self) {
  pthread_cond_destroy(&self->complete);
  pthread_mutex_destroy(&self->lock);
}

static void release_if_complete(cudalua_meeting *self) {
  if (self->arrived < self->members) return;
  self->arrived = 0;
  self->round++;
  pthread_cond_broadcast(&self->complete);
}

void cudalua_meeting_wait(cudalua_meeting *self) {
  pthread_mutex_lock(&self->lock);
  unsigned round = self->round;
  self->arrived++;
  release_if_complete(self);
  while (self->round == round) pthread_cond_wait(&self->complete, &self->lock);
  pthread_mutex_unlock(&self->lock);
}

void cudalua_meeting_leave(cudalua_meeting *self, unsigned members) {
  pthread_mutex_lock(&self->lock);
  self->members -= members;
  release_if_complete(self);
  pthread_mutex_unlock(&self->lock);
}
