/* Computes pending buffers. Lua code may run between any two attempts, and may compute the buffer, free it or move its
   leaves, so each attempt starts again from the buffer. */
#include "bind/compute.h"

#include "bind/engine.h"

#include <string.h>

typedef struct computation {
  cudalua_buffer *buffer;
  cudalua_stream *stream; /* a root's; any other goes on the current one */
  cudalua_manner manner;
  cudalua_job job;
  int step_count;                            /* once it has gone stepwise */
  bool is_reduced[CUDALUA_MOST_STEPS];       /* which steps then give one value for each row */
  cudalua_buffer *parts[CUDALUA_MOST_STEPS]; /* the steps' results, for as long as later ones need them */
} computation;

int cudalua_try_holding(lua_State *L, cudalua_buffer *buffer, lua_CFunction function, void *data) {
  cudalua_client *client = buffer->context->client;
  struct cudalua_graph *recording = client->recording;
  unsigned place = client->place;
  buffer->references++;
  lua_pushcfunction(L, function);
  lua_pushlightuserdata(L, data);
  int status = lua_pcall(L, 1, 0, 0);
  client->recording = recording;
  client->place = place;
  cudalua_buffer_release(buffer, false);
  return status;
}

/* Work is recorded if its operator was, whatever is running now. */
static void attend(lua_State *L, computation *self) {
  const cudalua_pending *pending = self->buffer->pending;
  cudalua_context *context = self->buffer->context;
  self->job.stream = self->stream ? self->stream : cudalua_stream_for(L, context);
  self->job.place = context->client->place = pending->place;
  context->client->recording = pending->graph;
}

static bool provide_storage(lua_State *L, const computation *self, cudalua_buffer *buffer, cudalua_error *error) {
  if (buffer->storage || (buffer->storage = cudalua_storage_allocate(self->job.stream, buffer->bytes, error)))
    return true;
  cudalua_client *client = buffer->context->client;
  unsigned place = self->job.place;
  if (error->kind == CUDALUA_ERROR_MEMORY && place && place != cudalua_caller_place(L, client)) {
    const char *text = client->places.data + place;
    cudalua_error_append(error, "\n  the memory was for the result of the operator at %.*s",
                         (int)(strlen(text) - strlen(": ")), text);
  }
  return false;
}

static cudalua_view view_of(cudalua_buffer *buffer, const cudalua_type *type, const cudalua_formula *formula,
                            bool is_reduced) {
  cudalua_view view = {buffer, type, cudalua_formula_shape(formula, is_reduced), CUDALUA_WRITABLE};
  cudalua_layout_pack(&view.layout, type->size);
  return view;
}

static void finish(cudalua_pending *pending) {
  cudalua_fusion *fusion = &pending->buffer->context->client->fusion;
  if (pending->serial > fusion->launched) fusion->launched = pending->serial;
  cudalua_pending_drop(pending);
}

/* It also succeeds if the machine declines. */
static bool try_fused(lua_State *L, computation *self, cudalua_error *error) {
  cudalua_pending *pending = self->buffer->pending;
  if (!pending) return true;
  attend(L, self);
  self->job.formula = &pending->formula;
  self->job.may_decline = pending->formula.step_count > 1;
  cudalua_view to = view_of(self->buffer, pending->type, &pending->formula, pending->formula.rows.are_reduced);
  if (!provide_storage(L, self, self->buffer, error)) return false;
  if (!cudalua_engine_store(L, &self->job, &to, error)) return error->kind == CUDALUA_ERROR_DECLINED;
  finish(pending);
  return true;
}

static cudalua_view view_of_step(const computation *self, cudalua_buffer *buffer, int index) {
  const cudalua_formula *whole = &self->buffer->pending->formula;
  return view_of(buffer, &cudalua_types[whole->steps[index].element], whole, self->is_reduced[index]);
}

/* Adds an input of a step to a formula of that step alone, which may have only the first element of each row. */
static cudalua_term add_input(const computation *self, cudalua_formula *formula, cudalua_term term) {
  const cudalua_formula *whole = &self->buffer->pending->formula;
  if (term >= CUDALUA_FIRST_STEP) {
    cudalua_view part = view_of_step(self, self->parts[term - CUDALUA_FIRST_STEP], term - CUDALUA_FIRST_STEP);
    cudalua_formula_add_leaf(formula, &part);
  } else if (term >= CUDALUA_FIRST_LITERAL) {
    cudalua_formula_add_literal(formula, &whole->literals[term - CUDALUA_FIRST_LITERAL]);
  } else {
    cudalua_view leaf = whole->leaves[term - CUDALUA_FIRST_LEAF];
    leaf.layout.shape[leaf.layout.ndim - 1] = formula->shape.shape[leaf.layout.ndim - 1];
    cudalua_formula_add_leaf(formula, &leaf);
  }
  return formula->result;
}

/* One step, as a formula that reads the results of earlier ones. */
static const cudalua_formula *draft_step(const computation *self, int index, cudalua_draft *draft) {
  const cudalua_formula *whole = &self->buffer->pending->formula;
  cudalua_step step = whole->steps[index];
  bool folds = cudalua_step_folds(&step);
  cudalua_layout shape = cudalua_formula_shape(whole, self->is_reduced[index] && !folds);
  cudalua_formula *formula = cudalua_draft_begin(draft, &shape);
  if (folds) formula->rows = (cudalua_rows){whole->rows.length, whole->rows.items, true};
  for (int i = 0; i < CUDALUA_MOST_INPUTS && step.inputs[i] != CUDALUA_NO_TERM; i++)
    step.inputs[i] = add_input(self, formula, step.inputs[i]);
  cudalua_formula_add_step(formula, step);
  formula->is_slow = whole->is_slow;
  return formula;
}

static void release_part(computation *self, int index) {
  if (self->parts[index]) cudalua_buffer_release(self->parts[index], false);
  self->parts[index] = NULL;
}

static void release_unneeded_parts(computation *self, const cudalua_formula *formula, int done) {
  bool is_needed[CUDALUA_NO_TERM + 1] = {false};
  for (int later = done + 1; later < formula->step_count; later++)
    for (int i = 0; i < CUDALUA_MOST_INPUTS; i++) is_needed[formula->steps[later].inputs[i]] = true;
  for (int index = 0; index < done; index++)
    if (!is_needed[CUDALUA_FIRST_STEP + index]) release_part(self, index);
}

/* A formula's last step gives its result. */
static bool try_step(lua_State *L, computation *self, int index, cudalua_error *error) {
  cudalua_pending *pending = self->buffer->pending;
  if (!pending || pending->formula.step_count != self->step_count) return true;
  attend(L, self);
  const cudalua_formula *whole = &pending->formula;
  bool is_last = index == whole->step_count - 1;
  cudalua_view to = view_of_step(self, is_last ? self->buffer : self->parts[index], index);
  if (!to.buffer)
    to.buffer = self->parts[index] = cudalua_buffer_promise(self->buffer->context, cudalua_view_bytes(&to), error);
  cudalua_draft draft;
  self->job.formula = draft_step(self, index, &draft);
  if (!to.buffer || !provide_storage(L, self, to.buffer, error) || !cudalua_engine_store(L, &self->job, &to, error))
    return false;
  if (is_last) finish(pending);
  else release_unneeded_parts(self, whole, index);
  return true;
}

static void run_stepwise(lua_State *L, computation *self) {
  cudalua_error error;
  self->step_count = self->buffer->pending->formula.step_count;
  if (self->step_count > 0) cudalua_rows_find_reduced(&self->buffer->pending->formula, self->is_reduced);
  for (int index = 0; index < self->step_count; index++) {
    self->job = (cudalua_job){0};
    CUDALUA_RETRY(L, try_step(L, self, index, &error), &error);
  }
}

static int run(lua_State *L) {
  computation *self = lua_touserdata(L, 1);
  cudalua_buffer *buffer = self->buffer;
  cudalua_error error;
  cudalua_anticipate(L, cudalua_push_device(L, buffer->context->device), buffer->bytes);
  if (self->manner != CUDALUA_STEPWISE) CUDALUA_RETRY(L, try_fused(L, self, &error), &error);
  if (buffer->pending) run_stepwise(L, self);
  /* It may have come to have no steps; see cudalua_pending_follow. */
  if (buffer->pending) CUDALUA_RETRY(L, try_fused(L, self, &error), &error);
  return 0;
}

void cudalua_compute(lua_State *L, cudalua_buffer *buffer, cudalua_manner manner) {
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  computation self = {.buffer = buffer, .manner = manner};
  self.job.is_cut = manner == CUDALUA_AS_CUT || cudalua_pending_is_leftover(buffer->pending);
  if (buffer->pending->is_root) self.stream = buffer->context->client->fusion.stream;
  buffer->references++;
  cudalua_root_remove(buffer->pending);
  int status = cudalua_try_holding(L, buffer, run, &self);
  for (int index = 0; index < self.step_count; index++) release_part(&self, index);
  cudalua_buffer_release(buffer, status != LUA_OK && manner == CUDALUA_AT_ONCE);
  if (status != LUA_OK) lua_error(L);
}

void cudalua_compute_value(lua_State *L, int index) {
  const cudalua_array_object *array = cudalua_test(L, index, &cudalua_array_class);
  if (array && cudalua_array_is_usable(array) && array->view.buffer->pending)
    cudalua_compute(L, array->view.buffer, CUDALUA_AS_USUAL);
}

void cudalua_compute_roots(lua_State *L, cudalua_state *state) {
  const cudalua_fusion *fusion = &state->client.fusion;
  while (fusion->root_count > 0) cudalua_compute(L, fusion->roots[0], CUDALUA_AS_USUAL);
}

bool cudalua_compute_roots_unless_on(lua_State *L, const cudalua_stream *stream) {
  cudalua_client *client = stream->context->client;
  if (client->fusion.root_count == 0 || client->fusion.stream == stream) return false;
  cudalua_compute_roots(L, (cudalua_state *)client);
  return true;
}

static cudalua_pending *find_recorded(const cudalua_state *state) {
  cudalua_pending *pending = LIST_FIRST(&state->client.fusion.pendings);
  while (pending && pending->graph != state->recorder.graph) pending = LIST_NEXT(pending, link);
  return pending;
}

void cudalua_compute_recorded(lua_State *L, cudalua_state *state) {
  cudalua_compute_roots(L, state);
  if (find_recorded(state) && lua_gc(L, LUA_GCISRUNNING) == 1) lua_gc(L, LUA_GCCOLLECT);
  for (const cudalua_pending *pending; (pending = find_recorded(state));)
    cudalua_compute(L, pending->buffer, CUDALUA_AS_USUAL);
}

static bool keeps_more_than_it_takes(const cudalua_pending *pending) {
  size_t kept = 0;
  for (int i = 0; i < pending->formula.leaf_count; i++) {
    const cudalua_buffer *leaf = pending->formula.leaves[i].buffer;
    if (leaf->freed || leaf->references == leaf->reader_count) kept += leaf->bytes;
  }
  return kept > pending->buffer->bytes;
}

/* Computing one may end any other, so they are moved to the head of the list. Returns whether there are any. */
static bool gather_keepers(cudalua_fusion *fusion) {
  bool has_any = false;
  for (cudalua_pending *pending = LIST_FIRST(&fusion->pendings), *next; pending; pending = next) {
    next = LIST_NEXT(pending, link);
    if (!keeps_more_than_it_takes(pending)) continue;
    LIST_REMOVE(pending, link);
    LIST_INSERT_HEAD(&fusion->pendings, pending, link);
    has_any = true;
  }
  return has_any;
}

static int compute_keepers(lua_State *L) {
  cudalua_fusion *fusion = &cudalua_state_of(L)->client.fusion;
  while (gather_keepers(fusion))
    for (const cudalua_pending *first; (first = LIST_FIRST(&fusion->pendings)) && keeps_more_than_it_takes(first);)
      cudalua_compute(L, first->buffer, CUDALUA_AS_USUAL);
  return 0;
}

/* Computing may run short of memory in its turn. */
void cudalua_compute_to_release(lua_State *L, cudalua_state *state) {
  if (state->is_releasing || LIST_EMPTY(&state->client.fusion.pendings)) return;
  state->is_releasing = true;
  lua_pushcfunction(L, compute_keepers);
  if (lua_pcall(L, 0, 0, 0) != LUA_OK) lua_pop(L, 1);
  state->is_releasing = false;
}
