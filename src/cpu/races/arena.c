/* The race detector's memory. Large pieces are mapped, so that only the pages that are used cost anything. */
#include "cpu/races/arena.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MAPPED_FROM = 2 << 20, LEAST_STOCK = 16 << 10, ALIGNMENT = 8 };

typedef struct cudalua_arena_piece {
  struct cudalua_arena_piece *next;
  void *data;
  size_t bytes;
} piece;

/* The system may promise more than it has, and kill the process when that is used. */
void cudalua_arena_open(cudalua_arena *self) {
  *self = (cudalua_arena){.room = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE) / 2};
  pthread_mutex_init(&self->lock, NULL);
}

void cudalua_arena_close(cudalua_arena *self) {
  for (piece *each = self->pieces, *next; each; each = next) {
    next = each->next;
    if (each->bytes < MAPPED_FROM) free(each->data);
    else munmap(each->data, each->bytes);
    free(each);
  }
  pthread_mutex_destroy(&self->lock);
}

static void *allocate(size_t bytes) {
  if (bytes < MAPPED_FROM) return calloc(1, bytes ? bytes : 1);
  void *data = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (data == MAP_FAILED) return NULL;
  madvise(data, bytes, MADV_HUGEPAGE);
  return data;
}

void *cudalua_arena_take(cudalua_arena *self, size_t bytes) {
  piece *added = malloc(sizeof *added);
  pthread_mutex_lock(&self->lock);
  void *data = added && bytes <= self->room ? allocate(bytes) : NULL;
  if (data) {
    *added = (piece){self->pieces, data, bytes};
    self->pieces = added;
    self->room -= bytes;
  } else free(added);
  pthread_mutex_unlock(&self->lock);
  return data;
}

/* Its pieces grow, since a mapped one costs fewer page faults. */
void *cudalua_stock_take(cudalua_stock *self, size_t bytes) {
  bytes = (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
  if (bytes > LEAST_STOCK / 4) return cudalua_arena_take(self->arena, bytes);
  if (bytes > self->left) {
    size_t size = self->taken < MAPPED_FROM / 4 ? LEAST_STOCK : MAPPED_FROM;
    char *fresh = cudalua_arena_take(self->arena, size);
    if (!fresh) return NULL;
    self->next = fresh;
    self->left = size;
    self->taken += size;
  }
  void *taken = self->next;
  self->next += bytes;
  self->left -= bytes;
  return taken;
}
