/* Treats a crowd's seats as one history. */
#include "cpu/races/crowd.h"

#include "cpu/races/lock.h"
#include "cpu/team.h"

enum { MOST_SEATS = 32 };

unsigned cudalua_crowd_size(void) {
  int cores = cudalua_core_count();
  return cores < MOST_SEATS ? (unsigned)cores : MOST_SEATS;
}

cudalua_seat *cudalua_crowd_make(cudalua_stock *stock, unsigned size) {
  char *memory = cudalua_stock_take(stock, (size + 1) * sizeof(cudalua_seat));
  return memory ? (cudalua_seat *)(memory + -(uintptr_t)memory % sizeof(cudalua_seat)) : NULL;
}

void cudalua_crowd_lock(cudalua_seat *crowd, unsigned size) {
  for (unsigned i = 0; i < size; i++) cudalua_spin_lock(&crowd[i].lock);
}

void cudalua_crowd_unlock(cudalua_seat *crowd, unsigned size) {
  for (unsigned i = 0; i < size; i++) cudalua_spin_unlock(&crowd[i].lock);
}

cudalua_stamp cudalua_crowd_rival(const cudalua_seat *crowd, unsigned size, const cudalua_order *order) {
  cudalua_stamp rival = 0;
  for (unsigned i = 0; i < size && !rival; i++) rival = cudalua_history_rival(&crowd[i].looks, order);
  return rival;
}

void cudalua_crowd_age(cudalua_seat *crowd, unsigned size) {
  for (unsigned i = 0; i < size; i++) cudalua_history_age(&crowd[i].looks);
}
