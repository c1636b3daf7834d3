/* Host arrays from nested Lua tables and from progressions, and nested tables from host arrays. */
#include "bind/array.h"
#include "bind/struct.h"
#include "cpu/cpu.h"

#include <string.h>

typedef struct reader {
  lua_State *L;
  cudalua_layout layout;
  lua_Integer at[CUDALUA_ABI_MAX_DIMS]; /* the position being read */
  const cudalua_type *type;
  bool infers;
  char *next;
} reader;

/* Pushes " at [2][3]". */
static const char *position(const reader *self, int depth) {
  lua_pushstring(self->L, depth > 0 ? " at " : "");
  for (int axis = 0; axis < depth; axis++) {
    lua_pushfstring(self->L, "[%I]", self->at[axis]);
    lua_concat(self->L, 2);
  }
  return lua_tostring(self->L, -1);
}

static const cudalua_type *natural_type(cudalua_kind kind) {
  static const enum cudalua_element elements[] = {CUDALUA_ELEMENT_BOOL, CUDALUA_ELEMENT_INT64, CUDALUA_ELEMENT_INT64,
                                                  CUDALUA_ELEMENT_FLOAT64, CUDALUA_ELEMENT_COMPLEX128};
  return &cudalua_types[elements[kind]];
}

/* A table with keys and no list part is a struct, where one is expected. */
static bool is_list(const reader *self) {
  lua_State *L = self->L;
  if (!lua_istable(L, -1)) return false;
  if (self->infers || self->type->kind != CUDALUA_KIND_STRUCT || self->layout.ndim == 0 || lua_rawlen(L, -1) > 0)
    return true;
  lua_pushnil(L);
  if (!lua_next(L, -2)) return true;
  lua_pop(L, 2);
  return false;
}

/* Follows the first elements down, for the shape and for a first guess at the dtype. */
static void measure(reader *self, int index) {
  lua_State *L = self->L;
  int top = lua_gettop(L);
  for (lua_pushvalue(L, index); is_list(self); lua_rawgeti(L, -1, 1)) {
    if (self->layout.ndim == CUDALUA_ABI_MAX_DIMS)
      cudalua_raise(L, "the tables are nested more than %d deep, which is the most axes an array has",
                    CUDALUA_ABI_MAX_DIMS);
    self->layout.shape[self->layout.ndim++] = (int64_t)lua_rawlen(L, -1);
  }
  cudalua_scalar first;
  const cudalua_type *structure = cudalua_to_struct(L, -1);
  if (self->infers && structure && !structure->has_pointers) self->type = structure, self->infers = false;
  if (self->infers) self->type = natural_type(cudalua_to_scalar(L, -1, &first) ? first.kind : CUDALUA_KIND_FLOAT);
  lua_settop(L, top);
}

/* A key beside the list's, such as 0, would be data lost in silence. So would the nils that table.pack's "n"
   counts, and a proxy's elements. Keys come in no set order, so all are looked at, except that walking a
   long list would cost more than reading it. Its walk starts near its end, where Lua's array part gives way to the
   other keys; only in a long list that Lua keeps among those can a key other than 0 go unseen. */
static void check_keys(const reader *self, int depth, lua_Integer length) {
  lua_State *L = self->L;
  if (length == 0 && luaL_getmetafield(L, -1, "__len") != LUA_TNIL)
    cudalua_raise(L, "the table%s has a __len metamethod and no elements of its own\n  copy them into a plain list",
                  position(self, depth));
  enum { LONG_LIST = 4096, TAIL = 256 };
  bool skips = length >= LONG_LIST;
  if (skips) {
    skips = lua_rawgeti(L, -1, 0) == LUA_TNIL;
    skips = lua_rawgeti(L, -2, length - TAIL) != LUA_TNIL && skips;
    lua_pop(L, 2);
  }
  for (skips ? lua_pushinteger(L, length - TAIL) : lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1)) {
    if (lua_isinteger(L, -2) && (lua_Unsigned)lua_tointeger(L, -2) - 1 < (lua_Unsigned)length) continue;
    bool is_count = lua_type(L, -2) == LUA_TSTRING && strcmp(lua_tostring(L, -2), "n") == 0;
    if (is_count && lua_isinteger(L, -1) && lua_tointeger(L, -1) == length) continue;
    const char *key = cudalua_describe(L, -2);
    cudalua_raise(L, "the table%s is not a list from 1 to %lld: it has the key %s%s", position(self, depth), length,
                  key, length == 0 && depth > 0 ? "\n  for structs, give their dtype from cuda.struct" : "");
  }
}

static bool store_common(reader *self, int lua_type) {
  lua_State *L = self->L;
  if (lua_type != LUA_TNUMBER) return false;
  enum cudalua_element element = self->type->element;
  if (element == CUDALUA_ELEMENT_FLOAT64) *(double *)self->next = lua_tonumber(L, -1);
  else if (element == CUDALUA_ELEMENT_INT64 && lua_isinteger(L, -1)) *(int64_t *)self->next = lua_tointeger(L, -1);
  else if (element == CUDALUA_ELEMENT_FLOAT32 && !lua_isinteger(L, -1))
    *(float *)self->next = (float)lua_tonumber(L, -1);
  else return false;
  return true;
}

/* False if the inferred dtype had to be widened, so that reading must start again. */
static bool store_other(reader *self) {
  lua_State *L = self->L;
  cudalua_scalar value;
  int index = lua_gettop(L), depth = self->layout.ndim;
  if (self->infers && cudalua_to_scalar(L, index, &value) && value.kind != self->type->kind) {
    if (value.kind == CUDALUA_KIND_BOOL || self->type->kind == CUDALUA_KIND_BOOL) {
      const char *given = cudalua_describe(L, index);
      cudalua_raise(L, "the table mixes booleans and numbers: it has %s%s", given, position(self, depth));
    }
    if (value.kind > self->type->kind) {
      self->type = natural_type(value.kind);
      return false;
    }
  }
  if (!cudalua_store_value(L, index, self->type, self->next))
    cudalua_raise_misfit(L, index, self->type, position(self, depth));
  return true;
}

/* Reads the doubles of the list on top of the stack, popping them in batches. Returns how many came before any
   other value. */
static lua_Integer read_doubles(lua_State *L, lua_Integer length, double *to) {
  enum { BATCH = 16 };
  int list = lua_gettop(L);
  lua_Integer done = 0;
  for (; done < length && lua_rawgeti(L, list, done + 1) == LUA_TNUMBER; done++) {
    to[done] = lua_tonumber(L, -1);
    if (done % BATCH == BATCH - 1) lua_settop(L, list);
  }
  lua_settop(L, list);
  return done;
}

/* NOLINTNEXTLINE(misc-no-recursion): at most one level for each axis */
static bool read_list(reader *self, int depth) {
  lua_State *L = self->L;
  lua_Integer length = self->layout.shape[depth];
  if (!lua_istable(L, -1) || lua_rawlen(L, -1) != (lua_Unsigned)length) {
    const char *given = lua_istable(L, -1) ? lua_pushfstring(L, "a list of %I", (lua_Integer)lua_rawlen(L, -1))
                                           : cudalua_describe(L, -1);
    cudalua_raise(L, "the table is ragged: it has %s%s, where a list of %lld is expected", given, position(self, depth),
                  length);
  }
  check_keys(self, depth, length);
  bool is_last = depth == self->layout.ndim - 1;
  lua_Integer done =
      is_last && self->type->element == CUDALUA_ELEMENT_FLOAT64 ? read_doubles(L, length, (double *)self->next) : 0;
  if (done > 0) self->next += (size_t)done * sizeof(double);
  for (lua_Integer i = done + 1; i <= length; i++) {
    self->at[depth] = i;
    int type = lua_rawgeti(L, -1, i);
    if (!(is_last ? store_common(self, type) || store_other(self) : read_list(self, depth + 1))) return false;
    if (is_last) self->next += self->type->size;
    lua_pop(L, 1);
  }
  return true;
}

static char *push_host_array(lua_State *L, const cudalua_type *type, const cudalua_layout *shape) {
  cudalua_device_object *cpu = cudalua_push_device(L, cudalua_cpu());
  lua_pop(L, 1);
  cudalua_push_new_array(L, cpu, type, shape);
  return cudalua_check_host_data(L, lua_gettop(L));
}

static int core_from_table(lua_State *L) {
  luaL_checktype(L, 1, LUA_TTABLE);
  lua_settop(L, 2);
  luaL_checkstack(L, LUA_MINSTACK + CUDALUA_ABI_MAX_DIMS, NULL);
  reader self = {.L = L, .infers = lua_isnil(L, 2)};
  if (!self.infers) self.type = cudalua_check_type(L, 2);
  measure(&self, 1);
  do {
    lua_settop(L, 2);
    self.next = push_host_array(L, self.type, &self.layout);
    lua_pushvalue(L, 1);
  } while (!read_list(&self, 0));
  lua_pop(L, 1);
  return 1;
}

/* NOLINTNEXTLINE(misc-no-recursion): at most one level for each axis */
static void push_list(lua_State *L, const cudalua_view *view, int depth, size_t *offset) {
  const cudalua_type *type = view->type;
  int64_t length = view->layout.shape[depth];
  if (length > INT32_MAX) cudalua_raise(L, "an axis of %lld elements is too long for a Lua table", (long long)length);
  cudalua_push_report(L, (int)length, 0);
  const char *data = NULL;
  if (depth == view->layout.ndim - 1 && type->element == CUDALUA_ELEMENT_FLOAT64 && length > 0) {
    const double *from = (const double *)(cudalua_view_data(cudalua_check_view(L, 1)) + *offset);
    for (int64_t i = 0; i < length; i++) {
      lua_pushnumber(L, from[i]);
      lua_rawseti(L, -2, i + 1);
    }
    *offset += (size_t)length * sizeof *from;
    return;
  }
  for (int64_t i = 1; i <= length; i++) {
    if (depth < view->layout.ndim - 1) push_list(L, view, depth + 1, offset);
    else {
      if (!data || type->kind >= CUDALUA_KIND_COMPLEX) data = cudalua_view_data(cudalua_check_view(L, 1));
      if (type->element == CUDALUA_ELEMENT_FLOAT32) lua_pushnumber(L, *(const float *)(data + *offset));
      else
        cudalua_push_element(L, type,
                             type->kind == CUDALUA_KIND_STRUCT
                                 ? memcpy(lua_touserdata(L, 2), data + *offset, type->size)
                                 : data + *offset);
      *offset += type->size;
    }
    lua_rawseti(L, -2, i);
  }
}

/* Making a value may run a finalizer that frees the array, so an element is first copied to the scratch at index 2. */
static int core_to_table(lua_State *L) {
  size_t offset = 0;
  lua_settop(L, 1);
  lua_newuserdatauv(L, cudalua_check_view(L, 1)->type->size, 0);
  cudalua_check_host_data(L, 1);
  push_list(L, cudalua_check_view(L, 1), 0, &offset);
  return 1;
}

/* Takes the first value, the step, the count and the dtype. Floats are summed step by step, as Lua's `for`
   does it, unless a fifth argument gives the last value: then each is computed afresh. */
static int core_progression(lua_State *L) {
  const cudalua_type *type = cudalua_check_type(L, 4);
  lua_Integer count = luaL_checkinteger(L, 3);
  cudalua_scalar value = {0}, step = {0};
  luaL_argcheck(L, cudalua_to_scalar(L, 1, &value) && cudalua_to_scalar(L, 2, &step), 1, "numbers expected");
  bool is_spaced = !lua_isnoneornil(L, 5);
  double first = lua_tonumber(L, 1), last = lua_tonumber(L, 5);
  char *data = push_host_array(L, type, &(cudalua_layout){.ndim = 1, .shape = {count}});
  for (lua_Integer i = 0; i < count; i++, data += type->size) {
    if (is_spaced && i > 0) value.real = i == count - 1 ? last : first + (double)i * step.real;
    if (!cudalua_scalar_fits(type, &value)) {
      cudalua_push_scalar(L, &value);
      cudalua_raise_misfit(L, -1, type, "");
    }
    cudalua_scalar_store(type, data, &value);
    if (value.kind == CUDALUA_KIND_FLOAT) value.real += step.real;
    else value.integer = (int64_t)((uint64_t)value.integer + (uint64_t)step.integer);
  }
  return 1;
}

/* Counts the turns of a `for` over floats, whose rounding no formula gives. nil if it would never end. */
static int core_count_turns(lua_State *L) {
  double value = luaL_checknumber(L, 1), last = luaL_checknumber(L, 2), step = luaL_checknumber(L, 3);
  lua_Integer count = 0;
  for (; step > 0 ? value <= last : value >= last; count++) {
    if (value + step == value) return 0;
    value += step;
  }
  lua_pushinteger(L, count);
  return 1;
}

void cudalua_open_tables(lua_State *L) {
  static const luaL_Reg functions[] = {{"from_table", core_from_table},
                                       {"to_table", core_to_table},
                                       {"progression", core_progression},
                                       {"count_turns", core_count_turns},
                                       {0}};
  luaL_setfuncs(L, functions, 0);
}
