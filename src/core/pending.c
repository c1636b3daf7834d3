/* The life of pending buffers, and the choice of which to take in. */
#include "core/pending.h"

#include "core/readers.h"

#include <stdlib.h>
#include <string.h>

/* Copies some items to `*room`, and moves that past them. */
static void *place_copy(char **room, const void *items, size_t bytes) {
  void *copy = memcpy(*room, items, bytes);
  *room += bytes;
  return copy;
}

/* One allocation holds the record, its readers, and the formula's lists. */
static cudalua_pending *new_pending(const cudalua_formula *formula) {
  size_t readers = (size_t)formula->leaf_count * sizeof(cudalua_reader);
  size_t leaves = (size_t)formula->leaf_count * sizeof *formula->leaves;
  size_t literals = (size_t)formula->literal_count * sizeof *formula->literals;
  size_t steps = (size_t)formula->step_count * sizeof *formula->steps;
  size_t bytes = sizeof(cudalua_pending) + readers + leaves + literals + steps;
  cudalua_pending *pending = malloc(bytes);
  if (!pending) return NULL;
  *pending = (cudalua_pending){.host_bytes = bytes, .formula = *formula};
  char *room = (char *)pending->readers + readers;
  pending->formula.leaves = place_copy(&room, formula->leaves, leaves);
  pending->formula.literals = place_copy(&room, formula->literals, literals);
  pending->formula.steps = place_copy(&room, formula->steps, steps);
  return pending;
}

static void start_reading(cudalua_pending *pending) {
  for (int i = 0; i < pending->formula.leaf_count; i++) {
    pending->readers[i] = (cudalua_reader){.pending = pending, .leaf = &pending->formula.leaves[i]};
    cudalua_reader_attach(&pending->readers[i]);
  }
}

static void stop_reading(cudalua_pending *pending) {
  for (int i = 0; i < pending->formula.leaf_count; i++) cudalua_reader_detach(&pending->readers[i]);
}

cudalua_buffer *cudalua_pending_open(cudalua_context *context, const cudalua_formula *formula, const cudalua_type *type,
                                     cudalua_error *error) {
  cudalua_client *client = context->client;
  cudalua_pending *pending = new_pending(formula);
  if (!pending) return (void)cudalua_fail_memory(error), NULL;
  cudalua_layout shape = cudalua_formula_shape(formula, formula->rows.are_reduced);
  cudalua_buffer *buffer = cudalua_buffer_promise(context, (size_t)cudalua_layout_size(&shape) * type->size, error);
  if (!buffer) return free(pending), NULL;
  buffer->pending = pending;
  pending->buffer = buffer;
  pending->type = type;
  pending->graph = client->recording;
  pending->serial = ++client->fusion.serial;
  LIST_INSERT_HEAD(&client->fusion.pendings, pending, link);
  start_reading(pending);
  return buffer;
}

void cudalua_pending_drop(cudalua_pending *pending) {
  pending->buffer->pending = NULL;
  LIST_REMOVE(pending, link);
  stop_reading(pending);
  free(pending);
}

void cudalua_pending_follow(cudalua_pending *pending, const cudalua_view *written) {
  cudalua_formula *formula = &pending->formula;
  stop_reading(pending);
  *formula = (cudalua_formula){.shape = written->layout,
                               .leaf_count = 1,
                               .leaves = formula->leaves,
                               .literals = formula->literals,
                               .steps = formula->steps,
                               .result = CUDALUA_FIRST_LEAF};
  formula->leaves[0] = *written;
  start_reading(pending);
}

void cudalua_pendings_disown(cudalua_client *client, const struct cudalua_graph *graph) {
  for (cudalua_pending *pending = LIST_FIRST(&client->fusion.pendings), *next; pending; pending = next) {
    next = LIST_NEXT(pending, link);
    if (pending->graph != graph) continue;
    pending->graph = NULL;
    pending->buffer->references++;
    cudalua_root_remove(pending);
    cudalua_buffer_release(pending->buffer, false);
  }
}

void cudalua_pendings_destroy(cudalua_client *client) {
  for (cudalua_pending *pending = LIST_FIRST(&client->fusion.pendings), *next; pending; pending = next) {
    next = LIST_NEXT(pending, link);
    free(pending);
  }
  client->fusion = (cudalua_fusion){0};
}

/* Once an operation as late as its taker has been launched, another that takes it in will repeat its work. */
static bool has_aged(const cudalua_pending *pending) {
  return pending->taker && pending->taker <= pending->buffer->context->client->fusion.launched;
}

cudalua_rows cudalua_pending_rows(const cudalua_view *view, const cudalua_layout *shape) {
  const cudalua_pending *pending = view->buffer->pending;
  bool has_folds = pending && pending->formula.rows.length > 0;
  return has_folds ? cudalua_rows_for(&pending->formula, &view->layout, shape) : (cudalua_rows){0};
}

/* Doing a formula's work twice is cheaper than storing its result, unless it has folds. What is used more often than
   that, or carried round a loop, is stored. So is what a broadcast would repeat, unless that takes next to nothing. */
bool cudalua_pending_suits(const cudalua_view *view, const cudalua_layout *shape) {
  enum { OLDEST = 1, MOST_REPEATED_STEPS = 8 };
  const cudalua_buffer *buffer = view->buffer;
  const cudalua_pending *pending = buffer->pending;
  const cudalua_formula *formula = &pending->formula;
  if (pending->graph != buffer->context->client->recording || pending->age + has_aged(pending) > OLDEST ||
      view->type != pending->type || !cudalua_view_is_whole(view))
    return false;
  if (formula->rows.length > 0) return !has_aged(pending) && cudalua_pending_rows(view, shape).length > 0;
  bool is_repeated = cudalua_layout_size(shape) > cudalua_layout_size(&view->layout);
  if (is_repeated && (formula->is_slow || formula->step_count > MOST_REPEATED_STEPS)) return false;
  return cudalua_formula_reshapes(formula, &view->layout);
}

bool cudalua_pending_is_leftover(const cudalua_pending *pending) {
  enum { LONG = 12 };
  return has_aged(pending) && pending->formula.step_count > LONG;
}

bool cudalua_formula_add_operand(cudalua_formula *formula, const cudalua_view *view) {
  const cudalua_pending *pending = view->buffer->pending;
  cudalua_view aligned = *view;
  if (formula->rows.length > 0)
    aligned.layout = cudalua_rows_align(formula->rows, &view->layout, pending ? &pending->formula : NULL);
  return pending ? cudalua_formula_add_all(formula, &pending->formula, &aligned.layout)
                 : cudalua_formula_add_leaf(formula, &aligned);
}

void cudalua_pending_take(cudalua_pending *pending, uint64_t taker) {
  bool is_older = has_aged(pending);
  pending->age += is_older;
  if (is_older || !pending->taker) pending->taker = taker;
  cudalua_root_remove(pending);
}

void cudalua_root_add(cudalua_pending *pending, cudalua_stream *stream) {
  cudalua_fusion *fusion = &stream->context->client->fusion;
  fusion->roots[fusion->root_count++] = pending->buffer;
  fusion->stream = stream;
  pending->is_root = true;
  pending->buffer->references++;
}

void cudalua_root_remove(cudalua_pending *pending) {
  if (!pending->is_root) return;
  cudalua_fusion *fusion = &pending->buffer->context->client->fusion;
  int at = --fusion->root_count;
  while (fusion->roots[at] != pending->buffer) at--;
  for (; at < fusion->root_count; at++) fusion->roots[at] = fusion->roots[at + 1];
  pending->is_root = false;
  pending->buffer->references--;
}
