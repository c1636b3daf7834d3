/* Drafts an operation's formula, and leaves its result pending. */
#include "bind/operation.h"

#include "bind/compute.h"
#include "core/graph.h"

#include <string.h>

static cudalua_pending *pending_at(const cudalua_operation *self, int i) {
  return self->arrays[i] ? self->arrays[i]->buffer->pending : NULL;
}

static bool write_draft(cudalua_operation *self, cudalua_rows rows) {
  cudalua_formula *formula = cudalua_draft_begin_rows(&self->draft, &self->shape, rows);
  cudalua_step step = {
      self->function, (uint8_t)self->result->element, {CUDALUA_NO_TERM, CUDALUA_NO_TERM, CUDALUA_NO_TERM}};
  for (int i = 0; i < self->count; i++) {
    if (!self->arrays[i]) self->literals[i].serial = ++self->context->client->fusion.serial;
    if (!(self->arrays[i] ? cudalua_formula_add_operand(formula, self->arrays[i])
                          : cudalua_formula_add_literal(formula, &self->literals[i])))
      return false;
    step.inputs[i] = formula->result;
  }
  formula->is_slow |= self->is_slow;
  formula->rows.are_reduced |= cudalua_step_folds(&step);
  return cudalua_formula_add_step(formula, step);
}

static cudalua_pending *longest_operand(const cudalua_operation *self) {
  cudalua_pending *longest = NULL;
  for (int i = 0; i < self->count; i++) {
    cudalua_pending *each = pending_at(self, i);
    if (each && (!longest || each->formula.step_count > longest->formula.step_count)) longest = each;
  }
  return longest;
}

static bool compute_first(lua_State *L, const cudalua_pending *operand, cudalua_manner manner) {
  cudalua_compute(L, operand->buffer, manner);
  return false;
}

/* Each pass repeats the steps of those before it, so a kernel grows with the square of its folds. */
static bool suits_a_team(const cudalua_formula *formula) {
  enum { MOST_FOLDS = 4 };
  return cudalua_rows_count_folds(formula) <= MOST_FOLDS && !cudalua_rows_have_gaps(formula);
}

/* Taking in one value for each row, to make another, saves a tiny launch. But every such result that is used reads all
   the rows again. So they may form only a short chain, and it may branch only to join other folds. */
static bool risks_rereading(const cudalua_operation *self, const cudalua_pending *with_folds) {
  enum { LONGEST_CHAIN = 4 };
  if (cudalua_rows_count_last_steps(&with_folds->formula) >= LONGEST_CHAIN) return true;
  for (int i = 0; i < self->count; i++) {
    const cudalua_pending *other = pending_at(self, i);
    if (other && other != with_folds && other->formula.rows.length > 0) return false;
  }
  return with_folds->taker != 0;
}

bool cudalua_operation_prepare(lua_State *L, cudalua_operation *self) {
  self->stream = cudalua_stream_for(L, self->context);
  if (cudalua_compute_roots_unless_on(L, self->stream)) return false;
  cudalua_rows rows = self->folded;
  const cudalua_pending *with_folds = NULL;
  for (int i = 0; i < self->count; i++) {
    const cudalua_pending *operand = pending_at(self, i);
    if (!operand) continue;
    if (!cudalua_pending_suits(self->arrays[i], &self->shape)) return compute_first(L, operand, CUDALUA_AS_USUAL);
    if (operand->formula.rows.length == 0) continue;
    cudalua_rows own = cudalua_pending_rows(self->arrays[i], &self->shape);
    if (rows.length > 0 && !cudalua_rows_agree(rows, own)) return compute_first(L, operand, CUDALUA_AS_USUAL);
    rows = own;
    with_folds = operand;
  }
  if (!write_draft(self, rows)) return compute_first(L, longest_operand(self), CUDALUA_AS_CUT);
  if (with_folds && (!suits_a_team(&self->draft.formula) || (rows.are_reduced && risks_rereading(self, with_folds))))
    return compute_first(L, with_folds, CUDALUA_AS_USUAL);
  return true;
}

static bool is_fusion_on(lua_State *L, cudalua_state *state) {
  if (state->fusion == CUDALUA_FUSION_UNREAD) {
    const char *setting = cudalua_setting("CUDALUA_FUSION");
    if (setting && strcmp(setting, "on") != 0 && strcmp(setting, "off") != 0)
      cudalua_raise(L, "CUDALUA_FUSION is 'on' or 'off', got '%s'", setting);
    state->fusion = setting && strcmp(setting, "off") == 0 ? CUDALUA_FUSION_OFF : CUDALUA_FUSION_ON;
  }
  return state->fusion == CUDALUA_FUSION_ON;
}

/* A fault must be raised even if the result is never used, and so must work for the wrong graph. A host may end its
   stream, or write to the memory that it knows, at any time. */
static bool may_wait(const cudalua_operation *self) {
  const cudalua_graph *recording = self->context->client->recording;
  if (self->may_fault || self->stream->is_borrowed || (recording && recording->context != self->context)) return false;
  for (int i = 0; i < self->count; i++)
    if (self->arrays[i] && !cudalua_buffer_is_private(self->arrays[i]->buffer)) return false;
  return true;
}

static void take_operands(const cudalua_operation *self, cudalua_pending *result) {
  for (int i = 0; i < self->count; i++) {
    cudalua_pending *operand = pending_at(self, i);
    if (!operand) continue;
    cudalua_pending_take(operand, result->serial);
    if (operand->age > result->age) result->age = operand->age;
  }
}

/* A formula is several times the size of its array's object, so the collector is told of it. */
static void report_bytes(lua_State *L, cudalua_state *state, size_t bytes) {
  enum { KIBIBYTES = 64 };
  state->unreported_bytes += bytes;
  if (state->unreported_bytes < (size_t)KIBIBYTES << 10) return;
  state->unreported_bytes = 0;
  if (lua_gc(L, LUA_GCISRUNNING) == 1) lua_gc(L, LUA_GCSTEP, KIBIBYTES);
}

void cudalua_operation_defer(lua_State *L, const cudalua_operation *self, cudalua_array_object *array,
                             const cudalua_layout *layout) {
  cudalua_state *state = array->header.state;
  cudalua_error error;
  bool waits = is_fusion_on(L, state) && may_wait(self);
  cudalua_buffer *buffer = cudalua_pending_open(self->context, &self->draft.formula, self->result, &error);
  if (!buffer) cudalua_raise_error(L, &error);
  array->view = (cudalua_view){buffer, self->result, *layout, CUDALUA_WRITABLE};
  array->owns_memory = true;
  buffer->pending->place = cudalua_caller_place(L, &state->client);
  take_operands(self, buffer->pending);
  if (!waits) return cudalua_compute(L, buffer, CUDALUA_AT_ONCE);
  size_t bytes = buffer->pending->host_bytes;
  cudalua_root_add(buffer->pending, self->stream);
  const cudalua_fusion *fusion = &state->client.fusion;
  if (fusion->root_count == CUDALUA_MOST_ROOTS) cudalua_compute(L, fusion->roots[0], CUDALUA_AS_USUAL);
  report_bytes(L, state, bytes);
}
