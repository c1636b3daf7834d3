/* Where every thread reads the same grain and none of those looks may be forgotten, the workers would queue for its
   cell. So once its history is long, the grain gets a crowd, in which each worker adds looks at a seat of its own.

   A look needs only that seat's lock. A write needs the cell's lock and then every seat's, and is compared with all. */
#ifndef CUDALUA_RACES_CROWD_H
#define CUDALUA_RACES_CROWD_H

#include "cpu/races/history.h"

/* It fills a cache line. */
typedef struct cudalua_seat {
  _Alignas(64) int lock;
  cudalua_history looks;
} cudalua_seat;

/* A crowd is an array of this many seats. Workers may share one. */
unsigned cudalua_crowd_size(void);

/* Null if there is no memory. */
cudalua_seat *cudalua_crowd_make(cudalua_stock *stock, unsigned size);
void cudalua_crowd_lock(cudalua_seat *crowd, unsigned size);
void cudalua_crowd_unlock(cudalua_seat *crowd, unsigned size);

/* These need every seat's lock. */
cudalua_stamp cudalua_crowd_rival(const cudalua_seat *crowd, unsigned size, const cudalua_order *order);
void cudalua_crowd_age(cudalua_seat *crowd, unsigned size);

#endif
