/* Words the race detector's findings. */
#include "cpu/races/report.h"

#include "core/error.h"

#include <string.h>

static void append_position(cudalua_error *text, const char *what, uint64_t number, const unsigned size[3]) {
  unsigned long long x = number % size[0], y = number / size[0] % size[1], z = number / size[0] / size[1];
  cudalua_error_append(text, "%s (%llu, %llu, %llu)", what, x + 1, y + 1, z + 1);
}

/* `unnamed` is for a call that has no number. */
static void append_actor(const cudalua_reporter *self, cudalua_error *text, cudalua_stamp stamp, const char *unnamed) {
  const cudalua_cpu_block *shape = self->order->block;
  cudalua_stamp_layout layout = self->order->layout;
  uint64_t block = cudalua_stamp_block(layout, stamp);
  uint64_t thread = cudalua_stamp_thread(layout, stamp) - (block << layout.thread_bits);
  if (self->plan->actors == CUDALUA_RACE_THREADS) {
    append_position(text, "block", block, shape->grid);
    append_position(text, ", thread", thread, shape->size);
  } else if (self->plan->actors == CUDALUA_RACE_CALLS) cudalua_error_append(text, "%s", unnamed);
  else cudalua_error_append(text, "call %llu", (unsigned long long)block * shape->count + thread + 1);
}

static void begin(cudalua_error *text, const char *place) {
  cudalua_error_set(text, CUDALUA_ERROR_FAULT, "%s%s", place ? place : "", place ? ": " : "");
}

/* A percent sign in the record would stand for a value. */
static void end(const cudalua_reporter *self, cudalua_error *text, bool has_place) {
  cudalua_fault *fault = self->fault;
  size_t used = 0;
  cudalua_error_append(text, "\n  in %s", self->plan->title);
  for (const char *letter = text->message; *letter && used + 2 < sizeof fault->text; letter++) {
    if (*letter == '%') fault->text[used++] = '%';
    fault->text[used++] = *letter;
  }
  fault->text[used] = 0;
  fault->has_place = has_place;
  fault->caller = 0;
}

static const char *advice_for(const cudalua_reporter *self, cudalua_stamp own, cudalua_stamp rival) {
  cudalua_stamp_layout layout = self->order->layout;
  if (self->plan->actors != CUDALUA_RACE_THREADS)
    return "the calls run at once: write to another array, or use cuda.atomic for both";
  if (cudalua_stamp_site(layout, own) == cudalua_stamp_site(layout, rival))
    return "they write different values: give each thread an element of its own, or use cuda.atomic";
  if (cudalua_stamp_block(layout, own) == cudalua_stamp_block(layout, rival))
    return "put cuda.syncthreads() between the two, or use cuda.atomic for both";
  return "cuda.syncthreads() does not order blocks: use cuda.atomic for both, cuda.syncgrid() or two launches";
}

void cudalua_report_race(const cudalua_reporter *self, unsigned site, cudalua_stamp rival) {
  const cudalua_race_site *here = &self->plan->sites[site];
  const cudalua_race_site *there = &self->plan->sites[cudalua_stamp_site(self->order->layout, rival)];
  cudalua_stamp own = cudalua_order_stamp(self->order, site);
  cudalua_error text;
  begin(&text, here->place);
  cudalua_error_append(&text, "data race on %s: nothing orders these two uses of the same bytes\n  ", here->name);
  append_actor(self, &text, own, "one call");
  cudalua_error_append(&text, " %s %s at %s\n  ", here->verb, here->name, here->place ? here->place : "?");
  append_actor(self, &text, rival, "another call");
  cudalua_error_append(&text, " %s %s at %s\n  ", there->verb, there->name, there->place ? there->place : "?");
  cudalua_error_append(&text, "%s", advice_for(self, own, rival));
  if (self->plan->uses_atomic_results)
    cudalua_error_append(&text, "\n  a lock, a flag or a counter orders them only with cuda.threadfence() before the "
                                "atomic that hands it on");
  end(self, &text, here->place != NULL);
}

void cudalua_report_unwritten(const cudalua_reporter *self, unsigned site) {
  const cudalua_race_site *here = &self->plan->sites[site];
  cudalua_error text;
  begin(&text, here->place);
  append_actor(self, &text, cudalua_order_stamp(self->order, site), "a call");
  cudalua_error_append(&text, " %s an element of %s that was never written", here->verb, here->name);
  cudalua_error_append(&text, "\n  shared and local arrays are not initialised: assign to it first");
  end(self, &text, here->place != NULL);
}

void cudalua_report_limit(const cudalua_reporter *self, const char *problem) {
  cudalua_error text;
  begin(&text, NULL);
  cudalua_error_append(&text, "%s", problem);
  end(self, &text, false);
}
