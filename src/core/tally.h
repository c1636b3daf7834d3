/* What a profile has seen: a row of totals for each kind, name and place, and the spans that a trace is made of. */
#ifndef CUDALUA_TALLY_H
#define CUDALUA_TALLY_H

#include "core/context.h"

#define CUDALUA_MOST_SPANS 200000

/* All times are in nanoseconds, so that the totals of a nested profile are exact differences. */
typedef struct cudalua_row {
  const char *kind; /* a literal */
  char name[CUDALUA_NAME_LENGTH];
  unsigned place;
  size_t notes; /* where they start in the tally's `notes`, from 1; 0 if it has none */
  int64_t count, time;
} cudalua_row;

typedef struct cudalua_timed_span {
  int row;
  int track; /* 0 for the host, or else a stream's number */
  int64_t start, duration;
} cudalua_timed_span;

/* All zeros is empty. */
typedef struct cudalua_tally {
  cudalua_text rows, notes, spans;
  bool keeps_spans;
  int64_t spans_left_out;
} cudalua_tally;

static inline int cudalua_tally_rows(const cudalua_tally *tally) {
  return (int)(tally->rows.size / sizeof(cudalua_row));
}
static inline int cudalua_tally_spans(const cudalua_tally *tally) {
  return (int)(tally->spans.size / sizeof(cudalua_timed_span));
}
/* The pointer lasts until a row is added. */
static inline cudalua_row *cudalua_tally_row(const cudalua_tally *tally, int row) {
  return (cudalua_row *)tally->rows.data + row;
}

/* Finds a row, or adds it. A row keeps the first notes that it is given. -1 if there is no memory. */
int cudalua_tally_find(cudalua_tally *tally, const char *kind, const char *name, unsigned place, const char *notes);
/* False if there is no memory. */
bool cudalua_tally_add(cudalua_tally *tally, cudalua_timed_span span, int count);
void cudalua_tally_drop_spans(cudalua_tally *tally);
void cudalua_tally_free(cudalua_tally *tally);

#endif
