/* dtypes, complex values and cuda.null, and the passage of single values to and from Lua. */
#include "bind/value.h"

#include "bind/struct.h"

typedef struct type_object {
  cudalua_header header;
  const cudalua_type *type;
} type_object;

typedef struct complex_object {
  cudalua_header header;
  double real, imag;
} complex_object;

static const cudalua_class type_class, complex_class;

/* The registry's key for a table from each type to its dtype. It is weak, so that structs can be collected. */
static const char dtypes_key = 0;

static void register_type(lua_State *L, int index, const cudalua_type *type) {
  index = lua_absindex(L, index);
  lua_rawgetp(L, LUA_REGISTRYINDEX, &dtypes_key);
  lua_pushvalue(L, index);
  lua_rawsetp(L, -2, type);
  lua_pop(L, 1);
}

void cudalua_add_type(lua_State *L, const cudalua_type *type) {
  ((type_object *)cudalua_new(L, &type_class))->type = type;
  lua_pushvalue(L, -2);
  lua_setiuservalue(L, -2, 1);
  register_type(L, -1, type);
}

void cudalua_push_type(lua_State *L, const cudalua_type *type) {
  lua_rawgetp(L, LUA_REGISTRYINDEX, &dtypes_key);
  lua_rawgetp(L, -1, type);
  lua_remove(L, -2);
}

void cudalua_push_type_of(lua_State *L, int index, const cudalua_type *type) {
  if (type->kind == CUDALUA_KIND_STRUCT) lua_getiuservalue(L, index, CUDALUA_DTYPE_VALUE);
  else cudalua_push_type(L, type);
}

/* A dtype that only a finalizer still holds has left the weak table. */
const cudalua_type *cudalua_check_type(lua_State *L, int index) {
  const cudalua_type *type = ((type_object *)cudalua_check(L, index, &type_class))->type;
  if (type->kind == CUDALUA_KIND_STRUCT) register_type(L, index, type);
  return type;
}

bool cudalua_to_scalar(lua_State *L, int index, cudalua_scalar *value) {
  const complex_object *complex;
  int type = lua_type(L, index);
  if (type == LUA_TNUMBER && lua_isinteger(L, index))
    *value = (cudalua_scalar){CUDALUA_KIND_SIGNED, .integer = lua_tointeger(L, index)};
  else if (type == LUA_TNUMBER) *value = (cudalua_scalar){CUDALUA_KIND_FLOAT, .real = lua_tonumber(L, index)};
  else if (type == LUA_TBOOLEAN) *value = (cudalua_scalar){CUDALUA_KIND_BOOL, .integer = lua_toboolean(L, index)};
  else if ((complex = cudalua_test(L, index, &complex_class)))
    *value = (cudalua_scalar){CUDALUA_KIND_COMPLEX, .real = complex->real, .imag = complex->imag};
  else return false;
  return true;
}

void cudalua_push_scalar(lua_State *L, const cudalua_scalar *value) {
  if (value->kind == CUDALUA_KIND_FLOAT) lua_pushnumber(L, value->real);
  else if (value->kind == CUDALUA_KIND_BOOL) lua_pushboolean(L, value->integer != 0);
  else if (value->kind != CUDALUA_KIND_COMPLEX) lua_pushinteger(L, value->integer);
  else {
    complex_object *complex = cudalua_new(L, &complex_class);
    complex->real = value->real;
    complex->imag = value->imag;
  }
}

/* NOLINTNEXTLINE(misc-no-recursion): through a struct's fields */
bool cudalua_store_value(lua_State *L, int index, const cudalua_type *type, void *element) {
  cudalua_scalar value;
  if (type->kind == CUDALUA_KIND_STRUCT) {
    int top = lua_gettop(L);
    bool fits = !cudalua_store_struct(L, lua_absindex(L, index), type, element, NULL);
    lua_settop(L, top);
    return fits;
  }
  if (!cudalua_to_scalar(L, index, &value) || !cudalua_scalar_fits(type, &value)) return false;
  if (element) cudalua_scalar_store(type, element, &value);
  return true;
}

void cudalua_raise_misfit(lua_State *L, int index, const cudalua_type *type, const char *place) {
  cudalua_scalar value;
  if (type->kind == CUDALUA_KIND_STRUCT)
    cudalua_raise(L, "bad struct%s (%s)", place, cudalua_store_struct(L, lua_absindex(L, index), type, NULL, NULL));
  bool castable = cudalua_to_scalar(L, index, &value);
  const char *given = cudalua_describe(L, index);
  if (!castable) cudalua_raise(L, "%s%s is not a number, a boolean or a complex value", given, place);
  cudalua_raise(L, "%s%s does not fit in %s\n  choose another dtype, or cast it with cuda.%s(x)", given, place,
                type->name, type->name);
}

static int type_name(lua_State *L) {
  lua_pushstring(L, cudalua_check_type(L, 1)->name);
  return 1;
}

static int type_size(lua_State *L) {
  lua_pushinteger(L, (lua_Integer)cudalua_check_type(L, 1)->size);
  return 1;
}

static int type_cast(lua_State *L) {
  const cudalua_type *type = cudalua_check_type(L, 1);
  cudalua_scalar value;
  char element[CUDALUA_LARGEST_SCALAR];
  if (type->kind >= CUDALUA_KIND_STRUCT) {
    cudalua_push_callback(L, "new_struct");
    lua_insert(L, 1);
    lua_call(L, lua_gettop(L) - 1, 1);
    return 1;
  }
  if (!cudalua_to_scalar(L, 2, &value))
    cudalua_raise(L, "bad argument #1 to '%s' (number, boolean or complex value expected, got %s)%s", type->name,
                  cudalua_describe(L, 2), lua_isuserdata(L, 2) ? "\n  convert an array with :astype(dtype)" : "");
  if (lua_gettop(L) > 2) cudalua_raise(L, "'%s' takes one argument, got %d", type->name, lua_gettop(L) - 1);
  cudalua_scalar_store(type, element, &value);
  value = cudalua_scalar_load(type, element);
  cudalua_push_scalar(L, &value);
  return 1;
}

static const cudalua_class type_class = {
    .name = "dtype",
    .size = sizeof(type_object),
    .user_values = 1,
    .metamethods = (const luaL_Reg[]){{"__tostring", type_name}, {"__call", type_cast}, {0}},
    .properties = (const luaL_Reg[]){{"name", type_name}, {"size", type_size}, {0}},
};

static int complex_real(lua_State *L) {
  lua_pushnumber(L, ((complex_object *)cudalua_check(L, 1, &complex_class))->real);
  return 1;
}

static int complex_imag(lua_State *L) {
  lua_pushnumber(L, ((complex_object *)cudalua_check(L, 1, &complex_class))->imag);
  return 1;
}

static const cudalua_class complex_class = {
    .name = "complex",
    .size = sizeof(complex_object),
    .metamethods = (const luaL_Reg[]){{0}},
    .properties = (const luaL_Reg[]){{"real", complex_real}, {"imag", complex_imag}, {0}},
};

static int core_complex(lua_State *L) {
  if (lua_gettop(L) > 2) cudalua_raise(L, "'complex' takes two arguments, got %d", lua_gettop(L));
  if (lua_type(L, 1) != LUA_TNUMBER) cudalua_raise_argument(L, 1, "complex", "number", 1);
  if (!lua_isnoneornil(L, 2) && lua_type(L, 2) != LUA_TNUMBER) cudalua_raise_argument(L, 2, "complex", "number", 2);
  cudalua_push_scalar(L,
                      &(cudalua_scalar){CUDALUA_KIND_COMPLEX, .real = lua_tonumber(L, 1), .imag = lua_tonumber(L, 2)});
  return 1;
}

static int core_fits(lua_State *L) {
  lua_pushboolean(L, cudalua_store_value(L, 2, cudalua_check_type(L, 1), NULL));
  return 1;
}

static int null_tostring(lua_State *L) {
  lua_pushliteral(L, "cuda.null");
  return 1;
}

const cudalua_class cudalua_null_class = {
    .name = "null",
    .size = sizeof(cudalua_header),
    .metamethods = (const luaL_Reg[]){{"__tostring", null_tostring}, {0}},
};

static void push_type_facts(lua_State *L, const cudalua_type *type) {
  static const char *const kinds[] = {"bool", "signed", "unsigned", "float", "complex"};
  lua_createtable(L, 0, 3);
  cudalua_add_type(L, type);
  lua_setfield(L, -2, "dtype");
  lua_pushinteger(L, (lua_Integer)type->alignment);
  lua_setfield(L, -2, "alignment");
  lua_pushstring(L, type->c_name);
  lua_setfield(L, -2, "c_name");
  lua_pushstring(L, type->kind == CUDALUA_KIND_BOOL ? "cudalua::flag" : type->c_name);
  lua_setfield(L, -2, "c_element");
  lua_pushstring(L, kinds[type->kind]);
  lua_setfield(L, -2, "kind");
}

void cudalua_open_values(lua_State *L) {
  cudalua_define_class(L, &type_class);
  cudalua_define_class(L, &complex_class);
  cudalua_define_class(L, &cudalua_null_class);
  cudalua_push_weak_table(L, "v");
  lua_rawsetp(L, LUA_REGISTRYINDEX, &dtypes_key);
  lua_createtable(L, CUDALUA_TYPE_COUNT, 0);
  for (int i = 0; i < CUDALUA_TYPE_COUNT; i++) {
    push_type_facts(L, &cudalua_types[i]);
    lua_rawseti(L, -2, i + 1);
  }
  lua_setfield(L, -2, "dtypes");
  cudalua_new(L, &cudalua_null_class);
  lua_setfield(L, -2, "null");
  lua_pushcfunction(L, core_complex);
  lua_setfield(L, -2, "complex");
  lua_pushcfunction(L, core_fits);
  lua_setfield(L, -2, "fits");
}
