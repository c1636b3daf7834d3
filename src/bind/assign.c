/* Assigns one array to another on the same device. A pending source is computed straight into its target. */
#include "bind/compute.h"
#include "bind/conflict.h"
#include "bind/engine.h"
#include "core/readers.h"

enum { TARGET = 1, SOURCE, FRESH };

typedef struct assignment {
  cudalua_job job;
  uint64_t serial;
  bool has_sought_garbage;
  cudalua_draft draft;
} assignment;

/* `a:assign(a + b)` can be done in place, though the sum reads `a` and Lua may still want it: afterwards it is a copy
   of `a`. That needs each element of the target to be read only for its own sake, and the two to have the same values.
 */
static bool can_follow(const cudalua_view *to, const cudalua_view *from, const cudalua_formula *formula) {
  if (!from->buffer->pending || from->type != to->type || cudalua_view_bytes(from) != cudalua_view_bytes(to) ||
      formula->rows.are_reduced)
    return false;
  bool reads_target = false;
  for (const cudalua_view *leaf = formula->leaves; leaf < formula->leaves + formula->leaf_count; leaf++) {
    if (cudalua_view_clashes(to, leaf)) return false;
    reads_target |= cudalua_view_is_same(to, leaf);
  }
  return reads_target;
}

static bool reads(const cudalua_formula *formula, const cudalua_view *view) {
  for (int i = 0; i < formula->leaf_count; i++)
    if (cudalua_view_overlaps(&formula->leaves[i], view)) return true;
  return false;
}

static bool has_other_readers(const cudalua_view *to, const cudalua_pending *spared, cudalua_error *error) {
  if (to->buffer->reader_count == 0) return false;
  cudalua_client *client = to->buffer->context->client;
  client->fusion.spared = spared;
  bool is_clear = cudalua_readers_allow(&CUDALUA_ACCESSES(cudalua_view_access(to, true)), client->recording, error);
  client->fusion.spared = NULL;
  return !is_clear;
}

/* The readers of a target that is overwritten whole can keep its storage, with no copy. */
static bool try_with_fresh_storage(lua_State *L, assignment *self, const cudalua_view *to, cudalua_error *error) {
  cudalua_context *context = to->buffer->context;
  if (!self->has_sought_garbage) {
    self->has_sought_garbage = true;
    if (cudalua_collect_readers(L, context, to->buffer->bytes)) return cudalua_again(error);
  }
  if (lua_isnil(L, FRESH)) {
    cudalua_push_new_array(L, cudalua_push_device(L, context->device), to->type, &to->layout);
    lua_replace(L, FRESH);
    lua_pop(L, 1);
    return cudalua_again(error);
  }
  cudalua_view *fresh = cudalua_check_layout(L, FRESH);
  self->job.spared = NULL;
  if (!cudalua_engine_store(L, &self->job, fresh, error)) return false;
  cudalua_readers_keep_storage(to->buffer, fresh->buffer);
  cudalua_buffer_release(fresh->buffer, false);
  fresh->buffer = NULL;
  return true;
}

static bool try_storing(lua_State *L, assignment *self, const cudalua_view *to, cudalua_error *error) {
  const cudalua_view *from = cudalua_check_layout(L, SOURCE);
  const cudalua_state *state = (const cudalua_state *)to->buffer->context->client;
  cudalua_pending *pending = from->buffer->pending;
  const cudalua_formula *formula = self->job.formula;
  self->job.spared = can_follow(to, from, formula) ? pending : NULL;
  if (state->recorder.graph) {
    /* A graph would have to compute it in any case, and this way needs no collection to find that out. */
    if (pending && !self->job.spared && reads(formula, to)) {
      cudalua_compute(L, from->buffer, CUDALUA_AS_USUAL);
      return cudalua_again(error);
    }
  } else if (cudalua_view_is_whole(to) && cudalua_buffer_is_movable(to->buffer) &&
             has_other_readers(to, self->job.spared, error))
    return try_with_fresh_storage(L, self, to, error);
  if (!cudalua_engine_store(L, &self->job, to, error)) return false;
  if (self->job.spared) cudalua_pending_follow(pending, to);
  return true;
}

/* A team that folds a row also stores it, which is slow if that has gaps. */
static bool takes_in(const cudalua_view *to, const cudalua_view *from, cudalua_rows rows) {
  bool has_gaps = rows.length > 0 && !rows.are_reduced && to->layout.strides[to->layout.ndim - 1] != 1;
  return !has_gaps && cudalua_pending_suits(from, &to->layout);
}

static bool try_assigning(lua_State *L, assignment *self, cudalua_error *error) {
  const cudalua_view *to = cudalua_check_layout(L, TARGET), *from = cudalua_check_layout(L, SOURCE);
  cudalua_pending *pending = from->buffer->pending;
  cudalua_fusion *fusion = &to->buffer->context->client->fusion;
  self->job.stream = cudalua_stream_near(L, to);
  if (cudalua_compute_roots_unless_on(L, self->job.stream)) return cudalua_again(error);
  cudalua_rows rows = cudalua_pending_rows(from, &to->layout);
  if (to->buffer->pending || (pending && !takes_in(to, from, rows))) {
    cudalua_compute(L, to->buffer->pending ? to->buffer : from->buffer, CUDALUA_AS_USUAL);
    return cudalua_again(error);
  }
  self->job.is_cut |= pending && cudalua_pending_is_leftover(pending);
  if (pending) cudalua_pending_take(pending, self->serial);
  cudalua_formula *formula = cudalua_draft_begin_rows(&self->draft, &to->layout, rows);
  cudalua_formula_add_operand(formula, from);
  self->job.formula = formula;
  self->job.may_decline = formula->step_count > 0;
  if (try_storing(L, self, to, error)) {
    fusion->launched = fusion->serial;
    return true;
  }
  if (error->kind != CUDALUA_ERROR_DECLINED) return false;
  cudalua_buffer *source = cudalua_check_layout(L, SOURCE)->buffer;
  if (source->pending) cudalua_compute(L, source, CUDALUA_STEPWISE);
  return cudalua_again(error);
}

static bool is_plain(const cudalua_view *to, const cudalua_view *from) {
  cudalua_layout spread = from->layout;
  bool has_struct = to->type->kind == CUDALUA_KIND_STRUCT || from->type->kind == CUDALUA_KIND_STRUCT;
  return to->buffer->context == from->buffer->context && !to->protection && (!has_struct || to->type == from->type) &&
         cudalua_layout_broadcast(&spread, &to->layout) && !cudalua_view_overlaps(to, from);
}

/* Gives false, having done nothing, unless both are arrays on one device that do not overlap, and the target can take
   the source's shape and dtype. */
static int core_assign(lua_State *L) {
  const cudalua_array_object *to = cudalua_test(L, TARGET, &cudalua_array_class),
                             *from = cudalua_test(L, SOURCE, &cudalua_array_class);
  bool is_done =
      to && from && cudalua_array_is_usable(to) && cudalua_array_is_usable(from) && is_plain(&to->view, &from->view);
  if (is_done && cudalua_layout_size(&to->view.layout) > 0) {
    assignment self;
    self.job = (cudalua_job){0};
    self.serial = ++to->header.state->client.fusion.serial;
    self.has_sought_garbage = false;
    cudalua_error error;
    lua_settop(L, FRESH);
    CUDALUA_RETRY(L, try_assigning(L, &self, &error), &error);
  }
  lua_pushboolean(L, is_done);
  return 1;
}

void cudalua_open_assignments(lua_State *L) {
  static const luaL_Reg functions[] = {{"assign", core_assign}, {0}};
  luaL_setfuncs(L, functions, 0);
}
