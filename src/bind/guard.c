/* Runs the guard of a compiled Lua function, which lua/cudalua/compiler/back/guard.lua gives as a list of steps.
   Each step reads one value onto the stack, unless it is an argument and so is there already, and then tests it.

       index 1 | the other arguments | the caller's own | objects | first argument | values read | results
                                                                    ^ the base */
#include "bind/guard.h"

#include "bind/array.h"

#include <math.h>

typedef enum { ARGUMENT, CONSTANT, UPVALUE, FIELD, RAW, METATABLE, LENGTH, CALL, GATHER } read_kind;
static const char *const reads[] = {"argument",  "constant", "upvalue", "field",  "raw",
                                    "metatable", "length",   "call",    "gather", NULL};

typedef enum { ANY, TRUTHY, EQUAL, ALIAS, BOOLEAN, FLOAT, SPAN, STRING, TABLE, TRAITS, LOOKS_UP, GIVES } test_kind;
static const char *const tests[] = {"any",    "truthy", "equal",  "alias",    "boolean", "float", "span",
                                    "string", "table",  "traits", "looks_up", "gives",   NULL};

/* The Lua values of each step, in the table of objects. The guard itself comes before them. */
enum { GUARD_OBJECT = 1 };
enum { KEY = 1, READER, EXPECTED, TESTER, OBJECTS };

/* Where a step's value is: at this index if it is positive, and otherwise this far above the base. */
typedef int place;

/* What a step expects, as far as it can be compared without being pushed. */
typedef struct expectation {
  int type;
  bool is_integer;
  union {
    lua_Integer integer;
    lua_Number number;
    const void *address; /* null for nil and the booleans */
  };
} expectation;

typedef struct step {
  read_kind read;
  test_kind test;
  place own, parent;
  int position;          /* of an argument or an upvalue */
  int objects;           /* its Lua values follow this key */
  lua_Integer low, high; /* a span's ends; or traits and their mask; or the step that an alias equals */
  expectation expected;
} step;

struct cudalua_guard {
  int step_count, result_count, argument_count;
  bool counts_nils;      /* among the arguments */
  bool begins_with_code; /* its first step tests the code of its first argument */
  int last_argument;     /* that a step reads */
  int read_count;        /* of the values that are pushed */
  step steps[];          /* and then the results' places */
};

static place *results_of(const cudalua_guard *self) { return (place *)(self->steps + self->step_count); }
static place place_of(const cudalua_guard *self, lua_Integer number) { return self->steps[number - 1].own; }
static int index_of(place where, int base) { return where > 0 ? where : base - where; }

static void push_object(lua_State *L, const step *self, int which, int base) {
  lua_rawgeti(L, base - 1, self->objects + which);
}

/* Calls the step's reader with a list of the values whose numbers its key lists. */
static void gather(lua_State *L, const cudalua_guard *guard, const step *self, int base) {
  push_object(L, self, READER, base);
  push_object(L, self, KEY, base);
  int count = (int)lua_rawlen(L, -1);
  lua_createtable(L, count, 0);
  for (int i = 1; i <= count; i++) {
    lua_rawgeti(L, -2, i);
    lua_copy(L, index_of(place_of(guard, lua_tointeger(L, -1)), base), -1);
    lua_rawseti(L, -2, i);
  }
  lua_remove(L, -2);
  lua_call(L, 1, 1);
}

/* An earlier test has shown that the parent is of the kind that the read needs. */
static void read_value(lua_State *L, const cudalua_guard *guard, const step *self, int base) {
  int parent = index_of(self->parent, base);
  switch (self->read) {
  case ARGUMENT: break;
  case CONSTANT: push_object(L, self, KEY, base); break;
  case UPVALUE:
    if (!lua_getupvalue(L, parent, self->position)) lua_pushnil(L);
    break;
  case FIELD:
    push_object(L, self, KEY, base);
    lua_gettable(L, parent);
    break;
  case RAW:
    push_object(L, self, KEY, base);
    lua_rawget(L, parent);
    break;
  case METATABLE:
    if (!lua_getmetatable(L, parent)) lua_pushnil(L);
    break;
  case LENGTH: lua_pushinteger(L, (lua_Integer)lua_rawlen(L, parent)); break;
  case CALL:
    push_object(L, self, READER, base);
    lua_pushvalue(L, parent);
    push_object(L, self, KEY, base);
    lua_call(L, 2, 1);
    break;
  case GATHER: gather(L, guard, self, base); break;
  }
}

static bool is_float(lua_State *L, int index) { return lua_type(L, index) == LUA_TNUMBER && !lua_isinteger(L, index); }

/* Code tells 1 from 1.0, and 0.0 from -0.0. */
static bool is_same_number(lua_State *L, int index, const expectation *expected) {
  if (expected->is_integer) return lua_isinteger(L, index) && lua_tointeger(L, index) == expected->integer;
  if (!is_float(L, index)) return false;
  lua_Number number = lua_tonumber(L, index);
  return number == expected->number && !signbit(number) == !signbit(expected->number);
}

/* Values at two addresses may still be equal: long strings, and objects with __eq. */
static bool is_expected(lua_State *L, int index, const step *self, int base) {
  const expectation *expected = &self->expected;
  if (expected->type == LUA_TNUMBER) return is_same_number(L, index, expected);
  if (lua_type(L, index) != expected->type) return false;
  if (expected->address && lua_topointer(L, index) == expected->address) return true;
  index = lua_absindex(L, index);
  push_object(L, self, EXPECTED, base);
  bool is_equal = lua_compare(L, index, -1, LUA_OPEQ);
  lua_pop(L, 1);
  return is_equal;
}

/* Is the expected value what the step's tester holds for the one at `index`, or what it returns for that? */
static bool tester_agrees(lua_State *L, int index, const step *self, int base) {
  push_object(L, self, TESTER, base);
  lua_pushvalue(L, index);
  if (self->test == LOOKS_UP) lua_gettable(L, -2);
  else lua_call(L, 1, 1);
  bool agrees = is_expected(L, -1, self, base);
  lua_pop(L, self->test == LOOKS_UP ? 2 : 1);
  return agrees;
}

static bool passes(lua_State *L, const cudalua_guard *guard, const step *self, int base) {
  int index = index_of(self->own, base);
  lua_Integer integer;
  switch (self->test) {
  case ANY: return true;
  case TRUTHY: return lua_toboolean(L, index);
  case EQUAL: return is_expected(L, index, self, base);
  case ALIAS: return lua_rawequal(L, index, index_of(place_of(guard, self->low), base));
  case BOOLEAN: return lua_isboolean(L, index);
  case FLOAT: return is_float(L, index);
  case SPAN:
    return lua_isinteger(L, index) && (integer = lua_tointeger(L, index)) >= self->low && integer <= self->high;
  case STRING: return lua_type(L, index) == LUA_TSTRING;
  case TABLE: return lua_istable(L, index);
  case TRAITS: return (integer = cudalua_array_traits(L, index)) && (integer & self->high) == self->low;
  case LOOKS_UP:
  case GIVES: return tester_agrees(L, index, self, base);
  }
  return false;
}

static bool takes_arguments(lua_State *L, const cudalua_guard *self, int given) {
  if (self->counts_nils) return given == self->argument_count;
  while (given > self->argument_count && lua_isnil(L, given)) given--;
  return given <= self->argument_count;
}

int cudalua_guard_prepare(lua_State *L, const cudalua_guard *self, int given) {
  int missing = given < self->last_argument ? self->last_argument - given : 0;
  luaL_checkstack(L, missing + self->read_count + self->result_count + 2 * LUA_MINSTACK, "too many captures");
  if (!takes_arguments(L, self, given)) return 0;
  if (missing) lua_settop(L, self->last_argument);
  return given + missing;
}

int cudalua_guard_run(lua_State *L, const cudalua_guard *self, int base, bool knows_code) {
  const step *first = self->steps + (knows_code && self->begins_with_code);
  for (const step *each = first, *end = self->steps + self->step_count; each < end; each++) {
    if (each->read != ARGUMENT) read_value(L, self, each, base);
    if (!passes(L, self, each, base)) return 0;
  }
  for (const place *each = results_of(self), *end = each + self->result_count; each < end; each++)
    lua_pushvalue(L, index_of(*each, base));
  return base + self->read_count + 1;
}

/* A guard as Lua calls it. Gives false; or true, and the results. */
static int call_guard(lua_State *L) {
  const cudalua_guard *self = lua_touserdata(L, lua_upvalueindex(1));
  int top = cudalua_guard_prepare(L, self, lua_gettop(L)), first = 0;
  if (top) {
    lua_pushvalue(L, lua_upvalueindex(2));
    lua_pushvalue(L, 1);
    first = cudalua_guard_run(L, self, top + 2, false);
  }
  lua_pushboolean(L, first != 0);
  if (!first) return 1;
  lua_replace(L, first - 1);
  return 1 + self->result_count;
}

const cudalua_guard *cudalua_guard_unwrap(lua_State *L, int index) {
  if (lua_tocfunction(L, index) != call_guard) return NULL;
  index = lua_absindex(L, index);
  lua_getupvalue(L, index, 1);
  const cudalua_guard *self = lua_touserdata(L, -1);
  lua_getupvalue(L, index, 2);
  lua_replace(L, index);
  lua_pop(L, 1);
  return self;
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

/* The address stays right, because the table of objects holds the value. */
static expectation expectation_field(lua_State *L, const char *name) {
  expectation expected = {.type = lua_getfield(L, -1, name)};
  expected.is_integer = lua_isinteger(L, -1);
  if (expected.is_integer) expected.integer = lua_tointeger(L, -1);
  else if (expected.type == LUA_TNUMBER) expected.number = lua_tonumber(L, -1);
  else expected.address = lua_topointer(L, -1);
  lua_pop(L, 1);
  return expected;
}

static place assign_place(cudalua_guard *guard, const step *self) {
  if (self->read != ARGUMENT) return -++guard->read_count;
  if (self->position > guard->last_argument) guard->last_argument = self->position;
  return self->position == 1 ? 0 : self->position;
}

static step read_step(lua_State *L, cudalua_guard *guard, int number, int objects) {
  static const char *const names[] = {[KEY] = "key", [READER] = "reader", [EXPECTED] = "expected", [TESTER] = "tester"};
  step self = {.read = (read_kind)option_field(L, "read", reads), .test = (test_kind)option_field(L, "test", tests)};
  self.objects = number * OBJECTS;
  for (int which = KEY; which < OBJECTS; which++) {
    lua_getfield(L, -1, names[which]);
    lua_rawseti(L, objects, self.objects + which);
  }
  lua_Integer parent = integer_field(L, "parent");
  if (parent) self.parent = place_of(guard, parent);
  self.position = (int)integer_field(L, "position");
  self.own = assign_place(guard, &self);
  self.low = integer_field(L, "low");
  self.high = integer_field(L, "high");
  self.expected = expectation_field(L, "expected");
  return self;
}

/* Takes the steps, the numbers of those that give the results, the count of arguments, and whether nils count. */
static int core_guard(lua_State *L) {
  lua_settop(L, 4);
  int step_count = (int)luaL_len(L, 1), result_count = (int)luaL_len(L, 2);
  cudalua_guard *self =
      lua_newuserdatauv(L, sizeof *self + step_count * sizeof(step) + result_count * sizeof(place), 0);
  *self =
      (cudalua_guard){step_count, result_count, (int)luaL_checkinteger(L, 3), lua_toboolean(L, 4), .last_argument = 1};
  lua_createtable(L, (step_count + 1) * OBJECTS, 0);
  int objects = lua_gettop(L);
  lua_pushvalue(L, -2);
  lua_rawseti(L, objects, GUARD_OBJECT);
  for (int number = 1; number <= step_count; number++) {
    lua_rawgeti(L, 1, number);
    self->steps[number - 1] = read_step(L, self, number, objects);
    lua_pop(L, 1);
  }
  self->begins_with_code = step_count > 0 && self->steps[0].own == 0 && self->steps[0].test == LOOKS_UP;
  for (int i = 0; i < result_count; i++) {
    lua_rawgeti(L, 2, i + 1);
    results_of(self)[i] = place_of(self, lua_tointeger(L, -1));
    lua_pop(L, 1);
  }
  lua_pushcclosure(L, call_guard, 2);
  return 1;
}

void cudalua_open_guards(lua_State *L) {
  static const luaL_Reg functions[] = {{"guard", core_guard}, {0}};
  luaL_setfuncs(L, functions, 0);
}
