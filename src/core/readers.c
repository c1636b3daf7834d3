/* Finds the pending buffers that a write would spoil, and moves them out of its way. */
#include "core/readers.h"

void cudalua_reader_attach(cudalua_reader *reader) {
  cudalua_buffer *buffer = reader->leaf->buffer;
  LIST_INSERT_HEAD(&buffer->readers, reader, link);
  buffer->reader_count++;
  buffer->references++;
}

void cudalua_reader_detach(cudalua_reader *reader) {
  cudalua_buffer *buffer = reader->leaf->buffer;
  LIST_REMOVE(reader, link);
  buffer->reader_count--;
  cudalua_buffer_release(buffer, false);
}

/* Every write looks through the readers. So that this stays quick, a crowd of them is in the way of any write. */
static bool is_crowded(const cudalua_buffer *buffer) {
  enum { CROWD = 64 };
  return buffer->reader_count > CROWD;
}

static bool is_in(const cudalua_conflict *conflict, const cudalua_reader *reader) {
  const cudalua_pending *pending = reader->pending;
  if (pending->graph != conflict->graph || pending == conflict->spared) return false;
  cudalua_range read = cudalua_view_access(reader->leaf, false).range;
  return read.start < conflict->range.end && conflict->range.start < read.end;
}

cudalua_reader *cudalua_conflict_first(const cudalua_conflict *conflict) {
  cudalua_reader *reader = conflict->buffer->storage ? LIST_FIRST(&conflict->buffer->readers) : NULL;
  while (reader && !is_in(conflict, reader)) reader = LIST_NEXT(reader, link);
  return reader;
}

bool cudalua_readers_allow(const cudalua_accesses *accesses, struct cudalua_graph *graph, cudalua_error *error) {
  for (const cudalua_access *access = accesses->items; access < accesses->items + accesses->count; access++) {
    cudalua_buffer *buffer = access->buffer;
    if (!access->writes || !buffer || buffer->reader_count == 0) continue;
    cudalua_fusion *fusion = &buffer->context->client->fusion;
    cudalua_conflict conflict = {buffer, is_crowded(buffer) ? CUDALUA_EVERYWHERE : access->range, graph,
                                 fusion->spared};
    if (!cudalua_conflict_first(&conflict)) continue;
    fusion->conflict = conflict;
    error->kind = CUDALUA_ERROR_CONFLICT;
    error->message[0] = '\0';
    return false;
  }
  return true;
}

cudalua_survey cudalua_conflict_survey(const cudalua_conflict *conflict) {
  cudalua_survey survey = {.read = {UINTPTR_MAX, 0}};
  const cudalua_reader *reader;
  LIST_FOREACH (reader, &conflict->buffer->readers, link) {
    if (!is_in(conflict, reader)) continue;
    cudalua_range read = cudalua_view_access(reader->leaf, false).range;
    if (read.start < survey.read.start) survey.read.start = read.start;
    if (read.end > survey.read.end) survey.read.end = read.end;
    if (reader->pending->is_root) survey.root = reader->pending;
    /* A fold's result is small. Reading its rows takes about half as long as copying them. */
    survey.result_bytes +=
        reader->pending->formula.rows.are_reduced ? (read.end - read.start) / 2 : reader->pending->buffer->bytes;
    survey.count++;
  }
  return survey;
}

/* The other buffer has the same bytes, from `skipped` on. The caller has a reference to each. */
static void move_reader(cudalua_reader *reader, cudalua_buffer *other, int64_t skipped) {
  cudalua_reader_detach(reader);
  reader->leaf->buffer = other;
  reader->leaf->layout.offset -= skipped / (int64_t)reader->leaf->type->size;
  cudalua_reader_attach(reader);
}

/* The copy starts at a multiple of every dtype's size, and so keeps each leaf's alignment. */
bool cudalua_conflict_copy(const cudalua_conflict *conflict, cudalua_stream *stream, cudalua_error *error) {
  cudalua_buffer *buffer = conflict->buffer;
  cudalua_range read = cudalua_conflict_survey(conflict).read;
  uintptr_t data = (uintptr_t)buffer->storage->data;
  int64_t skipped = (int64_t)(read.start - data) / CUDALUA_LARGEST_SCALAR * CUDALUA_LARGEST_SCALAR;
  int64_t bytes = (int64_t)(read.end - data) - skipped;
  cudalua_view from = {buffer, &cudalua_types[CUDALUA_ELEMENT_UINT8], {1, skipped, {bytes}, {1}}, CUDALUA_WRITABLE};
  cudalua_view to = {
      cudalua_buffer_allocate(stream, (size_t)bytes, error), from.type, {1, 0, {bytes}, {1}}, CUDALUA_WRITABLE};
  if (!to.buffer) return false;
  bool ok = cudalua_view_copy(&to, &from, stream, error);
  for (cudalua_reader *reader = LIST_FIRST(&buffer->readers), *next; ok && reader; reader = next) {
    next = LIST_NEXT(reader, link);
    if (is_in(conflict, reader)) move_reader(reader, to.buffer, skipped);
  }
  cudalua_buffer_release(to.buffer, false);
  return ok;
}

void cudalua_readers_keep_storage(cudalua_buffer *buffer, cudalua_buffer *other) {
  cudalua_storage *former = buffer->storage;
  buffer->storage = other->storage;
  other->storage = former;
  while (!LIST_EMPTY(&buffer->readers)) move_reader(LIST_FIRST(&buffer->readers), other, 0);
}
