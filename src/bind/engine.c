/* Finds the kernel for a walk, or has it compiled, and launches it. */
#include "bind/engine.h"

#include "bind/code.h"
#include "bind/value.h"

#include <string.h>

static const char store_machine_key = 0;

static void set_integer(lua_State *L, const char *name, lua_Integer value) {
  lua_pushinteger(L, value);
  lua_setfield(L, -2, name);
}

static void set_boolean(lua_State *L, const char *name, bool value) {
  lua_pushboolean(L, value);
  lua_setfield(L, -2, name);
}

static void set_dtype(lua_State *L, unsigned element) {
  if (element >= CUDALUA_TYPE_COUNT) return;
  cudalua_push_type(L, &cudalua_types[element]);
  lua_setfield(L, -2, "dtype");
}

/* Pushes a new table that is also the last item of the list on top of the stack. */
static void push_item(lua_State *L) {
  lua_newtable(L);
  lua_pushvalue(L, -1);
  lua_rawseti(L, -3, (lua_Integer)lua_rawlen(L, -3) + 1);
}

static void describe_walk(lua_State *L, const cudalua_walk *walk) {
  static const char *const engines[] = {"map_runs",      "map_spread", "map_tiles",   "map_loops", "reduce_along",
                                        "reduce_across", "loop_along", "loop_across", "fold_rows"};
  const cudalua_walk_class *class = &walk->class;
  lua_pushstring(L, engines[class->engine]);
  lua_setfield(L, -2, "engine");
  set_boolean(L, "is_wide", class->is_wide);
  set_integer(L, "rank", class->rank);
  set_integer(L, "outer_rank", class->outer_rank);
  set_integer(L, "items", class->items);
  set_integer(L, "held_runs", class->held_runs);
  set_integer(L, "size", walk->settings.inner * walk->settings.outer);
  lua_newtable(L);
  for (const struct cudalua_operand_class *each = class->operands; each < class->operands + class->count; each++) {
    push_item(L);
    lua_pushlstring(L, (const char *)&each->lie, 1);
    lua_setfield(L, -2, "lie");
    set_boolean(L, "writes", each->writes);
    set_integer(L, "size", each->size);
    set_integer(L, "alignment", each->alignment);
    set_dtype(L, each->element);
    lua_pop(L, 1);
  }
  lua_setfield(L, -2, "operands");
}

/* By its name in the kernel. */
static void push_term(lua_State *L, cudalua_term term) {
  if (term >= CUDALUA_FIRST_STEP) lua_pushfstring(L, "step%d", term - CUDALUA_FIRST_STEP + 1);
  else if (term >= CUDALUA_FIRST_LITERAL) lua_pushfstring(L, "literal%d", term - CUDALUA_FIRST_LITERAL + 1);
  else lua_pushfstring(L, "leaf%d", term - CUDALUA_FIRST_LEAF + 1);
}

static void describe_formula(lua_State *L, const cudalua_formula *formula) {
  lua_newtable(L);
  for (int i = 0; i < formula->literal_count; i++) {
    cudalua_push_type(L, formula->literals[i].type);
    lua_rawseti(L, -2, i + 1);
  }
  lua_setfield(L, -2, "literals");
  lua_newtable(L);
  for (const cudalua_step *step = formula->steps; step < formula->steps + formula->step_count; step++) {
    push_item(L);
    set_integer(L, "number", step->function % CUDALUA_FOLD);
    set_dtype(L, step->element);
    for (int i = 0; i < CUDALUA_MOST_INPUTS && step->inputs[i] != CUDALUA_NO_TERM; i++) {
      push_term(L, step->inputs[i]);
      lua_rawseti(L, -2, i + 1);
    }
    lua_pop(L, 1);
  }
  lua_setfield(L, -2, "steps");
  push_term(L, formula->result);
  lua_setfield(L, -2, "result");
}

/* Making a table may run a finalizer that ends the formula, so what is described of it is copied first. */
static void push_order(lua_State *L, const cudalua_job *job, const cudalua_walk *walk) {
  cudalua_literal literals[CUDALUA_MOST_LITERALS];
  cudalua_step steps[CUDALUA_MOST_STEPS];
  cudalua_formula copy = {0};
  const cudalua_context *context = job->stream->context;
  bool is_recorded = context->client->recording != NULL;
  if (job->formula) {
    copy = *job->formula;
    copy.literals = memcpy(literals, copy.literals, (size_t)copy.literal_count * sizeof *literals);
    copy.steps = memcpy(steps, copy.steps, (size_t)copy.step_count * sizeof *steps);
  }
  lua_newtable(L);
  cudalua_push_device(L, context->device);
  lua_setfield(L, -2, "device");
  set_boolean(L, "may_decline", job->may_decline);
  set_boolean(L, "is_cut", job->is_cut);
  set_boolean(L, "is_recorded", is_recorded);
  describe_walk(L, walk);
  if (job->formula) describe_formula(L, &copy);
}

static bool ask_for_kernel(lua_State *L, const cudalua_job *job, const cudalua_walk *walk, lua_Integer key,
                           cudalua_error *error) {
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  lua_getfield(L, job->machine, "provide");
  lua_pushvalue(L, job->machine);
  lua_pushinteger(L, key);
  push_order(L, job, walk);
  lua_call(L, 3, 1);
  bool is_compiled = lua_toboolean(L, -1);
  lua_pop(L, 1);
  return is_compiled ? cudalua_again(error) : cudalua_fail_as(error, CUDALUA_ERROR_DECLINED, "%s", "");
}

static bool launch_formula(const cudalua_job *job, cudalua_entry *entry, const cudalua_walk *walk,
                           cudalua_error *error) {
  const cudalua_literal *literals = job->formula->literals;
  for (int i = 0; i < job->formula->literal_count; i++)
    memcpy(entry->slots[entry->takes_info + i], literals[i].bytes, literals[i].type->size);
  entry->accesses.count = 0;
  entry->place = job->place;
  cudalua_configuration configuration;
  if (!cudalua_walk_pack(walk, entry, &configuration, error)) return false;
  const cudalua_geometry *geometry = cudalua_entry_geometry(entry, &configuration, error);
  cudalua_fusion *fusion = &job->stream->context->client->fusion;
  fusion->spared = job->spared;
  bool ok = geometry && cudalua_entry_launch(entry, job->stream, geometry, error);
  fusion->spared = NULL;
  return ok;
}

/* The entry's object is at the spare index. */
static bool launch_functor(lua_State *L, const cudalua_job *job, const cudalua_walk *walk, cudalua_error *error) {
  const cudalua_entry_object *object = lua_touserdata(L, job->spare);
  object->entry->takes_walk = true;
  cudalua_entry *entry = cudalua_pack_arguments(L, object, job->spare + 1, job->spare);
  cudalua_configuration configuration;
  return cudalua_walk_pack(walk, entry, &configuration, error) &&
         cudalua_launch_packed(L, entry, job->stream, &configuration, job->spare + 1, error);
}

bool cudalua_engine_launch(lua_State *L, const cudalua_job *job, const cudalua_walk *walk, cudalua_error *error) {
  uint64_t hash = cudalua_walk_hash(&walk->class, (uintptr_t)job->stream->context->device);
  lua_Integer key = (lua_Integer)(job->formula ? cudalua_formula_hash(job->formula, hash) : hash);
  lua_getfield(L, job->machine, "kernels");
  lua_rawgeti(L, -1, key);
  const cudalua_entry_object *object = cudalua_test(L, -1, &cudalua_entry_class);
  if (job->spare) lua_copy(L, -1, job->spare);
  lua_pop(L, 2);
  if (!object || !object->entry) return ask_for_kernel(L, job, walk, key, error);
  return job->spare ? launch_functor(L, job, walk, error) : launch_formula(job, object->entry, walk, error);
}

/* The CPU can move elements with no compiler, though several times more slowly if that takes more than one memcpy. */
static bool moves_with_no_kernel(const cudalua_job *job, const cudalua_view *to) {
  enum { FEW = 1 << 15 };
  const cudalua_view *from = &job->formula->leaves[0];
  return cudalua_view_is_one_span(to, from) ||
         (cudalua_context_loops(to->buffer->context) && (job->was_declined || cudalua_layout_size(&to->layout) < FEW));
}

static bool launch_store(lua_State *L, const cudalua_job *job, const cudalua_view *to, cudalua_error *error) {
  const cudalua_formula *formula = job->formula;
  cudalua_view output = *to;
  if (to->layout.ndim < formula->shape.ndim) output.layout = cudalua_rows_align(formula->rows, &to->layout, NULL);
  if (formula->rows.are_reduced) cudalua_layout_broadcast(&output.layout, &formula->shape);
  cudalua_walk walk;
  cudalua_walk_begin(&walk, to->buffer->context, &output.layout);
  cudalua_walk_add(&walk, &output, true);
  for (int i = 0; i < formula->leaf_count; i++) cudalua_walk_add(&walk, &formula->leaves[i], false);
  if (formula->rows.length > 0) cudalua_walk_plan_rows(&walk, formula->rows.items, cudalua_rows_count_passes(formula));
  else cudalua_walk_plan_map(&walk, !formula->is_slow);
  return cudalua_engine_launch(L, job, &walk, error);
}

bool cudalua_engine_store(lua_State *L, cudalua_job *job, const cudalua_view *to, cudalua_error *error) {
  bool only_moves = !job->spared && cudalua_formula_only_moves(job->formula, to->type);
  if (only_moves && moves_with_no_kernel(job, to))
    return cudalua_view_copy(to, &job->formula->leaves[0], job->stream, error);
  if (lua_rawgetp(L, LUA_REGISTRYINDEX, &store_machine_key) == LUA_TNIL) {
    cudalua_push_callback(L, "store_machine");
    lua_call(L, 0, 1);
    lua_rawsetp(L, LUA_REGISTRYINDEX, &store_machine_key);
    lua_pop(L, 1);
    return cudalua_again(error);
  }
  bool can_move = only_moves && cudalua_context_loops(to->buffer->context);
  cudalua_job own = *job;
  own.machine = lua_gettop(L);
  own.may_decline |= can_move;
  bool ok = launch_store(L, &own, to, error);
  lua_pop(L, 1);
  if (ok || !can_move || error->kind != CUDALUA_ERROR_DECLINED) return ok;
  job->was_declined = true;
  return cudalua_again(error);
}
