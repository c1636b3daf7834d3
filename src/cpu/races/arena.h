/* The race detector's memory. It is counted against a limit, and all given back when the launch ends. */
#ifndef CUDALUA_RACES_ARENA_H
#define CUDALUA_RACES_ARENA_H

#include <pthread.h>
#include <stddef.h>

typedef struct cudalua_arena {
  pthread_mutex_t lock;
  struct cudalua_arena_piece *pieces;
  size_t room;
} cudalua_arena;

/* Serves small requests with no lock, for one user at a time. */
typedef struct cudalua_stock {
  cudalua_arena *arena;
  char *next;
  size_t left, taken; /* the latter in all */
} cudalua_stock;

void cudalua_arena_open(cudalua_arena *self);
void cudalua_arena_close(cudalua_arena *self);

/* Both give zeros, or null if there is no room. */
void *cudalua_arena_take(cudalua_arena *self, size_t bytes);
void *cudalua_stock_take(cudalua_stock *self, size_t bytes);

#endif
