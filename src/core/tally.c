/* Adds up a profile's times. */
#include "core/tally.h"

#include <stdio.h>
#include <string.h>

/* A text remembers a failure, but here the caller may try again. */
static bool append(cudalua_text *text, const void *bytes, size_t size) {
  char *room = cudalua_text_extend(text, size);
  text->failed = false;
  if (room) memcpy(room, bytes, size);
  return room != NULL;
}

static int find_row(cudalua_tally *tally, const char *kind, const char *name, unsigned place) {
  int count = cudalua_tally_rows(tally);
  for (int i = count - 1; i >= 0; i--) {
    const cudalua_row *row = cudalua_tally_row(tally, i);
    if (row->place == place && strcmp(row->kind, kind) == 0 && strncmp(row->name, name, sizeof row->name - 1) == 0)
      return i;
  }
  cudalua_row row = {.kind = kind, .place = place};
  snprintf(row.name, sizeof row.name, "%s", name);
  return append(&tally->rows, &row, sizeof row) ? count : -1;
}

int cudalua_tally_find(cudalua_tally *tally, const char *kind, const char *name, unsigned place, const char *notes) {
  int row = find_row(tally, kind, name, place);
  if (row < 0 || !notes || cudalua_tally_row(tally, row)->notes) return row;
  size_t start = tally->notes.size + 1;
  if (!append(&tally->notes, notes, strlen(notes) + 1)) return -1;
  cudalua_tally_row(tally, row)->notes = start;
  return row;
}

bool cudalua_tally_add(cudalua_tally *tally, cudalua_timed_span span, int count) {
  cudalua_row *row = cudalua_tally_row(tally, span.row);
  row->count += count;
  row->time += span.duration;
  if (!tally->keeps_spans) return true;
  if (cudalua_tally_spans(tally) < CUDALUA_MOST_SPANS) return append(&tally->spans, &span, sizeof span);
  tally->spans_left_out++;
  return true;
}

void cudalua_tally_drop_spans(cudalua_tally *tally) {
  cudalua_text_free(&tally->spans);
  tally->keeps_spans = false;
  tally->spans_left_out = 0;
}

void cudalua_tally_free(cudalua_tally *tally) {
  cudalua_text_free(&tally->rows);
  cudalua_text_free(&tally->notes);
  cudalua_text_free(&tally->spans);
}
