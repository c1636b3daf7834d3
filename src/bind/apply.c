/* Operators on whole arrays. Each is an operation; see bind/operation.h.

   What an operator does depends only on its operands' dtypes and on the classes of its Lua values. So Lua works that
   out once, as a recipe, and keeps it under a key for those. Whatever is amiss here is left for Lua to explain. */
#include "bind/operation.h"
#include "bind/value.h"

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

static bool read_literal(lua_State *L, int index, const cudalua_type *type, cudalua_literal *literal) {
  cudalua_scalar value;
  cudalua_to_scalar(L, index, &value);
  if (value.kind == CUDALUA_KIND_SIGNED && !cudalua_scalar_fits(type, &value)) return false;
  literal->type = type;
  cudalua_scalar_store(type, literal->bytes, &value);
  return true;
}

static bool read_array(cudalua_operation *self, const cudalua_array_object *array) {
  if (!cudalua_array_is_usable(array)) return false;
  if (self->context)
    return self->context == array->view.buffer->context && cudalua_layout_unite(&self->shape, &array->view.layout);
  self->context = array->view.buffer->context;
  self->shape = array->view.layout;
  return true;
}

static bool read_operands(lua_State *L, const cudalua_type *const *takes, cudalua_operation *self) {
  self->context = NULL;
  for (self->count = 0; self->count < CUDALUA_MOST_INPUTS && takes[self->count]; self->count++) {
    int i = self->count;
    const cudalua_array_object *array = cudalua_test(L, 1 + i, &cudalua_array_class);
    self->arrays[i] = array ? &array->view : NULL;
    if (array ? !read_array(self, array) : !read_literal(L, 1 + i, takes[i], &self->literals[i])) return false;
  }
  return self->context != NULL;
}

/* Pushes the result. False if the operands do not fit the recipe or one another. */
static bool apply(lua_State *L, const recipe *chosen) {
  cudalua_operation self;
  self.function = chosen->function;
  self.result = chosen->result;
  self.is_slow = chosen->is_slow;
  self.may_fault = chosen->may_fault;
  self.folded = (cudalua_rows){0};
  cudalua_array_object *array = cudalua_new(L, &cudalua_array_class);
  do {
    if (!read_operands(L, chosen->takes, &self)) return false;
    if (!cudalua_layout_pack(&self.shape, chosen->result->size) || cudalua_layout_size(&self.shape) == 0) {
      cudalua_push_new_array(L, cudalua_push_device(L, self.context->device), chosen->result, &self.shape);
      return true;
    }
  } while (!cudalua_operation_prepare(L, &self));
  cudalua_operation_defer(L, &self, array, &self.shape);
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
