/* One pass over whole arrays, for Lua: a map by a function of the user's, or a fold. */
#include "bind/compute.h"
#include "bind/engine.h"
#include "bind/operation.h"
#include "bind/value.h"

enum { MACHINE = 1 };

static bool machine_says(lua_State *L, const char *field) {
  lua_getfield(L, MACHINE, field);
  bool value = lua_toboolean(L, -1);
  lua_pop(L, 1);
  return value;
}

enum { OUTPUT_COUNT = MACHINE + 1, ARRAY_COUNT, FIRST_ARRAY };

/* An empty map is launched too, with no blocks, since it takes a random key as any other does. */
static bool try_mapping(lua_State *L, cudalua_job *job, cudalua_error *error) {
  const cudalua_view *output = cudalua_check_view(L, FIRST_ARRAY);
  int outputs = (int)lua_tointeger(L, OUTPUT_COUNT);
  bool is_empty = cudalua_layout_size(&output->layout) == 0;
  cudalua_walk walk;
  cudalua_walk_begin(&walk, output->buffer->context, is_empty ? &(cudalua_layout){1, 0, {1}, {1}} : &output->layout);
  for (int index = FIRST_ARRAY; index < job->spare; index++) {
    cudalua_view view = *cudalua_check_layout(L, index);
    luaL_argcheck(L, cudalua_layout_broadcast(&view.layout, &output->layout), index, "the shapes differ");
    cudalua_walk_add(&walk, &view, index - FIRST_ARRAY < outputs);
  }
  if (machine_says(L, "counts")) cudalua_walk_add_counter(&walk);
  cudalua_walk_plan_map(&walk, false);
  if (is_empty) walk.blocks = 0;
  job->stream = cudalua_stream_near(L, output);
  return cudalua_engine_launch(L, job, &walk, error);
}

/* Takes a machine, how many outputs there are, and how many arrays in all; then the outputs, and the inputs; then a
   guard's results. The first of those is not an argument, and its place serves as the spare. */
static int core_map(lua_State *L) {
  lua_Integer count = luaL_checkinteger(L, ARRAY_COUNT);
  if (count >= CUDALUA_WALK_OPERANDS)
    cudalua_raise(L, "a function of elements has at most %d arrays, inputs and outputs together; got %lld",
                  CUDALUA_WALK_OPERANDS - 1, count);
  cudalua_job job = {.machine = MACHINE, .spare = FIRST_ARRAY + (int)count};
  cudalua_error error;
  CUDALUA_INSIST(L, try_mapping(L, &job, &error), &error);
  return 0;
}

enum { INPUT = MACHINE + 1, AXES, OUTPUT, PARTIAL, POPULATION, GUARDED };

typedef struct fold {
  cudalua_job job;
  cudalua_folding folding;
  cudalua_draft draft;
} fold;

static bool try_folding(lua_State *L, fold *self, cudalua_error *error) {
  if (self->job.spare) cudalua_compute_arguments(L, cudalua_state_of(L));
  const cudalua_view *input = cudalua_check_layout(L, INPUT);
  cudalua_pending *pending = input->buffer->pending;
  cudalua_fusion *fusion = &input->buffer->context->client->fusion;
  self->job.stream = cudalua_stream_near(L, input);
  if (cudalua_compute_roots_unless_on(L, self->job.stream)) return cudalua_again(error);
  if (pending &&
      (self->job.was_declined || pending->formula.rows.length > 0 || !cudalua_pending_suits(input, &input->layout))) {
    cudalua_compute(L, input->buffer, self->job.was_declined ? CUDALUA_STEPWISE : CUDALUA_AS_USUAL);
    return cudalua_again(error);
  }
  self->job.is_cut |= pending && cudalua_pending_is_leftover(pending);
  if (pending) cudalua_pending_take(pending, ++fusion->serial);
  cudalua_formula *formula = cudalua_draft_begin(&self->draft, &input->layout);
  cudalua_formula_add_operand(formula, input);
  self->job.formula = formula;
  self->job.may_decline = formula->step_count > 0;

  cudalua_walk walk;
  cudalua_walk_begin(&walk, input->buffer->context, &input->layout);
  cudalua_walk_add_results(&walk, cudalua_check_layout(L, self->folding.chunks > 1 ? PARTIAL : OUTPUT),
                           self->folding.axes);
  for (int i = 0; i < formula->leaf_count; i++) cudalua_walk_add(&walk, &formula->leaves[i], false);
  cudalua_walk_plan_reduction(&walk, &self->folding, lua_tointeger(L, POPULATION));
  if (cudalua_engine_launch(L, &self->job, &walk, error)) {
    fusion->launched = fusion->serial;
    return true;
  }
  self->job.was_declined = error->kind == CUDALUA_ERROR_DECLINED;
  return self->job.was_declined ? cudalua_again(error) : false;
}

static void make_array(lua_State *L, int index, const cudalua_type *type, const cudalua_layout *shape) {
  cudalua_device_object *device = cudalua_push_device(L, cudalua_check_layout(L, INPUT)->buffer->context->device);
  cudalua_push_new_array(L, device, type, shape);
  lua_replace(L, index);
  lua_pop(L, 1);
}

/* A further bit in a set of axes, with which they stay in the result. */
enum { KEEPS_AXES = 1 << CUDALUA_ABI_MAX_DIMS };

/* An array has at least one axis. */
static cudalua_layout reduced_shape(const cudalua_layout *layout, unsigned axes) {
  cudalua_layout rest = {.shape = {1}};
  for (int axis = 0; axis < layout->ndim; axis++)
    if (!(axes >> axis & 1)) rest.shape[rest.ndim++] = layout->shape[axis];
    else if (axes & KEEPS_AXES) rest.shape[rest.ndim++] = 1;
  if (rest.ndim == 0) rest.ndim = 1;
  return rest;
}

/* Makes the fold a step of a formula, if its machine has one for that. Pushes the result. */
static bool defer_fold(lua_State *L, const cudalua_folding *folding) {
  lua_getfield(L, MACHINE, "step");
  uint32_t number = (uint32_t)lua_tointeger(L, -1);
  lua_pop(L, 1);
  if (number == 0 || !folding->is_of_rows || cudalua_test(L, OUTPUT, &cudalua_array_class)) return false;
  cudalua_operation self;
  self.function = number | CUDALUA_FOLD;
  self.result = cudalua_check_type(L, OUTPUT);
  self.is_slow = self.may_fault = false;
  self.folded = (cudalua_rows){folding->count, folding->items, false};
  self.count = 1;
  cudalua_array_object *array = cudalua_new(L, &cudalua_array_class);
  do {
    self.arrays[0] = cudalua_check_layout(L, INPUT);
    self.context = self.arrays[0]->buffer->context;
    self.shape = self.arrays[0]->layout;
  } while (!cudalua_operation_prepare(L, &self));
  cudalua_layout layout = reduced_shape(&self.shape, folding->axes);
  cudalua_layout_pack(&layout, self.result->size);
  cudalua_operation_defer(L, &self, array, &layout);
  return true;
}

/* Takes a machine, an input that is not empty, and a bit for each axis to fold; then the output or its dtype, and the
   dtype of an item; then the population, or nil in the first pass; then any guard's results, as `map` does.
   Gives the output. If that needs more passes, it also gives the items, as {chunks, results}, and the population. */
static int core_fold(lua_State *L) {
  const cudalua_view *input = cudalua_check_layout(L, INPUT);
  unsigned axes = (unsigned)luaL_checkinteger(L, AXES);
  fold self;
  self.job = (cudalua_job){.machine = MACHINE, .spare = lua_gettop(L) >= GUARDED ? GUARDED : 0};
  self.folding = cudalua_folding_of(input, axes, machine_says(L, "keeps_order"));
  if (!self.job.spare) lua_settop(L, POPULATION);
  if (lua_isnil(L, POPULATION)) {
    if (defer_fold(L, &self.folding)) return 1;
    lua_pushinteger(L, self.folding.count);
    lua_replace(L, POPULATION);
  }
  if (!cudalua_test(L, OUTPUT, &cudalua_array_class)) {
    cudalua_layout shape = reduced_shape(&input->layout, axes);
    make_array(L, OUTPUT, cudalua_check_type(L, OUTPUT), &shape);
  }
  if (self.folding.chunks > 1)
    make_array(L, PARTIAL, cudalua_check_type(L, PARTIAL),
               &(cudalua_layout){.ndim = 2, .shape = {self.folding.chunks, self.folding.results}});
  cudalua_error error;
  CUDALUA_RETRY(L, try_folding(L, &self, &error), &error);
  lua_settop(L, self.folding.chunks > 1 ? POPULATION : OUTPUT);
  return lua_gettop(L) - OUTPUT + 1;
}

/* For tests, which thus run a GPU's engines with no GPU. */
static int core_imitate_gpu(lua_State *L) {
  cudalua_context_of(L, cudalua_check(L, 1, &cudalua_device_class))->imitates_gpu = lua_toboolean(L, 2);
  return 0;
}

void cudalua_open_passes(lua_State *L) {
  static const luaL_Reg functions[] = {{"map", core_map}, {"fold", core_fold}, {"imitate_gpu", core_imitate_gpu}, {0}};
  luaL_setfuncs(L, functions, 0);
}
