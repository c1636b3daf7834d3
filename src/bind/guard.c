/* Runs the guard of a compiled Lua function, which lua/cudalua/compiler/back/guard.lua gives as a list of steps.
   Each step reads one value onto the stack, where later steps find it by the step's number, and then tests it. */
#include "bind/array.h"

#include <math.h>

typedef enum { ARGUMENT, CONSTANT, UPVALUE, FIELD, RAW, METATABLE, LENGTH, CALL, GATHER } read_kind;
static const char *const reads[] = {"argument",  "constant", "upvalue", "field",  "raw",
                                    "metatable", "length",   "call",    "gather", NULL};

typedef enum { ANY, TRUTHY, EQUAL, ALIAS, BOOLEAN, FLOAT, SPAN, STRING, TABLE, TRAITS, LOOKS_UP, GIVES } test_kind;
static const char *const tests[] = {"any",    "truthy", "equal",  "alias",    "boolean", "float", "span",
                                    "string", "table",  "traits", "looks_up", "gives",   NULL};

/* The Lua values of each step, in the closure's table. */
enum { KEY = 1, READER, EXPECTED, TESTER, OBJECTS };

typedef struct step {
  read_kind read;
  test_kind test;
  int parent;            /* a step's number */
  int position;          /* of an argument or an upvalue */
  lua_Integer low, high; /* a span's ends; or traits and their mask; or the step that an alias equals */
} step;

typedef struct guard {
  int step_count, result_count, argument_count;
  bool counts_nils; /* among the arguments */
  step steps[];     /* and then the results' step numbers */
} guard;

static int *results_of(guard *self) { return (int *)(self->steps + self->step_count); }

static void push_object(lua_State *L, int number, int which) {
  lua_rawgeti(L, lua_upvalueindex(2), (lua_Integer)number * OBJECTS + which);
}

/* Calls the step's reader with a list of the values whose numbers its key lists. */
static void gather(lua_State *L, int number, int base) {
  push_object(L, number, READER);
  push_object(L, number, KEY);
  int count = (int)lua_rawlen(L, -1);
  lua_createtable(L, count, 0);
  for (int i = 1; i <= count; i++) {
    lua_rawgeti(L, -2, i);
    lua_copy(L, base + (int)lua_tointeger(L, -1), -1);
    lua_rawseti(L, -2, i);
  }
  lua_remove(L, -2);
  lua_call(L, 1, 1);
}

/* An earlier test has shown that the parent is of the kind that the read needs. */
static void read_value(lua_State *L, const step *self, int number, int base) {
  int parent = base + self->parent;
  switch (self->read) {
  case ARGUMENT:
    if (self->position <= base) lua_pushvalue(L, self->position);
    else lua_pushnil(L);
    break;
  case CONSTANT: push_object(L, number, KEY); break;
  case UPVALUE:
    if (!lua_getupvalue(L, parent, self->position)) lua_pushnil(L);
    break;
  case FIELD:
    push_object(L, number, KEY);
    lua_gettable(L, parent);
    break;
  case RAW:
    push_object(L, number, KEY);
    lua_rawget(L, parent);
    break;
  case METATABLE:
    if (!lua_getmetatable(L, parent)) lua_pushnil(L);
    break;
  case LENGTH: lua_pushinteger(L, (lua_Integer)lua_rawlen(L, parent)); break;
  case CALL:
    push_object(L, number, READER);
    lua_pushvalue(L, parent);
    push_object(L, number, KEY);
    lua_call(L, 2, 1);
    break;
  case GATHER: gather(L, number, base); break;
  }
}

/* Pops the value on top, and compares it with what the step expects. Code tells 1 from 1.0, and 0.0 from -0.0. */
static bool pop_equal(lua_State *L, int number) {
  push_object(L, number, EXPECTED);
  bool is_equal = lua_compare(L, -2, -1, LUA_OPEQ);
  if (is_equal && lua_type(L, -1) == LUA_TNUMBER)
    is_equal =
        lua_isinteger(L, -2) == lua_isinteger(L, -1) && !signbit(lua_tonumber(L, -2)) == !signbit(lua_tonumber(L, -1));
  lua_pop(L, 2);
  return is_equal;
}

static bool passes(lua_State *L, const step *self, int number, int base) {
  lua_Integer integer;
  switch (self->test) {
  case ANY: return true;
  case TRUTHY: return lua_toboolean(L, -1);
  case EQUAL: lua_pushvalue(L, -1); return pop_equal(L, number);
  case ALIAS: return lua_rawequal(L, -1, base + (int)self->low);
  case BOOLEAN: return lua_isboolean(L, -1);
  case FLOAT: return lua_type(L, -1) == LUA_TNUMBER && !lua_isinteger(L, -1);
  case SPAN: return lua_isinteger(L, -1) && (integer = lua_tointeger(L, -1)) >= self->low && integer <= self->high;
  case STRING: return lua_type(L, -1) == LUA_TSTRING;
  case TABLE: return lua_istable(L, -1);
  case TRAITS: return cudalua_array_traits(L, -1, &integer) && (integer & self->high) == self->low;
  case LOOKS_UP:
    push_object(L, number, TESTER);
    lua_pushvalue(L, -2);
    lua_gettable(L, -2);
    lua_remove(L, -2);
    return pop_equal(L, number);
  case GIVES:
    push_object(L, number, TESTER);
    lua_pushvalue(L, -2);
    lua_call(L, 1, 1);
    return pop_equal(L, number);
  }
  return false;
}

static bool takes_arguments(lua_State *L, const guard *self) {
  int given = lua_gettop(L);
  if (self->counts_nils) return given == self->argument_count;
  while (given > self->argument_count && lua_isnil(L, given)) given--;
  return given <= self->argument_count;
}

/* Gives false; or true, and the results. */
static int run_guard(lua_State *L) {
  guard *self = lua_touserdata(L, lua_upvalueindex(1));
  int base = lua_gettop(L);
  luaL_checkstack(L, self->step_count + self->result_count + LUA_MINSTACK, "too many captures");
  bool fits = takes_arguments(L, self);
  for (int number = 1; fits && number <= self->step_count; number++) {
    read_value(L, &self->steps[number - 1], number, base);
    fits = passes(L, &self->steps[number - 1], number, base);
  }
  lua_pushboolean(L, fits);
  if (!fits) return 1;
  for (int i = 0; i < self->result_count; i++) lua_pushvalue(L, base + results_of(self)[i]);
  return 1 + self->result_count;
}

/* These read a field of the table on top of the stack. */
static lua_Integer integer_field(lua_State *L, const char *name) {
  lua_getfield(L, -1, name);
  lua_Integer value = lua_tointeger(L, -1);
  lua_pop(L, 1);
  return value;
}

static int option_field(lua_State *L, const char *name, const char *const options[]) {
  lua_getfield(L, -1, name);
  int option = luaL_checkoption(L, -1, NULL, options);
  lua_pop(L, 1);
  return option;
}

static step read_step(lua_State *L, int number, int objects) {
  static const char *const names[] = {[KEY] = "key", [READER] = "reader", [EXPECTED] = "expected", [TESTER] = "tester"};
  for (int which = KEY; which < OBJECTS; which++) {
    lua_getfield(L, -1, names[which]);
    lua_rawseti(L, objects, (lua_Integer)number * OBJECTS + which);
  }
  step self = {.read = (read_kind)option_field(L, "read", reads), .test = (test_kind)option_field(L, "test", tests)};
  self.parent = (int)integer_field(L, "parent");
  self.position = (int)integer_field(L, "position");
  self.low = integer_field(L, "low");
  self.high = integer_field(L, "high");
  return self;
}

/* Takes the steps, the numbers of those that give the results, the count of arguments, and whether nils count. */
static int core_guard(lua_State *L) {
  lua_settop(L, 4);
  int step_count = (int)luaL_len(L, 1), result_count = (int)luaL_len(L, 2);
  guard *self = lua_newuserdatauv(L, sizeof(guard) + step_count * sizeof(step) + result_count * sizeof(int), 0);
  *self = (guard){step_count, result_count, (int)luaL_checkinteger(L, 3), lua_toboolean(L, 4)};
  lua_createtable(L, (step_count + 1) * OBJECTS, 0);
  int objects = lua_gettop(L);
  for (int number = 1; number <= step_count; number++) {
    lua_rawgeti(L, 1, number);
    self->steps[number - 1] = read_step(L, number, objects);
    lua_pop(L, 1);
  }
  for (int i = 0; i < result_count; i++) {
    lua_rawgeti(L, 2, i + 1);
    results_of(self)[i] = (int)lua_tointeger(L, -1);
    lua_pop(L, 1);
  }
  lua_pushcclosure(L, run_guard, 2);
  return 1;
}

void cudalua_open_guards(lua_State *L) {
  static const luaL_Reg functions[] = {{"guard", core_guard}, {0}};
  luaL_setfuncs(L, functions, 0);
}
