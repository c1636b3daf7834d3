/* Writes the race detector's findings in the fault record. The caller has claimed it, and then marks it as ready. */
#ifndef CUDALUA_RACES_REPORT_H
#define CUDALUA_RACES_REPORT_H

#include "abi.h"
#include "cpu/races/order.h"

typedef struct cudalua_reporter {
  cudalua_fault *fault;
  const cudalua_race_plan *plan;
  const cudalua_order *order;
} cudalua_reporter;

/* The running thread's access is at `site`. */
void cudalua_report_race(const cudalua_reporter *self, unsigned site, cudalua_stamp rival);
void cudalua_report_unwritten(const cudalua_reporter *self, unsigned site);
void cudalua_report_limit(const cudalua_reporter *self, const char *problem);

#endif
