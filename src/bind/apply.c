/* Operators on whole arrays. Each gives a pending array, which has taken in those of its operands that suit.

   What an operator does depends only on its operands' dtypes and on the classes of its Lua values. So Lua works that
   out once, as a recipe, and keeps it under a key for those. Whatever is amiss here is left for Lua to explain. */
#include "bind/array.h"
#include "bind/compute.h"
#include "bind/value.h"
#include "core/graph.h"

#include <string.h>

typedef struct recipe {
  cudalua_header header;
  uint32_t function; /* as in cudalua_step */
  const cudalua_type *result;
  const cudalua_type *takes[CUDALUA_MOST_INPUTS]; /* what a Lua value is converted to; null after the last operand */
  bool is_slow, may_fault;
} recipe;

static const cudalua_class recipe_class = {
    .name = "recipe", .size = sizeof(recipe), .metamethods = (const luaL_Reg[]){{0}}};

/* The classes of Lua values follow the numbers of the dtypes. See `cudalua.Rule.for_value`. */
enum { ZERO, TWO, NEGATIVE, SMALL, LARGE, RANGES };
enum { BOOLEAN = CUDALUA_TYPE_COUNT, COMPLEX, INTEGERS, FLOATS = INTEGERS + RANGES, UNFIT = FLOATS + RANGES };
enum { CLASS_BITS = 5 };
_Static_assert(UNFIT < 1 << CLASS_BITS, "a key has room for every class");

static int class_of_number(double value) {
  if (value == 0) return ZERO;
  if (value == 2) return TWO;
  return value < 0 ? NEGATIVE : value < 32 ? SMALL : LARGE;
}

static int class_of(lua_State *L, int index) {
  const cudalua_array_object *array = cudalua_test(L, index, &cudalua_array_class);
  if (array) return array->view.type->kind < CUDALUA_KIND_STRUCT ? array->view.type->number : UNFIT;
  cudalua_scalar value;
  if (!cudalua_to_scalar(L, index, &value)) return UNFIT;
  if (value.kind == CUDALUA_KIND_BOOL) return BOOLEAN;
  if (value.kind == CUDALUA_KIND_COMPLEX) return COMPLEX;
  return value.kind == CUDALUA_KIND_FLOAT ? FLOATS + class_of_number(value.real)
                                          : INTEGERS + class_of_number((double)value.integer);
}

/* The operands are at the bottom of the stack. */
static lua_Integer key_of(lua_State *L, int count) {
  lua_Integer key = 0;
  for (int index = 1; index <= count; index++) key = key << CLASS_BITS | class_of(L, index);
  return key;
}

typedef struct operation {
  const recipe *recipe;
  int count;
  const cudalua_view *arrays[CUDALUA_MOST_INPUTS]; /* null for a Lua value */
  cudalua_literal literals[CUDALUA_MOST_INPUTS];
  cudalua_context *context;
  cudalua_layout shape;
  cudalua_stream *stream;
  cudalua_draft draft;
} operation;

static bool read_literal(lua_State *L, int index, const cudalua_type *type, cudalua_literal *literal) {
  cudalua_scalar value;
  cudalua_to_scalar(L, index, &value);
  if (value.kind == CUDALUA_KIND_SIGNED && !cudalua_scalar_fits(type, &value)) return false;
  literal->type = type;
  cudalua_scalar_store(type, literal->bytes, &value);
  return true;
}

static bool read_array(operation *self, const cudalua_array_object *array) {
  if (!cudalua_array_is_usable(array)) return false;
  if (self->context)
    return self->context == array->view.buffer->context && cudalua_layout_unite(&self->shape, &array->view.layout);
  self->context = array->view.buffer->context;
  self->shape = array->view.layout;
  return true;
}

static bool read_operands(lua_State *L, operation *self) {
  const cudalua_type *const *takes = self->recipe->takes;
  self->context = NULL;
  for (self->count = 0; self->count < CUDALUA_MOST_INPUTS && takes[self->count]; self->count++) {
    int i = self->count;
    const cudalua_array_object *array = cudalua_test(L, 1 + i, &cudalua_array_class);
    self->arrays[i] = array ? &array->view : NULL;
    if (array ? !read_array(self, array) : !read_literal(L, 1 + i, takes[i], &self->literals[i])) return false;
  }
  return self->context != NULL;
}

static cudalua_pending *pending_at(const operation *self, int i) {
  return self->arrays[i] ? self->arrays[i]->buffer->pending : NULL;
}

static bool write_draft(operation *self) {
  cudalua_formula *formula = cudalua_draft_begin(&self->draft, &self->shape);
  cudalua_step step = {self->recipe->function,
                       (uint8_t)self->recipe->result->element,
                       {CUDALUA_NO_TERM, CUDALUA_NO_TERM, CUDALUA_NO_TERM}};
  for (int i = 0; i < self->count; i++) {
    if (!self->arrays[i]) self->literals[i].serial = ++self->context->client->fusion.serial;
    if (!(self->arrays[i] ? cudalua_formula_add_operand(formula, self->arrays[i])
                          : cudalua_formula_add_literal(formula, &self->literals[i])))
      return false;
    step.inputs[i] = formula->result;
  }
  formula->is_slow |= self->recipe->is_slow;
  return cudalua_formula_add_step(formula, step);
}

static cudalua_pending *longest_operand(const operation *self) {
  cudalua_pending *longest = NULL;
  for (int i = 0; i < self->count; i++) {
    cudalua_pending *each = pending_at(self, i);
    if (each && (!longest || each->formula.step_count > longest->formula.step_count)) longest = each;
  }
  return longest;
}

/* False if something had to be computed first, after which the operands must be read again. */
static bool prepare(lua_State *L, operation *self) {
  self->stream = cudalua_stream_for(L, self->context);
  if (cudalua_compute_roots_unless_on(L, self->stream)) return false;
  for (int i = 0; i < self->count; i++) {
    if (!pending_at(self, i) || cudalua_pending_suits(self->arrays[i], &self->shape)) continue;
    cudalua_compute(L, self->arrays[i]->buffer, CUDALUA_AS_USUAL);
    return false;
  }
  if (write_draft(self)) return true;
  cudalua_compute(L, longest_operand(self)->buffer, CUDALUA_AS_CUT);
  return false;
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
static bool may_wait(const operation *self) {
  const cudalua_graph *recording = self->context->client->recording;
  if (self->recipe->may_fault || self->stream->is_borrowed || (recording && recording->context != self->context))
    return false;
  for (int i = 0; i < self->count; i++)
    if (self->arrays[i] && !cudalua_buffer_is_private(self->arrays[i]->buffer)) return false;
  return true;
}

static void take_operands(const operation *self, cudalua_pending *result) {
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

/* The result's object is on top of the stack. */
static void defer(lua_State *L, const operation *self, cudalua_array_object *array) {
  cudalua_state *state = array->header.state;
  cudalua_error error;
  bool waits = is_fusion_on(L, state) && may_wait(self);
  cudalua_buffer *buffer = cudalua_pending_open(self->context, &self->draft.formula, self->recipe->result, &error);
  if (!buffer) cudalua_raise_error(L, &error);
  array->view = (cudalua_view){buffer, self->recipe->result, self->shape, CUDALUA_WRITABLE};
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

/* Pushes the result. False if the operands do not fit the recipe or one another. */
static bool apply(lua_State *L, const recipe *chosen) {
  operation self;
  self.recipe = chosen;
  cudalua_array_object *array = cudalua_new(L, &cudalua_array_class);
  do {
    if (!read_operands(L, &self)) return false;
    if (!cudalua_layout_pack(&self.shape, chosen->result->size) || cudalua_layout_size(&self.shape) == 0) {
      cudalua_push_new_array(L, cudalua_push_device(L, self.context->device), chosen->result, &self.shape);
      return true;
    }
  } while (!prepare(L, &self));
  defer(L, &self, array);
  return true;
}

enum { RECIPES = 1, ARITY, OTHERWISE };

/* Lua passes a unary operator its operand twice. */
static int operate(lua_State *L) {
  int arity = (int)lua_tointeger(L, lua_upvalueindex(ARITY));
  lua_settop(L, arity);
  lua_rawgeti(L, lua_upvalueindex(RECIPES), key_of(L, arity));
  const recipe *chosen = cudalua_test(L, -1, &recipe_class);
  if (chosen && apply(L, chosen)) return 1;
  lua_settop(L, arity);
  lua_pushvalue(L, lua_upvalueindex(OTHERWISE));
  lua_insert(L, 1);
  lua_call(L, arity, 1);
  return 1;
}

/* Takes a rule's recipes, its arity, and the function to call if no recipe fits. Gives the function that applies it. */
static int core_operator(lua_State *L) {
  lua_settop(L, OTHERWISE);
  lua_pushcclosure(L, operate, OTHERWISE);
  return 1;
}

/* Takes an array and a dtype, neither of structs. */
static int core_convert(lua_State *L) {
  const recipe cast = {
      .function = CUDALUA_CAST, .result = cudalua_check_type(L, 2), .takes = {cudalua_check_layout(L, 1)->type}};
  if (!apply(L, &cast)) cudalua_check_layout(L, 1);
  return 1;
}

static int core_recipe_key(lua_State *L) {
  lua_pushinteger(L, key_of(L, lua_gettop(L)));
  return 1;
}

/* Takes a step's number, its result's dtype, whether it is slow, whether it may fault, and its operands' dtypes. */
static int core_recipe(lua_State *L) {
  enum { FIRST_DTYPE = 5 };
  int count = lua_gettop(L) - FIRST_DTYPE + 1;
  luaL_argcheck(L, count <= CUDALUA_MOST_INPUTS, FIRST_DTYPE, "too many operands");
  recipe *made = cudalua_new(L, &recipe_class);
  made->function = (uint32_t)luaL_checkinteger(L, 1);
  made->result = cudalua_check_type(L, 2);
  made->is_slow = lua_toboolean(L, 3);
  made->may_fault = lua_toboolean(L, 4);
  for (int i = 0; i < count; i++) made->takes[i] = cudalua_check_type(L, FIRST_DTYPE + i);
  return 1;
}

void cudalua_open_operators(lua_State *L) {
  static const luaL_Reg functions[] = {{"operator", core_operator},
                                       {"convert", core_convert},
                                       {"recipe_key", core_recipe_key},
                                       {"recipe", core_recipe},
                                       {0}};
  luaL_setfuncs(L, functions, 0);
  cudalua_define_class(L, &recipe_class);
}
